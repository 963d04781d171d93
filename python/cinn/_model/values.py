"""Weights, and the small arrays whose values a model's shapes are made from."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from cinn._core import Variable
from cinn._trace import TracedArray
from cinn._trace.dtypes import as_dtype
from cinn._trace.lengths import Formula, Length
from cinn._trace.operands import as_length, as_traced
from cinn._trace.primitives import length_value
from cinn._trace.refusals import active_recording
from cinn._trace.sizes import Size
from cinn._typing import Array

Numbers: TypeAlias = TracedArray | Sequence[Any] | int | float
"""An attribute, or an operand that stands for one."""


def constant(array: Array) -> TracedArray:
    """It is not copied, so it must never change."""
    if array.size <= 1:
        return as_traced(array)
    as_dtype(array.dtype)
    return TracedArray(active_recording().builder.adopt_constant(array))


def known_array(x: TracedArray) -> Array | None:
    """Its elements, if they are few and the same in every call."""
    value = active_recording().known.find(x.variable)
    return None if value is None or value.dtype == object else value


def known_number(x: TracedArray) -> Any:
    """Its one element, if that is the same in every call. Else None."""
    value = known_array(x) if set(x.dims) <= {1} else None
    return None if value is None else value.item()


def _elements(numbers: Numbers, of_array: Callable[[Variable], Array]) -> list[Any]:
    if isinstance(numbers, Size):
        return [as_length(numbers)]
    if isinstance(numbers, TracedArray):
        return list(of_array(numbers.variable).ravel().tolist())
    if isinstance(numbers, list | tuple):
        return [length for item in numbers for length in _elements(item, of_array)]
    return [numbers]


def lengths_in(numbers: Numbers) -> list[Any]:
    """The elements, as numbers or formulas. Integers that data decides get run-time symbols."""
    return _elements(numbers, active_recording().known.sizes)


def fixed_now(length: Length) -> int:
    """The length in the call that is traced. Other lengths get code of their own."""
    if isinstance(length, Formula):
        return int(active_recording().known.probe(length_value(length).variable))
    return length


def numbers_in(numbers: Numbers) -> list[Any]:
    """The elements, for a use that can take no formula."""
    return list(map(fixed_now, _elements(numbers, active_recording().known.fix)))


def number_in(numbers: Numbers) -> Any:
    elements = numbers_in(numbers)
    if len(elements) != 1:
        raise ValueError(f"expected one number, got {elements}")
    return elements[0]
