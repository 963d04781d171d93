"""Checks on a node's operands, and what a node may ask of the graph that it is in."""

import re
from collections.abc import Callable, Hashable, MutableMapping
from dataclasses import dataclass
from typing import Any, TypeVar

from cinn._model.activations import clamped
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.lengths import Formula, Length, Shape, common_length
from cinn._trace.primitives import cast, conformed, length_value, require, taken

_T = TypeVar("_T")


class MustBeFixed(Exception):
    """A free length of an input can have only one value, so the trace starts again with that."""

    def __init__(self, symbol: str, value: int) -> None:
        self.symbol, self.value = symbol, value


@dataclass(frozen=True)
class Place:
    """Where a node is in its graph."""

    subject: str  # The start of a message about the node.
    scope: MutableMapping[Any, Any]
    input_symbols: frozenset[str]  # Those that may be fixed. There are none in a subgraph.

    def require(self, condition: TracedArray, message: str) -> None:
        require(condition, f"{self.subject}: {message}")

    def once(self, function: Callable[..., _T], *arguments: Hashable | TracedArray) -> _T:
        """Gives `function(self, *arguments)`. Later nodes that ask the same share that result.

        The layers of a model then make each check, and read each size, once in a call.
        """
        key = function, *(x.variable.id() if isinstance(x, TracedArray) else x for x in arguments)
        if key not in self.scope:
            self.scope[key] = function(self, *arguments)
        result: _T = self.scope[key]
        return result

    def fix(self, length: Length, value: Length) -> None:
        """For a `length` that the node requires to be `value`, and that an input leaves free."""
        is_free = isinstance(length, Formula) and repr(length) in self.input_symbols
        if is_free and isinstance(value, int):
            raise MustBeFixed(repr(length), value)


def is_about_values(error: Exception) -> bool:
    """Whether a call failed in `Place.require`, as it would with code for any other shapes."""
    return re.match(r"\S+ node ['\"]", str(error)) is not None


def expect_rank(name: str, x: TracedArray, *ranks: int) -> None:
    if x.ndim not in ranks:
        wanted = " or ".join(map(str, ranks))
        raise ValueError(f"expected {name} of rank {wanted}, got the shape {list(x.dims)}")


def expect_shape(role: str, x: TracedArray, shape: Shape) -> TracedArray:
    """Lengths that are formulas are checked in each call."""
    pairs = zip(x.dims, shape, strict=False)
    if x.ndim != len(shape) or any(common_length(pair) is None for pair in pairs):
        raise ValueError(f"expected {role} of the shape {list(shape)}, got {list(x.dims)}")
    return conformed(x, shape)


def refuse_given(**operands: object) -> None:
    """For the inputs and attributes that are supported only where they are left out or 0."""
    for name, value in operands.items():
        if isinstance(value, TracedArray) or value:
            raise NotImplementedError(f"{name} is not supported")


def rows_of(table: TracedArray, index: TracedArray, name: str, place: Place) -> TracedArray:
    """Unlike `Gather`, it does not count a negative index from the end."""
    expect_rank(f"a table for {name}", table, 2)
    index, count = cast(index, INT64), table.dims[0]
    is_inside = (index >= 0) & (index < length_value(count))
    place.require(is_inside, f"expected {name} from 0 to {count - 1}")
    # The gather may run before that check, and its own error would not name the node.
    return taken(table, clamped(index, 0, length_value(count - 1)), 0)
