"""Reductions and running totals, of ufuncs and by their usual names."""

import functools
from typing import Any, TypeAlias

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Dtype, Operand, TracedArray
from cinn._trace.dtypes import BOOL, INT64, as_dtype, limits
from cinn._trace.functions.ufunc_calls import apply, as_mask
from cinn._trace.implements import Out, as_destination, implements
from cinn._trace.lengths import Shape, fixed, product, provably_at_most, replaced
from cinn._trace.operands import along, as_axes, as_traced
from cinn._trace.primitives import (
    cast,
    emit,
    filled,
    joined,
    masked,
    reshaped,
    stretchable,
    stretched,
    transposed,
)

Axes: TypeAlias = int | tuple[int, ...] | None

_REDUCE_OPS: dict[np.ufunc, str] = {
    np.add: "reduce_sum",
    np.multiply: "reduce_prod",
    np.maximum: "reduce_max",
    np.minimum: "reduce_min",
    np.logical_and: "reduce_all",
    np.logical_or: "reduce_any",
}
_SCAN_OPS: dict[np.ufunc, str] = {
    np.add: "cumsum",
    np.multiply: "cumprod",
    np.maximum: "cummax",
    np.minimum: "cummin",
    np.logical_and: "cummin",
    np.logical_or: "cummax",
}


def reduced_axes(x: TracedArray, axis: Axes) -> tuple[int, ...]:
    return () if x.ndim == 0 and axis in (0, -1) else as_axes(axis, x.ndim)


def reduced_shape(shape: Shape, axes: tuple[int, ...], keepdims: bool) -> Shape:
    return tuple(1 if d in axes else n for d, n in enumerate(shape) if keepdims or d not in axes)


def merged_last(x: TracedArray, axes: tuple[int, ...]) -> TracedArray:
    """`x` with `axes` made one, after the others."""
    kept = [d for d in range(x.ndim) if d not in axes]
    shape = (*(x.dims[d] for d in kept), product(x.dims[d] for d in axes))
    return reshaped(transposed(x, [*kept, *axes]), shape)


def _total_dtype(ufunc: np.ufunc, x: TracedArray, dtype: Any, out: Out) -> Dtype:
    if dtype is not None:
        return as_dtype(dtype)
    into = None if out is None else as_destination(out[0] if isinstance(out, tuple) else out).dtype
    return as_dtype(
        ufunc.resolve_dtypes((into, x.dtype, None), reduction=True, casting="unsafe")[0]
    )


def _neutral(ufunc: np.ufunc, dtype: Dtype) -> Any:
    if ufunc in (np.maximum, np.minimum, np.fmax, np.fmin):
        extreme = limits(dtype)[ufunc in (np.minimum, np.fmin)]
        return np.nan if ufunc in (np.fmax, np.fmin) and np.isinf(extreme) else extreme
    return None if ufunc.identity is None else np.array(ufunc.identity).astype(dtype).item()


def _folded(ufunc: np.ufunc, x: TracedArray, in_order: bool) -> TracedArray:
    """Reduces the last axis with a ufunc that has no op for that: by halves, or one at a time."""
    length = fixed(x.dims[-1], f"{ufunc.__name__}.reduce")
    if in_order:
        return functools.reduce(functools.partial(apply, ufunc), (x[..., i] for i in range(length)))
    while (half := length // 2) > 0:
        pairs = apply(ufunc, x[..., :half], x[..., half : 2 * half])
        x = joined([pairs, x[..., -1:]], x.ndim - 1) if length % 2 else pairs
        length -= half
    return x[..., 0]


@implements(np.ufunc.reduce)
def reduce(
    ufunc: np.ufunc,
    array: TracedArray,
    axis: Axes = 0,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand = None,
    where: Operand = True,
) -> TracedArray:
    axes = reduced_axes(array, axis)
    x = cast(array, _total_dtype(ufunc, array, dtype, out))
    shape = reduced_shape(x.dims, axes, keepdims)
    neutral = _neutral(ufunc, x.dtype)
    has_start = initial is not None or ufunc.identity is not None
    if neutral is None and (initial is not None or where is not True or len(axes) > 1):
        raise refusals.unsupported(f"{ufunc.__name__}.reduce with initial, where or many axes")
    if (mask := as_mask(where)) is not None:
        if not has_start:
            raise ValueError("expected an initial value beside where, as there is no identity")
        x = masked(x, stretchable(mask, x.dims), neutral)
    if not has_start and any(x.dims[d] == 0 for d in axes):
        raise ValueError(f"expected elements to reduce, as there is no identity, got {x.dims}")
    if has_start and (ufunc.identity is None or ufunc not in _REDUCE_OPS):
        after = [int(d in axes and not provably_at_most(1, n)) for d, n in enumerate(x.dims)]
        x = emit("pad", x, before=[0] * x.ndim, after=after, value=neutral) if any(after) else x

    if not axes:
        total = x
    elif ufunc in _REDUCE_OPS:
        total = emit(_REDUCE_OPS[ufunc], x, dim=axes, keep_dim=bool(keepdims))
    else:
        total = reshaped(_folded(ufunc, merged_last(x, axes), in_order=neutral is None), shape)
    return total if initial is None else apply(ufunc, as_traced(initial, x.dtype), total)


@implements(np.sum, np.ndarray.sum)
def total(
    a: TracedArray,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand = None,
    where: Operand = True,
) -> TracedArray:
    return reduce(np.add, a, axis, dtype, out, keepdims, initial, where)


@implements(np.prod, np.ndarray.prod)
def prod(
    a: TracedArray,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand = None,
    where: Operand = True,
) -> TracedArray:
    return reduce(np.multiply, a, axis, dtype, out, keepdims, initial, where)


def _enter_extreme(ufunc: np.ufunc, *functions: object) -> None:
    @implements(*functions)
    def extreme(
        a: TracedArray,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> TracedArray:
        return reduce(ufunc, a, axis, None, None, keepdims, initial, where)


def _enter_test(ufunc: np.ufunc, *functions: object) -> None:
    @implements(*functions)
    def test(
        a: TracedArray,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
    ) -> TracedArray:
        return reduce(ufunc, a, axis, BOOL, None, keepdims, where=where)


_enter_extreme(np.maximum, np.max, np.amax, np.ndarray.max)
_enter_extreme(np.minimum, np.min, np.amin, np.ndarray.min)
_enter_test(np.logical_and, np.all, np.ndarray.all)
_enter_test(np.logical_or, np.any, np.ndarray.any)


@implements(np.ptp)
def ptp(a: TracedArray, axis: Axes = None, out: Out = None, keepdims: bool = False) -> TracedArray:
    largest, smallest = (reduce(f, a, axis, keepdims=keepdims) for f in (np.maximum, np.minimum))
    return largest - smallest


@implements(np.count_nonzero)
def count_nonzero(a: TracedArray, axis: Axes = None, *, keepdims: bool = False) -> TracedArray:
    return total(cast(a, BOOL), axis, keepdims=keepdims)


def position_of(op: str, a: TracedArray, axis: int | None, keepdims: bool) -> TracedArray:
    x, d = along(a, axis)
    found = emit(op, x, axis=d, keep_dim=False, dtype=INT64)
    return reshaped(found, reduced_shape(a.dims, reduced_axes(a, axis), keepdims))


@implements(np.argmax, np.ndarray.argmax)
def argmax(
    a: TracedArray, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> TracedArray:
    return position_of("argmax", a, axis, keepdims)


@implements(np.argmin, np.ndarray.argmin)
def argmin(
    a: TracedArray, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> TracedArray:
    return position_of("argmin", a, axis, keepdims)


@implements(np.ufunc.accumulate)
def accumulate(
    ufunc: np.ufunc, array: TracedArray, axis: int | None = 0, dtype: Any = None, out: Out = None
) -> TracedArray:
    if ufunc not in _SCAN_OPS:
        raise refusals.unsupported(f"{ufunc.__name__}.accumulate")
    x, d = along(array, axis)
    return emit(_SCAN_OPS[ufunc], cast(x, _total_dtype(ufunc, x, dtype, out)), axis=d)


def _enter_running(ufunc: np.ufunc, standard: object, *functions: object) -> None:
    @implements(*functions)
    def running(
        a: TracedArray, axis: int | None = None, dtype: Any = None, out: Out = None
    ) -> TracedArray:
        return accumulate(ufunc, a, axis, dtype, out)

    @implements(standard)
    def cumulative(
        x: TracedArray,
        *,
        axis: int | None = None,
        dtype: Any = None,
        out: Out = None,
        include_initial: bool = False,
    ) -> TracedArray:
        if axis is None and x.ndim > 1:
            raise ValueError(f"expected an axis, for an array of shape {x.dims}")
        totals, d = along(accumulate(ufunc, x, axis, dtype, out), axis)
        if not include_initial:
            return totals
        start = stretched(filled(ufunc.identity, totals.dtype), replaced(totals.dims, d, 1))
        return joined([start, totals], d)


_enter_running(np.add, np.cumulative_sum, np.cumsum, np.ndarray.cumsum)
_enter_running(np.multiply, np.cumulative_prod, np.cumprod, np.ndarray.cumprod)
