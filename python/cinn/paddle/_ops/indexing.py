"""Slices, gathers and scatters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cinn._model import indexing, shapes
from cinn._model.values import Numbers, fixed_now, lengths_in, number_in, scalars_in
from cinn._trace import TracedArray
from cinn._trace.operands import as_axes, as_axis, as_traced, flattened
from cinn._trace.primitives import (
    cast,
    emit,
    filled,
    length_value,
    masked,
    shape_array,
    slice_attributes,
    stretched,
    taken,
)
from cinn.paddle._ops.checks import checked
from cinn.paddle._ops.table import FOR_TRAINING, op

op("take_along_axis")(lambda x, index, *, axis: indexing.gather_elements(x, index, axis))
op("scatter_nd_add")(lambda x, index, new: indexing.scatter_nd(x, index, new, "add"))


@op("gather_nd")
def gather_nd(x: TracedArray, index: TracedArray) -> TracedArray:
    counts = shape_array(x.dims[: fixed_now(index.dims[-1])])
    return indexing.gather_nd(x, checked("gather_nd", index, counts, from_end=True))


@op("index_select")
def index_select(x: TracedArray, index: TracedArray, *, axis: int) -> TracedArray:
    d = as_axis(axis, x.ndim)
    index = checked("index_select", flattened(index), length_value(x.dims[d]), from_end=True)
    return taken(x, index, d)


@op("index_sample")
def index_sample(x: TracedArray, index: TracedArray) -> TracedArray:
    return indexing.gather_elements(x, checked("index_sample", index, length_value(x.dims[1])), 1)


def _slices(
    x: TracedArray, axes: Sequence[int], starts: Numbers, ends: Numbers, steps: Numbers | None
) -> dict[int, slice]:
    strides = [1] * len(axes) if steps is None else scalars_in(steps)
    fields = zip(as_axes(axes, x.ndim), lengths_in(starts), lengths_in(ends), strides, strict=True)
    return {d: slice(*bounds) for d, *bounds in fields}


@op("slice strided_slice", ignoring={"infer_flags": "It tells which lengths Paddle can infer."})
def slice_of(
    x: TracedArray,
    starts: Numbers,
    ends: Numbers,
    steps: Numbers | None = None,
    *,
    axes: Sequence[int],
    decrease_axis: Sequence[int] = (),
) -> TracedArray:
    slices = _slices(x, axes, starts, ends, steps)
    for d in as_axes(decrease_axis, x.ndim):  # `x[-1]` comes as the slice from -1 to 0.
        slices[d] = slice(-1, None) if slices[d].start == -1 else slices[d]
    for d in [d for d, part in slices.items() if isinstance(part.step, TracedArray)]:
        part = slices.pop(d)
        x = indexing.stepped_along(x, d, part.start, part.stop, part.step)
    return shapes.squeeze(indexing.sliced_along(x, slices), decrease_axis)


@op("set_value_with_tensor")
def set_slice(
    x: TracedArray,
    new: TracedArray,
    *bounds: Numbers,
    axes: Sequence[int],
    decrease_axes: Sequence[int],
    none_axes: Sequence[int],
) -> TracedArray:
    if none_axes:
        raise NotImplementedError("assigning through a new axis is not supported")
    slices = _slices(x, axes, *bounds)
    if any(isinstance(part.step, TracedArray) for part in slices.values()):
        raise NotImplementedError("assigning to a slice whose step is data is not supported")
    for d in as_axes(decrease_axes, x.ndim):
        slices[d] = slice(-1, None) if slices[d].start == -1 else slices[d]
    part = shapes.squeeze(indexing.sliced_along(x, slices), decrease_axes)
    new = shapes.squeeze(cast(new, x.dtype), range(max(new.ndim - part.ndim, 0)))
    new = shapes.unsqueeze(stretched(new, part.dims), decrease_axes)
    return emit("slice_assign", x, new, **slice_attributes(slices.items())) if slices else new


@op("set_value")
def set_slice_to_values(
    x: TracedArray,
    *bounds: Numbers,
    axes: Sequence[int],
    decrease_axes: Sequence[int],
    none_axes: Sequence[int],
    shape: Sequence[int],
    values: Sequence[Any],
) -> TracedArray:
    new = as_traced(np.reshape(values, shape))
    return set_slice(x, new, *bounds, axes=axes, decrease_axes=decrease_axes, none_axes=none_axes)


@op("gather")
def gather(x: TracedArray, index: TracedArray, axis: Numbers) -> TracedArray:
    index = flattened(index) if index.ndim else index
    return taken(x, index, as_axis(int(number_in(axis)), x.ndim))


@op("embedding", ignoring={"sparse": FOR_TRAINING})
def embedding(index: TracedArray, table: TracedArray, *, padding_idx: int) -> TracedArray:
    rows = taken(table, checked("embedding", index, length_value(table.dims[0])), 0)
    return rows if padding_idx == -1 else masked(rows, index[..., None] != padding_idx, 0)


@op("scatter")
def scatter(
    x: TracedArray, index: TracedArray, updates: TracedArray, *, overwrite: bool
) -> TracedArray:
    """Without `overwrite`, the updates of a row are added up, and replace it."""
    index = flattened(index)
    rows = indexing.corner(
        updates if updates.ndim == x.ndim else updates[None], (*index.dims, *x.dims[1:])
    )
    if overwrite:
        return indexing.scatter_rows(x, index, rows, "assign")
    cleared = indexing.scatter_rows(x, index, filled(0, x.dtype, rows.dims), "assign")
    return indexing.scatter_rows(cleared, index, rows, "add")


@op("put_along_axis")
def put_along_axis(
    x: TracedArray,
    index: TracedArray,
    values: TracedArray,
    *,
    axis: int,
    reduce: str,
    include_self: bool,
) -> TracedArray:
    if not include_self and reduce != "assign":
        raise NotImplementedError("include_self=False is not supported")
    mode = {"multiply": "mul", "amax": "max", "amin": "min"}.get(reduce, reduce)
    updates = indexing.corner(values, index.dims)
    return indexing.scatter_elements(x, index, updates, axis, mode)
