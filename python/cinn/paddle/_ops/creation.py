"""Ops that make tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cinn._model import shapes
from cinn._model.values import Numbers, constant, lengths_in, number_in
from cinn._trace import TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import FLOAT64, INT64, is_integer
from cinn._trace.functions import creation
from cinn._trace.lengths import greatest, product, replaced
from cinn._trace.operands import as_traced
from cinn._trace.primitives import (
    cast,
    emit,
    emit_all,
    filled,
    length_value,
    positions,
    reshaped,
    select,
    shape_array,
    stretched,
)
from cinn.paddle._ops.checks import checked
from cinn.paddle._ops.table import dtype_of, op

op("shape shape64")(lambda x: shape_array(x.dims))
op("numel")(lambda x: length_value(product(x.dims)))
op("full")(lambda *, shape, value, dtype: filled(value, dtype_of(dtype), tuple(shape)))
op("full_int_array")(lambda *, value: shape_array(value))
op("empty")(lambda shape, *, dtype: filled(0, dtype_of(dtype), tuple(lengths_in(shape))))
op("empty_like")(lambda x: filled(0, x.dtype, x.dims))
op("full_like")(lambda x, value: stretched(reshaped(value, ()), x.dims))
op("full_with_tensor")(
    lambda value, shape: stretched(reshaped(value, ()), tuple(lengths_in(shape)))
)
op("meshgrid")(lambda lines: emit_all("meshgrid", *lines))


@op("full_batch_size_like")
def full_batch_size_like(
    x: TracedArray,
    *,
    shape: Sequence[int],
    dtype: Any,
    value: float,
    input_dim_idx: int,
    output_dim_idx: int,
) -> TracedArray:
    lengths = replaced(tuple(shape), output_dim_idx, x.dims[input_dim_idx])
    return filled(value, dtype_of(dtype), lengths)


@op("assign_value")
def assign_value(
    *old: TracedArray, shape: Sequence[int], dtype: Any, values: Sequence[Any]
) -> TracedArray:
    return constant(np.array(values).astype(dtype_of(dtype)).reshape(shape))


@op("arange")
def arange(start: TracedArray, end: TracedArray, step: TracedArray) -> TracedArray:
    return shapes.arange(start, end, step, INT64 if is_integer(end.dtype) else FLOAT64)


@op("linspace")
def linspace(start: TracedArray, stop: TracedArray, count: Numbers) -> TracedArray:
    first, last = (cast(reshaped(x, ()), FLOAT64) for x in (start, stop))
    (length,) = lengths_in(count)
    require_at_most(1, length, "linspace: expected a count of 1 or more")
    steps, gaps = positions((length,)), length_value(greatest(length - 1, 1))
    return select(steps == gaps, last, first + steps * ((last - first) / gaps))


@op("eye")
def eye(rows: Numbers, columns: Numbers) -> TracedArray:
    shape = tuple(lengths_in(cast(as_traced(n), INT64))[0] for n in (rows, columns))
    return creation.above_diagonal(*shape) == 0


@op("one_hot")
def one_hot(index: TracedArray, count: TracedArray) -> TracedArray:
    (length,) = lengths_in(cast(count, INT64))
    return checked("one_hot", index, length_value(length))[..., None] == positions((length,))


@op("uniform")
def uniform(shape: Numbers, low: Numbers, high: Numbers, *, dtype: Any, seed: int) -> TracedArray:
    bounds = {"min": number_in(low), "max": number_in(high)}
    return emit(
        "uniform_random", shape=lengths_in(shape), dtype=dtype_of(dtype), seed=seed, **bounds
    )


@op("gaussian")
def gaussian(shape: Numbers, *, mean: float, std: float, dtype: Any, seed: int) -> TracedArray:
    return emit(
        "gaussian_random",
        shape=lengths_in(shape),
        mean=mean,
        std=std,
        dtype=dtype_of(dtype),
        seed=seed,
    )
