"""Functions that copy an array, or convert it to another dtype or order."""

from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Kind, Operand, TracedArray
from cinn._trace.dtypes import as_dtype
from cinn._trace.functions.views import (
    ravel,
    reshaped_view,
    with_rank,
)
from cinn._trace.implements import Device, Gives, implements, layout_from
from cinn._trace.operands import (
    as_order,
    as_traced,
    check_casting,
)
from cinn._trace.primitives import (
    copied,
)
from cinn._trace.storage import Layout

_OWN = Gives.ITS_OWN


def layout_for(order: str | None, source: object = None) -> Layout:
    """That of a new array, where the orders "K" and "A" follow `source`."""
    if (order := as_order(order, "K")) in ("K", "A"):
        return layout_from([source])
    return Layout.CONTIGUOUS if order == "C" else Layout.UNKNOWN


@implements(np.asarray, np.asanyarray, gives=_OWN)
def asarray(
    a: object,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: Device = None,
    copy: bool | None = None,
) -> TracedArray:
    x = as_traced(a, None if dtype is None else as_dtype(dtype))
    order = as_order(order, "K")
    if x is not a or copy or x.kind is not Kind.ARRAY:
        if copy is not None and not copy:
            raise ValueError("copy=False is impossible, as the array must be converted")
        return copied(x, layout_for(order, a))
    if order in ("K", "A"):
        return x
    if x.layout is Layout.CONTIGUOUS and (order == "C" or x.ndim < 2):
        x.storage.relies_on_layout(at_once=copy is not None)
        return x
    if copy is not None:
        raise refusals.unavoidable_copy()
    result = copied(x, layout_for(order))
    result.storage.maybe_shares_with(x.storage)
    return result


@implements(np.array, gives=_OWN)
def array(
    object: Operand,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
) -> TracedArray:
    if ndmax:
        raise refusals.unsupported("np.array with ndmax")
    x = asarray(object, dtype, order, copy=copy)
    return x if x.ndim >= ndmin else reshaped_view(x, (1,) * (ndmin - x.ndim) + x.dims)


@implements(np.ascontiguousarray, gives=_OWN)
def ascontiguousarray(a: Operand, dtype: Any = None) -> TracedArray:
    return with_rank(asarray(a, dtype, "C"), 1)


@implements(np.copy, gives=_OWN)
def copy(a: TracedArray, order: str = "K", subok: bool = False) -> TracedArray:
    return copied(a, layout_for(order, a))


@implements(np.ndarray.copy, gives=_OWN)
def copy_method(a: TracedArray, order: str = "C") -> TracedArray:
    return copied(a, layout_for(order, a), scalar=a.kind is Kind.SCALAR)


@implements(np.ndarray.flatten, gives=_OWN)
def flatten(a: TracedArray, order: str = "C") -> TracedArray:
    return copied(ravel(a, order))


@implements(np.astype, np.ndarray.astype, gives=_OWN)
def astype(
    a: TracedArray,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
    *,
    device: Device = None,
) -> TracedArray:
    check_casting(a.dtype, wanted := as_dtype(dtype), casting)
    if a.kind is Kind.SCALAR:
        return copied(as_traced(a, wanted), scalar=True)
    return asarray(a, wanted, order, copy=copy or None)
