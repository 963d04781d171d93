"""Means and variances."""

from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Operand, TracedArray
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import FLOAT64, as_dtype, inexact, is_float, part_dtype, promoted, widened
from cinn._trace.functions.complex_arithmetic import squared_magnitude
from cinn._trace.functions.reductions import total
from cinn._trace.functions.ufunc_calls import apply, as_mask
from cinn._trace.functions.ufunc_reduce import Axes
from cinn._trace.functions.without_nan import is_number
from cinn._trace.implements import Out, dtype_of_out, implements
from cinn._trace.lengths import product
from cinn._trace.operands import as_axes, as_traced, check_casting
from cinn._trace.primitives import (
    cast,
    inverse_permutation,
    length_value,
    masked,
    require,
    root_of_squares,
    stretched,
    transposed,
)


def _counted(x: TracedArray, where: Operand, skips_nan: bool) -> Operand:
    """The `where` of the elements that count."""
    if not (skips_nan and is_float(x.dtype)):
        return where
    mask = as_mask(where)
    return is_number(x) if mask is None else is_number(x) & mask


def _count(x: TracedArray, axis: Axes, keepdims: bool, where: Operand) -> TracedArray:
    """As a float that `x` can be divided by."""
    dtype = part_dtype(widened(inexact(x.dtype)))
    if (mask := as_mask(where)) is None:
        return length_value(product(x.dims[d] for d in as_axes(axis, x.ndim)), dtype)
    return cast(total(stretched(mask, x.dims), axis, keepdims=keepdims), dtype)


def _sum(
    x: TracedArray, axis: Axes, dtype: Any, out: Out, keepdims: bool, where: Operand
) -> TracedArray:
    """NumPy keeps the sum in `out` until it divides. A 16-bit one would overflow or lose digits."""
    own = None if dtype is None and is_float(x.dtype) else widened(as_dtype(dtype))
    wide = cast(x, widened(x.dtype)) if own is None else x
    result = total(wide, axis, own, out, keepdims, where=where)
    return cast(result, widened(dtype_of_out(out) or result.dtype))


def _check_floats(a: TracedArray, dtype: Any, out: Out) -> None:
    if is_float(a.dtype) and not (
        is_float(as_dtype(dtype)) and is_float(as_dtype(dtype_of_out(out)))
    ):
        raise TypeError(f"expected floats for the dtype and out, as the array has {a.dtype}")


@implements(np.mean, np.ndarray.mean)
def mean_of(
    a: TracedArray,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> TracedArray:
    sums = _sum(a, axis, dtype, out, keepdims, where)
    quotients = sums / _count(as_traced(a, sums.dtype), axis, keepdims, where)
    return cast(quotients, dtype_of_out(out) or as_dtype(dtype, inexact(a.dtype)))


@implements(np.nanmean)
def nanmean(
    a: TracedArray,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> TracedArray:
    _check_floats(a, dtype, out)
    return mean_of(a, axis, dtype, out, keepdims, where=_counted(a, where, skips_nan=True))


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
        if correction is not None and ddof != 0:
            raise ValueError("expected ddof or correction, got both")
        if skips_nan:
            _check_floats(a, dtype, out)
        if not is_float(as_dtype(dtype)):
            raise refusals.unsupported(f"a variance in the dtype {as_dtype(dtype)}")
        drops_nan = skips_nan and is_float(a.dtype)
        x, counted = cast(a, widened(a.dtype)), _counted(a, where, skips_nan)
        if mean is None:
            own = widened(as_dtype(dtype, inexact(a.dtype)))
            centered = x - mean_of(x, axis, own, None, True, where=counted)
        else:
            centered = apply(np.subtract, x, mean)
        centered = cast(centered, x.dtype) if drops_nan else centered
        squares = _sum(squared_magnitude(centered), axis, dtype, out, keepdims, counted)
        freedom = _count(as_traced(a, squares.dtype), axis, keepdims, counted)
        ddof = ddof if correction is None else correction
        if isinstance(ddof, TracedArray) or ddof != 0:
            freedom = apply(np.maximum, freedom - cast(as_traced(ddof), freedom.dtype), 0)
        variance = (
            masked(squares / freedom, freedom > 0, np.nan) if drops_nan else squares / freedom
        )
        given = a.dtype if mean is None or drops_nan else promoted(a, mean)
        wanted = dtype_of_out(out) or as_dtype(
            dtype, part_dtype(inexact(given)) if is_float(a.dtype) else FLOAT64
        )
        if is_root and not is_float(wanted):
            check_casting(variance.dtype, wanted, "same_kind")
        return cast(root_of_squares(variance) if is_root else variance, wanted)


_enter_spread(False, False, np.var, np.ndarray.var)
_enter_spread(False, True, np.std, np.ndarray.std)
_enter_spread(True, False, np.nanvar)
_enter_spread(True, True, np.nanstd)


def _weights_for(a: TracedArray, axis: Axes, weights: TracedArray) -> TracedArray:
    """They have the shape of `a`, or that of its reduced axes."""
    if axis is None and weights.ndim != a.ndim:
        raise TypeError(f"expected an axis, or weights of shape {a.dims}, got {weights.dims}")
    axes = as_axes(None if weights.ndim == a.ndim else axis, a.ndim)
    problem = f"expected weights of shape {a.dims} or along axis, got {weights.dims}"
    if (
        axis is not None
        and weights.dims == tuple(a.dims[d] for d in as_axes(axis, a.ndim)) != a.dims
    ):
        axes = as_axes(axis, a.ndim)
    if len(axes) != weights.ndim:
        raise ValueError(problem)
    for d, length in zip(axes, weights.dims, strict=True):
        require_equal(length, a.dims[d], problem, TypeError if axis is None else ValueError)
    others = [d for d in range(a.ndim) if d not in axes]
    aligned: TracedArray = weights[(..., *[None] * len(others))]
    return transposed(aligned, inverse_permutation([*axes, *others]))


@implements(np.average)
def average(
    a: TracedArray,
    axis: Axes = None,
    weights: Operand = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> TracedArray | list[TracedArray]:
    if weights is None:
        result, scale = mean_of(a, axis, keepdims=keepdims), _count(a, axis, keepdims, True)
    else:
        w = _weights_for(a, axis, as_traced(weights))
        dtype = as_dtype(np.result_type(inexact(a.dtype), w.dtype))
        x, w = (cast(y, widened(dtype)) for y in (a, w))
        scale = total(w, axis, keepdims=keepdims)
        require(scale != 0, "the weights sum to zero", ZeroDivisionError)
        result = cast(total(x * w, axis, keepdims=keepdims) / scale, dtype)
    return [result, stretched(cast(scale, result.dtype), result.dims)] if returned else result
