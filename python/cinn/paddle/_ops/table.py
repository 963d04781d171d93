"""The table from an op's name to the function that traces it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from cinn._model.dtypes import dtype_named
from cinn._trace.array import Dtype

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Op:
    """Its function takes the op's operands by position, and the attributes that it names.

    It gives an array, a list for a vector of tensors, or a tuple for several results. Arrays are
    cast to the dtypes that Paddle has inferred.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        parameters = inspect.signature(function).parameters.values()
        self._attributes = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}

    def __call__(self, operands: Sequence[Any], attributes: Mapping[str, Any]) -> tuple[Any, ...]:
        named = {name: value for name, value in attributes.items() if name in self._attributes}
        result = self._function(*operands, **named)
        return result if isinstance(result, tuple) else (result,)


TABLE: dict[str, Op] = {}


def op(names: str) -> Callable[[_Function], _Function]:
    def enter(function: _Function) -> _Function:
        TABLE.update(dict.fromkeys(names.split(), Op(function)))
        return function

    return enter


def dtype_of(dtype: Any) -> Dtype:
    return dtype_named(dtype.name.lower())
