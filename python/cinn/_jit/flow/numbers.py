"""The form of numbers, whose classes may differ between the ways that a call takes."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cinn._jit.context import DEAD, current
from cinn._jit.flow.forms import Form, Leaves, renumbered
from cinn._jit.stand_ins import is_a
from cinn._trace import Kind, TracedArray
from cinn._trace.array import Dtype
from cinn._trace.dtypes import INT64, as_dtype
from cinn._trace.integers import (
    ANY_INT64,
    ANY_UINT64,
    ROOMY,
    UINT64,
    Bounds,
    Integer,
    bounds_of,
    is_within,
)
from cinn._trace.operands import as_traced
from cinn._trace.primitives import filled

PYTHON_NUMBERS = (bool, int, float, complex)
# An int that gains no more than this in an iteration needs years to outgrow int64.
_SLOW_DRIFT = 256


def is_number(value: Any) -> bool:
    """Whether one element of a variable can hold it."""
    if is_a(value, TracedArray):
        return value.kind is not Kind.ARRAY
    if type(value) is int:
        return ANY_INT64[0] <= value <= ANY_UINT64[1]
    is_scalar = is_a(value, np.generic) and value.dtype.char not in "gGmMOSUV"
    return type(value) in PYTHON_NUMBERS or is_scalar


def classes_of(number: Any) -> tuple[tuple[type, ...], TracedArray | None]:
    """The classes that it may have, and which of them it has."""
    found = current().classes.get(number.storage) if is_a(number, TracedArray) else None
    return found or ((number.__class__,), None)


def python_number(x: TracedArray, bounds: Bounds = ANY_INT64) -> TracedArray:
    """`x` is 0-D, and has the dtype that NumPy gives to one of Python's numbers."""
    if x.dtype.kind in "iu":
        return Integer(x.variable, bounds=bounds)
    return TracedArray(x.variable, Kind.NUMBER)


def as_class(classes: tuple[type, ...], own: int, number: Any) -> Any:
    """Gives a result its own class again."""
    is_complex = issubclass(classes[own], complex | np.complexfloating)
    return classes[own](number if is_complex else number.real)


@dataclass(frozen=True)
class Number(Form):
    """It computes in the dtype that NumPy would promote its classes to. Only a result has its own
    class again, so `total = 0.0` is still a float after a loop that made no iteration."""

    classes: tuple[type, ...]
    bounds: Bounds

    @classmethod
    def of(cls, number: Any) -> "Number":
        is_integral = number.__class__ in (bool, int)
        bounds = bounds_of(number) if is_integral else (0, 0)
        # Only a mask gives more than int64 holds. Any other int is checked for that.
        is_unsigned = getattr(number, "dtype", UINT64) == UINT64
        return cls(
            classes_of(number)[0],
            bounds if is_unsigned else (max(bounds[0], ANY_INT64[0]), min(bounds[1], ANY_INT64[1])),
        )

    @property
    def dtype(self) -> Dtype:
        if self.bounds[1] > ANY_INT64[1] and self.bounds[0] >= 0 and {*self.classes} <= {bool, int}:
            return UINT64
        return as_dtype(np.result_type(*(c() if c in PYTHON_NUMBERS else c for c in self.classes)))

    def covers(self, value: Any) -> bool:
        return is_number(value)

    def leaves(self, value: Any) -> Leaves:
        value = self.classes[0]() if value is DEAD else value
        leaves = [as_traced(value, self.dtype)]
        if len(self.classes) > 1:
            classes, own = classes_of(value)
            numbers = list(map(self.classes.index, classes))
            leaves.append(filled(numbers[0], INT64) if own is None else renumbered(own, numbers))
        return leaves

    def built(self, leaves: Iterator[TracedArray]) -> TracedArray:
        if all(kind in PYTHON_NUMBERS for kind in self.classes):
            most = ANY_UINT64[1] if self.dtype == UINT64 else ANY_INT64[1]
            number = python_number(next(leaves), (self.bounds[0], min(self.bounds[1], most)))
        else:
            number = TracedArray(next(leaves).variable, Kind.SCALAR)
        if len(self.classes) > 1:
            current().classes[number.storage] = self.classes, next(leaves)
        return number

    def joined(self, other: Form) -> Form | None:
        if not isinstance(other, Number):
            return None
        bounds = min(self.bounds[0], other.bounds[0]), max(self.bounds[1], other.bounds[1])
        return Number(tuple(dict.fromkeys(self.classes + other.classes)), bounds)

    def widened(self) -> Form:
        is_roomy = is_within(self.bounds, (-ROOMY - _SLOW_DRIFT, ROOMY + _SLOW_DRIFT))
        low, high = (
            (-ROOMY, ROOMY) if is_roomy else ANY_UINT64 if self.dtype == UINT64 else ANY_INT64
        )
        return dataclasses.replace(self, bounds=(0 if self.bounds[0] >= 0 else low, high))
