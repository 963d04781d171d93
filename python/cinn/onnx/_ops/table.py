"""The table from an op's name to the function that traces it."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from cinn._trace import TracedArray

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Op:
    """Its function takes the node's inputs by position, and its attributes by name.

    So an attribute that a later opset made an input is one parameter. A function that wants them
    also gets the `opset`, and the number of `outputs`.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._signature = inspect.signature(function)
        self.parameters = self._signature.parameters

    def takes(self, attribute: str) -> bool:
        kinds = (parameter.kind for parameter in self.parameters.values())
        return attribute in self.parameters or inspect.Parameter.VAR_KEYWORD in kinds

    def __call__(
        self, operands: list[Any], attributes: dict[str, Any], **context: int
    ) -> Sequence[TracedArray]:
        while operands and operands[-1] is None:
            operands = operands[:-1]
        keywords = attributes | {k: v for k, v in context.items() if k in self.parameters}
        for name, value in self._signature.bind(*operands, **keywords).arguments.items():
            if value is None and self.parameters[name].default is inspect.Parameter.empty:
                raise TypeError(f"missing a required argument: {name!r}")
        result = self._function(*operands, **keywords)
        return [result] if isinstance(result, TracedArray) else list(result)


TABLE: dict[str, Op] = {}


def op(*names: str) -> Callable[[_Function], _Function]:
    def enter(function: _Function) -> _Function:
        TABLE.update(dict.fromkeys(names, Op(function)))
        return function

    return enter
