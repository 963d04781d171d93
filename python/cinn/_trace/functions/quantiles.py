"""Medians and quantiles, which follow from a partition."""

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Dtype, Operand, TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import INT64, inexact, is_float, promoted, widened
from cinn._trace.functions.choosing import clip
from cinn._trace.functions.ordering import partitioned, sort
from cinn._trace.functions.reductions import total
from cinn._trace.functions.taking import take_along_axis
from cinn._trace.functions.ufunc_reduce import Axes, merged_last, reduced_shape
from cinn._trace.functions.views import moveaxis
from cinn._trace.functions.without_nan import is_number
from cinn._trace.implements import Out, dtype_of_out, implements
from cinn._trace.lengths import product
from cinn._trace.operands import as_axes, as_traced, check_casting, flattened, holds_traced
from cinn._trace.orders import as_stored
from cinn._trace.primitives import (
    as_float,
    cast,
    emit,
    joined,
    length_value,
    masked,
    require,
    reshaped,
    select,
)

# The methods that pick an element, each with the op that rounds its place.
_PICKING = {"lower": "floor", "higher": "ceil", "nearest": "rint"}


class _Ranked:
    """The elements of each reduction along the last axis, and how many of them count."""

    def __init__(self, a: TracedArray, axis: Axes, keepdims: bool, skips_nan: bool) -> None:
        axes = as_axes(axis, a.ndim)
        self.shape = reduced_shape(a.dims, axes, keepdims)
        self.rows = merged_last(a, as_stored(a, axes))
        self.length = self.rows.dims[-1]
        numbers = total(is_number(self.rows), -1, keepdims=True)
        self.count = numbers if skips_nan else length_value(self.length)
        self.is_defined = numbers > 0 if skips_nan else (numbers == self.count) & (numbers > 0)

    def at(self, *ranks: TracedArray) -> list[TracedArray]:
        """The elements that a sort would put at these positions."""
        places = [clip(rank, 0, clip(self.count - 1, 0)) for rank in ranks]
        if product(self.count.dims) == 1:  # All rows have the same places.
            rows = partitioned(self.rows, joined(list(map(flattened, places)), 0))
        else:
            rows = sort(self.rows)
        rows = emit("pad", rows, **_one_more(rows))
        return [take_along_axis(rows, at[(None,) * (rows.ndim - at.ndim)]) for at in places]

    def where_defined(self, x: TracedArray) -> TracedArray:
        return masked(x, self.is_defined, np.nan) if is_float(x.dtype) else x

    def interpolated(self, place: TracedArray, dtype: Dtype) -> TracedArray:
        below = emit("floor", place)
        # The gap has the elements' dtype, as in NumPy: integers wrap, and bool is an error.
        ends = self.at(*(cast(below, INT64) + i for i in (0, 1)))
        low, high = (cast(end, widened(end.dtype)) for end in ends)
        weight, gap = cast(place - below, widened(dtype)), high - low
        return cast(select(weight < 0.5, low + gap * weight, high - gap * (1 - weight)), dtype)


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
        ordered, dtype = _Ranked(a, axis, keepdims, skips_nan), inexact(a.dtype)
        ends = ordered.at(*((ordered.count - i) // 2 for i in (1, 0)))
        low, high = (cast(end, widened(dtype)) for end in ends)
        middle = select(ordered.count % 2 == 1, low, (low + high) / 2)
        return reshaped(
            cast(ordered.where_defined(middle), dtype_of_out(out) or dtype), ordered.shape
        )


def _as_fractions(q: Operand, whole: int) -> TracedArray:
    problem = f"expected q in the range [0, {whole}]"
    given = as_traced(q)
    if holds_traced(q):
        require((given >= 0) & (given <= whole), problem)
    elif not np.all(np.greater_equal(q, 0) & np.less_equal(q, whole)):
        raise ValueError(problem)
    if given.ndim > 2:
        raise ValueError(f"expected a q of two axes at most, got {given.dims}")
    return given if whole == 1 else given / whole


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
        *,
        weights: Operand = None,
    ) -> TracedArray:
        if weights is not None or method not in ("linear", "midpoint", *_PICKING):
            # NumPy raises for those that it does not take either.
            np.quantile([0], 0, method=method, weights=None if weights is None else [1])  # type: ignore[call-overload]
            raise refusals.unsupported(f"a quantile by the method {method!r}")
        fractions, ordered = _as_fractions(q, whole), _Ranked(a, axis, keepdims, skips_nan)
        if not skips_nan:
            require_at_most(1, ordered.length, "expected elements, got none", IndexError)
        place = flattened(as_float(fractions))
        place = place * cast(ordered.count - 1, place.dtype)
        checked = None if skips_nan else dtype_of_out(out)  # Those that skip NaN fill any `out`.
        if method in _PICKING or (method == "linear" and not is_float(fractions.dtype)):
            # Nothing is computed from the elements, so an infinite one stays so.
            (result,) = ordered.at(cast(emit(_PICKING.get(method, "floor"), place), INT64))
            check_casting(checked or a.dtype, a.dtype, "safe")
        else:
            if method == "midpoint":
                place = (emit("floor", place) + emit("ceil", place)) / 2
            result = ordered.interpolated(place, inexact(promoted(a, q, 1.0)))
            check_casting(result.dtype, checked or result.dtype, "same_kind")
        result = moveaxis(ordered.where_defined(result), -1, 0)
        return reshaped(result, fractions.dims + ordered.shape)


_enter_median(False, np.median)
_enter_median(True, np.nanmedian)
_enter_quantile(False, 1, np.quantile)
_enter_quantile(True, 1, np.nanquantile)
_enter_quantile(False, 100, np.percentile)
_enter_quantile(True, 100, np.nanpercentile)
