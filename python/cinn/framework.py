"""The tensors that CINN's own entry points take and give."""

import math
from typing import Any, NamedTuple

import numpy as np

from cinn import _core, _dlpack
from cinn._errors import CinnTypeError, CinnValueError
from cinn._locks import importing
from cinn._typing import Array, DtypeLike, TargetLike

__all__ = ["Scope", "Tensor"]


class _Layout(NamedTuple):
    dtype: str
    shape: list[int]
    device: int


def _device_for(target: TargetLike | None, present: int) -> int:
    if target is None:
        return present
    if _core.as_target("from_numpy", target).arch != _core.Target.Arch.NVGPU:
        return _dlpack.HOST
    return _core.current_device() if present == _dlpack.HOST else present


def _read_as(subject: str, data: object, dtype: str) -> Array:
    """`data` as a NumPy array. Where `dtype` is bfloat16, uint16 elements are its bits."""
    array = _core.as_array(subject, data)
    if dtype == "bfloat16" and array.dtype == np.uint16:
        with importing():
            import ml_dtypes  # Slow to import.

        array = array.view(ml_dtypes.bfloat16)
    return array


class Tensor(_core.TensorBase):
    """A dense array in the memory of the host or of a GPU.

    Other libraries take it without a copy through DLPack, as in `torch.from_dlpack(tensor)`.
    """

    def __init__(self) -> None:
        """A tensor without elements, which takes the shape and dtype of its first `from_numpy`."""

    @classmethod
    def _wrap(cls, array: Array, device: int = _dlpack.HOST) -> "Tensor":
        """On the host, it shares the array's memory."""
        tensor = cls()
        tensor._hold(array, device)
        return tensor

    def shape(self) -> list[int]:
        return self._described("shape").shape

    def set_type(self, type: DtypeLike) -> None:
        """Converts the elements as the op `cast` does."""
        _, shape, device = self._described("set_type")
        numbers = np.asarray(self).ravel().tolist()
        self._hold(_core.array_of_numbers("set_type", type, shape, numbers), device)

    def numpy(self, target: TargetLike = "cpu") -> Array:
        """A copy of the elements, wherever they are. bfloat16 comes as its bits, in uint16."""
        _core.as_target("numpy", target)
        dtype = self._described("numpy").dtype
        array = _core.host_copy(self)
        return array.view(np.uint16) if dtype == "bfloat16" else array

    def from_numpy(self, array: object, target: TargetLike | None = None) -> None:
        """Copies in an array of the same dtype and number of elements.

        With a `target` the tensor moves there. A new one is otherwise on the host.
        """
        layout = self._layout()
        device = _device_for(target, _dlpack.HOST if layout is None else layout[2])
        source = _core.as_array("from_numpy", array)
        if layout is not None:
            dtype, shape, old_device = layout
            source, size = _read_as("from_numpy", source, dtype), math.prod(shape)
            if source.dtype.name != dtype:
                raise CinnTypeError.here(f"from_numpy: expected {dtype}, got {source.dtype.name}")
            if source.size != size:
                raise CinnValueError.here(
                    f"from_numpy: expected {size} elements, got {source.size}"
                )
            source = source.reshape(shape)
            if device == old_device:
                self._write(source)
                return
        self._hold(source.copy() if device == _dlpack.HOST else source, device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        on_host = self._described("__array__").device == _dlpack.HOST
        if on_host and not copy:
            return np.asarray(_core.as_array("__array__", self), dtype)
        if copy is False:
            raise CinnValueError.here("__array__: the tensor is on a GPU, so NumPy needs a copy")
        return np.asarray(_core.host_copy(self), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_pair(self._described("__dlpack_device__").device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A capsule, as the array API standard has it. `stream` waits until the data is ready."""
        device = _dlpack.destination(self._described("__dlpack__").device, dl_device, copy)
        number = _dlpack.stream_number(stream, device)
        return self._export(device, bool(copy), number, _dlpack.is_versioned(max_version))

    def __reduce__(self) -> tuple[Any, ...]:
        if (layout := self._layout()) is None:
            return type(self), ()
        return self._wrap, (_core.host_copy(self), layout[2])

    def __repr__(self) -> str:
        if (layout := self._layout()) is None:
            return "Tensor()"
        dtype, shape, device = layout
        return f"Tensor({dtype}{shape}{'' if device == _dlpack.HOST else f', cuda:{device}'})"

    def _described(self, subject: str) -> _Layout:
        if (layout := self._layout()) is None:
            raise CinnValueError.here(f"{subject}: the tensor is empty; call from_numpy first")
        return _Layout(*layout)


class Scope:
    """Tensors by id. `build_and_get_output` leaves host copies of its feeds and fetches here."""

    def __init__(self) -> None:
        self._tensors: dict[str, Tensor] = {}

    def var_names(self) -> list[str]:
        return list(self._tensors)

    def get_tensor(self, name: str, target: TargetLike = "cpu") -> Array:
        """A copy of the tensor's elements."""
        if name not in self._tensors:
            raise CinnValueError.here(
                f"get_tensor: expected one of {self.var_names()}, got {name!r}"
            )
        return self._tensors[name].numpy(target)
