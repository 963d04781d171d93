"""Functions that make arrays. NumPy hands over those that take no array if they get `like=`."""

import operator
from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Dtype, Kind, Operand, TracedArray
from cinn._trace.dtypes import FLOAT64, INT64, as_dtype, inexact, is_integer, promoted
from cinn._trace.functions.views import diagonal, moveaxis, with_rank
from cinn._trace.implements import Gives, implements, layout_from
from cinn._trace.lengths import Length, count_of_steps, product, replaced
from cinn._trace.operands import as_length, as_shape, as_traced, flattened, holds_traced
from cinn._trace.primitives import (
    cast,
    copied,
    emit,
    filled,
    length_value,
    masked,
    positions,
    reshaped,
    select,
    stretched,
)
from cinn._trace.sizes import Size
from cinn._trace.storage import Layout

_OWN = Gives.ITS_OWN


def _layout(order: str | None, source: object = None) -> Layout:
    if order in ("K", "A", None):
        return layout_from([source])
    return Layout.CONTIGUOUS if order == "C" else Layout.UNKNOWN


@implements(np.full, gives=_OWN)
def full(
    shape: Any, fill_value: Operand, dtype: Any = None, order: str = "C", *, device: Any = None
) -> TracedArray:
    value = as_traced(fill_value, None if dtype is None else as_dtype(dtype))
    return copied(stretched(value, as_shape(shape)), _layout(order))


@implements(np.full_like, gives=_OWN)
def full_like(
    a: TracedArray,
    fill_value: Operand,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> TracedArray:
    value = as_traced(fill_value, as_dtype(dtype, a.dtype))
    lengths = a.dims if shape is None else as_shape(shape)
    return copied(stretched(value, lengths), _layout(order, a))


def _enter_filler(value: int, plain: object, like: object) -> None:
    @implements(plain, gives=_OWN)
    def make(shape: Any, dtype: Any = None, order: str = "C", *, device: Any = None) -> TracedArray:
        return copied(filled(value, as_dtype(dtype), as_shape(shape)), _layout(order))

    @implements(like, gives=_OWN)
    def make_like(
        a: TracedArray,
        dtype: Any = None,
        order: str = "K",
        subok: bool = True,
        shape: Any = None,
        *,
        device: Any = None,
    ) -> TracedArray:
        lengths = a.dims if shape is None else as_shape(shape)
        return copied(filled(value, as_dtype(dtype, a.dtype), lengths), _layout(order, a))


_enter_filler(0, np.zeros, np.zeros_like)
_enter_filler(0, np.empty, np.empty_like)
_enter_filler(1, np.ones, np.ones_like)


@implements(np.asarray, np.asanyarray, gives=_OWN)
def asarray(
    a: object,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
) -> TracedArray:
    x = as_traced(a, None if dtype is None else as_dtype(dtype))
    if x is not a or copy or x.kind is not Kind.ARRAY:
        return copied(x, _layout(order, a))
    if order in ("C", "F") and x.layout is not _layout(order):
        result = copied(x, _layout(order))
        result.storage.maybe_shares_with(x.storage)
        return result
    x.storage.has_reshaped_view |= order == "C"
    return x


@implements(np.array, gives=_OWN)
def array(
    object: Operand, dtype: Any = None, *, copy: bool | None = True, order: str = "K"
) -> TracedArray:
    return asarray(object, dtype, order, copy=copy)


@implements(np.ascontiguousarray, gives=_OWN)
def ascontiguousarray(a: Operand, dtype: Any = None) -> TracedArray:
    return with_rank(asarray(a, dtype, "C"), 1)


@implements(np.copy, gives=_OWN)
def copy(a: TracedArray, order: str = "K", subok: bool = False) -> TracedArray:
    return copied(a, _layout(order, a))


@implements(np.ndarray.copy, gives=_OWN)
def copy_method(a: TracedArray, order: str = "C") -> TracedArray:
    return copied(a, _layout(order, a), scalar=a.kind is Kind.SCALAR)


@implements(np.ndarray.flatten, gives=_OWN)
def flatten(a: TracedArray, order: str = "C") -> TracedArray:
    return copied(a.reshape(-1, order=order, copy=True))


@implements(np.astype, np.ndarray.astype, gives=_OWN)
def astype(
    a: TracedArray,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
    *,
    device: Any = None,
) -> TracedArray:
    if not np.can_cast(a.dtype, wanted := as_dtype(dtype), casting):
        raise TypeError(f"cannot cast {a.dtype} to {wanted} according to the rule {casting!r}")
    if a.kind is Kind.SCALAR:
        return copied(cast(a, wanted), scalar=True)
    return asarray(a, wanted, order, copy=copy or None)


@implements(np.arange, gives=Gives.ARRAY)
def arange(
    start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: Any = None
) -> TracedArray:
    first, end = (0, start) if stop is None else (start, stop)
    if not holds_traced((first, end, step)):
        return as_traced(np.arange(first, end, step, dtype=dtype))
    if any(holds_traced(x) and not isinstance(x, Size) for x in (first, end, step)):
        raise refusals.refuse(
            "np.arange of run-time values, which decide its length",
            "Use np.linspace, or start + step * np.arange(count).",
        )
    stride = operator.index(step)
    index = positions((count_of_steps(as_length(first), as_length(end), stride),))
    return cast(index * stride + first, as_dtype(dtype, INT64))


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
    device: Any = None,
) -> TracedArray | tuple[TracedArray, TracedArray]:
    exact = inexact(promoted(start, stop, 1.0))
    first, last, count = as_traced(start, exact), as_traced(stop, exact), as_length(num)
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
    return (result, copied(step, scalar=True)) if retstep else result


def above_diagonal(rows: Length, columns: Length) -> TracedArray:
    """By how much each element of a matrix is."""
    return positions((rows, columns), 1) - positions((rows, columns), 0)


def identity_matrix(rows: Length, dtype: Dtype) -> TracedArray:
    return cast(above_diagonal(rows, rows) == 0, dtype)


@implements(np.eye, gives=Gives.ARRAY)
def eye(
    N: Any,
    M: Any = None,
    k: int = 0,
    dtype: Any = FLOAT64,
    order: str = "C",
    *,
    device: Any = None,
) -> TracedArray:
    above = above_diagonal(as_length(N), as_length(N if M is None else M))
    return cast(above == k, as_dtype(dtype))


@implements(np.identity, gives=Gives.ARRAY)
def identity(n: Any, dtype: Any = None) -> TracedArray:
    return eye(n, dtype=dtype)


@implements(np.tri, gives=Gives.ARRAY)
def tri(N: Any, M: Any = None, k: Operand = 0, dtype: Any = FLOAT64) -> TracedArray:
    above = above_diagonal(as_length(N), as_length(N if M is None else M))
    return cast(above <= k, as_dtype(dtype))


@implements(np.tril)
def tril(m: TracedArray, k: Operand = 0) -> TracedArray:
    return masked(m, above_diagonal(m.dims[-min(m.ndim, 2)], m.dims[-1]) <= k, 0)


@implements(np.triu)
def triu(m: TracedArray, k: Operand = 0) -> TracedArray:
    return masked(m, above_diagonal(m.dims[-min(m.ndim, 2)], m.dims[-1]) >= k, 0)


@implements(np.diag, gives=_OWN)
def diag(v: TracedArray, k: int = 0) -> TracedArray:
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"expected one or two axes, got {v.dims}")
    columns = emit("pad", v, before=[max(k, 0)], after=[max(-k, 0)])
    matrix = masked(columns, above_diagonal(*columns.dims, *columns.dims) == k, 0)
    return copied(matrix, Layout.CONTIGUOUS)


@implements(np.meshgrid)
def meshgrid(
    *xi: TracedArray, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> list[TracedArray]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"expected the indexing 'xy' or 'ij', got {indexing!r}")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = tuple(product(xi[d].dims) for d in axes)
    ones = (1,) * len(xi)
    lines = [
        reshaped(flattened(x), replaced(ones, d, shape[d])) for x, d in zip(xi, axes, strict=True)
    ]
    return lines if sparse else [stretched(line, shape) for line in lines]
