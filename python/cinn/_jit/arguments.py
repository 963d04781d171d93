"""The arguments that a function is traced with, built from the dispatcher's tree of the real ones.

cpp/bindings/jit/tree.h describes the nodes.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from cinn._core import Fetch, Tag
from cinn._errors import CinnTypeError
from cinn._jit.inputs import Input
from cinn._jit.outside.state import Outside
from cinn._jit.parameters import Parameters
from cinn._trace import Kind, TracedArray
from cinn._trace.refusals import escaped

Node: TypeAlias = tuple[Tag, int, Any]

_KINDS = {Tag.ARRAY: Kind.ARRAY, Tag.SCALAR: Kind.SCALAR, Tag.NUMBER: Kind.NUMBER}


class Part(NamedTuple):
    """An argument, or anything nested in one."""

    path: str  # Such as "params['w'][0]".
    parameter: str
    tag: Tag
    detail: int
    value: Any  # What the function is given.


class TracedArguments:
    def __init__(
        self,
        name: str,
        outside: Outside,
        parameters: Parameters,
        tree: list[Node],
        inputs: list[Input],
    ) -> None:
        self.args: list[object] = []
        self.kwargs: dict[str, object] = {}
        self.parts: list[Part] = []
        self._name = name
        self._outside = outside
        self._parameters = parameters
        self._given = iter(inputs)
        self._arrays: dict[int, TracedArray] = {}  # By their positions among the call's objects.
        # An object may lead to arrays, whose inputs come after those of all the arguments.
        self._add_arguments(tree, reads_objects=False)
        self._add_arguments(tree, reads_objects=True)

    def _add_arguments(self, tree: list[Node], reads_objects: bool) -> None:
        self.args, self.kwargs, self.parts = [], {}, []
        self._nodes: Iterator[Node] = iter(tree)
        self._positions, self._reads_objects = itertools.count(1), reads_objects
        for tag, position, keyword in self._nodes:
            path, parameter = self._identify(tag, position, keyword)
            self._outside.parameters[path] = parameter
            value = self._build(path, parameter)
            if keyword is None:
                self.args.append(value)
            else:
                self.kwargs[keyword] = value

    def _identify(self, tag: Tag, position: int, keyword: str) -> tuple[str, str]:
        """The next argument's own name, and the one under which an option would list it."""
        parameters = self._parameters
        if tag == Tag.KEYWORD:
            return keyword, keyword if keyword in parameters.dynamic else parameters.var_keyword
        if position < 0:
            index = len(self.args) - parameters.positional_count
            return f"{parameters.var_positional or 'args'}[{index}]", parameters.var_positional
        return parameters.names[position], parameters.names[position]

    def _build(self, path: str, parameter: str) -> Any:
        tag, detail, value = next(self._nodes)
        if tag == Tag.REFUSED:
            refused, reason = value
            if issubclass(type(refused), TracedArray):
                raise escaped()
            raise CinnTypeError.here(f"{self._name}: the argument {path}: {reason}")
        if tag == Tag.TUPLE:
            steps = [f".{field}" for field in getattr(value, "_fields", ())]
            steps = steps or [f"[{i}]" for i in range(detail)]
            value = tuple.__new__(value, [self._build(path + s, parameter) for s in steps])
        elif tag == Tag.LIST:
            value = [self._build(f"{path}[{i}]", parameter) for i in range(detail)]
        elif tag == Tag.DICT:
            value = value()
            for i in range(detail):
                key = self._build(f"list({path})[{i}]", parameter)
                value[key] = self._build(f"{path}[{key!r}]", parameter)
        elif tag in _KINDS or tag == Tag.OBJECT:
            value = self._leaf(path, parameter, tag, next(self._positions))
        self.parts.append(Part(path, parameter, tag, detail, value))
        return value

    def _leaf(self, path: str, parameter: str, tag: Tag, position: int) -> Any:
        outside = self._outside
        if tag == Tag.OBJECT:
            return (
                outside.get(position, Fetch.PARENT, None, path) if self._reads_objects else position
            )
        if not self._reads_objects:
            axes = self._parameters.dynamic.get(parameter, {})
            self._arrays[position] = outside.inputs.add(path, next(self._given), _KINDS[tag], axes)
            if tag == Tag.ARRAY:
                outside.note_argument(position, self._arrays[position])
        return self._arrays[position]
