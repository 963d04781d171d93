"""Searches in sorted arrays, and the tests of membership that follow from them."""

import numpy as np

from cinn._trace.array import Operand, TracedArray
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import (
    BOOL,
    INT32,
    INT64,
    is_complex,
    is_float,
    is_integer,
    limits,
    promoted,
    widened,
)
from cinn._trace.functions.choosing import clip
from cinn._trace.functions.ordering import sort
from cinn._trace.functions.ufunc_reduce import reduce
from cinn._trace.functions.without_nan import is_number
from cinn._trace.implements import Gives, implements
from cinn._trace.lengths import Formula, product, provably_at_most
from cinn._trace.operands import as_traced, flattened
from cinn._trace.primitives import cast, emit, filled, length_value, require, select, taken
from cinn._trace.refusals import active_recording
from cinn._trace.regions import Arrays, cond, size_of

# A sort's length is below 2**31.
_MOST_HALVINGS = 31
# The search for so few values is generated, in a loop or among so few elements. It needs no call.
_MOST_GENERATED = 16
# Comparing with so many elements takes about as long as a search.
_MOST_COMPARED = 32
_UINT64 = np.dtype(np.uint64)


def _sorts_before(x: TracedArray, y: TracedArray) -> TracedArray:
    return (x < y) | (is_number(x) & ~is_number(y)) if is_float(x.dtype) else x < y


def _in_order_of(a: TracedArray, sorter: TracedArray) -> TracedArray:
    if not is_integer(sorter.dtype) or sorter.ndim != 1:
        raise TypeError(f"expected a 1-D sorter of integers, got {sorter}")
    require_equal(
        sorter.dims[0], a.dims[0], f"expected a sorter of shape {a.dims}, got {sorter.dims}"
    )
    index = clip(cast(sorter, INT64), 0, length_value(a.dims[0] - 1))
    require(index == sorter, "an index of the sorter is out of range")
    return taken(a, index, 0)


@implements(np.searchsorted, np.ndarray.searchsorted, keeps_order=False)
def searchsorted(
    a: TracedArray, v: TracedArray, side: str = "left", sorter: Operand = None
) -> TracedArray:
    if a.ndim != 1 or side not in ("left", "right"):
        raise ValueError(f"expected a 1-D array and 'left' or 'right', got {a.dims} and {side!r}")
    dtype = promoted(a, v)
    table = cast(a if sorter is None else _in_order_of(a, as_traced(sorter)), dtype)
    values, length = cast(v, dtype), table.dims[0]
    is_few = provably_at_most(product(values.dims), _MOST_GENERATED)
    is_inlined = is_few and (
        active_recording().journals or provably_at_most(length, _MOST_GENERATED)
    )
    if not (is_complex(dtype) or is_inlined):
        wide = widened(dtype) if is_float(dtype) else dtype if dtype.itemsize >= 4 else INT32
        return emit("search_sorted", cast(table, wide), cast(values, wide), mode=side)
    # One more element, so that there is one to read even if the table is empty.
    table = emit("pad", table, before=[1], after=[0])
    end = length_value(length)
    count = filled(0, INT64, values.dims)
    for bit in reversed(
        range(_MOST_HALVINGS if isinstance(length, Formula) else length.bit_length())
    ):
        tried = clip(count + (1 << bit), None, end)
        element = taken(table, tried, 0)
        passes = (
            _sorts_before(element, values) if side == "left" else ~_sorts_before(values, element)
        )
        count = select(passes, tried, count)
    return count


@implements(np.digitize, keeps_order=False)
def digitize(x: TracedArray, bins: TracedArray, right: bool = False) -> TracedArray:
    if is_complex(x.dtype) or is_complex(bins.dtype):
        raise TypeError(f"expected real numbers, got {x.dtype} and {bins.dtype}")
    if bins.ndim != 1:
        raise ValueError(f"expected 1-D bins, got {bins.dims}")
    rises, falls = ~(bins[:-1] > bins[1:]).any(), ~(bins[:-1] < bins[1:]).any()
    require(rises | falls, "bins must be monotonically increasing or decreasing")
    count = searchsorted(select(rises, bins, bins[::-1]), x, "left" if right else "right")
    return select(rises, count, length_value(bins.dims[0]) - count)


def _is_in_sorted(x: TracedArray, candidates: TracedArray) -> TracedArray:
    ordered = sort(candidates)
    place = searchsorted(ordered, x)
    found = taken(emit("pad", ordered, before=[0], after=[1]), place, 0)
    return (found == x) & (place < length_value(ordered.dims[0]))


def _is_in_integers(x: TracedArray, candidates: TracedArray) -> TracedArray:
    """If their range is short enough, a table has an entry for each integer in it."""
    ends, most = limits(x.dtype), 4 * (product(x.dims) + candidates.dims[0])
    lowest = cast(reduce(np.minimum, candidates, initial=ends[1]), _UINT64)
    span = cast(reduce(np.maximum, candidates, initial=ends[0]), _UINT64) - lowest

    def by_table() -> Arrays:
        last = size_of(cast(span, INT64), most) + 1  # This entry stands for all other integers.
        own, wanted = (
            cast(clip(cast(y, _UINT64) - lowest, None, span + 1), INT64) for y in (candidates, x)
        )
        table = emit("scatter", filled(False, BOOL, (last + 1,)), filled(True, BOOL, own.dims), own)
        return [taken(table, wanted, 0)]

    is_short = span < length_value(most, _UINT64)
    return cond(is_short, by_table, lambda: [_is_in_sorted(x, candidates)])[0]


@implements(np.isin, gives=Gives.ARRAY, keeps_order=False)
def isin(
    element: TracedArray,
    test_elements: TracedArray,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> TracedArray:
    # NumPy checks that the kind of search suits the dtypes.
    np.isin(np.ones(1, element.dtype), np.ones(1, test_elements.dtype), kind=kind)  # type: ignore[arg-type]
    candidates, dtype = flattened(test_elements), promoted(element, test_elements)
    is_few = any(provably_at_most(product(x.dims), _MOST_COMPARED) for x in (element, candidates))
    # No dtype holds both int64 and uint64, but their comparison is exact.
    is_rounded = is_float(dtype) and is_integer(element.dtype) and is_integer(candidates.dtype)
    if is_few or is_rounded or is_complex(dtype):
        found = reduce(np.logical_or, element[..., None] == candidates, -1)
    elif is_integer(dtype) and active_recording().is_for_cpu:
        found = _is_in_integers(cast(element, dtype), cast(candidates, dtype))
    else:
        found = _is_in_sorted(cast(element, dtype), cast(candidates, dtype))
    return ~found if invert else found
