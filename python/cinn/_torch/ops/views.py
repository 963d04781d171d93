"""Ops that rearrange elements."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cinn._model import indexing, shapes
from cinn._torch.ops.gradients import pulled_back
from cinn._torch.ops.table import LeftQuietlyError, Result, op
from cinn._torch.tensors import Layout, span_of, strided
from cinn._trace import TracedArray, storage
from cinn._trace.functions.joining import tile
from cinn._trace.functions.views import moveaxis
from cinn._trace.lengths import Length, Shape, product, provably_at_most, replaced
from cinn._trace.operands import as_axis, flattened, key_along
from cinn._trace.primitives import (
    cast,
    conformed,
    copied,
    emit,
    joined,
    length_value,
    positions,
    reshaped,
    slice_attributes,
    stretched,
    taken,
)
from cinn._trace.sizes import as_size

op("permute")(lambda x, dims: np.transpose(x, dims))
op("flip prims.rev")(shapes.reversed_along)
op("diagonal")(lambda x, offset=0, dim1=0, dim2=1: np.diagonal(x, offset, dim1, dim2))
op("repeat")(lambda x, counts: tile(x, list(map(as_size, counts))))


@op("view _unsafe_view unsqueeze squeeze squeeze.dim squeeze.dims prims.view_of")
def view(x: TracedArray, *_: Any, result: Result) -> TracedArray:
    return reshaped(x, result.shape)


@op("view.dtype")
def view_as(x: TracedArray, dtype: object, *, result: Result) -> TracedArray:
    if result.dtype.itemsize > x.dtype.itemsize:
        x = reshaped(x, (*result.shape, result.dtype.itemsize // x.dtype.itemsize))
    return reshaped(emit("bitcast_convert", x, dtype=result.dtype), result.shape)


@op("expand")
def expand(x: TracedArray, size: object, *, implicit: bool = False, result: Result) -> TracedArray:
    return stretched(x, result.shape)


@op("prims.broadcast_in_dim")
def broadcast_in_dim(
    x: TracedArray, shape: object, dims: Sequence[int], *, result: Result
) -> TracedArray:
    added = [d for d in range(len(result.shape)) if d not in dims]
    return stretched(shapes.unsqueeze(x, added), result.shape)


@op("slice.Tensor")
def slice_of(
    x: TracedArray, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> TracedArray:
    return indexing.sliced_along(x, {as_axis(dim, x.ndim): slice(start, end, step)})


@op("slice_scatter")
def slice_scatter(
    x: TracedArray,
    new: TracedArray,
    dim: int = 0,
    start: Any = None,
    end: Any = None,
    step: int = 1,
) -> TracedArray:
    attributes = slice_attributes([(as_axis(dim, x.ndim), slice(start, end, step))])
    return emit("slice_assign", x, cast(new, x.dtype), **attributes)


def _one_at(position: Length) -> slice:
    return slice(position, None if position == -1 else position + 1)


@op("select.int")
def select(x: TracedArray, dim: int, index: Length) -> TracedArray:
    d = as_axis(dim, x.ndim)
    if isinstance(index, int):
        return conformed(indexing.sliced_along(x, {d: _one_at(index)}), replaced(x.dims, d, 1))
    return x[key_along(d, as_size(index))]


@op("select_scatter")
def select_scatter(x: TracedArray, new: TracedArray, dim: int, index: Length) -> TracedArray:
    y = copied(x, storage.Layout.CONTIGUOUS)
    y[key_along(as_axis(dim, x.ndim), as_size(index))] = new
    return y


@op("diagonal_scatter")
def diagonal_scatter(
    x: TracedArray, new: TracedArray, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> TracedArray:
    y = copied(moveaxis(x, (dim1, dim2), (-2, -1)), storage.Layout.CONTIGUOUS)
    steps = positions(new.dims[-1:])
    y[..., steps + max(-offset, 0), steps + max(offset, 0)] = new
    return moveaxis(y, (-2, -1), (dim1, dim2))


@op("split_with_sizes")
def split(x: TracedArray, sizes: Sequence[Length], dim: int = 0) -> list[TracedArray]:
    return indexing.pieces(x, as_axis(dim, x.ndim), sizes)


@op("cat")
def concatenate(pieces: Sequence[TracedArray], dim: int = 0, *, result: Result) -> TracedArray:
    kept = [cast(x, result.dtype) for x in pieces if x.ndim == len(result.shape)]
    return joined(kept, as_axis(dim, len(result.shape)))


@op("constant_pad_nd")
def pad(
    x: TracedArray, amounts: Sequence[Length], value: Any = 0, mode: str = "constant"
) -> TracedArray:
    """The amounts start with the last axis."""
    unpadded = [0] * (x.ndim - len(amounts) // 2)
    before, after = ([*unpadded, *amounts[side::2][::-1]] for side in (0, 1))
    return indexing.padded(x, before, after, mode, value)


@op("replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward")
def replication_gradient(
    gradient: TracedArray, x: TracedArray, amounts: Sequence[Length]
) -> list[TracedArray]:
    return pulled_back(gradient, partial(pad, amounts=amounts, mode="edge"), x)


for _rank in (1, 2, 3):
    op(f"reflection_pad{_rank}d")(lambda x, amounts: pad(x, amounts, mode="reflect"))
    op(f"replication_pad{_rank}d")(lambda x, amounts: pad(x, amounts, mode="edge"))


@op("unfold")
def unfold(x: TracedArray, dim: int, size: int, step: int) -> TracedArray:
    line = x if x.ndim else flattened(x)
    return emit("windows", line, axes=[dim], window=[size], stride=[step], dilation=[1])


def _memory_of(x: TracedArray, result: Result, end: Length) -> tuple[TracedArray, Layout]:
    """The elements of an op's first operand as they lie in memory, if those up to `end` are its."""
    fake = result.node.args[0].meta["val"]
    layout, offset = Layout(fake), fake.storage_offset()
    is_at_start = isinstance(offset, int) and offset == 0
    if not (layout.is_dense and is_at_start and provably_at_most(end, product(x.dims))):
        raise LeftQuietlyError("it may reach memory that is not its operand's")
    return layout.in_memory_order(x), layout


def _offsets(shape: Shape, strides: Sequence[Length], start: Length) -> TracedArray:
    steps = (positions(shape, d) * length_value(stride) for d, stride in enumerate(strides))
    return stretched(sum(steps, length_value(start)), shape)


@op("as_strided as_strided_copy")
def as_strided(
    x: TracedArray, size: object, strides: Any, offset: Length | None = None, *, result: Result
) -> TracedArray:
    shape, start, span = result.shape, offset or 0, span_of(result.shape, strides)
    memory = flattened(_memory_of(x, result, start + span)[0])
    if 0 in shape or not all(isinstance(stride, int) for stride in strides):
        return taken(memory, _offsets(shape, strides, start), 0)
    part = indexing.sliced_along(memory, {0: slice(start, start + span)})
    return strided(conformed(part, (span,)), shape, strides)


@op("as_strided_scatter")
def as_strided_scatter(
    x: TracedArray,
    new: TracedArray,
    size: object,
    strides: Sequence[Length],
    offset: Length | None = None,
    *,
    result: Result,
) -> TracedArray:
    memory, layout = _memory_of(x, result, (offset or 0) + span_of(new.dims, strides))
    index = flattened(_offsets(new.dims, strides, offset or 0))
    changed = indexing.scatter_rows(flattened(memory), index, flattened(new), "assign")
    return layout.from_memory_order(reshaped(changed, memory.dims))
