"""Counts by bin."""

from typing import Any, NamedTuple

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Kind, Operand, TracedArray
from cinn._trace.checks import require_at_most, require_equal
from cinn._trace.dense import twins
from cinn._trace.dtypes import BOOL, FLOAT64, INT32, INT64, inexact, is_float, limits, promoted
from cinn._trace.functions.choosing import clip
from cinn._trace.functions.creation import linspace
from cinn._trace.functions.searching import searchsorted
from cinn._trace.functions.ufunc_calls import apply
from cinn._trace.functions.ufunc_reduce import reduce
from cinn._trace.implements import implements
from cinn._trace.lengths import Length, greatest, product
from cinn._trace.numbering import shared_size
from cinn._trace.operands import (
    as_index_array,
    as_length,
    as_traced,
    check_casting,
    flattened,
    holds_traced,
    is_sequence,
)
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    filled,
    length_value,
    masked,
    require,
    reshaped,
    saturated,
    select,
    sliced,
    stacked,
    taken,
)
from cinn._trace.regions import picked
from cinn._trace.sizes import Size, as_size

# Up to this many, comparing with each edge is faster than a search, which gathers.
_MOST_EDGES_TO_COMPARE = 32


def tally(index: TracedArray, bins: Length, weights: TracedArray | None = None) -> TracedArray:
    """The count or the weight in each bin. The 1-D `index` may also be `bins`, for none of them."""
    operands = [index] if weights is None else [index, conformed(weights, index.dims)]
    if found := twins(0, *operands):
        kept, operands = found
        operands[0] = select(kept, operands[0], length_value(bins))
    index = operands[0]
    updates = filled(1, INT32, index.dims) if weights is None else operands[1]
    totals = emit("scatter_add", filled(0, updates.dtype, (bins + 1,)), updates, index)
    totals = cast(totals, INT64) if weights is None else totals  # An index is below 2**31 long.
    return conformed(sliced(totals, 0, 0, bins), (bins,))


def _as_count(value: Any, lowest: int, problem: str) -> Length:
    """An integer of the user's, which may be traced."""
    if isinstance(value, TracedArray) and not isinstance(value, Size):
        if is_float(value.dtype) or value.ndim:
            raise TypeError(f"expected an integer, got {value}")
        require(as_traced(value) >= lowest, problem)
        return greatest(shared_size(cast(as_traced(value), INT64)), lowest)
    require_at_most(lowest, count := as_length(value), problem)
    return greatest(count, lowest)


@implements(np.bincount, keeps_order=False)
def bincount(x: Operand, weights: Operand = None, minlength: Any = 0) -> TracedArray:
    index, w = as_index_array(x), None if weights is None else as_traced(weights)
    if index.ndim != 1 or (w is not None and w.ndim != 1):
        raise ValueError(
            f"expected 1-D arrays, got {index.dims}" + (f" and {w.dims}" if w is not None else "")
        )
    check_casting(index.dtype, INT64, "same_kind")
    fewest, index = _as_count(minlength, 0, "minlength must not be negative"), cast(index, INT64)
    if w is not None:
        check_casting(w.dtype, FLOAT64, "safe")
        require_equal(w.dims[0], index.dims[0], "expected a weight for each element")
    if index.dims[0] == 0:  # NumPy gives integers then, even for weights.
        return filled(0, INT64, (fewest,))
    require(reduce(np.minimum, index, initial=0) == 0, "expected no negative element")
    needed = shared_size(reduce(np.maximum, index, initial=-1) + 1)
    return tally(index, greatest(needed, fewest), None if w is None else cast(w, FLOAT64))


class _Bins(NamedTuple):
    edges: TracedArray
    are_even: bool

    @property
    def length(self) -> Length:
        return greatest(self.edges.dims[0] - 1, 0)

    @property
    def widths(self) -> TracedArray:
        return conformed(self.edges[1:] - self.edges[:-1], (self.length,))

    def index_of(self, x: TracedArray) -> TracedArray:
        """The last bin includes its right edge. What is in no bin gets their number."""
        count = length_value(self.length)
        # Two more, so that there are edges to read even if there is no bin.
        edges = emit("pad", self.edges, before=[0], after=[2])
        first, last = edges[0], picked(edges, self.length)
        if self.are_even:
            x = cast(x, promoted(x, edges))
            # Rounding may put the estimate into a neighbouring bin.
            estimate = (x - first) / (last - first) * cast(count, x.dtype)
            index = clip(saturated(estimate, INT64), 0, count - 1)
            below, above = x < taken(self.edges, index, 0), x >= taken(self.edges, index + 1, 0)
            index = index - cast(below, INT64) + cast(above, INT64)
        elif isinstance(self.length, int) and self.length <= _MOST_EDGES_TO_COMPARE:
            passed = [cast(x >= edges[i : i + 1], INT32) for i in range(1, self.length)]
            index = cast(sum(passed, filled(0, INT32, x.dims)), INT64)
        else:
            index = searchsorted(self.edges, x, "right") - 1
        return select((x >= first) & (x <= last), clip(clip(index, None, count - 1), 0), count)


def _outer_edges(x: TracedArray, given: Any) -> tuple[Operand, Operand]:
    if given is not None:
        first, last = given
        require(~as_traced(first > last), "max must be larger than min in range")
    elif x.dims[0] == 0:
        return 0, 1
    else:
        lowest, highest = limits(x.dtype)
        has_any = length_value(x.dims[0]) > 0
        first = masked(reduce(np.minimum, x, initial=highest), has_any, 0)
        last = masked(reduce(np.maximum, x, initial=lowest), has_any, 1)
    require(apply(np.isfinite, first) & apply(np.isfinite, last), "the range is not finite")
    margin = first == last
    if not isinstance(margin, TracedArray):
        return (first - 0.5, last + 0.5) if margin else (first, last)
    half = TracedArray(masked(filled(0.5, FLOAT64), margin, 0).variable, Kind.NUMBER)
    return first - half, last + half


def _bins_for(x: TracedArray, bins: Any, given_range: Any, joint: bool = False) -> _Bins:
    """The edges of a `joint` histogram do not depend on the dtype of `x`, and may coincide."""
    if isinstance(bins, str):
        np.histogram_bin_edges([0], bins)  # NumPy raises for a name that it does not know either.
        raise refusals.refuse(f"bins={bins!r}", "Give the number of bins, or their edges.")
    if is_sequence(bins):
        if (edges := as_traced(bins)).ndim != 1:
            raise ValueError(f"expected 1-D bins, got {edges.dims}")
        require(~(edges[:-1] > edges[1:]), "bins must increase monotonically")
        return _Bins(edges, are_even=False)
    count = _as_count(bins, 1, "bins must be positive")
    if (
        given_range is not None
        and isinstance(count, int)
        and not holds_traced(given_range)
        and not joint
    ):
        return _Bins(
            as_traced(np.histogram_bin_edges(np.empty(0, x.dtype), count, given_range)), True
        )
    first, last = _outer_edges(x, given_range)
    dtype = None if joint else inexact(promoted(first, last, x))
    edges = emit("store", as_traced(linspace(first, last, as_size(count + 1), dtype=dtype)))
    if not joint:
        require(edges[:-1] < edges[1:], "too many bins for the range of the data")
    return _Bins(edges, are_even=not joint)


def _samples(a: TracedArray, weights: Operand) -> tuple[TracedArray, TracedArray | None]:
    x = flattened(cast(a, np.dtype(np.uint8)) if a.dtype == BOOL else a)
    if weights is None:
        return x, None
    w = as_traced(weights)
    problem = f"expected weights of shape {a.dims}, got {w.dims}"
    if w.ndim != a.ndim:
        raise ValueError(problem)
    for lengths in zip(w.dims, a.dims, strict=True):
        require_equal(*lengths, problem)
    return x, flattened(w)


@implements(np.histogram_bin_edges, keeps_order=False)
def histogram_bin_edges(
    a: TracedArray, bins: Any = 10, range: Any = None, weights: Operand = None
) -> TracedArray:
    return _bins_for(_samples(a, weights)[0], bins, range).edges


@implements(np.histogram, keeps_order=False)
def histogram(
    a: TracedArray,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand = None,
) -> list[TracedArray]:
    x, w = _samples(a, weights)
    found = _bins_for(x, bins, range)
    if w is None:
        totals = tally(found.index_of(x), found.length)
    else:
        wide = cast(w, FLOAT64 if is_float(w.dtype) else INT64)
        totals = cast(tally(found.index_of(x), found.length, wide), w.dtype)
    if density:
        totals = totals / cast(found.widths, FLOAT64) / totals.sum()
    return [totals, found.edges]


@implements(np.histogram2d, keeps_order=False)
def histogram2d(
    x: TracedArray,
    y: TracedArray,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand = None,
) -> list[TracedArray]:
    if x.ndim != 1:
        raise (ValueError if x.ndim else TypeError)(f"expected 1-D samples, got {x.dims}")
    dtype, w = promoted(x, y), _samples(x, weights)[1]
    samples = list(stacked([cast(x, dtype), cast(y, dtype)], 0))
    is_pair = is_sequence(bins) and (
        bins.dims[0] if isinstance(bins, TracedArray) else len(bins)
    ) in (1, 2)
    each = list(bins) if is_pair else [bins] * 2
    ranges = [None] * 2 if range is None else list(range)
    if len(each) != 2 or len(ranges) != 2:
        raise ValueError("expected bins and a range for each of two axes")
    rows, columns = (
        _bins_for(*given, joint=True) for given in zip(samples, each, ranges, strict=True)
    )
    # Each axis has one more bin, for the samples that are outside.
    shape = rows.length + 1, columns.length + 1
    index = rows.index_of(samples[0]) * length_value(shape[1]) + columns.index_of(samples[1])
    totals = tally(index, product(shape), None if w is None else cast(w, FLOAT64))
    totals = cast(reshaped(totals, shape)[:-1, :-1], FLOAT64)
    if density:
        totals = totals / rows.widths[:, None] / columns.widths / totals.sum()
    return [totals, rows.edges, columns.edges]
