"""The tensors that CINN's own entry points take and give."""

from typing import Any

import ml_dtypes
import numpy as np

from cinn import _core
from cinn._errors import CinnTypeError, CinnValueError
from cinn._typing import Array, DtypeLike, TargetLike

__all__ = ["Scope", "Tensor"]


def _read_as(subject: str, data: object, dtype: str) -> Array:
    """`data` as a NumPy array. Where `dtype` is bfloat16, uint16 elements are its bits."""
    array = _core.as_array(subject, data)
    if dtype == "bfloat16" and array.dtype == np.uint16:
        array = array.view(ml_dtypes.bfloat16)
    return array


class Tensor:
    """A dense array in the host's memory."""

    def __init__(self) -> None:
        """A tensor without elements, which takes the shape and dtype of its first `from_numpy`."""
        self._array: Array | None = None

    @classmethod
    def _wrap(cls, array: Array) -> "Tensor":
        tensor = cls()
        tensor._array = array
        return tensor

    def shape(self) -> list[int]:
        return list(self._elements("shape").shape)

    def set_type(self, type: DtypeLike) -> None:
        """Converts the elements as the op `cast` does."""
        array = self._elements("set_type")
        numbers = array.ravel().tolist()
        self._array = _core.array_of_numbers("set_type", type, array.shape, numbers)

    def numpy(self, target: TargetLike = "cpu") -> Array:
        """A copy of the elements. bfloat16 comes as its bits, in uint16."""
        _core.as_target("numpy", target)
        array = self._elements("numpy").copy()
        return array.view(np.uint16) if array.dtype == ml_dtypes.bfloat16 else array

    def from_numpy(self, array: object, target: TargetLike = "cpu") -> None:
        """Copies in an array of the same dtype and number of elements."""
        _core.as_target("from_numpy", target)
        if self._array is None:
            self._array = _core.as_array("from_numpy", array).copy()
            return
        dtype, size = self._array.dtype.name, self._array.size
        source = _read_as("from_numpy", array, dtype)
        if source.dtype.name != dtype:
            raise CinnTypeError.here(f"from_numpy: expected {dtype}, got {source.dtype.name}")
        if source.size != size:
            raise CinnValueError.here(f"from_numpy: expected {size} elements, got {source.size}")
        self._array[...] = source.reshape(self._array.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        array = self._elements("__array__")
        return np.array(array, dtype) if copy else np.asarray(array, dtype)

    def __repr__(self) -> str:
        return "Tensor()" if self._array is None else f"Tensor({self._array.dtype}{self.shape()})"

    def _elements(self, subject: str) -> Array:
        if self._array is None:
            raise CinnValueError.here(f"{subject}: the tensor is empty; call from_numpy first")
        return self._array


class Scope:
    """Tensors by id. `build_and_get_output` leaves here what it was fed and what it fetched."""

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
