"""Ops that make arrays: constants and ranges."""

import numpy as np

from cinn._model import shapes
from cinn._model.values import constant, lengths_in
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT32, INT64, is_integer
from cinn._trace.functions.creation import above_diagonal
from cinn._trace.lengths import replaced
from cinn._trace.operands import as_axis
from cinn._trace.primitives import (
    cast,
    filled,
    length_value,
    positions,
    select,
)
from cinn._typing import Array
from cinn.onnx._ops.normalization import stashed
from cinn.onnx._ops.table import op
from cinn.onnx._tensors import dtype_of


@op("Constant")
def constant_node(
    *,
    value: Array | None = None,
    sparse_value: Array | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
) -> TracedArray:
    choices = [(value, None), (sparse_value, None), (value_float, FLOAT32), (value_floats, FLOAT32)]
    every = [*choices, (value_int, INT64), (value_ints, INT64)]
    arrays = [np.asarray(given, dtype) for given, dtype in every if given is not None]
    if len(arrays) != 1:
        raise ValueError(f"expected one value, got {len(arrays)}")
    return constant(arrays[0])


@op("ConstantOfShape")
def constant_of_shape(shape: TracedArray, *, value: Array | None = None) -> TracedArray:
    number, dtype = (0, FLOAT32) if value is None else (value.item(), value.dtype)
    return filled(number, dtype, tuple(lengths_in(shape)))


@op("Range")
def arange(
    start: TracedArray, limit: TracedArray, delta: TracedArray, *, stash_type: int = 1
) -> TracedArray:
    wide = INT64 if is_integer(start.dtype) else stashed(start, stash_type).dtype
    return cast(shapes.arange(start, limit, delta, wide), start.dtype)


@op("EyeLike")
def eye_like(x: TracedArray, *, dtype: int = 0, k: int = 0) -> TracedArray:
    on_diagonal = above_diagonal(*x.dims) == k
    return cast(on_diagonal, dtype_of(dtype) if dtype else x.dtype)


@op("OneHot")
def one_hot(
    indices: TracedArray, depth: TracedArray, values: TracedArray, *, axis: int = -1, opset: int
) -> TracedArray:
    d, (count,) = as_axis(axis, indices.ndim + 1), lengths_in(cast(depth, INT64))
    index = shapes.unsqueeze(cast(indices, INT64), [d])
    # Before opset 11, a negative index was out of range.
    if opset >= 11 and indices.dtype.kind != "u":
        index = select(index < 0, index + length_value(count), index)
    return select(index == positions(replaced(index.dims, d, count), d), values[1], values[0])
