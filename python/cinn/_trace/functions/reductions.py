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
    length_value,
    masked,
    reshaped,
)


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


def position_of(op: str, a: TracedArray, axis: int | None, out: Out, keepdims: bool) -> TracedArray:
    if (dtype := dtype_of_out(out)) is not None:
        check_casting(dtype, INT64, "safe")
    x, d = along(a, axis)
    axes = reduced_axes(a, axis)
    if first := asked("first_true" if op == "argmax" else "first_false", a, axes):
        require_at_most(1, first[1], "expected an element along the axis, got none")
        found = masked(first[0], first[0] < length_value(first[1]), 0)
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
