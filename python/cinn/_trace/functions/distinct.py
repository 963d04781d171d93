"""The distinct elements of an array, or its distinct slices along an axis."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from cinn._trace.array import TracedArray
from cinn._trace.dtypes import INT64, is_float, is_integer, limits
from cinn._trace.functions.counting import tally
from cinn._trace.functions.ordering import sort
from cinn._trace.functions.ufunc_reduce import reduce
from cinn._trace.functions.views import moveaxis
from cinn._trace.implements import Gives, implements
from cinn._trace.lengths import Length, product, provably_at_most
from cinn._trace.masks import selector_of
from cinn._trace.operands import along
from cinn._trace.primitives import (
    cast,
    conformed,
    copied,
    emit,
    filled,
    joined,
    length_value,
    positions,
    reshaped,
    sliced,
    taken,
)
from cinn._trace.regions import Arrays, cond, for_loop, picked, size_of

# Up to this length, a plain sort costs too little for any other way to be worth compiling.
_LONGEST_SHORT = 4096
_UINT64 = np.dtype(np.uint64)


class Runs(NamedTuple):
    """Of equal rows that follow each other."""

    starts: TracedArray
    counts: TracedArray
    numbers: TracedArray  # That of each row's run.


def order_of(x: TracedArray, **how: bool) -> TracedArray:
    """Stable, along the last axis."""
    return cast(emit("argsort", x, axis=-1, **how), INT64)


def _in_lexical_order(rows: TracedArray) -> TracedArray:
    """Sorts by each column in turn, from the last to the first."""
    count, width = rows.dims

    def by_column(done: Length, carried: Arrays) -> Arrays:
        column = taken(picked(rows.T, width - 1 - done), carried[0], 0)
        return [taken(carried[0], order_of(column), 0)]

    return (
        order_of(rows[:, 0]) if width == 1 else for_loop(width, by_column, [positions((count,))])[0]
    )


def as_rows(x: TracedArray, axis: int) -> TracedArray:
    rows = moveaxis(x, axis, 0)
    return reshaped(rows, (rows.dims[0], product(rows.dims[1:])))


def runs_in(rows: TracedArray, nan_is_nan: bool) -> Runs:
    own = positions(rows.dims[:1])
    shifted = emit("pad", rows, before=[1, 0], after=[0, 0])
    before = conformed(sliced(shifted, 0, 0, rows.dims[0]), rows.dims)
    differs = rows != before
    if nan_is_nan and is_float(rows.dtype):
        differs &= (rows == rows) | (before == before)
    is_first = emit("reduce_any", differs, dim=[1]) | (own == 0)
    starts = selector_of(is_first).offsets
    ends = joined([starts, length_value(rows.dims[0])[None]], 0)
    counts = conformed(sliced(ends, 0, 1, None), starts.dims) - starts
    return Runs(starts, counts, emit("cumsum", cast(is_first, INT64), axis=0) - 1)


def in_order(
    x: TracedArray, axis: int, is_sorted: bool, nan_is_nan: bool = True
) -> list[TracedArray]:
    """Gives the values, their first positions, the number of each element's, and their counts."""
    rows = as_rows(x, axis)
    order = _in_lexical_order(rows)
    starts, counts, numbers = runs_in(taken(rows, order, 0), nan_is_nan)
    firsts, numbers = taken(order, starts, 0), emit("scatter_assign", numbers, numbers, order)
    if not is_sorted:
        by_place = order_of(firsts)
        firsts, counts = taken(firsts, by_place, 0), taken(counts, by_place, 0)
        numbers = taken(order_of(by_place), numbers, 0)
    return [taken(x, firsts, axis), firsts, numbers, counts]


def _is_short(x: TracedArray) -> bool:
    return provably_at_most(x.dims[0], _LONGEST_SHORT)


def _by_sorting(x: TracedArray, wanted: list[bool], equal_nan: bool) -> list[TracedArray]:
    """Those of the four results of `in_order` that are wanted, for a 1-D array."""
    if wanted[1] or wanted[2]:
        return list(itertools.compress(in_order(x, 0, True, equal_nan), wanted))
    ordered = sort(x)
    runs = runs_in(as_rows(ordered, 0), equal_nan)
    return [taken(ordered, runs.starts, 0), runs.counts][: 1 + wanted[3]]


def _by_counting(
    x: TracedArray, wanted: list[bool], lowest: TracedArray, span: TracedArray
) -> list[TracedArray]:
    """The same for integers, from a table with an entry for each one in their range."""
    length, entries = x.dims[0], size_of(cast(span, INT64), x.dims[0]) + 1
    index = cast(x, INT64) - cast(lowest, INT64)
    counts = tally(index, entries)
    present = selector_of(counts > 0)
    firsts = emit("scatter_min", filled(2**62, INT64, (entries,)), positions((length,)), index)
    numbers = emit("cumsum", cast(present.kept, INT64), axis=0, exclusive=True)
    results = [
        cast(present.offsets + cast(lowest, INT64), x.dtype),
        taken(firsts, present.offsets, 0),
        taken(numbers, index, 0),
        taken(counts, present.offsets, 0),
    ]
    return list(itertools.compress(results, wanted))


def _of_elements(x: TracedArray, wanted: list[bool], equal_nan: bool) -> list[TracedArray]:
    length = x.dims[0]
    if not is_integer(x.dtype) or _is_short(x):
        return _by_sorting(x, wanted, equal_nan)
    ends = limits(x.dtype)
    lowest, highest = reduce(np.minimum, x, initial=ends[1]), reduce(np.maximum, x, initial=ends[0])
    span = cast(highest, _UINT64) - cast(lowest, _UINT64)
    results = cond(
        span < length_value(length, _UINT64),
        lambda: _by_counting(x, wanted, lowest, span),
        lambda: _by_sorting(x, wanted, equal_nan),
    )
    shapes = itertools.compress([results[0].dims] * 2 + [x.dims, results[0].dims], wanted)
    return list(map(conformed, results, shapes))


@implements(np.unique, gives=Gives.ITS_OWN, keeps_order=False)
def unique(
    ar: TracedArray,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The values are always sorted, which is one of the orders that `sorted=False` allows."""
    wanted = [True, bool(return_index), bool(return_inverse), bool(return_counts)]
    x, d = along(ar, axis, takes_0d=False)
    if x.ndim == 1:
        results = _of_elements(x, wanted, bool(equal_nan))
    else:  # NumPy compares slices as records, for which no NaN equals another.
        results = list(itertools.compress(in_order(x, d, True, nan_is_nan=False), wanted))
    if return_inverse and axis is None:
        results[1 + wanted[1]] = reshaped(results[1 + wanted[1]], ar.dims)
    return tuple(map(copied, results)) if len(results) > 1 else copied(results[0])


@implements(np.unique_values, keeps_order=False)
def unique_values(x: TracedArray) -> Any:
    return unique(x, equal_nan=False)


def _enter_standard(function: Any, index: bool, inverse: bool, counts: bool) -> None:
    named_tuple = type(function(np.empty(0)))

    @implements(function, gives=Gives.ITS_OWN, keeps_order=False)
    def unique_with(x: TracedArray) -> Any:
        return named_tuple(*unique(x, index, inverse, counts, equal_nan=False))


_enter_standard(np.unique_counts, False, False, True)
_enter_standard(np.unique_inverse, False, True, False)
_enter_standard(np.unique_all, True, True, True)
