"""The totals and extremes that leave NaN out."""

from typing import Any

import numpy as np

from cinn._trace.array import Operand, TracedArray
from cinn._trace.dtypes import is_float, limits
from cinn._trace.functions.reductions import position_of
from cinn._trace.functions.running import accumulate
from cinn._trace.functions.ufunc_reduce import (
    Axes,
    reduce,
)
from cinn._trace.implements import NO_VALUE, Out, implements
from cinn._trace.operands import along, as_traced
from cinn._trace.primitives import masked, require


def is_number(x: TracedArray) -> TracedArray:
    return x == x


def _without_nan(x: TracedArray, replacement: float) -> TracedArray:
    return masked(x, is_number(x), replacement) if is_float(x.dtype) else x


def _enter_totals(ufunc: np.ufunc, whole: object, running: object) -> None:
    @implements(whole)
    def nan_total(
        a: TracedArray,
        axis: Axes = None,
        dtype: Any = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand = NO_VALUE,
        where: Operand = True,
    ) -> TracedArray:
        x = _without_nan(a, ufunc.identity)
        return reduce(ufunc, x, axis, dtype, out, keepdims, initial, where)

    @implements(running)
    def nan_running(
        a: TracedArray, axis: int | None = None, dtype: Any = None, out: Out = None
    ) -> TracedArray:
        return accumulate(ufunc, *along(_without_nan(a, ufunc.identity), axis), dtype, out)


def _enter_extremes(ufunc: np.ufunc, op: str, value: object, position: object) -> None:
    def losing_nan(x: TracedArray) -> TracedArray:
        return _without_nan(x, limits(x.dtype)[ufunc is np.minimum])

    @implements(value)
    def nan_extreme(
        a: TracedArray,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand = NO_VALUE,
        where: Operand = True,
    ) -> TracedArray:
        if not is_float(a.dtype):
            return reduce(ufunc, a, axis, None, out, keepdims, initial, where)
        found = reduce(np.logical_or, is_number(a), axis, keepdims=keepdims, where=where)
        if initial is not NO_VALUE and initial is not None:
            initial = as_traced(initial, a.dtype)
            found, initial = found | is_number(initial), losing_nan(initial)
        extreme = reduce(ufunc, losing_nan(a), axis, None, out, keepdims, initial, where)
        return masked(extreme, found, np.nan)

    @implements(position)
    def nan_position(
        a: TracedArray, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> TracedArray:
        if is_float(a.dtype):
            found = reduce(np.logical_or, is_number(a), axis)
            require(found, "All-NaN slice encountered")
        return position_of(op, losing_nan(a), axis, out, keepdims)


_enter_totals(np.add, np.nansum, np.nancumsum)
_enter_totals(np.multiply, np.nanprod, np.nancumprod)
_enter_extremes(np.maximum, "argmax", np.nanmax, np.nanargmax)
_enter_extremes(np.minimum, "argmin", np.nanmin, np.nanargmin)
