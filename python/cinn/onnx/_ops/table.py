"""The table from an op's name to the function that traces it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, get_args

from cinn._trace import TracedArray

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _may_be_left_out(parameter: inspect.Parameter) -> bool:
    """An optional input that stands before a required one can have no default."""
    return parameter.default is not parameter.empty or type(None) in get_args(parameter.annotation)


class Op:
    """Its function takes the node's inputs by position, and its attributes by name.

    So an attribute that a later opset made an input is one parameter. A function that wants them
    also gets the `opset`, the number of `outputs`, the trace's `draws` and the node's `place`. An
    attribute that it does not take is refused, unless `ignored` says why it cannot change a result.
    """

    def __init__(self, function: Callable[..., Any], ignored: Mapping[str, str]) -> None:
        self.function = function
        self.ignored = ignored
        self._signature = inspect.signature(function)
        self.parameters = self._signature.parameters

    def takes(self, attribute: str) -> bool:
        kinds = (parameter.kind for parameter in self.parameters.values())
        is_named = attribute in self.parameters or attribute in self.ignored
        return is_named or inspect.Parameter.VAR_KEYWORD in kinds

    def is_only_an_attribute(self, name: str) -> bool:
        """Whether it is a parameter that is neither an input nor a part of the context."""
        parameter = self.parameters.get(name)
        if parameter is None or name in ("opset", "outputs", "draws", "place"):
            return False
        has_a_value = parameter.default is not None and parameter.default is not parameter.empty
        return has_a_value or parameter.kind is parameter.KEYWORD_ONLY

    def __call__(
        self, operands: list[Any], attributes: dict[str, Any], **context: object
    ) -> Sequence[TracedArray]:
        while operands and operands[-1] is None:
            operands = operands[:-1]
        keywords = {k: v for k, v in context.items() if k in self.parameters}
        keywords |= {k: v for k, v in attributes.items() if k not in self.ignored}
        for name, value in self._signature.bind(*operands, **keywords).arguments.items():
            if value is None and not _may_be_left_out(self.parameters[name]):
                raise TypeError(f"missing a required argument: {name!r}")
        result = self.function(*operands, **keywords)
        return [result] if isinstance(result, TracedArray) else list(result)


TABLE: dict[str, Op] = {}
"""An op of another domain than ONNX's has that in its name, as in "com.microsoft.FastGelu"."""


def op(*names: str, ignoring: Mapping[str, str] | None = None) -> Callable[[_Function], _Function]:
    def enter(function: _Function) -> _Function:
        TABLE.update(dict.fromkeys(names, Op(function, ignoring or {})))
        return function

    return enter


def expect_one_of(name: str, value: object, *choices: object) -> None:
    """For an attribute that chooses among a few ways, so that no other value stands for one."""
    if value not in choices:
        raise ValueError(f"expected one of {list(choices)} as {name}, got {value!r}")
