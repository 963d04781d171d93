"""Functions that choose, clip, round or replace elements."""

import math
import operator
from typing import Any

import numpy as np

from cinn._trace.array import Dtype, Kind, Operand, TracedArray, is_python_number
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import BOOL, INT64, is_complex, is_float, is_integer, limits, promoted
from cinn._trace.functions.selecting import nonzero
from cinn._trace.functions.ufunc_calls import apply, as_mask
from cinn._trace.functions.ufuncs import CLIP
from cinn._trace.implements import (
    NO_VALUE,
    Gives,
    Out,
    as_destination,
    check_shape_of_out,
    implements,
    layout_from,
)
from cinn._trace.lengths import Length, greatest, least, provably_at_most
from cinn._trace.operands import as_element, as_filling, as_traced, check_casting, flattened
from cinn._trace.primitives import (
    as_float,
    cast,
    complex_of,
    copied,
    emit,
    length_value,
    parts,
    positions,
    select,
    sliced,
    stretchable,
    stretched,
    taken,
)
from cinn._trace.refusals import active_recording
from cinn._trace.sizes import Size, as_size

_DIGITS_OF_INFINITY = 309  # Ten to this power is beyond float64.


def _wrapped_into(value: Operand, dtype: Dtype) -> TracedArray:
    """Unlike a ufunc, `np.where` lets a Python int wrap."""
    if not (isinstance(value, int) and is_integer(dtype)):
        return as_traced(value, dtype)
    if isinstance(value, TracedArray):
        return cast(as_traced(value), dtype)
    return as_traced(np.asarray(value).astype(dtype))


@implements(np.where, gives=Gives.ARRAY)
def where(condition: TracedArray, *choices: Operand) -> TracedArray | list[TracedArray]:
    if not choices:
        return nonzero(condition)
    if len(choices) != 2:
        raise ValueError(f"expected two choices, got {len(choices)}")
    dtype = promoted(*choices)
    x, y = (_wrapped_into(choice, dtype) for choice in choices)
    return select(cast(condition, BOOL), x, y)


@implements(np.select, gives=Gives.ARRAY, keeps_order=False)
def first_that_holds(
    condlist: list[TracedArray], choicelist: Any, default: Operand = 0
) -> TracedArray:
    if not 0 < len(condlist) == len(choicelist):
        raise ValueError(
            f"expected conditions and as many choices, got {len(condlist)} and {len(choicelist)}"
        )
    if any(condition.dtype != BOOL for condition in condlist):
        raise TypeError(f"expected conditions of bool, got {[c.dtype.name for c in condlist]}")
    dtype = promoted(*choicelist, default)
    result = _wrapped_into(default, dtype)
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        result = select(condition, _wrapped_into(choice, dtype), result)
    return result


def _within(dtype: Dtype, low: Operand, high: Operand) -> tuple[Operand, Operand]:
    """A Python int that no element can pass is no bound, so it need not fit the dtype."""
    lowest, highest = limits(dtype)
    if isinstance(low, Size) and dtype != INT64:
        low = as_size(greatest(low.length, lowest))
    if isinstance(high, Size) and dtype.itemsize < 8:
        high = as_size(least(high.length, highest))
    return (
        None if type(low) is int and low <= lowest else low,
        None if type(high) is int and high >= highest else high,
    )


@implements(np.ndarray.clip)
def clip(
    a: TracedArray, min: Operand = None, max: Operand = None, out: Out = None, **options: Any
) -> TracedArray:
    low, high = _within(a.dtype, min, max) if is_integer(a.dtype) else (min, max)
    bounds = [bound for bound in (low, high) if bound is not None]
    ufunc = [np.positive, np.minimum if low is None else np.maximum, CLIP][len(bounds)]
    if options or not (active_recording().differentiates and is_float(a.dtype)):
        return apply(ufunc, a, *bounds, out=out, **options)
    # An element on a bound gets the whole gradient, where a maximum would share it.
    clipped = apply(ufunc, a, *bounds)
    kept = select(clipped == a, cast(a, clipped.dtype), clipped)
    return apply(np.positive, kept, out=out)


@implements(np.clip)
def clip_by_either_name(
    a: TracedArray,
    a_min: Operand = NO_VALUE,
    a_max: Operand = NO_VALUE,
    out: Out = None,
    *,
    min: Operand = NO_VALUE,
    max: Operand = NO_VALUE,
    **options: Any,
) -> TracedArray:
    if a_min is NO_VALUE and a_max is NO_VALUE:
        a_min, a_max = (None if bound is NO_VALUE else bound for bound in (min, max))
    elif a_min is NO_VALUE or a_max is NO_VALUE:
        raise TypeError("expected both a_min and a_max, of which one may be None")
    elif min is not NO_VALUE or max is not NO_VALUE:
        raise ValueError("expected a_min and a_max, or min and max, got both")
    return clip(a, a_min, a_max, out, **options)


@implements(np.round, np.around, np.ndarray.round)
def round_to(a: TracedArray, decimals: int = 0, out: Out = None) -> TracedArray:
    check_shape_of_out(out, a.dims)
    if operator.index(decimals) >= 0 and is_integer(a.dtype):
        return a
    if is_complex(a.dtype) and decimals != 0:
        return complex_of(*(round_to(part, decimals) for part in parts(a)))
    if decimals == 0:
        return apply(np.rint, a, out=out)
    # NumPy multiplies its way to the scale, and keeps each step in the result.
    scale = math.prod([10.0] * min(abs(decimals), _DIGITS_OF_INFINITY))
    there, back = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    own = as_float(a) if is_integer(a.dtype) else a
    x = apply(there, a, scale, out=copied(own) if out is None else out)
    apply(back, apply(np.rint, x), scale, out=x)
    return cast(x, a.dtype) if out is None else x


@implements(np.fix)
def fix(x: TracedArray, out: Out = None) -> TracedArray:
    return apply(np.trunc, x, out=out)


@implements(np.nan_to_num, gives=Gives.ITS_OWN)
def nan_to_num(
    x: TracedArray,
    copy: bool | None = True,
    nan: Operand = 0.0,
    posinf: Operand = None,
    neginf: Operand = None,
) -> TracedArray:
    value = x
    if is_complex(x.dtype):
        value = complex_of(*(nan_to_num(part, True, nan, posinf, neginf) for part in parts(x)))
    elif is_float(x.dtype):
        largest = np.nextafter(x.dtype.type(np.inf), x.dtype.type(0))  # np.finfo lacks bfloat16.
        for found, replacement in (
            (emit("isnan", x), nan),
            (x == np.inf, largest if posinf is None else posinf),
            (x == -np.inf, -largest if neginf is None else neginf),
        ):
            value = select(found, stretchable(as_traced(replacement, x.dtype), x.dims), value)
    if not copy and x.kind is Kind.ARRAY and value is not x:
        x.assign(value)
    return copied(value, layout_from([x]), scalar=True) if copy or x.ndim == 0 else x


@implements(np.copyto, gives=Gives.ITS_OWN)
def copyto(dst: Operand, src: Operand, casting: Any = "same_kind", where: Operand = True) -> None:
    x = as_destination(dst)
    check_casting(
        promoted(x, src) if is_python_number(src) else as_traced(src).dtype, x.dtype, casting
    )
    value, mask = as_filling(src, x.dtype), as_mask(where)
    x[...] = value if mask is None else select(mask, value, x)


@implements(np.ndarray.fill, gives=Gives.ITS_OWN)
def fill(a: Operand, value: Operand) -> None:
    element = as_element(value, as_destination(a).dtype)
    if element.ndim:
        raise ValueError(f"expected one value, got the shape {element.dims}")
    a[...] = element


@implements(np.fill_diagonal, gives=Gives.ITS_OWN)
def fill_diagonal(a: Operand, val: Operand, wrap: bool = False) -> None:
    x, value = as_destination(a), flattened(as_traced(val, a.dtype))
    if x.ndim < 2:
        raise ValueError(f"expected two axes or more, got {x.dims}")
    for length in x.dims[1:] if x.ndim > 2 else ():
        require_equal(length, x.dims[0], f"expected axes of one length, got {x.dims}")
    if x.storage.memory:
        _fill_only_diagonal(x, value, wrap)
        return
    place = turn = positions(x.dims, 0)
    if wrap and x.ndim == 2:  # The diagonal starts again after a row that it leaves out.
        period = length_value(x.dims[1] + 1)
        place, turn = turn % period, turn - turn // period
    on_diagonal = length_value(value.dims[0]) > 0
    for axis in range(1, x.ndim):
        on_diagonal = on_diagonal & (positions(x.dims, axis) == place)
    x.assign(select(on_diagonal, cycled(value, turn), x))


def _fill_only_diagonal(x: TracedArray, value: TracedArray, wrap: bool) -> None:
    """For an argument, where a write costs what it touches. Elsewhere a mask is best: it fuses."""
    rows, columns = x.dims[:2]
    wraps = wrap and x.ndim == 2
    count = rows - rows // (columns + 1) if wraps else least(rows, columns)
    turn = positions((count * least(value.dims[0], 1),))
    key = (turn,) * x.ndim
    if wraps:
        width = length_value(greatest(columns, 1))
        key = turn + turn // width, turn % width
    x[key] = cycled(value, turn)


def repeated_to(value: TracedArray, count: Length) -> TracedArray:
    """`cycled` for the turns up to `count`, without a gather where the lengths allow."""
    length = value.dims[0]
    if length == count or length == 1:
        return value
    if isinstance(length, int) and isinstance(count, int) and length > 0:
        rows = stretched(value, (-(-count // length), length))
        return sliced(flattened(rows), 0, 0, count)
    return cycled(value, positions((count,)))


def cycled(value: TracedArray, turn: TracedArray) -> TracedArray:
    if value.dims == (1,):
        return value
    if provably_at_most(1, value.dims[0]):
        return taken(value, turn % length_value(value.dims[0]), 0)
    # One more element, so that there is one to read even if no value is given.
    padded = emit("pad", value, before=[0], after=[1])
    return taken(padded, turn % length_value(value.dims[0]), 0)
