"""The table from an op's name to the function that traces it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.lengths import Formula, Shape
from cinn._trace.operands import as_traced
from cinn._trace.primitives import length_value

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The result says all that these do.
_SETTLED = {
    "dtype",
    "layout",
    "device",
    "pin_memory",
    "memory_format",
    "non_blocking",
    "requires_grad",
}


class Result(NamedTuple):
    """What PyTorch has inferred of an op's first result."""

    dtype: Dtype
    shape: Shape
    node: Any


class Op:
    """Its function takes the op's arguments, with lengths for symbolic integers.

    One that wants it also gets the `result`. What it gives is cast to PyTorch's dtypes.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._wants_result = "result" in inspect.signature(function).parameters

    def __call__(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], result: Result | None
    ) -> Sequence[TracedArray | None]:
        keywords = {name: value for name, value in kwargs.items() if name not in _SETTLED}
        given = self._function(
            *args, **keywords, **{"result": result} if self._wants_result else {}
        )
        return [given] if isinstance(given, TracedArray) else list(given)


TABLE: dict[str, Op] = {}


def name_of(target: object) -> str:
    """Such as "add.Tensor", "relu" or "prims.iota"."""
    return str(target).removeprefix("aten.").removesuffix(".default")


def op(names: str) -> Callable[[_Function], _Function]:
    def enter(function: _Function) -> _Function:
        TABLE.update(dict.fromkeys(names.split(), Op(function)))
        return function

    return enter


def operand(value: Any, dtype: Dtype) -> TracedArray:
    """A tensor, a number or a length, as an array of `dtype`."""
    return length_value(value, dtype) if isinstance(value, Formula) else as_traced(value, dtype)
