"""Weights, and the small arrays whose values a model's shapes are made from."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from cinn._core import Operation, Variable
from cinn._trace import TracedArray
from cinn._trace.dtypes import as_dtype
from cinn._trace.lengths import Formula, Length, possible_signs
from cinn._trace.operands import as_length, as_traced, flattened
from cinn._trace.primitives import length_value, reshaped, stretched
from cinn._trace.refusals import active_recording
from cinn._trace.regions import picked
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


def repeated_number(x: TracedArray) -> Any:
    """The one number that fills it, if that is the same in every call. Else None."""
    op = active_recording().builder.producer(x.variable)
    if op and op.op_type() in ("broadcast_to", "reshape", "ensure_shape"):
        return repeated_number(TracedArray(op.inputs()[0]))
    return op.get_attr("value") if op and op.op_type() == "fill_constant" else known_number(x)


def scalars_in(numbers: Numbers) -> list[Any]:
    """The elements of a vector: a number for each that is known, and else a 0-D array."""
    if not isinstance(numbers, TracedArray):
        items = numbers if isinstance(numbers, list | tuple) else None
        return [numbers] if items is None else [n for item in items for n in scalars_in(item)]
    if (known := known_array(numbers)) is not None:
        return list(known.ravel().tolist())
    producer = active_recording().builder.producer(numbers.variable)
    if numbers.ndim == 1 and producer and producer.op_type() == "concat":
        return scalars_in(list(map(TracedArray, producer.inputs())))
    line = flattened(numbers)
    return [reshaped(line[i : i + 1], ()) for i in range(fixed_now(line.dims[0]))]


def _elements(numbers: Numbers, of_array: Callable[[Variable], Array]) -> list[Any]:
    if isinstance(numbers, Size):
        return [as_length(numbers)]
    if isinstance(numbers, TracedArray):
        return list(of_array(numbers.variable).ravel().tolist())
    if isinstance(numbers, list | tuple):
        return [length for item in numbers for length in _elements(item, of_array)]
    return [numbers]


def _chosen_lengths(x: TracedArray, choice: Operation) -> Array:
    """Those of a `select` whose condition is data, as exporters write to turn a -1 into a 1."""
    recording = active_recording()
    condition, *options = choice.inputs()
    test = recording.builder.producer(condition)
    # As a part of a larger array, an element is read as it is, and its condition is not probed.
    twice = stretched(x, (2, *x.dims))
    if not (test and test.op_type() == "equal" and options[1].id() == test.inputs()[0].id()):
        return recording.known.sizes(picked(twice, 0).variable)
    given, marks = (np.broadcast_to(_sizes(y), x.shape) for y in test.inputs())
    lengths: Array = np.empty(x.shape, object)
    for index in np.ndindex(x.shape):
        stays = 0 not in possible_signs(given.item(index) - marks.item(index))
        lengths[index] = given.item(index) if stays else lengths_in(picked(twice, 0, *index))[0]
    return lengths


def _sizes(variable: Variable) -> Array:
    recording = active_recording()
    op = recording.builder.producer(variable)
    is_choice = op and op.op_type() == "select" and recording.known.find(op.inputs()[0]) is None
    if op and is_choice and all(isinstance(n, int) for n in variable.shape()):
        return _chosen_lengths(TracedArray(variable), op)
    return recording.known.sizes(variable)


def lengths_in(numbers: Numbers) -> list[Any]:
    """The elements, as numbers or formulas. Integers that data decides get run-time symbols."""
    return _elements(numbers, _sizes)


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
