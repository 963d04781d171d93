"""The arrays that a GPU's executable takes: NumPy's, Tensors, and others' through DLPack."""

import sys
import weakref

import numpy as np
import pytest

import cinn
from cinn.framework import Tensor
from support import dlpack
from support.device_arrays import (
    DeviceArray,
    adder,
    assert_holds,
    current,
    exchanging,
    new_stream,
    on_gpu,
    reverser,
    synchronize,
)
from support.dtypes import DTYPES, sample

pytestmark = pytest.mark.usefixtures("cuda")

X = np.arange(35, dtype="float32").reshape(5, 7)
VIEWS = {
    "whole": lambda x: x,
    "aligned rows": lambda x: x[4:],
    "misaligned rows": lambda x: x[1:],
    "one row as a column": lambda x: x[:1].T,
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::-1],
    "stepped": lambda x: x[::2, 1::3],
    "empty": lambda x: x[:0, ::2],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
}
WRITABLE = [name for name in VIEWS if name != "broadcast"]
PROTOCOLS = {"capsule": DeviceArray, "C functions": exchanging(None)}


class OldArray(DeviceArray):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_comes_from_numpy_a_tensor_or_dlpack(dtype, rng):
    x = sample(rng, (3, 5), dtype)
    for given in (x, on_gpu(x), DeviceArray(x), OldArray(x)):
        (y,) = reverser(dtype)(given)
        assert type(y) is Tensor
        assert y.__dlpack_device__() == (dlpack.CUDA, 0)
        assert_holds(y, np.flip(x))


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_any_strides_and_offset_are_read(protocol, dtype, rng):
    x = sample(rng, (7, 37), dtype)
    for view in VIEWS.values():
        assert_holds(reverser(dtype)(PROTOCOLS[protocol](x, view))[0], np.flip(view(x)))


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("view", WRITABLE)
def test_any_strides_are_written_and_nothing_between(protocol, view, rng):
    whole = sample(rng, (7, 37))
    out = PROTOCOLS[protocol](whole, VIEWS[view])
    x = sample(rng, out.like.shape)
    assert reverser()(x, out=[out])[0] is out
    out.like[...] = np.flip(x)
    assert_holds(out.whole(), whole)


def test_negative_strides_are_read_as_cupy_gives_them():
    class DividesUnsigned(DeviceArray):
        def lend(self, layout):
            managed = super().lend(layout)
            for axis, stride in enumerate(self.like.strides):
                managed.tensor.strides[axis] = stride % 2**64 // self.like.itemsize
            return managed

    assert_holds(reverser()(DividesUnsigned(X, np.flip))[0], X)


def test_host_arrays_of_any_layout_are_read_and_written(rng):
    for view in WRITABLE:
        x, out = VIEWS[view](sample(rng, (7, 37))), VIEWS[view](np.zeros((7, 37), "float32"))
        assert reverser()(x, out=[out])[0] is out
        assert_holds(out, np.flip(x))


def test_a_producer_on_the_host_is_given_no_stream():
    for device in (dlpack.CPU, dlpack.PINNED):
        x = dlpack.Producer(X.ctypes.data, X, (device, 0))
        assert_holds(reverser()(x, stream=new_stream())[0], np.flip(X))
        assert (x.streams, x.loans) == ([None], 0)
    assert_holds(reverser()(memoryview(X))[0], np.flip(X))


def test_torch_tensors_on_the_host_are_read_as_on_the_cpu():
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(X)
    assert_holds(reverser()(x.T)[0], np.flip(X.T))
    with pytest.raises(TypeError, match="detach"):
        reverser()(x.clone().requires_grad_())
    with pytest.raises(TypeError, match="layout"):
        reverser()(x.to_sparse())
    with pytest.raises(ValueError, match="resolve_neg"):
        reverser()(torch.complex(x, x).conj().imag)
    with pytest.raises(ValueError, match="null address"):
        reverser()(torch._efficientzerotensor(X.shape))


def test_managed_memory_counts_as_the_devices():
    x = DeviceArray(X)
    x.device = (dlpack.CUDA_MANAGED, 0)
    assert_holds(reverser()(x)[0], np.flip(X))


def test_an_array_without_axes_is_read():
    x = np.array(2.5, "float32")
    assert_holds(reverser(rank=0)(DeviceArray(x))[0], x)


@pytest.mark.parametrize("make", [on_gpu, DeviceArray])
def test_out_may_be_an_input(make):
    x = make(X)
    assert reverser()(x, out=[x])[0] is x
    assert_holds(adder()({"x": x, "y": X})[0], np.flip(X) + X)


def test_a_strided_out_may_overlap_an_input():
    square = X[:, :5].copy()
    x = DeviceArray(square)
    adder()(x, x, out=[dlpack.Producer(x.address, square.T)])
    assert_holds(x.whole(), 2 * square.T)


@pytest.mark.parametrize("make", [on_gpu, *PROTOCOLS.values()])
def test_dense_device_arrays_are_not_copied(emulator, make):
    x, out = make(X), make(X)

    def counts():
        copies = emulator.copies_to_device + emulator.copies_to_host + emulator.copies_on_device
        return np.array([emulator.launches, copies, emulator.synchronizations])

    reverser()(x)
    before = counts()
    reverser()(x)
    reverser()(x, out=[out])
    assert (counts() - before).tolist() == [2, 0, 0]


def test_a_call_runs_no_python_code():
    x, executable, frames = on_gpu(X), adder(), []
    executable(x, x)
    sys.setprofile(lambda frame, event, _: frames.append(frame) if event == "call" else None)
    executable(x, x)
    sys.setprofile(None)
    assert frames == []


def test_the_producer_is_told_the_stream_of_the_call():
    stream = new_stream()
    for x in (DeviceArray(X), OldArray(X)):
        for given in (None, 0, 1, 2, stream):
            assert_holds(reverser()(x, stream=given)[0], np.flip(X))
        assert x.streams == [1, 1, 1, 2, stream]


@pytest.mark.parametrize("newer_major", [None, 2])
def test_the_c_functions_replace_the_capsule_and_name_the_stream(newer_major):
    stream = new_stream()
    other, x, out = DeviceArray(X), exchanging(stream, newer_major)(X), DeviceArray(X)
    adder()(other, x, out=[out])
    assert (x.streams, x.loans, other.streams) == ([], 0, [stream])
    assert_holds(out.whole(stream), X + X)


def refuse(self, **options):
    raise BufferError("detach it")


@pytest.mark.parametrize("stream", [1, 2, "another"])
def test_a_call_on_another_stream_than_the_librarys_is_ordered_with_that_both_ways(stream):
    """PyTorch's `__dlpack__` refuses 2, and a tensor that is not on its current device."""
    own = new_stream()
    x, out = (exchanging(own, __dlpack__=refuse)(X) for _ in range(2))
    adder()(x, x, out=[x])
    reverser()(x, out=[out], stream=new_stream() if stream == "another" else stream)
    assert_holds(out.whole(own), np.flip(2 * X))


def test_a_library_without_the_c_functions_waits_for_what_is_written_to_its_array():
    own = new_stream()
    out = with_interface(stream=own)
    reverser()(DeviceArray(X), out=[out], stream=new_stream())
    assert_holds(out.whole(own), np.flip(X))


def test_a_producer_is_asked_while_its_own_device_is_current(emulator):
    class OnlyOnItsDevice(DeviceArray):
        def __dlpack__(self, **options):
            assert cinn._core.current_device() == 1
            return super().__dlpack__(**options)

    with current(0):
        assert_holds(reverser()(OnlyOnItsDevice(X, gpu=1))[0], np.flip(X))
        assert cinn._core.current_device() == 0


def with_interface(**interface):
    x = DeviceArray(X)
    x.__cuda_array_interface__ = interface
    return x


def test_the_array_interface_names_the_stream():
    stream = new_stream()
    for interface, wanted in [({"stream": stream}, stream), ({"stream": None}, 1), ({}, 1)]:
        x = with_interface(**interface)
        assert_holds(reverser()(x)[0], np.flip(X))
        assert x.streams == [wanted]
    with pytest.raises(ValueError, match=r"__cuda_array_interface__: .*0 or more"):
        reverser()(with_interface(stream=-1))


def test_out_is_written_on_the_stream_of_its_own_library():
    stream = new_stream()
    for out in (with_interface(stream=stream), exchanging(stream)(X)):
        x = with_interface(stream=new_stream())
        reverser()(x, out=[out])
        assert x.streams == [stream]
        assert_holds(out.whole(stream), np.flip(X))


def test_both_names_of_the_legacy_stream_are_one_stream():
    x = exchanging(None)(X)
    assert_holds(reverser()(x, stream=1)[0], np.flip(X))
    assert x.streams == []


def test_what_the_c_functions_pass_over_is_not_lost():
    with pytest.raises(TypeError, match=r'input "x": .*detach it'):
        reverser()(exchanging(None, requires_grad=True, __dlpack__=refuse)(X))
    negated = exchanging(None, is_neg=lambda self: True)(X)
    with pytest.raises(ValueError, match=r'input "x": .*resolve_neg'):
        reverser()(negated)
    assert negated.loans == 0
    plain = exchanging(None, requires_grad=False, is_neg=lambda self: False, __dlpack__=refuse)
    assert_holds(reverser()(plain(X))[0], np.flip(X))


@pytest.mark.parametrize("view", ["whole", "transposed"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_producers_memory_is_kept_until_the_work_is_done(emulator, protocol, view):
    """The emulator runs nothing until something waits for it."""
    slow, quick = new_stream(), new_stream()
    x, out = (PROTOCOLS[protocol](X, VIEWS[view]) for _ in range(2))
    reverser()(x, out=[out], stream=slow)
    alive = [weakref.ref(x), weakref.ref(out)]
    del x, out
    other, other_out = DeviceArray(X), DeviceArray(X)
    for _ in range(10):  # Without allocating, which may make one stream wait for all.
        reverser()(other, out=[other_out], stream=quick)
        synchronize(quick)
    assert [array().loans for array in alive] == [1, 1]
    assert other.loans <= 2
    synchronize(slow)
    reverser()(X)
    assert [array() for array in alive] == [None, None]


def test_reading_a_result_gives_the_inputs_back():
    x, busy, stream = DeviceArray(X), DeviceArray(X), new_stream()
    for _ in range(20):
        reverser()(busy, stream=stream)  # Nothing waits for this work.
        (y,) = reverser()(x)
    assert_holds(y, np.flip(X))
    assert x.loans == 0


def test_a_call_that_fails_keeps_what_it_has_queued_work_on(emulator):
    x = DeviceArray(X, np.transpose)
    with pytest.raises(ValueError, match="must be"):
        adder()(x, X)
    assert x.loans == 1
    synchronize()
    adder()(X, X)
    assert x.loans == 0
