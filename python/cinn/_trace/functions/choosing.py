"""Functions that choose, take, put, clip, round or compare elements."""

from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Dtype, Kind, Operand, TracedArray
from cinn._trace.dtypes import BOOL, INT64, is_float, is_integer, limits, promoted
from cinn._trace.functions.reductions import reduce
from cinn._trace.functions.ufunc_calls import apply, as_mask
from cinn._trace.implements import Gives, Out, as_destination, implements, layout_from
from cinn._trace.lengths import broadcast_shape, combine, common_length, replaced
from cinn._trace.operands import along, as_traced, flattened, holds_traced
from cinn._trace.primitives import (
    as_float,
    cast,
    copied,
    emit,
    filled,
    length_value,
    positions,
    require,
    reshaped,
    select,
    stacked,
    stretchable,
    stretched,
    taken,
)


def _wrapped_into(value: Operand, dtype: Dtype) -> TracedArray:
    """Unlike a ufunc, `np.where` lets a Python int wrap."""
    return as_traced(np.asarray(value).astype(dtype) if type(value) is int else value, dtype)


@implements(np.where, gives=Gives.ARRAY)
def where(condition: TracedArray, *choices: Operand) -> TracedArray:
    if not choices:
        raise refusals.shape_from_data("np.where of one argument")
    dtype = promoted(*choices)
    x, y = (_wrapped_into(choice, dtype) for choice in choices)
    return select(cast(condition, BOOL), x, y)


@implements(np.select, gives=Gives.ARRAY)
def first_that_holds(
    condlist: list[TracedArray], choicelist: Any, default: Operand = 0
) -> TracedArray:
    dtype = promoted(*choicelist, default)
    result = as_traced(default, dtype)
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        result = select(condition, as_traced(choice, dtype), result)
    return result


@implements(np.clip, np.ndarray.clip)
def clip(
    a: TracedArray,
    a_min: Operand = None,
    a_max: Operand = None,
    out: Out = None,
    *,
    min: Operand = None,
    max: Operand = None,
) -> TracedArray:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if is_integer(a.dtype):
        lowest, highest = limits(a.dtype)
        low = None if type(low) is int and low <= lowest else low
        high = None if type(high) is int and high >= highest else high
    x = cast(a, promoted(a, *(bound for bound in (low, high) if bound is not None)))
    x = x if low is None else apply(np.maximum, x, low)
    return x if high is None else apply(np.minimum, x, high)


@implements(np.round, np.around, np.ndarray.round)
def round_to(a: TracedArray, decimals: int = 0, out: Out = None) -> TracedArray:
    if is_integer(a.dtype) and decimals >= 0:
        return a
    if decimals == 0:
        return apply(np.rint, a)
    x, scale = as_float(a), 10.0 ** abs(decimals)
    rounded = emit("rint", x * scale) / scale if decimals > 0 else emit("rint", x / scale) * scale
    return cast(rounded, a.dtype)


@implements(np.fix)
def fix(x: TracedArray, out: Out = None) -> TracedArray:
    return apply(np.trunc, x)


@implements(np.nan_to_num, gives=Gives.ITS_OWN)
def nan_to_num(
    x: TracedArray,
    copy: bool = True,
    nan: Operand = 0.0,
    posinf: Operand = None,
    neginf: Operand = None,
) -> TracedArray:
    value = x
    if is_float(x.dtype):
        largest = np.finfo(x.dtype).max
        for found, replacement in (
            (emit("isnan", x), nan),
            (x == np.inf, largest if posinf is None else posinf),
            (x == -np.inf, -largest if neginf is None else neginf),
        ):
            value = select(found, as_traced(replacement, x.dtype), value)
    if not copy and x.kind is Kind.ARRAY:
        x.assign(value)
    return copied(value, layout_from([x]), scalar=True) if copy or x.ndim == 0 else x


@implements(np.isposinf)
def isposinf(x: TracedArray, out: Out = None) -> TracedArray:
    return x == np.inf


@implements(np.isneginf)
def isneginf(x: TracedArray, out: Out = None) -> TracedArray:
    return x == -np.inf


@implements(np.isclose)
def isclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> TracedArray:
    dtype = promoted(a, b, 1.0)
    x, y = as_traced(a, dtype), as_traced(b, dtype)
    close: TracedArray = ((abs(x - y) <= abs(y) * rtol + atol) & emit("isfinite", y)) | (x == y)
    return close | (emit("isnan", x) & emit("isnan", y)) if equal_nan else close


def _python_bool(all_of: TracedArray) -> TracedArray:
    return TracedArray(reduce(np.logical_and, all_of, None).variable, Kind.NUMBER)


@implements(np.allclose, gives=Gives.ITS_OWN)
def allclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> TracedArray:
    return _python_bool(isclose(a, b, rtol, atol, equal_nan))


@implements(np.array_equal, gives=Gives.ITS_OWN)
def array_equal(a1: TracedArray, a2: TracedArray, equal_nan: bool = False) -> TracedArray | bool:
    if a1.dims != a2.dims:
        if a1.ndim == a2.ndim and None not in map(
            common_length, zip(a1.dims, a2.dims, strict=True)
        ):
            raise refusals.needs_fixed_length("a comparison of shapes")
        return False
    equal = a1 == a2
    return _python_bool(equal | (emit("isnan", a1) & emit("isnan", a2)) if equal_nan else equal)


@implements(np.isin, gives=Gives.ARRAY)
def isin(
    element: TracedArray,
    test_elements: TracedArray,
    assume_unique: bool = False,
    invert: bool = False,
) -> TracedArray:
    found = reduce(np.logical_or, element[..., None] == flattened(test_elements), -1)
    return ~found if invert else found


def _as_indices(indices: Operand) -> TracedArray:
    is_empty_list = not holds_traced(indices) and np.size(indices) == 0
    index = as_traced(indices, INT64 if is_empty_list else None)
    if is_float(index.dtype):
        raise TypeError(f"expected indices of integers, got {index.dtype}")
    return index if is_integer(index.dtype) else cast(index, INT64)


@implements(np.take, np.ndarray.take)
def take(
    a: TracedArray, indices: Operand, axis: int | None = None, out: Out = None, mode: str = "raise"
) -> TracedArray:
    x, d = along(a, axis)
    index = _as_indices(indices)
    if mode == "wrap":
        index = cast(index, INT64) % length_value(x.dims[d])
    elif mode == "clip":
        index = clip(cast(index, INT64), 0, length_value(x.dims[d] - 1))
    elif mode != "raise":
        raise ValueError(f"expected the mode 'raise', 'wrap' or 'clip', got {mode!r}")
    return taken(x, index, d)


def _check_index_along(x: TracedArray, indices: TracedArray) -> None:
    if not is_integer(indices.dtype):
        raise IndexError(f"expected indices of integers, got {indices.dtype}")
    if indices.ndim != x.ndim:
        raise ValueError(f"expected indices with {x.ndim} axes, got {indices.dims}")


@implements(np.take_along_axis)
def take_along_axis(arr: TracedArray, indices: TracedArray, axis: int | None = -1) -> TracedArray:
    x, d = along(arr, axis)
    _check_index_along(x, indices)
    shape = broadcast_shape(replaced(x.dims, d, 1), replaced(indices.dims, d, 1))
    x, index = (stretchable(y, replaced(shape, d, y.dims[d])) for y in (x, indices))
    return emit("gather", x, index, axis=d)


@implements(np.put_along_axis, gives=Gives.ITS_OWN)
def put_along_axis(arr: Operand, indices: TracedArray, values: Operand, axis: int) -> None:
    x = as_destination(arr)
    _check_index_along(x, indices)
    d = along(x, axis)[1]
    x[tuple(indices if i == d else positions(x.dims, i) for i in range(x.ndim))] = values


@implements(np.choose, np.ndarray.choose)
def choose(a: TracedArray, choices: Any, out: Out = None) -> TracedArray:
    dtype = promoted(*choices)
    options = [as_traced(choice, dtype) for choice in choices]
    shape = broadcast_shape(a.dims, *(option.dims for option in options))
    index = cast(stretched(a, shape), INT64)
    require((index >= 0) & (index < len(options)), "invalid entry in choice array")
    table = stacked([stretched(option, shape) for option in options], 0)
    # Clipped, so that the error is the one above whichever kernel runs first.
    return reshaped(take_along_axis(table, clip(index, 0, len(options) - 1)[None], 0), shape)


@implements(np.copyto, gives=Gives.ITS_OWN)
def copyto(dst: Operand, src: Operand, casting: Any = "same_kind", where: Operand = True) -> None:
    x = as_destination(dst)
    if not np.can_cast(source := promoted(x, src), x.dtype, casting):
        raise TypeError(f"cannot cast {source} to {x.dtype} by the rule {casting!r}")
    mask = as_mask(where)
    x[...] = src if mask is None else select(mask, as_traced(src, x.dtype), x)


@implements(np.ndarray.fill, gives=Gives.ITS_OWN)
def fill(a: Operand, value: Operand) -> None:
    as_destination(a)[...] = value


@implements(np.fill_diagonal, gives=Gives.ITS_OWN)
def fill_diagonal(a: Operand, val: Operand) -> None:
    x, value = as_destination(a), flattened(as_traced(val, a.dtype))
    if x.ndim < 2:
        raise ValueError(f"expected two axes or more, got {x.dims}")
    row = positions(x.dims, 0)
    on_diagonal = filled(True, BOOL)
    for axis in range(1, x.ndim):
        on_diagonal = on_diagonal & (positions(x.dims, axis) == row)
    if value.dims != (1,):
        value = taken(value, row % length_value(combine("max", value.dims[0], 1)), 0)
    x.assign(select(on_diagonal, value, x))
