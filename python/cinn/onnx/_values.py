"""`OrtValue`: an array on the host or on a GPU, that runs read and write where it lies."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cinn import _core, _dlpack
from cinn._errors import CinnNotImplementedError, CinnTypeError, CinnValueError, unexpected
from cinn._model.refusals import blaming
from cinn._trace.array import Dtype
from cinn._typing import Array
from cinn.framework import Tensor
from cinn.onnx._tensors import code_of, dtype_name, dtype_of

# Vectors that start at a cache line never cross one.
_ALIGNMENT = 64


class Layout(NamedTuple):
    dtype: Dtype
    shape: tuple[int, ...]
    address: int
    device: int
    is_contiguous: bool

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def layout_of(array: object) -> Layout:
    return Layout(*_core.describe_array(array))


def device_of(subject: str, device_type: str, device_id: int) -> int:
    if device_type not in ("cpu", "cuda"):
        raise CinnValueError.here(
            f"{subject}: expected the device 'cpu' or 'cuda', got {device_type!r}"
        )
    if device_type == "cuda" and device_id != 0:
        raise CinnNotImplementedError.here(
            f"{subject}: device_id must be 0: choose the GPU with CUDA_VISIBLE_DEVICES"
        )
    return _dlpack.HOST if device_type == "cpu" else 0


def element_dtype(subject: str, element_type: Any) -> Dtype:
    """`element_type` is NumPy's, or the number of one of ONNX's."""
    with blaming(f"{subject}: element_type"):
        is_code = isinstance(element_type, int)
        code = element_type if is_code else code_of(np.dtype(element_type))
        return dtype_of(code)


def on_host(result: Any) -> Any:
    """A sequence and an empty optional value are always there."""
    return _core.host_copy(result) if isinstance(result, Tensor) else result


def moved(result: Any, device: int) -> Any:
    """A result on that device, which is the result itself if it is there."""
    if device == _dlpack.HOST:
        return on_host(result)
    return Tensor._wrap(result, device) if isinstance(result, np.ndarray) else result


def write(source: Any, buffer: Any) -> None:
    """They have one dtype and shape, and `buffer` is contiguous."""
    source = _core.host_copy(source) if _dlpack.is_on_gpu(source) else source
    if isinstance(buffer, np.ndarray):
        np.copyto(buffer, source)
        return
    if not isinstance(buffer, Tensor):
        dtype, shape, address, device, _ = layout_of(buffer)
        buffer = _core.array_at(address, dtype, shape, device, buffer)
    buffer._write(source)


def _aligned_zeros(shape: Sequence[int], dtype: Dtype) -> Array:
    size = math.prod(shape) * dtype.itemsize
    memory = np.zeros(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(shape)


class OrtValue:
    """A contiguous tensor, a sequence that a run gave, or an optional value that is empty."""

    __module__ = "cinn.onnx"

    def __init__(self, content: Any) -> None:
        """Use one of the class methods."""
        self._content = content

    @classmethod
    def ortvalue_from_numpy(
        cls, array: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> "OrtValue":
        """On the host it shares the memory of a contiguous array. The vendor is that of "cuda"."""
        subject = "ortvalue_from_numpy"
        array = np.asarray(_core.as_array(subject, array), order="C")
        return cls(moved(array, device_of(subject, device_type, device_id)))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: Array, /, onnx_element_type: int
    ) -> "OrtValue":
        """Takes the bits of `data` for another type of their width, such as bfloat16."""
        subject = "ortvalue_from_numpy_with_onnx_type"
        array, dtype = _core.as_array(subject, data), element_dtype(subject, onnx_element_type)
        if array.itemsize != dtype.itemsize:
            raise CinnTypeError.here(
                f"{subject}: expected elements as wide as {dtype}, got {array.dtype}"
            )
        return cls.ortvalue_from_numpy(array.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        """New memory, which holds zeros."""
        subject = "ortvalue_from_shape_and_type"
        with blaming(f"{subject}: shape"):
            if min(lengths := list(map(operator.index, shape)), default=0) < 0:
                raise ValueError(f"expected lengths of 0 or more, got {lengths}")
        array = _aligned_zeros(lengths, element_dtype(subject, element_type))
        return cls(moved(array, device_of(subject, device_type, device_id)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> "OrtValue":
        """Shares the memory of a contiguous array of any library."""
        array = data if _dlpack.is_on_gpu(data) else _core.as_array("from_dlpack", data)
        if not layout_of(array).is_contiguous:
            raise CinnValueError.here("from_dlpack: expected a contiguous array")
        return cls(array)

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._content, list)

    def is_tensor(self) -> bool:
        return self.has_value() and not self.is_tensor_sequence()

    def is_sparse_tensor(self) -> bool:
        return False

    def shape(self) -> list[int]:
        return list(layout_of(self._tensor("shape")).shape)

    def element_type(self) -> int:
        """The number of ONNX's type."""
        is_list = self.is_tensor_sequence() and self._content
        tensor = self._content[0] if is_list else self._tensor("element_type")
        return code_of(layout_of(tensor).dtype)

    def data_type(self) -> str:
        text = f"tensor({dtype_name(self.element_type())})"
        return f"seq({text})" if self.is_tensor_sequence() else text

    def tensor_size_in_bytes(self) -> int:
        layout = layout_of(self._tensor("tensor_size_in_bytes"))
        return math.prod(layout.shape) * layout.dtype.itemsize

    def data_ptr(self) -> int:
        return layout_of(self._tensor("data_ptr")).address

    def device_name(self) -> str:
        return "cuda" if _dlpack.is_on_gpu(self._content) else "cpu"

    def numpy(self) -> Array:
        """The value's own memory on the host, and a copy of that on a GPU."""
        tensor = self._tensor("numpy")
        return tensor.view() if isinstance(tensor, np.ndarray) else _core.host_copy(tensor)

    def update_inplace(self, data: Any) -> None:
        """Copies in an array or a value of the same dtype and number of elements."""
        buffer = self._tensor("update_inplace")
        source = data.numpy() if isinstance(data, OrtValue) else data
        source, layout = _core.as_array("update_inplace", source), layout_of(buffer)
        if (source.dtype, source.size) != (layout.dtype, math.prod(layout.shape)):
            raise CinnValueError.here(f"update_inplace: expected {layout}, got {layout_of(source)}")
        with blaming("update_inplace"):
            write(source.reshape(layout.shape), buffer)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **keywords: Any) -> Any:
        return self._exported("__dlpack__").__dlpack__(**keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_pair(layout_of(self._tensor("__dlpack_device__")).device)

    def __repr__(self) -> str:
        if not self.is_tensor():
            return f"OrtValue({f'{len(self._content)} tensors' if self.has_value() else ''})"
        return f"OrtValue({layout_of(self._content)}, {self.device_name()})"

    def _exported(self, subject: str) -> Any:
        """NumPy cannot export bfloat16, and a Tensor would copy an array that is read-only."""
        tensor = self._tensor(subject)
        is_writable = isinstance(tensor, np.ndarray) and tensor.flags.writeable
        return Tensor._wrap(tensor) if is_writable else tensor

    def _tensor(self, subject: str) -> Any:
        if not self.is_tensor():
            raise CinnTypeError.here(f"{subject}: expected a value that is a tensor, got {self}")
        return self._content


def value_at(
    subject: str,
    device: int,
    element_type: Any,
    shape: Sequence[int],
    address: int,
    owner: object = None,
) -> OrtValue:
    dtype = element_dtype(subject, element_type)
    with blaming(subject):
        return OrtValue(_core.array_at(address, dtype, shape, device, owner))


def as_value(subject: str, value: Any) -> OrtValue:
    """ONNX Runtime's own class serves too."""
    if isinstance(value, OrtValue):
        return value
    if not hasattr(value, "is_tensor_sequence"):
        raise unexpected(subject, "an OrtValue", value)
    # Its DLPack cannot say that the memory is writable.
    device = device_of(subject, value.device_name(), 0)
    return value_at(subject, device, value.element_type(), value.shape(), value.data_ptr(), value)


def content_of(value: Any) -> Any:
    """What a feed's entry stands for."""
    return value._content if isinstance(value, OrtValue) else value
