"""Gathers and scatters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cinn._model import indexing
from cinn._torch.ops.table import Result, op, operand, scalar
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64, is_float, limits
from cinn._trace.functions.views import broadcast_arrays
from cinn._trace.lengths import Length, product
from cinn._trace.operands import as_axis, flattened, key_along
from cinn._trace.primitives import (
    cast,
    copied,
    elementwise,
    emit,
    filled,
    length_value,
    reshaped,
    select,
    stretched,
    taken,
)
from cinn._trace.storage import Layout

_MODES = {
    "sum": "add",
    "add": "add",
    "prod": "mul",
    "multiply": "mul",
    "amax": "max",
    "amin": "min",
}


def _from_start(index: TracedArray, length: Length) -> TracedArray:
    """For ops to which a negative index is out of range."""
    index = cast(index, INT64)
    return select(index < 0, index - length_value(length), index)


def _with_an_axis(x: TracedArray) -> TracedArray:
    return x if x.ndim else flattened(x)


def _key(indices: Sequence[TracedArray | None]) -> tuple[Any, ...]:
    if any(index is not None and index.dtype == np.uint8 for index in indices):
        raise NotImplementedError("a mask of uint8 is not supported")
    return tuple(slice(None) if index is None else index for index in indices)


@op("index.Tensor _unsafe_index.Tensor")
def index_by(x: TracedArray, indices: Sequence[TracedArray | None]) -> TracedArray:
    return x[_key(indices)]


@op("index_put _unsafe_index_put")
def index_put(
    x: TracedArray,
    indices: Sequence[TracedArray | None],
    values: TracedArray,
    accumulate: bool = False,
) -> TracedArray:
    y = copied(x, Layout.CONTIGUOUS)
    if accumulate:
        np.add.at(y, _key(indices), cast(values, x.dtype))
    else:
        y[_key(indices)] = values
    return y


@op("index_fill.int_Scalar index_fill.int_Tensor")
def index_fill(x: TracedArray, dim: int, index: TracedArray, value: Any) -> TracedArray:
    y = copied(_with_an_axis(x), Layout.CONTIGUOUS)
    y[key_along(as_axis(dim, y.ndim), flattened(index))] = scalar(value, x.dtype)
    return y


@op("masked_fill.Tensor")
def masked_fill(x: TracedArray, mask: TracedArray, value: TracedArray) -> TracedArray:
    return select(mask, scalar(value, x.dtype), x)


@op("max_unpool2d max_unpool3d")
def max_unpool(
    x: TracedArray, index: TracedArray, size: Sequence[Length], *how: Any, result: Result
) -> TracedArray:
    rank = len(size)
    count, length = product(x.dims[:-rank]), product(x.dims[-rank:])
    index, values = (reshaped(y, (count, length)) for y in (index, x))
    planes = _scattered(filled(0, x.dtype, (count, product(size))), 1, index, values, "assign")
    return reshaped(planes, result.shape)


@op("index_select")
def index_select(x: TracedArray, dim: int, index: TracedArray) -> TracedArray:
    x = _with_an_axis(x)
    return taken(x, _from_start(flattened(index), x.dims[dim]), as_axis(dim, x.ndim))


@op("embedding")
def embedding(weights: TracedArray, index: TracedArray, *for_gradient: Any) -> TracedArray:
    return taken(weights, _from_start(index, weights.dims[0]), 0)


@op("gather")
def gather(
    x: TracedArray, dim: int, index: TracedArray, *, sparse_grad: bool = False
) -> TracedArray:
    x = _with_an_axis(x)
    return indexing.gather_elements(x, _from_start(_with_an_axis(index), x.dims[dim]), dim)


def _scattered(x: TracedArray, dim: int, index: TracedArray, new: Any, mode: str) -> TracedArray:
    if 0 in index.dims:
        return x
    x, index, values = _with_an_axis(x), _with_an_axis(index), operand(new, x.dtype)
    updates = indexing.corner(values, index.dims) if values.ndim else stretched(values, index.dims)
    return indexing.scatter_elements(x, _from_start(index, x.dims[dim]), updates, dim, mode)


@op("scatter.src scatter.value scatter.reduce scatter.value_reduce")
def scatter(
    x: TracedArray, dim: int, index: TracedArray, new: Any, *, reduce: str = ""
) -> TracedArray:
    return _scattered(x, dim, index, new, _MODES.get(reduce, "assign"))


@op("scatter_add")
def scatter_add(x: TracedArray, dim: int, index: TracedArray, new: TracedArray) -> TracedArray:
    return _scattered(x, dim, index, new, "add")


@op("scatter_reduce.two")
def scatter_reduce(
    x: TracedArray,
    dim: int,
    index: TracedArray,
    new: TracedArray,
    reduce: str,
    *,
    include_self: bool = True,
) -> TracedArray:
    lowest, highest = limits(x.dtype)

    def combined(old: TracedArray, updates: Any) -> TracedArray:
        neutral = {"prod": 1, "amax": lowest, "amin": highest}.get(reduce, 0)
        old = old if include_self else _scattered(old, dim, index, neutral, "assign")
        return _scattered(old, dim, index, updates, _MODES.get(reduce, "add"))

    if reduce != "mean":
        return combined(x, new)
    counts = cast(combined(filled(1, INT64, x.dims), 1), x.dtype)
    return elementwise("divide" if is_float(x.dtype) else "floor_divide", combined(x, new), counts)


@op("masked_scatter")
def masked_scatter(x: TracedArray, mask: TracedArray, source: TracedArray) -> TracedArray:
    x, mask = broadcast_arrays(x, mask)
    counts = emit("cumsum", cast(flattened(mask), INT64), axis=0)
    # One more element, to read where the mask has not yet been true.
    supply = emit("pad", flattened(source), before=[1], after=[0])
    return select(mask, reshaped(taken(supply, counts, 0), x.dims), x)
