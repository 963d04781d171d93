"""Turns what users pass (arrays, numbers, lists, axes and shapes) into what the tracer works on."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from cinn._errors import CinnUFuncTypeError
from cinn._trace import refusals
from cinn._trace.array import Dtype, Kind, Operand, TracedArray
from cinn._trace.checks import require_fits
from cinn._trace.dtypes import INT64, as_dtype, is_complex, is_float, is_integer
from cinn._trace.integers import Integer
from cinn._trace.lengths import Length, Shape, product
from cinn._trace.primitives import cast, copied, emit, filled, real_of, reshaped, stacked, stretched
from cinn._trace.regions import formula_of
from cinn._trace.sizes import Size
from cinn._typing import Array


def holds_traced(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_traced, value))
    return isinstance(value, TracedArray)


def as_traced(value: Operand, dtype: Dtype | None = None) -> TracedArray:
    """`np.asarray`. A plain array becomes a constant, with what it holds now."""
    if isinstance(value, Integer) and dtype is not None:
        return value.converted(dtype)
    if isinstance(value, TracedArray):
        array = copied(value, scalar=True) if value.kind is Kind.NUMBER else value
        if is_complex(value.dtype) and dtype is not None and dtype.kind not in "cb":
            if value.kind is Kind.NUMBER:
                raise TypeError(f"expected a real number for {dtype}, got a complex one")
            array = real_of(array)
        if value.kind is Kind.NUMBER and dtype is not None and is_integer(dtype):
            require_fits(array, dtype)
        return array if dtype is None else cast(array, dtype)
    if holds_traced(value):
        items = [as_traced(item) if dtype is None else as_element(item, dtype) for item in value]
        common = as_dtype(np.result_type(*(item.dtype for item in items)))
        return stacked([cast(item, common) for item in items], 0)
    if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap):
        raise refusals.refuse(
            f"a {type(value).__name__}, whose operators are not an ndarray's",
            "Convert it with np.asarray.",
        )
    if type(value).__module__.partition(".")[0] in ("pandas", "xarray"):
        raise refusals.labelled_array(type(value))
    plain = np.asarray(value, dtype)
    return constant(plain.astype(as_dtype(plain.dtype), copy=False))


def as_element(value: Operand, dtype: Dtype) -> TracedArray:
    """As an assignment converts it: NumPy's scalars too must fit, if the integers are signed."""
    if isinstance(value, TracedArray):
        if value.kind is Kind.SCALAR and dtype.kind == "i":
            require_fits(value, dtype)
    elif isinstance(value, np.generic):
        value = np.array([value], dtype).reshape(())
    return as_traced(value, dtype)


def as_filling(value: Operand, dtype: Dtype) -> TracedArray:
    """As `np.copyto` converts it unsafely: only a Python int must fit."""
    if isinstance(value, int) or is_float(dtype):
        return as_traced(value, dtype)
    return cast(as_traced(value), dtype)


def as_index_array(value: Operand) -> TracedArray:
    """An empty list gives integers here, and floats elsewhere."""
    is_empty = isinstance(value, list | tuple) and not holds_traced(value) and np.size(value) == 0
    return as_traced(value, INT64 if is_empty else None)


def constant(array: Array) -> TracedArray:
    if array.size <= 1:
        return filled(array.item() if array.size else 0, array.dtype, array.shape)
    distinct = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    content = distinct.tobytes()
    if content[array.itemsize :] == content[: -array.itemsize]:
        return filled(array.item(0), array.dtype, array.shape)
    recording = refusals.active_recording()
    constants = recording.constants
    key = (array.dtype, distinct.shape, content)
    if key not in constants:
        constants[key] = recording.builder.adopt_constant(distinct.copy())
    return stretched(TracedArray(constants[key]), array.shape)


def as_integer(value: Any) -> Length:
    """An index, a bound of a slice or of a loop, as a formula."""
    if isinstance(value, Size):
        return value.length
    if not isinstance(value, TracedArray) or value.known is not None:
        return operator.index(value)
    if value.ndim or not (is_integer(value.dtype) or isinstance(value, bool)):
        raise TypeError(f"{value.__class__.__name__!r} object cannot be interpreted as an integer")
    return formula_of((value if is_integer(value.dtype) else cast(value, INT64)).variable)


def as_length(value: Any) -> Length:
    if isinstance(value, TracedArray) and value.known is None:
        value.storage.recording.on_need(value, True)
    return as_integer(value)


def is_sequence(value: Any) -> bool:
    return bool(value.ndim > 0 if hasattr(value, "ndim") else np.iterable(value))


def as_shape(value: Any) -> Shape:
    return tuple(map(as_length, value)) if is_sequence(value) else (as_length(value),)


def as_axis(axis: int, rank: int) -> int:
    return normalize_axis_index(axis, rank)


def as_axes(axes: Any, rank: int) -> tuple[int, ...]:
    """None means all."""
    return tuple(range(rank)) if axes is None else normalize_axis_tuple(axes, rank)


def as_order(order: Any, default: str) -> str:
    """One of "C", "F", "A" and "K"."""
    np.empty(0).copy(order)  # NumPy checks it.
    return default if order is None else str(np.array(order, str)).upper()


def check_casting(source: Dtype, target: Dtype, casting: Any) -> None:
    if casting == "same_value":
        raise refusals.unsupported("casting='same_value'")
    if not np.can_cast(source, target, casting):
        # Ufuncs raise this kind of TypeError, so it serves for all of NumPy's functions.
        raise CinnUFuncTypeError.here(f"cannot cast {source} to {target} by the rule {casting!r}")


def flattened(x: TracedArray) -> TracedArray:
    return reshaped(x, (product(x.dims),))


def flat_copy(x: TracedArray) -> TracedArray:
    """`flattened(x)`, to be sliced. Through a permutation, each read would take a division."""
    return flattened(emit("store", x) if x.order else x)


def along(x: TracedArray, axis: int | None, takes_0d: bool = True) -> tuple[TracedArray, int]:
    """For functions to which no axis means the flattened array. Most take a 0-D one for 1-D."""
    if axis is None or (x.ndim == 0 and takes_0d):
        return flattened(x), as_axis(0 if axis is None else axis, 1)
    return x, as_axis(axis, x.ndim)


def key_along(axis: int, index: object) -> tuple[object, ...]:
    """Indexes one axis, which counts from the first."""
    return (*[slice(None)] * axis, index)
