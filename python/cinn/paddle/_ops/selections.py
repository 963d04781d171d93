"""Ops whose result's shape depends on data, and writes at positions that data gives."""

from collections.abc import Sequence
from typing import Any

from cinn._model import indexing
from cinn._model.values import known_number
from cinn._trace import TracedArray
from cinn._trace.dtypes import BOOL, FLOAT32, FLOAT64, INT64
from cinn._trace.functions import distinct
from cinn._trace.functions.views import broadcast_arrays
from cinn._trace.lengths import Length, product
from cinn._trace.operands import along, flattened
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    filled,
    joined,
    positions,
    reshaped,
    select,
    sliced,
    stacked,
    stretched,
    taken,
)
from cinn._trace.regions import size_of
from cinn.paddle._ops.checks import check
from cinn.paddle._ops.table import dtype_of, op

op("nonzero")(lambda x: indexing.nonzero_positions(x).T)


@op("masked_select")
def masked_select(x: TracedArray, mask: TracedArray) -> TracedArray:
    x, mask = map(flattened, broadcast_arrays(x, mask))
    return taken(x, indexing.nonzero_positions(mask)[0], 0)


@op("index_put")
def index_put(
    x: TracedArray, indices: list[TracedArray], new: TracedArray, *, accumulate: bool
) -> TracedArray:
    """The indices are for the first axes. A mask stands for the positions in it."""
    if [index.dtype for index in indices] == [BOOL] and product(new.dims) == 1:
        rank, new = indices[0].ndim, reshaped(new, ())
        mask = reshaped(
            conformed(indices[0], x.dims[:rank]), x.dims[:rank] + (1,) * (x.ndim - rank)
        )
        return select(mask, x + new if accumulate else new, x)
    coordinates: list[TracedArray] = []
    for index in indices:
        if index.dtype == BOOL:
            mask = conformed(index, x.dims[len(coordinates) :][: index.ndim])
            coordinates += list(indexing.nonzero_positions(mask))
        else:
            coordinates.append(cast(index, INT64))
    index = stacked(broadcast_arrays(*coordinates), max(each.ndim for each in coordinates))
    new = stretched(new, index.dims[:-1] + x.dims[len(coordinates) :])
    return indexing.scatter_nd(x, index, new, "add" if accumulate else "assign")


def _wanted(dtype: Any, *pairs: tuple[bool, TracedArray]) -> list[TracedArray | None]:
    return [cast(x, dtype_of(dtype)) if is_wanted else None for is_wanted, x in pairs]


@op("unique", decides_dtype=True)
def unique(
    x: TracedArray,
    *,
    return_index: bool,
    return_inverse: bool,
    return_counts: bool,
    axis: Sequence[int],
    dtype: Any,
    is_sorted: bool,
) -> tuple[TracedArray | None, ...]:
    if not is_sorted:
        raise NotImplementedError("is_sorted=False is not supported")
    values, firsts, numbers, counts = distinct.in_order(*along(x, axis[0] if axis else None), True)
    others = (return_index, firsts), (return_inverse, numbers), (return_counts, counts)
    return values, *_wanted(dtype, *others)


@op("unique_consecutive", decides_dtype=True)
def unique_consecutive(
    x: TracedArray, *, return_inverse: bool, return_counts: bool, axis: Sequence[int], dtype: Any
) -> tuple[TracedArray | None, ...]:
    x, d = along(x, axis[0] if axis else None)
    runs = distinct.runs_in(distinct.as_rows(x, d), nan_is_nan=False)
    others = (return_inverse, runs.numbers), (return_counts, runs.counts)
    return taken(x, runs.starts, d), *_wanted(dtype, *others)


def _histogram(index: TracedArray, weights: TracedArray, length: Length) -> TracedArray:
    zeros = filled(0, weights.dtype, (length,))
    return indexing.scatter_rows(zeros, index, stretched(weights, index.dims), "add")


def _largest(x: TracedArray, at_least: TracedArray) -> TracedArray:
    return emit("reduce_max", joined([flattened(cast(each, INT64)) for each in (x, at_least)], 0))


@op("bincount", decides_dtype=True)
def bincount(x: TracedArray, weights: TracedArray | None, shortest: TracedArray) -> TracedArray:
    check(x >= 0, "bincount: expected no negative number")
    x = cast(x, INT64)
    if weights is not None and weights.dtype != FLOAT32:
        weights = cast(weights, FLOAT64)
    length = size_of(_largest(x + 1, shortest))
    return _histogram(x, filled(1, INT64) if weights is None else weights, length)


@op("repeat_interleave_with_tensor_index", ignoring={"output_size": "It repeats their sum."})
def repeat_each(x: TracedArray, repeats: TracedArray, *, axis: int) -> TracedArray:
    """A place's element is the number of runs that end at that place or before it."""
    x, d = along(x, axis)
    repeats = conformed(flattened(cast(repeats, INT64)), (x.dims[d],))
    check(repeats >= 0, "repeat_interleave: expected no negative number of repeats")
    total, ends = size_of(emit("reduce_sum", repeats)), emit("cumsum", repeats, axis=0)
    ended = emit("cumsum", _histogram(ends, filled(1, INT64), total + 1), axis=0)
    return taken(x, sliced(ended, 0, 0, total), d)


@op("sequence_mask")
def sequence_mask(lengths: TracedArray, width: TracedArray, *, out_dtype: Any) -> TracedArray:
    """A negative width stands for the longest length."""
    count = known_number(width)
    if count is None or count < 0:
        given = cast(reshaped(width, ()), INT64)
        count = size_of(select(given < 0, _largest(lengths, filled(0, INT64)), given))
    return cast(positions((count,)) < cast(lengths, INT64)[..., None], dtype_of(out_dtype))
