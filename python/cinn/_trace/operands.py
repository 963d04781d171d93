"""Turns what users pass (arrays, numbers, lists, axes and shapes) into what the tracer works on."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from cinn._trace import refusals
from cinn._trace.array import Dtype, Kind, Operand, TracedArray
from cinn._trace.dtypes import as_dtype
from cinn._trace.lengths import Length, Shape, product
from cinn._trace.primitives import cast, copied, emit, filled, reshaped, stacked, stretched
from cinn._trace.sizes import Size
from cinn._typing import Array


def holds_traced(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_traced, value))
    return isinstance(value, TracedArray)


def as_traced(value: Operand, dtype: Dtype | None = None) -> TracedArray:
    """`np.asarray`. A plain array becomes a constant, with what it holds now."""
    if isinstance(value, TracedArray):
        array = copied(value, scalar=True) if value.kind is Kind.NUMBER else value
        return array if dtype is None else cast(array, dtype)
    if holds_traced(value):
        items = [as_traced(item, dtype) for item in value]
        common = as_dtype(np.result_type(*(item.dtype for item in items)))
        return stacked([cast(item, common) for item in items], 0)
    if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap):
        raise refusals.refuse(
            f"a {type(value).__name__}, whose operators are not an ndarray's",
            "Convert it with np.asarray.",
        )
    plain = np.asarray(value, dtype)
    return _constant(plain.astype(as_dtype(plain.dtype), copy=False))


def _constant(array: Array) -> TracedArray:
    if array.size <= 1:
        return filled(array.item() if array.size else 0, array.dtype, array.shape)
    distinct = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    content = distinct.tobytes()
    if content[array.itemsize :] == content[: -array.itemsize]:
        return filled(array.item(0), array.dtype, array.shape)
    constants = refusals.active_recording().constants
    key = (array.dtype, distinct.shape, content)
    if key not in constants:
        constants[key] = emit("assign_value", values=distinct).variable
    return stretched(TracedArray(constants[key]), array.shape)


def as_length(value: Any) -> Length:
    return value.length if isinstance(value, Size) else operator.index(value)


def is_sequence(value: Any) -> bool:
    return bool(value.ndim > 0 if hasattr(value, "ndim") else np.iterable(value))


def as_shape(value: Any) -> Shape:
    return tuple(map(as_length, value)) if is_sequence(value) else (as_length(value),)


def as_axis(axis: int, rank: int) -> int:
    return normalize_axis_index(axis, rank)


def as_axes(axes: Any, rank: int) -> tuple[int, ...]:
    """None means all."""
    return tuple(range(rank)) if axes is None else normalize_axis_tuple(axes, rank)


def flattened(x: TracedArray) -> TracedArray:
    return reshaped(x, (product(x.dims),))


def along(x: TracedArray, axis: int | None) -> tuple[TracedArray, int]:
    """For functions to which no axis means the flattened array."""
    if axis is None or x.ndim == 0:
        return flattened(x), as_axis(axis or 0, 1)
    return x, as_axis(axis, x.ndim)


def key_along(axis: int, index: object) -> tuple[object, ...]:
    """Indexes one axis, which counts from the first."""
    return (*[slice(None)] * axis, index)
