"""Weights, and the small arrays whose values a model's shapes are made from."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.dtypes import INT64, as_dtype, is_float, widened
from cinn._trace.lengths import Formula, Length
from cinn._trace.operands import as_length, as_traced
from cinn._trace.primitives import cast, filled, length_value, stacked
from cinn._trace.refusals import active_recording
from cinn._trace.sizes import Size
from cinn._typing import Array

Numbers: TypeAlias = TracedArray | Sequence[Any] | int | float
"""An attribute, or an operand that stands for one."""

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_DTYPES = {"bool", "float16", "bfloat16", "float32", "float64", *_INTEGERS}
_Function = TypeVar("_Function", bound=Callable[..., Any])


def dtype_named(name: str) -> Dtype:
    if name not in _DTYPES:
        raise NotImplementedError(f"the dtype {name} is not supported")
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # It tells NumPy the name, and can take a second.
    return np.dtype(name)


def constant(array: Array) -> TracedArray:
    """It is not copied, so it must never change."""
    if array.size <= 1:
        return as_traced(array)
    as_dtype(array.dtype)
    return TracedArray(active_recording().builder.adopt_constant(array))


def shape_array(lengths: Sequence[Length]) -> TracedArray:
    if any(isinstance(length, Formula) for length in lengths):
        return stacked(list(map(length_value, lengths)), 0)
    return as_traced(np.array(lengths, np.int64)) if lengths else filled(0, INT64, (0,))


def known_number(x: TracedArray) -> Any:
    """Its one element, if that is the same in every call. Else None."""
    value = active_recording().known.find(x.variable) if set(x.dims) <= {1} else None
    return None if value is None or value.dtype == object else value.item()


def lengths_in(numbers: Numbers) -> list[Any]:
    """The elements, as numbers or formulas. If a call's data decides them, they are fixed."""
    if isinstance(numbers, Size):
        return [as_length(numbers)]
    if isinstance(numbers, TracedArray):
        return list(active_recording().known.decide(numbers.variable).ravel().tolist())
    if isinstance(numbers, list | tuple):
        return [length for item in numbers for length in lengths_in(item)]
    return [numbers]


def fixed_now(length: Length) -> int:
    """The length in the call that is traced. Other lengths get code of their own."""
    if isinstance(length, Formula):
        return int(active_recording().known.probe(length_value(length).variable))
    return length


def numbers_in(numbers: Numbers) -> list[Any]:
    """The elements, for a use that can take no formula."""
    return list(map(fixed_now, lengths_in(numbers)))


def number_in(numbers: Numbers) -> Any:
    elements = numbers_in(numbers)
    if len(elements) != 1:
        raise ValueError(f"expected one number, got {elements}")
    return elements[0]


def widen(x: Any) -> Any:
    """A 16-bit float as float32, and anything else as it is."""
    return cast(x, widened(x.dtype)) if isinstance(x, TracedArray) else x


def in_float32(function: _Function) -> _Function:
    """Makes `function` work in float32 on 16-bit floats, and round only its results.

    Results that are floats get the dtype of the first operand.
    """

    @functools.wraps(function)
    def call(x: TracedArray, *operands: Any, **attributes: Any) -> Any:
        def narrow(y: TracedArray) -> TracedArray:
            return cast(y, x.dtype) if is_float(y.dtype) and is_float(x.dtype) else y

        result = function(widen(x), *map(widen, operands), **attributes)
        return narrow(result) if isinstance(result, TracedArray) else tuple(map(narrow, result))

    return call  # type: ignore[return-value]
