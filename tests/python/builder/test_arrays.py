"""The arrays that an executable takes: any layout, through any protocol."""

import array
import ctypes
import functools
import sys

import numpy as np
import pytest

import cinn
from cinn._core import as_array
from cinn.framework import Tensor
from cinn.frontend import NetBuilder
from support.dtypes import DTYPES, sample


@functools.cache
def reverser(dtype, rank=2):
    """Reverses every axis of an array of any size."""
    b = NetBuilder()
    y = b.reverse(b.create_input(dtype, [f"d{i}" for i in range(rank)], "x"), range(rank))
    return cinn.compile(b.build(), [y])


def assert_read_as(given, wanted):
    (got,) = reverser(wanted.dtype.name, wanted.ndim)(given)
    np.testing.assert_array_equal(got, np.flip(wanted), strict=True)


def shifted(x, offset):
    """A copy that starts `offset` bytes into its allocation."""
    moved = np.zeros(x.nbytes + offset, "uint8")[offset:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


class Dlpack:
    """Shows an array through DLPack alone."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, **options):
        return self.source.__dlpack__(**options)


class OldDlpack(Dlpack):
    def __dlpack__(self):
        return self.source.__dlpack__()


LAYOUTS = {
    "contiguous": lambda x: x,
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::-1],
    "stepped": lambda x: x[::2, 1::3],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "empty": lambda x: x[:0],
    "one element on": lambda x: shifted(x, x.itemsize),
    "one byte on": lambda x: shifted(x, 1),
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
}
WRITABLE = [name for name in LAYOUTS if name not in ("broadcast", "read-only")]


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_layout_reads_as_its_contiguous_copy(dtype, rng):
    for arrange in LAYOUTS.values():
        x = arrange(sample(rng, (7, 37), dtype))
        assert_read_as(x, x.copy())


@pytest.mark.parametrize("layout", WRITABLE)
@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
def test_any_layout_can_be_written(layout, dtype, rng):
    out = LAYOUTS[layout](np.zeros((7, 37), dtype))
    x = sample(rng, out.shape, dtype)
    reverser(dtype)(x, out=[out])
    np.testing.assert_array_equal(out, np.flip(x))


def test_the_other_byte_order_is_read_and_written(rng):
    x = sample(rng, (3, 5))
    swapped = x.astype(x.dtype.newbyteorder())
    assert_read_as(swapped, x)
    reverser("float32")(x, out=[swapped])
    np.testing.assert_array_equal(swapped, np.flip(x))


def test_numpys_two_names_for_int64_are_one_dtype():
    assert_read_as(np.arange(4, dtype=np.longlong), np.arange(4, dtype="int64"))


@pytest.mark.parametrize("dtype", ["bool", "bfloat16", "float64"])
def test_a_numpy_scalar_is_an_array_without_axes(dtype):
    assert_read_as(np.dtype(dtype).type(1), np.ones((), dtype))


@pytest.mark.parametrize("protocol", [memoryview, Dlpack, OldDlpack])
@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != "bfloat16"])
def test_the_buffer_protocol_and_dlpack_are_read(protocol, dtype, rng):
    for layout in ("contiguous", "transposed", "reversed", "stepped", "empty"):
        x = LAYOUTS[layout](sample(rng, (5, 9), dtype))
        assert_read_as(protocol(x), x.copy())


def test_the_standard_librarys_buffers_are_read():
    assert_read_as(array.array("f", [1, 2, 3]), np.float32([1, 2, 3]))
    assert_read_as(b"abc", np.uint8([97, 98, 99]))
    assert_read_as((ctypes.c_int16 * 2)(5, -6), np.int16([5, -6]))


def test_a_tensor_is_read(rng):
    x, tensor = sample(rng, (2, 3), "bfloat16"), Tensor()
    tensor.from_numpy(x)
    assert_read_as(tensor, x)


@pytest.mark.parametrize("protocol", [np.asarray, memoryview, Dlpack, OldDlpack])
def test_a_contiguous_array_is_not_copied_and_is_let_go(protocol):
    x = np.zeros(1000, "float32")
    before = sys.getrefcount(x)
    assert as_array("test", protocol(x)).ctypes.data == x.ctypes.data
    reverser("float32", 1)(protocol(x))
    assert sys.getrefcount(x) == before


def test_an_op_sees_changes_to_a_contiguous_input_during_the_call(request):
    """Only a call that has not copied its input can."""
    if request.config.getoption("--guard"):
        pytest.skip("an input is copied to lie beside a guard page")
    x = np.zeros(4, "float32")
    cinn.register_packed_func("fill_the_input")(lambda: x.fill(5) or np.ones(4, "float32"))
    b = NetBuilder()
    (ones,) = b.call_packed("fill_the_input", [], [([4], "float32")])
    y = b.add(b.create_input("float32", [4], "x"), ones)
    exe = cinn.compile(b.build(), [y])
    cinn.Registry.remove("fill_the_input")
    assert exe(x)[0].tolist() == [6] * 4


def test_a_buffer_can_be_written():
    out = array.array("i", [0, 0, 0])
    (result,) = reverser("int32", 1)(np.int32([1, 2, 3]), out=[out])
    assert result is out
    assert out.tolist() == [3, 2, 1]


@pytest.mark.parametrize("out", [b"abc", OldDlpack(np.zeros(3, "uint8"))], ids=["bytes", "dlpack"])
def test_memory_that_is_not_known_to_be_writable_is_not_written(out):
    with pytest.raises(ValueError, match="read-only"):
        reverser("uint8", 1)(np.ones(3, "uint8"), out=[out])


def test_a_producers_refusal_is_passed_on():
    class Refuses:
        def __dlpack__(self, **options):
            raise BufferError("not today")

    with pytest.raises(cinn.Error, match=r'input "x": .*Refuses: not today'):
        reverser("float32", 1)(Refuses())
    with pytest.raises(TypeError, match="expected a dtype"):
        reverser("float32", 1)(Dlpack(np.zeros(2, "complex64")))


@pytest.mark.parametrize("dtype", ["bool", "bfloat16", "float32"])
def test_torch_tensors_are_read_and_written(dtype):
    torch = pytest.importorskip("torch")
    x = np.arange(6.0).reshape(2, 3)
    tensor = torch.from_numpy(x).to(getattr(torch, dtype))
    assert_read_as(tensor.T, x.T.astype(dtype))
    out = torch.zeros_like(tensor)
    reverser(dtype)(tensor, out=[out])
    assert torch.equal(out, tensor.flip(0, 1))


@pytest.mark.parametrize("dtype", ["bfloat16", "int32"])
def test_jax_arrays_are_read(dtype):
    jax = pytest.importorskip("jax")
    x = np.arange(6).reshape(2, 3).astype(dtype)
    assert_read_as(jax.device_put(x, jax.devices("cpu")[0]), x)
