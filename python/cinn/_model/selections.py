"""The distinct elements of an array, or its distinct slices along an axis."""

from typing import NamedTuple

from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64, is_float
from cinn._trace.functions.views import moveaxis
from cinn._trace.lengths import Length, product
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    joined,
    length_value,
    masked,
    positions,
    reshaped,
    sliced,
    taken,
)
from cinn._trace.regions import Arrays, for_loop, nonzero, picked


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
    before = taken(rows, masked(own - 1, own > 0, 0), 0)
    differs = rows != before
    if nan_is_nan and is_float(rows.dtype):
        differs &= (rows == rows) | (before == before)
    is_first = emit("reduce_any", differs, dim=[1]) | (own == 0)
    starts = nonzero(is_first)[0]
    ends = joined([starts, length_value(rows.dims[0])[None]], 0)
    counts = conformed(sliced(ends, 0, 1, None), starts.dims) - starts
    return Runs(starts, counts, emit("cumsum", cast(is_first, INT64), axis=0) - 1)


def unique(x: TracedArray, axis: int, is_sorted: bool) -> list[TracedArray]:
    """Gives the values, their first positions, the number of each element's, and their counts."""
    rows = as_rows(x, axis)
    order = _in_lexical_order(rows)
    starts, counts, numbers = runs_in(taken(rows, order, 0), nan_is_nan=True)
    firsts, numbers = taken(order, starts, 0), taken(numbers, order_of(order), 0)
    if not is_sorted:
        by_place = order_of(firsts)
        firsts, counts = taken(firsts, by_place, 0), taken(counts, by_place, 0)
        numbers = taken(order_of(by_place), numbers, 0)
    return [taken(x, firsts, axis), firsts, numbers, counts]
