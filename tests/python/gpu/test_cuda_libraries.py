"""Device arrays and streams of PyTorch, CuPy and JAX. They need a real GPU, and so `--gpu`."""

import numpy as np
import pytest

import cinn
from cinn.framework import Tensor
from support.device_arrays import assert_holds, reverser

X = np.arange(35, dtype="float32").reshape(5, 7)
BUSY_CYCLES = 200_000_000  # About a tenth of a second, in which the host gets far ahead.


@pytest.fixture
def library(request, cuda):
    if not request.config.getoption("--gpu"):
        pytest.skip("needs a real GPU")
    return pytest.importorskip


@pytest.fixture
def torch(library):
    torch = library("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch is not built for CUDA")
    return torch


@pytest.fixture
def cupy(library):
    return library("cupy")


@pytest.fixture
def jax(library, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = library("jax")
    if jax.default_backend() == "cpu":
        pytest.skip("this JAX is not built for CUDA")
    return jax


def assert_reversed(got, x):
    assert_holds(got, np.flip(x))


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "bfloat16", "float64"])
def test_torch_tensors_go_in_and_come_out(torch, dtype):
    x = torch.from_numpy(X).to("cuda", getattr(torch, dtype))
    for view in (x, x.T, x[1:], x[::2, 1::3], x[:1].expand(5, 7), x[:0]):
        got = torch.from_dlpack(reverser(dtype)(view)[0])
        assert (got.dtype, got.device) == (x.dtype, x.device)
        assert torch.equal(got, view.flip(0, 1))


def test_torch_shares_a_results_memory_and_is_written_in_place(torch):
    (y,) = reverser()(X)
    torch.from_dlpack(y).add_(1)
    assert_reversed(y, X + 1)
    for out in (torch.zeros(5, 7, device="cuda"), torch.zeros(7, 5, device="cuda").T):
        assert reverser()(X, out=[out])[0] is out
        assert_reversed(out.cpu(), X)


def test_torch_tensors_on_the_host_are_copied(torch):
    for x in (torch.from_numpy(X), torch.from_numpy(X).pin_memory()):
        assert_reversed(reverser()(x)[0], X)


def test_what_dlpack_cannot_say_of_a_torch_tensor_is_refused(torch):
    x = torch.from_numpy(X).cuda()
    with pytest.raises(TypeError, match="detach"):
        reverser()(x.clone().requires_grad_())
    with pytest.raises(ValueError, match="resolve_neg"):
        reverser()(torch.complex(x, x).conj().imag)
    with pytest.raises(TypeError, match="expected a dtype"):
        reverser()(torch.complex(x, x))
    with pytest.raises(TypeError, match="layout"):
        reverser()(x.to_sparse())


@pytest.mark.parametrize("runs_on", ["the current stream", "a named stream", "the thread's own"])
def test_a_call_follows_torchs_work_and_torch_follows_the_call(torch, runs_on):
    x = torch.from_numpy(X).cuda()
    stream = {"a named stream": torch.cuda.Stream(), "the thread's own": 2}.get(runs_on)
    # Loading a kernel may wait for the device, so each is run once first.
    torch.from_dlpack(reverser()(x + 1, stream=stream)[0]).clone().fill_(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        (y,) = reverser()(x + 2, stream=stream)
        torch.empty_like(x).fill_(-1)  # Takes the input's memory if that has been given back.
    with torch.cuda.stream(torch.cuda.Stream()):
        assert_reversed(torch.from_dlpack(y).clone().cpu(), X + 2)


def test_torch_reads_out_on_its_current_stream_without_waiting(torch):
    x = torch.from_numpy(X).cuda()
    out = torch.zeros_like(x)
    reverser()(x + 1, out=[out])
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        reverser()(x + 2, out=[out])
        assert_reversed(out.cpu(), X + 2)


@pytest.mark.parametrize("fate", ["dropped", "overwritten"])
def test_a_result_keeps_its_values_for_what_torch_has_queued_on_another_stream(torch, fate):
    """Both rest on the driver's wait in cuMemFree."""
    x = torch.from_numpy(X).cuda()
    (y,) = reverser()(x)
    later = x + 1
    with torch.cuda.stream(torch.cuda.Stream()):
        copy = torch.from_dlpack(y).clone()
        torch.cuda._sleep(BUSY_CYCLES)
        copy.copy_(torch.from_dlpack(y))
    if fate == "overwritten":
        reverser()(later, out=[y])
    else:
        del y
        cinn.runtime.empty_cache()
        reverser()(later)
    torch.cuda.synchronize()
    assert_reversed(copy.cpu(), X)


def test_a_call_can_be_captured_in_torchs_graph(torch):
    x = torch.from_numpy(X).cuda()
    out = torch.zeros_like(x)
    reverser()(x, out=[out])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        reverser()(x, out=[out])
    x += 1
    graph.replay()
    assert_reversed(out.cpu(), X + 1)


def test_cupy_arrays_go_in_and_come_out(cupy):
    x = cupy.asarray(X)
    for view in (x, x.T, x[1:], x[::2, 1::3], x[::-1]):
        got = cupy.from_dlpack(reverser()(view)[0])
        assert_reversed(got.get(), view.get())
    (y,) = reverser()(x)
    cupy.from_dlpack(y)[...] += 1
    assert_reversed(y, X + 1)


@pytest.mark.parametrize("is_named", [False, True])
def test_cupy_is_written_on_its_own_stream(cupy, is_named):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        out = cupy.zeros((7, 5), "float32").T
        reverser()(cupy.asarray(X) + 1, out=[out], stream=stream if is_named else None)
        assert_reversed(out.get(), X + 1)


@pytest.mark.parametrize("dtype", ["int32", "bfloat16", "float32"])
def test_jax_arrays_go_in_and_come_out(jax, dtype):
    x = X.astype(dtype)
    (y,) = reverser(dtype)(jax.numpy.asarray(x) + 1)
    got = jax.numpy.from_dlpack(y)
    assert got.device == jax.devices()[0]
    assert_reversed(got, (X + 1).astype(dtype))


def test_a_jax_array_is_not_written(jax):
    with pytest.raises(ValueError, match="read-only"):
        reverser()(X, out=[jax.numpy.zeros((5, 7), "float32")])


def test_a_stream_of_cuda_core_is_taken(library):
    device = library("cuda.core").Device(0)
    device.set_current()
    (y,) = reverser()(X, stream=device.create_stream())
    assert isinstance(y, Tensor)
    assert_reversed(y, X)
