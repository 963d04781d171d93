"""Running totals, of ufuncs and by their usual names."""

from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import TracedArray
from cinn._trace.dtypes import is_complex
from cinn._trace.functions.complex_products import running_product
from cinn._trace.functions.ufunc_reduce import (
    Axes,
    total_dtype,
)
from cinn._trace.implements import Out, implements
from cinn._trace.lengths import replaced
from cinn._trace.operands import along, as_axes
from cinn._trace.permuted import where_it_lies
from cinn._trace.primitives import (
    cast,
    emit,
    filled,
    joined,
    stretched,
)

_SCAN_OPS: dict[np.ufunc, str] = {
    np.add: "cumsum",
    np.multiply: "cumprod",
    np.maximum: "cummax",
    np.minimum: "cummin",
    np.logical_and: "cummin",
    np.logical_or: "cummax",
}


@implements(np.ufunc.accumulate)
def accumulate(
    ufunc: np.ufunc, array: TracedArray, axis: Axes = 0, dtype: Any = None, out: Out = None
) -> TracedArray:
    if ufunc not in _SCAN_OPS:
        raise refusals.unsupported(f"{ufunc.__name__}.accumulate")
    if array.ndim == 0:
        raise TypeError("expected an array with an axis, got a 0-D one")
    if len(axes := as_axes(axis, array.ndim)) != 1:
        raise ValueError(f"expected one axis, got {axes}")
    total = total_dtype(ufunc, array, dtype, out)
    if ufunc is np.multiply and is_complex(total):
        return running_product(cast(array, total), axes[0])
    return where_it_lies(
        array, lambda x, place_of: emit(_SCAN_OPS[ufunc], cast(x, total), axis=place_of(axes[0]))
    )


def _enter_running(ufunc: np.ufunc, standard: object, *functions: object) -> None:
    @implements(*functions)
    def running(
        a: TracedArray, axis: int | None = None, dtype: Any = None, out: Out = None
    ) -> TracedArray:
        return accumulate(ufunc, *along(a, axis), dtype, out)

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
        totals, d = along(running(x, axis, dtype, out), axis)
        if not include_initial:
            return totals
        start = stretched(filled(ufunc.identity, totals.dtype), replaced(totals.dims, d, 1))
        return joined([start, totals], d)


_enter_running(np.add, np.cumulative_sum, np.cumsum, np.ndarray.cumsum)
_enter_running(np.multiply, np.cumulative_prod, np.cumprod, np.ndarray.cumprod)
