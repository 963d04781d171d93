"""Means, variances and covariances, and the reductions that leave NaN out."""

from typing import Any

import numpy as np

from cinn._trace.array import Operand, TracedArray
from cinn._trace.dtypes import FLOAT64, as_dtype, inexact, is_float, limits, widened
from cinn._trace.functions.choosing import clip
from cinn._trace.functions.reductions import (
    Axes,
    accumulate,
    position_of,
    reduce,
    reduced_axes,
    total,
)
from cinn._trace.functions.ufunc_calls import apply, as_mask
from cinn._trace.functions.views import squeeze, with_rank
from cinn._trace.implements import Gives, Out, implements
from cinn._trace.lengths import product
from cinn._trace.operands import as_traced
from cinn._trace.primitives import cast, emit, joined, length_value, masked, require, stretched


def is_number(x: TracedArray) -> TracedArray:
    return ~emit("isnan", x)


def _without_nan(x: TracedArray, replacement: float) -> TracedArray:
    return masked(x, is_number(x), replacement) if is_float(x.dtype) else x


def _counted(x: TracedArray, where: Operand, skips_nan: bool) -> Operand:
    """The `where` of the elements that count."""
    if not (skips_nan and is_float(x.dtype)):
        return where
    return is_number(x) if where is True else is_number(x) & as_mask(where)


def _count(x: TracedArray, axis: Axes, keepdims: bool, where: Operand) -> TracedArray:
    """As a float that `x` can be divided by."""
    if (mask := as_mask(where)) is None:
        return length_value(product(x.dims[d] for d in reduced_axes(x, axis)), inexact(x.dtype))
    return cast(total(stretched(mask, x.dims), axis, keepdims=keepdims), inexact(x.dtype))


def _mean(x: TracedArray, axis: Axes, keepdims: bool, where: Operand) -> TracedArray:
    return total(x, axis, x.dtype, None, keepdims, where=where) / _count(x, axis, keepdims, where)


def _enter_mean(skips_nan: bool, *functions: object) -> None:
    @implements(*functions)
    def mean(
        a: TracedArray,
        axis: Axes = None,
        dtype: Any = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
    ) -> TracedArray:
        dtype = as_dtype(dtype, inexact(a.dtype))
        counted = _counted(a, where, skips_nan)
        return cast(_mean(cast(a, widened(dtype)), axis, keepdims, counted), dtype)


def _enter_spread(skips_nan: bool, is_root: bool, *functions: object) -> None:
    @implements(*functions)
    def spread(
        a: TracedArray,
        axis: Axes = None,
        dtype: Any = None,
        out: Out = None,
        ddof: Operand = 0,
        keepdims: bool = False,
        *,
        where: Operand = True,
        mean: Operand = None,
        correction: Operand = None,
    ) -> TracedArray:
        dtype = as_dtype(dtype, inexact(a.dtype))
        if not is_float(dtype):
            raise TypeError(f"expected a floating-point dtype, got {dtype}")
        x = cast(a, widened(dtype))
        counted = _counted(a, where, skips_nan)
        centered = x - (_mean(x, axis, True, counted) if mean is None else as_traced(mean, x.dtype))
        squares = total(centered * centered, axis, keepdims=keepdims, where=counted)
        freedom = _count(x, axis, keepdims, counted)
        ddof = ddof if correction is None else correction
        if isinstance(ddof, TracedArray) or ddof != 0:
            freedom = apply(np.maximum, freedom - as_traced(ddof, x.dtype), 0)
        variance = squares / freedom
        if skips_nan and is_float(a.dtype):
            variance = masked(variance, freedom > 0, np.nan)
        return cast(emit("sqrt", variance) if is_root else variance, dtype)


_enter_mean(False, np.mean, np.ndarray.mean)
_enter_mean(True, np.nanmean)
_enter_spread(False, False, np.var, np.ndarray.var)
_enter_spread(False, True, np.std, np.ndarray.std)
_enter_spread(True, False, np.nanvar)
_enter_spread(True, True, np.nanstd)


@implements(np.average)
def average(
    a: TracedArray, axis: Axes = None, weights: Operand = None, *, keepdims: bool = False
) -> TracedArray:
    if weights is None:
        dtype = inexact(a.dtype)
        return cast(_mean(cast(a, widened(dtype)), axis, keepdims, True), dtype)
    w = as_traced(weights)
    dtype = as_dtype(np.result_type(inexact(a.dtype), w.dtype))
    if w.ndim != a.ndim:
        axes = reduced_axes(a, axis)
        if axis is None or len(axes) != w.ndim:
            raise ValueError(f"expected weights of shape {a.dims} or along axis, got {w.dims}")
        others = [d for d in range(a.ndim) if d not in axes]
        w = w[(..., *[None] * len(others))].transpose(np.argsort([*axes, *others]))
    x, w = (cast(y, widened(dtype)) for y in (a, w))
    sums = [total(y, axis, keepdims=keepdims) for y in (x * w, stretched(w, x.dims))]
    return cast(sums[0] / sums[1], dtype)


@implements(np.cov, gives=Gives.ARRAY)
def cov(
    m: TracedArray,
    y: Operand = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    *,
    dtype: Any = None,
) -> TracedArray:
    given = [m] if y is None else [m, as_traced(y)]
    if any(x.ndim > 2 for x in given):
        raise ValueError(f"expected two axes at most, got {[x.dims for x in given]}")
    dtype = as_dtype(dtype, FLOAT64)
    rows = [cast(with_rank(x if rowvar else x.T, 2), widened(dtype)) for x in given]
    if y is not None and not rowvar and given[1].ndim == 2 and given[1].dims[0] == 1:
        rows[1] = rows[1].T  # NumPy takes a y of one row for one variable.
    x = joined(rows, 0)
    centered = x - _mean(x, 1, True, True)
    freedom = _count(x, 1, False, True) - (int(not bias) if ddof is None else ddof)
    return squeeze(cast(centered @ centered.T / apply(np.maximum, freedom, 0), dtype))


@implements(np.corrcoef)
def corrcoef(
    x: TracedArray, y: Operand = None, rowvar: bool = True, *, dtype: Any = None
) -> TracedArray:
    covariance = cov(x, y, rowvar, dtype=dtype)
    if covariance.ndim == 0:
        return covariance / covariance
    deviations = emit("sqrt", covariance.diagonal())
    return clip(covariance / deviations[:, None] / deviations, -1, 1)


def _enter_totals(ufunc: np.ufunc, whole: object, running: object) -> None:
    @implements(whole)
    def nan_total(
        a: TracedArray,
        axis: Axes = None,
        dtype: Any = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> TracedArray:
        x = _without_nan(a, ufunc.identity)
        return reduce(ufunc, x, axis, dtype, out, keepdims, initial, where)

    @implements(running)
    def nan_running(
        a: TracedArray, axis: int | None = None, dtype: Any = None, out: Out = None
    ) -> TracedArray:
        return accumulate(ufunc, _without_nan(a, ufunc.identity), axis, dtype, out)


def _enter_extremes(ufunc: np.ufunc, op: str, value: object, position: object) -> None:
    def losing_nan(x: TracedArray) -> TracedArray:
        return _without_nan(x, limits(x.dtype)[ufunc is np.minimum])

    @implements(value)
    def nan_extreme(
        a: TracedArray,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> TracedArray:
        extreme = reduce(ufunc, losing_nan(a), axis, None, None, keepdims, initial, where)
        if initial is not None or not is_float(a.dtype):
            return extreme
        return masked(extreme, reduce(np.logical_or, is_number(a), axis, keepdims=keepdims), np.nan)

    @implements(position)
    def nan_position(
        a: TracedArray, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> TracedArray:
        if is_float(a.dtype):
            found = reduce(np.logical_or, is_number(a), axis)
            require(found, "All-NaN slice encountered")
        return position_of(op, losing_nan(a), axis, keepdims)


_enter_totals(np.add, np.nansum, np.nancumsum)
_enter_totals(np.multiply, np.nanprod, np.nancumprod)
_enter_extremes(np.maximum, "argmax", np.nanmax, np.nanargmax)
_enter_extremes(np.minimum, "argmin", np.nanmin, np.nanargmin)
