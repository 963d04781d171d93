"""The program's inputs: the arrays and numbers among the arguments, and then those from outside."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cinn._errors import CinnAxisError, CinnValueError
from cinn._jit.layouts import Strided
from cinn._trace import Kind, Trace, TracedArray
from cinn._trace.lengths import Formula
from cinn._trace.memory import Memory


class Input(NamedTuple):
    """A run-time value, as the dispatcher describes it."""

    dtype: str
    shape: tuple[int, ...]
    is_contiguous: bool
    same_as: int  # The position of the input that is traced for it.
    strides: list[int]  # In elements, if it is not contiguous and can be read where it lies.
    is_on_gpu: bool


class TracedInput(NamedTuple):
    path: str
    given: Input
    shape: tuple[int | str, ...]
    array: TracedArray
    strided: Strided | None


class Inputs(list[TracedInput]):
    def __init__(self, name: str, trace: Trace, uses_strides: bool) -> None:
        self._name = name
        self._trace = trace
        self._uses_strides = uses_strides

    def add(self, path: str, given: Input, kind: Kind, axes: Mapping[int, str]) -> TracedArray:
        shape = self._symbolic_shape(path, given.shape, axes if kind is Kind.ARRAY else {})
        dtype, strided = np.dtype(given.dtype), None
        if given.strides and self._uses_strides:
            lengths = tuple(n if isinstance(n, int) else Formula(n) for n in shape)
            strided = Strided(path, lengths, given.strides)
            array = strided.input(self._trace, dtype)
        else:
            array = self._trace.input(path, dtype, shape, kind, given.is_contiguous)
            array.storage.memory = Memory(TracedArray(array.variable), lambda block: block)
        array.storage.birth = 0  # It is older than every region, even one that first reads it.
        self.append(TracedInput(path, given, shape, array, strided))
        return self[given.same_as].array

    def finish(self) -> None:
        for traced in self:
            if traced.strided:
                traced.strided.add_sizes(self._trace)

    def written(self) -> dict[int, TracedArray]:
        return {i: x.array for i, x in enumerate(self) if x.array.storage.version}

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
