"""Sums, products, extremes and the positions of extremes."""

from typing import Any

import numpy as np

from cinn._trace.array import Operand, TracedArray
from cinn._trace.bool_rows import asked
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import BOOL, INT64, as_dtype
from cinn._trace.functions.ufunc_calls import apply
from cinn._trace.functions.ufunc_reduce import Axes, reduce, reduced_axes, reduced_shape
from cinn._trace.implements import NO_VALUE, Gives, Out, dtype_of_out, implements, store
from cinn._trace.operands import along, check_casting
from cinn._trace.primitives import (
    cast,
    emit,
    joined,
    length_value,
    masked,
    positions,
    reshaped,
)

_BLOCK = 1024


@implements(np.sum, np.ndarray.sum)
def total(
    a: TracedArray,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand = NO_VALUE,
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
    initial: Operand = NO_VALUE,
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
        initial: Operand = NO_VALUE,
        where: Operand = True,
    ) -> TracedArray:
        return reduce(ufunc, a, axis, None, out, keepdims, initial, where)


def _enter_test(ufunc: np.ufunc, function: object, method: object) -> None:
    @implements(function)
    def test(
        a: TracedArray,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
    ) -> TracedArray:
        return reduce(ufunc, a, axis, BOOL, None, keepdims, where=where)

    @implements(method)
    def test_method(
        a: TracedArray,
        axis: Axes = None,
        dtype: Any = None,  # NumPy takes it in this place, though its signature does not say so.
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
    ) -> TracedArray:
        return reduce(ufunc, a, axis, as_dtype(dtype, BOOL), None, keepdims, where=where)


_enter_extreme(np.maximum, np.max, np.amax, np.ndarray.max)
_enter_extreme(np.minimum, np.min, np.amin, np.ndarray.min)
_enter_test(np.logical_and, np.all, np.ndarray.all)
_enter_test(np.logical_or, np.any, np.ndarray.any)


@implements(np.ptp, gives=Gives.ITS_OWN)
def ptp(a: TracedArray, axis: Axes = None, out: Out = None, keepdims: bool = False) -> TracedArray:
    largest, smallest = (reduce(f, a, axis, keepdims=keepdims) for f in (np.maximum, np.minimum))
    if out is not None:
        largest = store(largest, out)
    return apply(np.subtract, largest, smallest, out=out)


@implements(np.count_nonzero)
def count_nonzero(a: TracedArray, axis: Axes = None, *, keepdims: bool = False) -> TracedArray:
    return total(cast(a, BOOL), axis, keepdims=keepdims)


def _position_by_blocks(op: str, x: TracedArray, length: int) -> TracedArray:
    """Reads a long row once for the extreme of each block, and then only the best block again."""
    extreme, whole = f"reduce_{op.removeprefix('arg')}", length // _BLOCK
    blocks = reshaped(x[..., : whole * _BLOCK], (*x.dims[:-1], whole, _BLOCK))
    last = emit(extreme, x[..., -_BLOCK:], dim=[-1], keep_dim=True)
    extremes = joined([emit(extreme, blocks, dim=[-1]), last], x.ndim - 1)
    best = emit(op, emit("store", extremes), axis=-1, keep_dim=True, dtype=INT64)
    start = apply(np.minimum, best * _BLOCK, length - _BLOCK)
    block = emit("take_along_axis", x, start + positions((_BLOCK,)), axis=-1)
    return start + emit(op, emit("store", block), axis=-1, keep_dim=True, dtype=INT64)


def position_of(op: str, a: TracedArray, axis: int | None, out: Out, keepdims: bool) -> TracedArray:
    if (dtype := dtype_of_out(out)) is not None:
        check_casting(dtype, INT64, "safe")
    x, d = along(a, axis)
    axes = reduced_axes(a, axis)
    if first := asked("first_true" if op == "argmax" else "first_false", a, axes):
        require_at_most(1, first[1], "expected an element along the axis, got none")
        found = masked(first[0], first[0] < length_value(first[1]), 0)
    elif d == x.ndim - 1 and isinstance(n := x.dims[d], int) and n >= 64 * _BLOCK and not a.order:
        found = _position_by_blocks(op, x, n)
    else:
        found = emit(op, x, axis=d, keep_dim=False, dtype=INT64)
    return reshaped(found, reduced_shape(a.dims, axes, keepdims))


@implements(np.argmax, np.ndarray.argmax)
def argmax(
    a: TracedArray, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> TracedArray:
    return position_of("argmax", a, axis, out, keepdims)


@implements(np.argmin, np.ndarray.argmin)
def argmin(
    a: TracedArray, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> TracedArray:
    return position_of("argmin", a, axis, out, keepdims)
