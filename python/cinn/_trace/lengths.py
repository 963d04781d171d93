"""The length of an axis: an int, or a formula over the symbols of dynamic axes."""

from collections.abc import Iterable
from typing import TypeAlias

from cinn import _core
from cinn._trace import refusals

Formula = _core.Dim
"""It is in normal form, so equal formulas are equal lengths. Unequal ones may be too."""
Length: TypeAlias = int | Formula
Shape: TypeAlias = tuple[Length, ...]

least = _core.least
greatest = _core.greatest
provably_at_most = _core.provably_at_most
is_run_time = _core.is_run_time


def possible_signs(length: Length) -> range:
    """Those of -1, 0 and 1 that the sign of `length` may be."""
    lowest = provably_at_most(0, length) + provably_at_most(1, length) - 1
    highest = 1 - provably_at_most(length, 0) - provably_at_most(length, -1)
    return range(lowest, highest + 1)


def product(lengths: Iterable[Length]) -> Length:
    total: Length = 1
    for length in lengths:
        total = total * length
    return total


def fixed(length: Length, use: str) -> int:
    """`length`, for a use that cannot wait until run time."""
    if isinstance(length, Formula):
        raise refusals.needs_fixed_length(use)
    return length


def common_length(lengths: Iterable[Length]) -> Length | None:
    """The simplest of lengths that must be equal at run time, or None if they cannot be."""
    distinct = dict.fromkeys(lengths)
    constants = [length for length in distinct if isinstance(length, int)]
    if constants:
        return constants[0] if len(constants) == 1 else None
    return min(distinct, key=lambda length: len(repr(length)))


def is_one_or_none(length: Length) -> bool:
    """As the length of `x[:1]` is, along a dynamic axis."""
    return isinstance(length, Formula) and provably_at_most(length, 1)


def broadcast_shape(*shapes: Shape) -> Shape:
    """NumPy's rule, except that a dynamic length stretches only if it is never above 1."""
    result = []
    for axis in range(-max(map(len, shapes)), 0):
        lengths = [shape[axis] for shape in shapes if -axis <= len(shape) and shape[axis] != 1]
        longer = [length for length in lengths if not is_one_or_none(length)]
        if (length := common_length(longer or lengths or [1])) is None:
            listed = " and ".join(map(str, shapes))
            raise ValueError(f"expected shapes that broadcast together, got {listed}")
        result.append(length)
    return tuple(result)


def replaced(shape: Shape, axis: int, *lengths: Length) -> Shape:
    """`shape` with any number of `lengths` in the place of `axis`."""
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def count_of_steps(start: Length, stop: Length, step: int) -> Length:
    if step == 0:
        raise ValueError("expected a step that is not zero, got 0")
    span = stop - start if step > 0 else start - stop
    return greatest((span + abs(step) - 1) // abs(step), 0)
