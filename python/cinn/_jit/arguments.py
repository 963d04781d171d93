"""The arguments that a function is traced with, built from the dispatcher's tree of the real ones.

cpp/bindings/jit/tree.h describes the nodes.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cinn._core import Tag
from cinn._errors import CinnAxisError, CinnTypeError, CinnValueError
from cinn._jit.layouts import Strided
from cinn._jit.parameters import Parameters
from cinn._trace import Kind, Trace, TracedArray
from cinn._trace.lengths import Formula
from cinn._trace.memory import Memory
from cinn._trace.refusals import escaped

Node: TypeAlias = tuple[Tag, int, Any]

_KINDS = {Tag.ARRAY: Kind.ARRAY, Tag.SCALAR: Kind.SCALAR, Tag.NUMBER: Kind.NUMBER}


class Input(NamedTuple):
    """A run-time value, as the dispatcher describes it."""

    dtype: str
    shape: tuple[int, ...]
    is_contiguous: bool
    same_as: int  # The position of the input that is traced for it.
    strides: list[int]  # In elements, if it is not contiguous and can be read where it lies.


class TracedInput(NamedTuple):
    given: Input
    shape: tuple[int | str, ...]
    array: TracedArray
    strided: Strided | None


class Part(NamedTuple):
    """An argument, or anything nested in one."""

    path: str  # Such as "params['w'][0]".
    tag: Tag
    detail: int
    value: Any  # What the function is given.


class TracedArguments:
    def __init__(
        self,
        name: str,
        trace: Trace,
        parameters: Parameters,
        tree: list[Node],
        inputs: list[Input],
        uses_strides: bool,
    ) -> None:
        self._uses_strides = uses_strides
        self.args: list[object] = []
        self.kwargs: dict[str, object] = {}
        self.inputs: list[TracedInput] = []
        self.parts: list[Part] = []
        self._name = name
        self._trace = trace
        self._nodes: Iterator[Node] = iter(tree)
        self._given = iter(inputs)
        for tag, position, keyword in self._nodes:
            path, group = self._identify(parameters, tag, position, keyword)
            value = self._build(path, parameters.dynamic.get(group, {}))
            if keyword is None:
                self.args.append(value)
            else:
                self.kwargs[keyword] = value
        for traced in self.inputs:
            if traced.strided:
                traced.strided.add_sizes(trace)

    def _identify(
        self, parameters: Parameters, tag: Tag, position: int, keyword: str
    ) -> tuple[str, str]:
        """The next argument's own name, and the one under which `dynamic` would list it."""
        if tag == Tag.KEYWORD:
            return keyword, keyword if keyword in parameters.dynamic else parameters.var_keyword
        if position < 0:
            index = len(self.args) - parameters.positional_count
            return f"{parameters.var_positional or 'args'}[{index}]", parameters.var_positional
        return parameters.names[position], parameters.names[position]

    def _build(self, path: str, axes: Mapping[int, str]) -> Any:
        tag, detail, value = next(self._nodes)
        if tag == Tag.REFUSED:
            refused, reason = value
            if issubclass(type(refused), TracedArray):
                raise escaped()
            raise CinnTypeError.here(f"{self._name}: the argument {path}: {reason}")
        if tag == Tag.TUPLE:
            steps = [f".{field}" for field in getattr(value, "_fields", ())]
            steps = steps or [f"[{i}]" for i in range(detail)]
            value = tuple.__new__(value, [self._build(path + step, axes) for step in steps])
        elif tag == Tag.LIST:
            value = [self._build(f"{path}[{i}]", axes) for i in range(detail)]
        elif tag == Tag.DICT:
            value = value()
            for i in range(detail):
                key = self._build(f"list({path})[{i}]", {})
                value[key] = self._build(f"{path}[{key!r}]", axes)
        elif tag in _KINDS:
            value = self._add_input(path, _KINDS[tag], axes if tag == Tag.ARRAY else {})
        self.parts.append(Part(path, tag, detail, value))
        return value

    def _add_input(self, path: str, kind: Kind, axes: Mapping[int, str]) -> TracedArray:
        given = next(self._given)
        shape = self._symbolic_shape(path, given.shape, axes)
        dtype, strided = np.dtype(given.dtype), None
        if given.strides and self._uses_strides:
            lengths = tuple(n if isinstance(n, int) else Formula(n) for n in shape)
            strided = Strided(path, lengths, given.strides)
            array = strided.input(self._trace, dtype)
        else:
            array = self._trace.input(path, dtype, shape, kind, given.is_contiguous)
            array.storage.memory = Memory(TracedArray(array.variable), lambda block: block)
        self.inputs.append(TracedInput(given, shape, array, strided))
        return self.inputs[given.same_as].array

    def _symbolic_shape(
        self, path: str, shape: tuple[int, ...], axes: Mapping[int, str]
    ) -> tuple[int | str, ...]:
        symbols: dict[int, str] = {}
        for axis, symbol in axes.items():
            if not -len(shape) <= axis < len(shape):
                raise CinnAxisError.here(
                    f"{self._name}: dynamic: {path} has the shape {shape}, and so no axis {axis}"
                )
            if (other := symbols.setdefault(axis % len(shape), symbol)) != symbol:
                raise CinnValueError.here(
                    f"{self._name}: dynamic: axis {axis} of {path} has two names, "
                    f"{other!r} and {symbol!r}"
                )
        return tuple(symbols.get(axis, size) for axis, size in enumerate(shape))
