"""Reductions, running totals and orders."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cinn._model import indexing
from cinn._model.dtypes import widen
from cinn._model.normalization import mean
from cinn._torch.ops.table import Result, op, operand
from cinn._trace import TracedArray
from cinn._trace.dtypes import BOOL, FLOAT32, INT64
from cinn._trace.functions.searching import searchsorted
from cinn._trace.lengths import Length, product
from cinn._trace.operands import along, as_axes
from cinn._trace.primitives import cast, emit, length_value, require

Dims = int | Sequence[int] | None


def _axes(x: TracedArray, dim: Dims) -> list[int]:
    """An empty list means all."""
    return list(as_axes(None if dim in (None, [], ()) or not x.ndim else dim, x.ndim))


def _reduce(
    name: str, x: TracedArray, dim: Dims = None, keepdim: bool = False, *, result: Result
) -> TracedArray:
    x = cast(x, BOOL if name in ("reduce_any", "reduce_all") else result.dtype)
    axes = _axes(x, dim)
    return emit(name, x, dim=axes, keep_dim=keepdim) if axes else x


def _test(
    name: str, x: TracedArray, dim: Dims = None, keepdim: bool = False, *, result: Result
) -> TracedArray:
    """To `any` and `all`, an empty list means no axis."""
    return cast(x, BOOL) if dim in ([], ()) else _reduce(name, x, dim, keepdim, result=result)


def _position(
    name: str, x: TracedArray, dim: int | None = None, keepdim: bool = False
) -> TracedArray:
    line, axis = along(x, dim)
    return emit(name, line, axis=axis, keep_dim=keepdim, dtype=INT64)


def _extreme(
    name: str, x: TracedArray, dim: int, keepdim: bool = False, *, result: Result
) -> list[TracedArray]:
    return [
        _reduce(f"reduce_{name}", x, dim, keepdim, result=result),
        _position(f"arg{name}", x, dim, keepdim),
    ]


def _running(name: str, x: TracedArray, dim: int, *, result: Result) -> TracedArray:
    x = operand(x, result.dtype)
    if name == "cumprod" and x.dtype == FLOAT32 and x.ndim and result.is_on_cpu:
        return emit("scan", x, axis=dim, mode="mul")  # It runs in float64, as PyTorch's does.
    return emit(name, x, axis=dim)


op("sum sum.dim_IntList prims.sum")(partial(_reduce, "reduce_sum"))
op("prod prod.dim_int")(partial(_reduce, "reduce_prod"))
op("max amax")(partial(_reduce, "reduce_max"))
op("min amin")(partial(_reduce, "reduce_min"))
op("any any.dim any.dims")(partial(_test, "reduce_any"))
op("all all.dim all.dims")(partial(_test, "reduce_all"))
for _name in ("max", "min"):
    op(f"arg{_name}")(partial(_position, f"arg{_name}"))
    op(f"{_name}.dim")(partial(_extreme, _name))
for _name in ("cumsum", "cumprod"):
    op(_name)(partial(_running, _name))


@op("mean mean.dim")
def average(
    x: TracedArray, dim: Dims = None, keepdim: bool = False, *, result: Result
) -> TracedArray:
    return mean(widen(cast(x, result.dtype)), _axes(x, dim))


@op("var_mean.correction")
def variance_and_mean(
    x: TracedArray, dim: Dims = None, *, correction: Any = None, keepdim: bool = False
) -> list[TracedArray]:
    x, axes = widen(x), _axes(x, dim)
    centre = mean(x, axes)
    count = length_value(product(x.dims[d] for d in axes), x.dtype)
    freedom = np.maximum(count - operand(1 if correction is None else correction, x.dtype), 0)
    return [np.square(x - centre).sum(tuple(axes), keepdims=True) / freedom, centre]


@op("var.correction prims.var")
def variance(
    x: TracedArray, dim: Dims = None, correction: Any = None, *, keepdim: bool = False
) -> TracedArray:
    return variance_and_mean(x, dim, correction=correction)[0]


@op("sort sort.stable")
def sort(
    x: TracedArray, dim: int = -1, descending: bool = False, *, stable: bool | None = None
) -> tuple[TracedArray, TracedArray]:
    line, axis = along(x, dim)
    return indexing.top_k(line, line.dims[axis], axis, descending)


@op("topk")
def top_k(
    x: TracedArray, k: Length, dim: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[TracedArray, TracedArray]:
    line, axis = along(x, dim)
    return indexing.top_k(line, k, axis, largest)


@op("searchsorted.Tensor")
def search_sorted(
    table: TracedArray,
    x: TracedArray,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: TracedArray | None = None,
) -> TracedArray:
    if sorter is not None:
        require(sorter >= 0, "torch.searchsorted(): sorter index out of range", RuntimeError)
    return searchsorted(table, x, side or ("right" if right else "left"), sorter)


@op("bucketize.Tensor")
def bucketize(
    x: TracedArray, boundaries: TracedArray, *, out_int32: bool = False, right: bool = False
) -> TracedArray:
    return search_sorted(boundaries, x, right=right)
