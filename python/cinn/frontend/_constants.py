"""The ops of `NetBuilder` that have no operands."""

import numpy as np

from cinn import _core
from cinn._core import Variable
from cinn._errors import unexpected
from cinn._typing import Array, DtypeLike, Number, ShapeLike
from cinn.frontend._builder import Builder


def _is_given(dtype: DtypeLike) -> bool:
    return not isinstance(dtype, str) or dtype != ""


def _dtype_of(subject: str, value: object) -> DtypeLike:
    if isinstance(value, np.generic):
        return value.dtype
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, int):
        return "uint64" if value >= 2**63 else "int64"
    if isinstance(value, float):
        return "float64"
    raise unexpected(subject, "a number", value)


def _values_of(value: object, dtype: DtypeLike) -> Array:
    """The elements of an array or of nested lists."""
    if isinstance(value, list | tuple):
        # As objects, so that no number is rounded on its way to `dtype`.
        elements = np.array(value, dtype=object)
        if not _is_given(dtype):
            dtypes = {_dtype_of("constant", number) for number in elements.ravel()}
            dtype = np.result_type(*map(str, dtypes)) if dtypes else "float64"
    else:
        elements = _core.as_array("constant", value)
        if not _is_given(dtype) or str(_core.type_of(dtype)) == elements.dtype.name:
            return elements
    return _core.array_of_numbers("constant", dtype, elements.shape, elements.ravel().tolist())


class ConstantOps(Builder):
    """A `name` becomes the id. Without a `dtype`, Python's numbers are bool, int64 or float64."""

    def constant(self, value: object, name: str = "", dtype: DtypeLike = "") -> Variable:
        """A number, which has shape [1], or a copy of an array or of nested lists."""
        if isinstance(value, int | float | np.generic):
            dtype = dtype if _is_given(dtype) else _dtype_of("constant", value)
            return self._op("const_scalar", name=name, value=value, dtype=dtype)
        return self._op("assign_value", name=name, values=_values_of(value, dtype))

    def fill_constant(
        self,
        shape: ShapeLike,
        value: Number | str,
        name: str = "",
        dtype: DtypeLike = "",
        force_cpu: bool = False,
    ) -> Variable:
        """With a `dtype`, `value` may be text such as "-inf". `force_cpu` has no effect."""
        if not _is_given(dtype):
            dtype = _dtype_of("fill_constant", value)
        elif isinstance(value, str):
            value = _core.parse_number("fill_constant", value)
        return self._op("fill_constant", name=name, shape=shape, value=value, dtype=dtype)

    def arange(self, start: Number, stop: Number, step: Number, dtype: DtypeLike) -> Variable:
        """From `start` up to `stop`, which is left out."""
        return self._op("arange", start=start, stop=stop, step=step, dtype=dtype)
