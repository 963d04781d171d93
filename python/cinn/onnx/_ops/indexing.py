"""Gathers and scatters."""

from cinn._model import indexing
from cinn._model.normalization import along_channels
from cinn._model.recurrent import checked_lengths
from cinn._model.values import known_number
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.lengths import replaced
from cinn._trace.operands import as_axis, key_along
from cinn._trace.primitives import (
    filled,
    length_value,
    positions,
    reshaped,
    select,
    stretched,
    taken,
)
from cinn.onnx._ops.table import expect_one_of, op

op("GatherElements")(lambda x, index, *, axis=0: indexing.gather_elements(x, index, axis))
op("GatherND")(lambda x, index, *, batch_dims=0: indexing.gather_nd(x, index, batch_dims))


@op("Gather")
def gather(x: TracedArray, index: TracedArray, *, axis: int = 0) -> TracedArray:
    d, position = as_axis(axis, x.ndim), known_number(index)
    if position is not None and isinstance(x.dims[d], int):  # A slice needs no check.
        return reshaped(x[key_along(d, position)], replaced(x.dims, d, *index.dims))
    return taken(x, index, d)


def _mode_of(reduction: str) -> str:
    expect_one_of("reduction", reduction, "none", "add", "mul", "max", "min", "mean")
    return "assign" if reduction == "none" else reduction


@op("Scatter", "ScatterElements")
def scatter_elements(
    x: TracedArray,
    index: TracedArray,
    updates: TracedArray,
    *,
    axis: int = 0,
    reduction: str = "none",
) -> TracedArray:
    return indexing.scatter_elements(x, index, updates, axis, _mode_of(reduction))


@op("ScatterND")
def scatter_nd(
    x: TracedArray, index: TracedArray, updates: TracedArray, *, reduction: str = "none"
) -> TracedArray:
    return indexing.scatter_nd(x, index, updates, _mode_of(reduction))


@op("TensorScatter")
def tensor_scatter(
    cache: TracedArray,
    update: TracedArray,
    starts: TracedArray | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> TracedArray:
    expect_one_of("mode", mode, "linear", "circular")
    d = as_axis(axis, cache.ndim)
    first = filled(0, INT64) if starts is None else along_channels(starts, cache.ndim, 0)
    index = first + positions(update.dims, d)
    index = index % length_value(cache.dims[d]) if mode == "circular" else index
    return indexing.scatter_elements(cache, stretched(index, update.dims), update, d, "assign")


@op("ReverseSequence")
def reverse_sequence(
    x: TracedArray, lengths: TracedArray, *, batch_axis: int = 1, time_axis: int = 0
) -> TracedArray:
    expect_one_of("batch_axis and time_axis", (batch_axis, time_axis), (1, 0), (0, 1))
    ends = along_channels(checked_lengths(lengths, x.dims[time_axis]), x.ndim, batch_axis)
    time = positions(x.dims, time_axis)
    index = stretched(select(time < ends, ends - 1 - time, time), x.dims)
    return indexing.gather_elements(x, index, time_axis)
