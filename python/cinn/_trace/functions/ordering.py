"""Sorting and searching, and the medians and quantiles that follow from a sort."""

from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Operand, TracedArray
from cinn._trace.dtypes import FLOAT64, INT64, inexact, is_float, promoted, widened
from cinn._trace.functions.choosing import clip, take_along_axis
from cinn._trace.functions.reductions import Axes, merged_last, reduced_axes, reduced_shape, total
from cinn._trace.functions.statistics import is_number
from cinn._trace.functions.views import moveaxis
from cinn._trace.implements import Gives, Out, as_destination, implements
from cinn._trace.lengths import Formula
from cinn._trace.operands import along, as_traced, flattened, holds_traced
from cinn._trace.primitives import (
    cast,
    emit,
    filled,
    length_value,
    masked,
    require,
    reshaped,
    select,
    taken,
)

# A sort's length is below 2**31.
_MOST_HALVINGS = 31


@implements(np.sort)
def sort(
    a: TracedArray,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> TracedArray:
    x, d = along(a, axis)
    return emit("sort", x, axis=d, is_ascend=not descending)


@implements(np.argsort, np.ndarray.argsort)
def argsort(
    a: TracedArray,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> TracedArray:
    x, d = along(a, axis)
    return cast(emit("argsort", x, axis=d, is_ascend=not descending), INT64)


@implements(np.ndarray.sort, gives=Gives.ITS_OWN)
def sort_in_place(
    a: Operand, axis: int = -1, kind: str | None = None, *, stable: bool | None = None
) -> None:
    as_destination(a).assign(sort(a, axis))


# A sorted array is one of the partitions that NumPy may give.


@implements(np.partition)
def partition(a: TracedArray, kth: Any, axis: int | None = -1) -> TracedArray:
    return sort(a, axis)


@implements(np.argpartition, np.ndarray.argpartition)
def argpartition(a: TracedArray, kth: Any, axis: int | None = -1) -> TracedArray:
    return argsort(a, axis)


def _sorts_before(x: TracedArray, y: TracedArray) -> TracedArray:
    return (x < y) | (is_number(x) & ~is_number(y)) if is_float(x.dtype) else x < y


@implements(np.searchsorted, np.ndarray.searchsorted)
def searchsorted(
    a: TracedArray, v: TracedArray, side: str = "left", sorter: Operand = None
) -> TracedArray:
    if a.ndim != 1 or side not in ("left", "right"):
        raise ValueError(f"expected a 1-D array and 'left' or 'right', got {a.dims} and {side!r}")
    dtype = promoted(a, v)
    table = cast(a if sorter is None else taken(a, as_traced(sorter), 0), dtype)
    values, length = cast(v, dtype), table.dims[0]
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


@implements(np.digitize)
def digitize(x: TracedArray, bins: TracedArray, right: bool = False) -> TracedArray:
    if bins.ndim != 1:
        raise ValueError(f"expected 1-D bins, got {bins.dims}")
    rises, falls = (bins[:-1] <= bins[1:]).all(), (bins[:-1] >= bins[1:]).all()
    require(rises | falls, "bins must be monotonically increasing or decreasing")
    count = searchsorted(select(rises, bins, bins[::-1]), x, "left" if right else "right")
    return select(rises, count, length_value(bins.dims[0]) - count)


class _Sorted:
    """The elements of each reduction in order along the last axis, and how many of them count."""

    def __init__(self, a: TracedArray, axis: Axes, keepdims: bool, skips_nan: bool) -> None:
        axes = reduced_axes(a, axis)
        self.shape = reduced_shape(a.dims, axes, keepdims)
        self.rows = sort(merged_last(a, axes))
        numbers = total(is_number(self.rows), -1, keepdims=True)
        self.count = numbers if skips_nan else length_value(self.rows.dims[-1])
        self.is_defined = numbers > 0 if skips_nan else (numbers == self.count) & (numbers > 0)
        self.rows = emit("pad", self.rows, **_one_more(self.rows))

    def at(self, index: TracedArray) -> TracedArray:
        index = clip(index, 0, clip(self.count - 1, 0))
        return take_along_axis(self.rows, index[(None,) * (self.rows.ndim - index.ndim)])


def _one_more(rows: TracedArray) -> dict[str, list[int]]:
    """Padding that gives even an empty row an element to read."""
    return {"before": [0] * rows.ndim, "after": [0] * (rows.ndim - 1) + [1]}


def _enter_median(skips_nan: bool, function: object) -> None:
    @implements(function)
    def median(
        a: TracedArray,
        axis: Axes = None,
        out: Out = None,
        overwrite_input: bool = False,
        keepdims: bool = False,
    ) -> TracedArray:
        ordered, dtype = _Sorted(a, axis, keepdims, skips_nan), inexact(a.dtype)
        low, high = (cast(ordered.at((ordered.count - i) // 2), widened(dtype)) for i in (1, 0))
        middle = select(ordered.count % 2 == 1, low, (low + high) / 2)
        return reshaped(cast(masked(middle, ordered.is_defined, np.nan), dtype), ordered.shape)


def _enter_quantile(skips_nan: bool, whole: int, function: object) -> None:
    @implements(function)
    def quantile(
        a: TracedArray,
        q: Operand,
        axis: Axes = None,
        out: Out = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> TracedArray:
        if method != "linear":
            raise refusals.unsupported(f"a quantile by the method {method!r}")
        fractions = as_traced(q, FLOAT64) / whole
        problem = f"expected q in the range [0, {whole}]"
        if holds_traced(q):
            require((fractions >= 0) & (fractions <= 1), problem)
        elif not np.all(np.greater_equal(q, 0) & np.less_equal(q, whole)):
            raise ValueError(problem)
        ordered, dtype = _Sorted(a, axis, keepdims, skips_nan), inexact(promoted(a, q, 1.0))
        place = flattened(fractions) * (ordered.count - 1)
        below = emit("floor", place)
        own = widened(inexact(a.dtype))
        low, high = (cast(ordered.at(cast(below, INT64) + i), own) for i in (0, 1))
        weight, gap = cast(place - below, widened(dtype)), high - low
        between = select(weight < 0.5, low + gap * weight, high - gap * (1 - weight))
        result = moveaxis(cast(masked(between, ordered.is_defined, np.nan), dtype), -1, 0)
        return reshaped(result, fractions.dims + ordered.shape)


_enter_median(False, np.median)
_enter_median(True, np.nanmedian)
_enter_quantile(False, 1, np.quantile)
_enter_quantile(True, 1, np.nanquantile)
_enter_quantile(False, 100, np.percentile)
_enter_quantile(True, 100, np.nanpercentile)
