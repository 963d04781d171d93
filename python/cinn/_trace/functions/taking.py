"""Functions that take or put elements at given positions."""

from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Operand, TracedArray
from cinn._trace.dtypes import INT64, is_float, is_integer, promoted
from cinn._trace.functions.choosing import clip
from cinn._trace.implements import (
    Gives,
    Out,
    as_destination,
    check_shape_of_out,
    dtype_of_out,
    implements,
)
from cinn._trace.lengths import Length, broadcast_shape, replaced
from cinn._trace.operands import along, as_axis, as_index_array, as_traced, check_casting
from cinn._trace.primitives import (
    cast,
    emit,
    length_value,
    positions,
    require,
    reshaped,
    stacked,
    stretchable,
    stretched,
    taken,
)


def as_indices(indices: Operand) -> TracedArray:
    index = as_index_array(indices)
    if is_float(index.dtype):
        raise TypeError(f"expected indices of integers, got {index.dtype}")
    return index if is_integer(index.dtype) else cast(index, INT64)


def by_mode(index: TracedArray, length: Length, mode: str | None) -> TracedArray:
    if mode == "wrap":
        return cast(index, INT64) % length_value(length)
    if mode == "clip":
        return clip(cast(index, INT64), 0, length_value(length - 1))
    if mode not in ("raise", None):
        raise ValueError(f"expected the mode 'raise', 'wrap' or 'clip', got {mode!r}")
    return index


@implements(np.take, np.ndarray.take, keeps_order=False)
def take(
    a: TracedArray, indices: Operand, axis: int | None = None, out: Out = None, mode: str = "raise"
) -> TracedArray:
    if (dtype := dtype_of_out(out)) is not None:
        # NumPy converts `out`, fills it and converts it back.
        check_casting(dtype, a.dtype, "safe")
    x, d = along(a, axis)
    return taken(x, by_mode(as_indices(indices), x.dims[d], mode), d)


def _check_index_along(x: TracedArray, indices: TracedArray) -> None:
    if not is_integer(indices.dtype):
        raise IndexError(f"expected indices of integers, got {indices.dtype}")
    if indices.ndim != x.ndim:
        raise ValueError(f"expected indices with {x.ndim} axes, got {indices.dims}")


@implements(np.take_along_axis, keeps_order=False)
def take_along_axis(arr: TracedArray, indices: TracedArray, axis: int | None = -1) -> TracedArray:
    x, d = along(arr, axis, takes_0d=False)
    _check_index_along(x, indices)
    shape = broadcast_shape(replaced(x.dims, d, 1), replaced(indices.dims, d, 1))
    x, index = (stretchable(y, replaced(shape, d, y.dims[d])) for y in (x, indices))
    return emit("take_along_axis", x, index, axis=d)


@implements(np.put_along_axis, gives=Gives.ITS_OWN)
def put_along_axis(arr: Operand, indices: TracedArray, values: Operand, axis: int | None) -> None:
    if axis is None:
        raise refusals.unsupported("np.put_along_axis with no axis")
    x = as_destination(arr)
    d = as_axis(axis, x.ndim)
    _check_index_along(x, indices)
    x[tuple(indices if i == d else positions(x.dims, i) for i in range(x.ndim))] = values


@implements(np.choose, keeps_order=False)
def choose(a: TracedArray, choices: Any, out: Out = None, mode: str = "raise") -> TracedArray:
    check_casting(a.dtype, INT64, "safe")
    dtype = promoted(*choices)
    options = [as_traced(choice, dtype) for choice in choices]
    shape = broadcast_shape(a.dims, *(option.dims for option in options))
    check_shape_of_out(out, shape, TypeError)
    index = by_mode(cast(stretched(a, shape), INT64), len(options), mode)
    if mode not in ("wrap", "clip"):
        require((index >= 0) & (index < len(options)), "invalid entry in choice array")
    table = stacked([stretched(option, shape) for option in options], 0)
    # Clipped, so that the error is the one above whichever kernel runs first.
    return reshaped(take_along_axis(table, clip(index, 0, len(options) - 1)[None], 0), shape)


@implements(np.ndarray.choose, keeps_order=False)
def choose_method(
    a: TracedArray, *choices: Any, out: Out = None, mode: str = "raise"
) -> TracedArray:
    return choose(a, choices[0] if len(choices) == 1 else choices, out, mode)
