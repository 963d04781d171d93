"""Functions that make arrays. NumPy hands over those that take no array if they get `like=`."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from cinn._trace.array import Dtype, Operand, TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import FLOAT64, INT64, as_dtype, inexact, is_integer, promoted
from cinn._trace.functions.copying import layout_for
from cinn._trace.functions.views import (
    broadcast_arrays,
    diagonal,
    moveaxis,
    reshaped_view,
)
from cinn._trace.implements import Device, Gives, implements
from cinn._trace.lengths import Length, count_of_steps, product, replaced
from cinn._trace.operands import (
    as_filling,
    as_length,
    as_order,
    as_shape,
    as_traced,
    holds_traced,
)
from cinn._trace.primitives import (
    cast,
    copied,
    emit,
    filled,
    length_value,
    masked,
    positions,
    require,
    saturated,
    select,
    stretched,
)
from cinn._trace.regions import size_of
from cinn._trace.storage import Layout

_OWN = Gives.ITS_OWN


def _new(x: TracedArray, order: str | None) -> TracedArray:
    """For functions that have no array to take an order from."""
    if (order := as_order(order, "C")) not in ("C", "F"):
        raise ValueError(f"expected the order 'C' or 'F', got {order!r}")
    return copied(x, layout_for(order))


@implements(np.full, gives=_OWN)
def full(
    shape: Any, fill_value: Operand, dtype: Any = None, order: str = "C", *, device: Device = None
) -> TracedArray:
    value = as_traced(fill_value) if dtype is None else as_filling(fill_value, as_dtype(dtype))
    return _new(stretched(value, as_shape(shape)), order)


@implements(np.full_like, gives=_OWN)
def full_like(
    a: TracedArray,
    fill_value: Operand,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Device = None,
) -> TracedArray:
    value = as_filling(fill_value, as_dtype(dtype, a.dtype))
    lengths = a.dims if shape is None else as_shape(shape)
    return copied(stretched(value, lengths), layout_for(order, a))


def _enter_filler(value: int, plain: object, like: object) -> None:
    @implements(plain, gives=_OWN)
    def make(
        shape: Any, dtype: Any = None, order: str = "C", *, device: Device = None
    ) -> TracedArray:
        return _new(filled(value, as_dtype(dtype), as_shape(shape)), order)

    @implements(like, gives=_OWN)
    def make_like(
        a: TracedArray,
        dtype: Any = None,
        order: str = "K",
        subok: bool = True,
        shape: Any = None,
        *,
        device: Device = None,
    ) -> TracedArray:
        lengths = a.dims if shape is None else as_shape(shape)
        return copied(filled(value, as_dtype(dtype, a.dtype), lengths), layout_for(order, a))


_enter_filler(0, np.zeros, np.zeros_like)
_enter_filler(0, np.empty, np.empty_like)
_enter_filler(1, np.ones, np.ones_like)


@implements(np.arange, gives=Gives.ARRAY)
def arange(
    start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: Device = None
) -> TracedArray:
    first, end = (0, start) if stop is None else (start, stop)
    step = 1 if step is None else step
    if not holds_traced((first, end, step)):
        return as_traced(np.arange(first, end, step, dtype=dtype))
    if is_integer(exact := promoted(first, end, step)):
        stride = operator.index(step)
        index = positions((count_of_steps(as_length(first), as_length(end), stride),))
        counts = stop is None and stride == 1
        return cast(index if counts else index * stride + first, as_dtype(dtype, INT64))
    low, high, gap = (as_traced(x, FLOAT64) for x in (first, end, step))
    require(gap != 0, "division by zero", ZeroDivisionError)
    count = emit("ceil", (high - low) / gap)
    require(count == count, "cannot compute length")
    wanted = as_dtype(dtype, np.promote_types(exact, FLOAT64))
    index = positions((size_of(saturated(masked(count, count > 0, 0), INT64)),))
    # NumPy takes the step from the first two elements, once they have the result's dtype.
    origin = cast(low, wanted)
    return cast(index, wanted) * (cast(low + gap, wanted) - origin) + origin


@implements(np.linspace, gives=_OWN)
def linspace(
    start: Operand,
    stop: Operand,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Device = None,
) -> TracedArray | tuple[TracedArray, TracedArray | float]:
    exact = inexact(promoted(start, stop, 1.0))
    first, last, count = as_traced(start, exact), as_traced(stop, exact), as_length(num)
    require_at_most(0, count, f"expected a number of samples of 0 or more, got {count}")
    span = last - first
    index = positions((count, *span.dims))
    gaps = length_value(count - 1 if endpoint else count, exact)
    step = masked(span / gaps, gaps > 0, np.nan)
    points = cast(index, exact) * select(gaps > 0, step, span) + first
    if endpoint:
        points = select((index == length_value(count - 1)) & (gaps > 0), last, points)
    wanted = as_dtype(dtype, exact)
    points = cast(emit("floor", points) if is_integer(wanted) else points, wanted)
    result = copied(moveaxis(points, 0, axis), Layout.CONTIGUOUS if axis == 0 else Layout.UNKNOWN)
    if retstep and isinstance(count, int) and count <= bool(endpoint):
        return result, np.nan
    return (result, copied(step, scalar=True)) if retstep else result


def above_diagonal(rows: Length, columns: Length) -> TracedArray:
    """By how much each element of a matrix is."""
    return positions((rows, columns), 1) - positions((rows, columns), 0)


def identity_matrix(rows: Length, dtype: Dtype) -> TracedArray:
    return cast(above_diagonal(rows, rows) == 0, dtype)


@implements(np.eye, gives=_OWN)
def eye(
    N: Any,
    M: Any = None,
    k: int = 0,
    dtype: Any = FLOAT64,
    order: str = "C",
    *,
    device: Device = None,
) -> TracedArray:
    above = above_diagonal(as_length(N), as_length(N if M is None else M))
    return _new(cast(above == k, as_dtype(dtype)), order)


@implements(np.identity, gives=Gives.ARRAY)
def identity(n: Any, dtype: Any = None) -> TracedArray:
    return eye(n, dtype=dtype)


@implements(np.tri, gives=Gives.ARRAY)
def tri(N: Any, M: Any = None, k: Operand = 0, dtype: Any = FLOAT64) -> TracedArray:
    above = above_diagonal(as_length(N), as_length(N if M is None else M))
    return cast(above <= k, as_dtype(dtype))


def _above_own_diagonal(m: TracedArray) -> TracedArray:
    if m.ndim == 0:
        raise TypeError("expected an array with an axis, got a 0-D one")
    return above_diagonal(m.dims[-min(m.ndim, 2)], m.dims[-1])


@implements(np.tril, keeps_order=False)
def tril(m: TracedArray, k: Operand = 0) -> TracedArray:
    return masked(m, _above_own_diagonal(m) <= k, 0)


@implements(np.triu, keeps_order=False)
def triu(m: TracedArray, k: Operand = 0) -> TracedArray:
    return masked(m, _above_own_diagonal(m) >= k, 0)


@implements(np.diag, gives=_OWN)
def diag(v: TracedArray, k: int = 0) -> TracedArray:
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"expected one or two axes, got {v.dims}")
    columns = emit("pad", v, before=[max(k, 0)], after=[max(-k, 0)])
    matrix = masked(columns, above_diagonal(*columns.dims, *columns.dims) == k, 0)
    return copied(matrix, Layout.CONTIGUOUS)


@implements(np.meshgrid, gives=_OWN)
def meshgrid(
    *xi: TracedArray, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> Sequence[TracedArray]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"expected the indexing 'xy' or 'ij', got {indexing!r}")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    ones = (1,) * len(xi)
    lines = [
        reshaped_view(x[...], replaced(ones, d, product(x.dims)))
        for x, d in zip(xi, axes, strict=True)
    ]
    grids = lines if sparse else broadcast_arrays(*lines)
    return tuple(copied(grid, Layout.CONTIGUOUS) for grid in grids) if copy else grids
