"""Bad input on a GPU, and machines that lack something: each error names a cause and a remedy."""

import contextlib
from types import SimpleNamespace

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support import dlpack
from support.device_arrays import (
    DeviceArray,
    adder,
    assert_holds,
    exchanging,
    gatherer,
    on_gpu,
    reverser,
)
from support.processes import EMULATE, output_of, skip_if_installed

pytestmark = pytest.mark.usefixtures("cuda")

X = np.arange(35, dtype="float32").reshape(5, 7)


@contextlib.contextmanager
def raises(kind, words):
    with pytest.raises(kind, match=words) as raised:
        yield
    assert isinstance(raised.value, cinn.Error)


def test_without_a_driver_a_program_compiles_and_does_not_run(emulator):
    skip_if_installed("cuda")
    script = """
        assert_only_the_cpu_is_usable()
        assert "cuda" not in sys.modules and "nvrtc" not in open("/proc/self/maps").read()
        executable = doubler()
        print_error(lambda: executable(X))
        print_error(lambda: cinn.framework.Tensor().from_numpy(X, "cuda"))
    """
    called, copied = output_of(script).splitlines()
    for message in (called, copied):
        assert "found no NVIDIA driver" in message
        assert "install one" in message


@pytest.mark.parametrize(
    ("setting", "cause", "remedy"),
    [
        ("driver_version = 12040", "too old: it supports CUDA 12.4", "update it"),
        ("device_count = 0", "found no GPU", "CUDA_VISIBLE_DEVICES"),
        ("architecture = 75", "the GPU is sm_75", "use another GPU"),
    ],
)
def test_an_unfit_driver_or_gpu_is_named(emulator, setting, cause, remedy):
    script = "assert_only_the_cpu_is_usable(); print_error(lambda: doubler()(X))"
    message = output_of(EMULATE, f"emulator.{setting}", script)
    assert cause in message
    assert remedy in message


@pytest.mark.parametrize(
    "hide",
    ['sys.modules["cuda"] = None', "import cuda.pathfinder, site; site.PREFIXES.clear()"],
    ids=["no pathfinder", "no wheel"],
)
def test_without_nvrtc_the_error_names_the_extra(emulator, llvm, hide):
    skip_if_installed("nvrtc")
    script = """
        import ctypes, support.emulator
        ctypes.CDLL(support.emulator.FOLDER / "libcuda.so.1")
        assert_only_the_cpu_is_usable()
        print_error(doubler)
        assert doubler("cpu")(X)[0].tolist() == [2, 4]
    """
    message = output_of(hide, script)
    assert "found no NVRTC" in message
    assert 'pip install "cinn[cuda]"' in message


def test_a_process_ends_cleanly_with_tensors_capsules_and_loans(emulator):
    script = """
        from support.device_arrays import DeviceArray
        (y,) = doubler()(DeviceArray(X))
        capsule = y.__dlpack__()
        print(y)
    """
    assert output_of(EMULATE, script) == "Tensor(float32[2], cuda:0)\n"


def test_running_out_of_device_memory_leaves_the_gpu_usable():
    b = NetBuilder()
    terabyte = b.broadcast_to(b.create_input("float32", [1], "x"), [2**38], [0])
    executable = cinn.compile(b.build(), [terabyte], "cuda")
    with raises(MemoryError, r"GPU 0 is out of memory: cannot allocate \d+ bytes.*smaller"):
        executable(np.float32([1]))
    assert_holds(reverser()(X)[0], np.flip(X))


def test_an_upload_that_does_not_fit_leaves_the_tensor_as_it_was(emulator):
    tensor, ones = cinn.framework.Tensor(), np.ones(3_000_001, "int8")
    tensor.from_numpy(ones)
    emulator.memory_limit = 2**20
    with raises(MemoryError, "out of memory"):
        tensor.from_numpy(2 * ones, "cuda")
    assert_holds(tensor, ones)


@pytest.mark.parametrize("bad", [5, -6, 2**40])
def test_a_bad_index_raises_and_the_next_call_works(bad):
    executable = gatherer()
    with raises(IndexError, rf"expected an index in \[-5, 5\), got {bad}"):
        executable(on_gpu(X), DeviceArray(np.int64([0, bad, 1])))
    assert_holds(executable(X, np.int64([4, -5, 2]))[0], X[[4, -5, 2]])


def test_arrays_on_two_devices_are_refused(emulator):
    first, second = on_gpu(X), DeviceArray(X, gpu=1)
    words = "it is on GPU 1, and an earlier argument is on GPU 0: move all the arrays to one"
    with raises(ValueError, f'input "y": {words}'):
        adder()(first, second)
    with raises(ValueError, f"out for .*: {words}"):
        adder()(X, first, out=[second])
    assert second.streams == []  # It was never shown a stream of the other device.


@pytest.mark.parametrize("make", [on_gpu, DeviceArray, exchanging(None)])
def test_the_cpu_refuses_a_device_array_and_a_stream(llvm, emulator, make):
    b = NetBuilder()
    x = b.create_input("float32", X.shape, "x")
    y = b.exp(x)
    program = b.build()
    executable = cinn.compile(program, [y])
    words = 'got one on GPU 0: copy it to the host, or give it to a program compiled for "cuda"'
    with raises(ValueError, f'input "x": .*{words}'):
        executable(make(X))
    with raises(ValueError, f"out for .*{words}"):
        executable(X, out=[make(X)])
    with raises(ValueError, words):
        program.build_and_get_output("cpu", [x], [make(X)], [y])
    with raises(ValueError, "stream: a program for the CPU takes none"):
        executable(X, stream=1)


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        (
            {"device": (dlpack.ROCM, 0)},
            ValueError,
            "NVIDIA GPU, got one on DLPack's device type 10",
        ),
        ({"device": (dlpack.CUDA, 99)}, ValueError, r"expected a GPU from 0 to \d+, got 99"),
        ({"like": X.astype("longdouble")}, TypeError, "expected a dtype"),
        ({"like": X.astype("int32")}, TypeError, "must be float32"),
        ({"like": X.ravel()}, ValueError, "must be float32"),
        ({"address": 0}, ValueError, "null address"),
    ],
)
@pytest.mark.parametrize("make", [DeviceArray, exchanging(None)])
def test_an_unfit_device_array_is_refused_and_let_go(make, change, kind, words):
    x = make(X)
    vars(x).update(change)
    with raises(kind, words):
        reverser()(x)
    np.asarray(reverser()(X)[0])
    assert x.loans == 0


@pytest.mark.parametrize("flags", [dlpack.READ_ONLY, dlpack.IS_COPY])
@pytest.mark.parametrize("make", [DeviceArray, exchanging(None)])
def test_a_read_only_array_or_a_copy_is_read_and_not_written(make, flags):
    x = make(X, flags=flags)
    with raises(ValueError, "out for .*read-only"):
        reverser()(X, out=[x])
    assert_holds(reverser()(x)[0], np.flip(X))


def test_a_strided_out_of_the_wrong_shape_is_refused():
    with raises(ValueError, "out for .* must be"):
        reverser()(X, out=[DeviceArray(X, np.transpose)])


@pytest.mark.parametrize("given", [None, "x", [1.0], cinn.framework.Tensor()])
def test_what_is_no_array_is_refused(given):
    with raises(TypeError, 'input "x": expected an array'):
        reverser()(given)


@pytest.mark.parametrize(
    ("stream", "kind", "words"),
    [
        ("default", TypeError, "__cuda_stream__ or cuda_stream"),
        (True, TypeError, "got bool"),
        (-1, ValueError, "0 or more"),
        (2**64, ValueError, "overflows"),
        (SimpleNamespace(cuda_stream=None), TypeError, "got SimpleNamespace"),
        (SimpleNamespace(__cuda_stream__=lambda: (1, 7)), ValueError, r"expected \(0, handle\)"),
    ],
)
def test_what_is_no_stream_is_refused(stream, kind, words):
    with raises(kind, f"stream: .*{words}"):
        reverser()(X, stream=stream)
