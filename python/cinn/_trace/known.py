"""The values of small arrays, where they follow from constants and lengths alone.

Models compute their shapes with ordinary ops. Such ops are recorded like any others, and the core
evaluates them when a shape is asked for. An array that holds a formula has the dtype `object`. A
float may hold one too, until it is cast back: models count positions up to a length as a float.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np

from cinn._core import Builder, Operation, Variable, evaluate
from cinn._errors import CinnNotImplementedError
from cinn._typing import Array

Probe: TypeAlias = Callable[[Variable], Array]
"""Gives what a variable holds in the call that is traced, and keeps the code for such calls."""

_MOST_ELEMENTS = 64
_DEEPEST_SEARCH = 32
_NO_LIMIT = 2**48
_REGIONS = ("for", "while", "if", "map")


def _small_shape(variable: Variable) -> list[int] | None:
    shape = variable.shape()
    is_small = all(isinstance(n, int) for n in shape) and math.prod(shape) <= _MOST_ELEMENTS
    return shape if is_small else None


def _result(op: Operation, result: Variable, operands: list[Array]) -> Array | None:
    values = evaluate(op, [x.ravel().tolist() if x.dtype == object else x for x in operands])
    if values is None:
        return None
    value = values[[y.id() for y in op.outputs()].index(result.id())]
    return np.array(value, object).reshape(result.shape()) if isinstance(value, list) else value


class KnownValues:
    def __init__(self, builder: Builder, probe: Probe | None, fixes_sizes: bool = False) -> None:
        """With `fixes_sizes`, a size that data decides is probed, and else it gets a symbol."""
        self.has_run_time_sizes = False
        self._builder = builder
        self._probe = probe
        self._fixes_sizes = fixes_sizes
        self._values: dict[str, Array | None] = {}

    def find(self, variable: Variable) -> Array | None:
        """What it holds in every call that the code will serve."""
        waiting = [variable]
        while waiting:
            if (name := waiting[-1].id()) in self._values:
                waiting.pop()
            elif not (op := self._small_producer(waiting[-1])):
                self._values[name] = None
            elif unseen := [x for x in op.inputs() if x.id() not in self._values]:
                waiting += unseen
            else:
                operands = [x for y in op.inputs() if (x := self._values[y.id()]) is not None]
                is_known = len(operands) == len(op.inputs())
                self._values[name] = _result(op, waiting[-1], operands) if is_known else None
        return self._values[variable.id()]

    def sizes(self, variable: Variable) -> Array:
        """The same. An integer that is not known gets a run-time symbol."""
        return self._decide(variable, self._probe_or_read)

    def fix(self, variable: Variable) -> Array:
        """The same. If it is not known, the code serves only calls in which it is as in this."""
        return self._decide(variable, self.probe)

    def probe(self, variable: Variable) -> Array:
        if self._probe is None:
            raise CinnNotImplementedError(
                "a rank, an axis or an attribute depends on values that only a call knows"
            )
        return self._probe(variable)

    @contextmanager
    def in_region(self) -> Iterator[None]:
        """Nothing there can be probed, and the symbols that are defined there end with it."""
        probe, self._probe, outer = self._probe, None, dict(self._values)
        try:
            yield
        finally:
            self._probe, self._values = probe, outer

    def _decide(self, variable: Variable, otherwise: Probe, depth: int = 0) -> Array:
        value = self.find(variable)
        if value is None and depth < _DEEPEST_SEARCH and (op := self._made_of_parts(variable)):
            operands = [self._decide(x, otherwise, depth + 1) for x in op.inputs()]
            value = _result(op, variable, operands)
        if value is None or (value.dtype == object and "float" in variable.type()):
            value = otherwise(variable)
        self._values[variable.id()] = value
        return value

    def _probe_or_read(self, variable: Variable) -> Array:
        shape = _small_shape(variable)
        is_fixed = self._fixes_sizes and self._probe is not None
        if is_fixed or shape is None or "int" not in variable.type():
            return self.probe(variable)
        self.has_run_time_sizes = True
        # A slice's bound may be the largest integer, which is no larger than this for its purpose.
        (wide,) = self._builder.append("cast", [variable], {"dtype": "int64"}, "")
        for op, end in ("min", _NO_LIMIT), ("max", -_NO_LIMIT):
            bound = self._builder.append("fill_constant", [], {"value": end, "dtype": "int64"}, "")
            (wide,) = self._builder.append(op, [wide, *bound], {}, "")
        elements = (self._builder.pick(wide, index) for index in np.ndindex(*shape))
        return np.array(list(map(self._builder.integer_of, elements)), object).reshape(shape)

    def _small_producer(self, variable: Variable) -> Operation | None:
        return None if _small_shape(variable) is None else self._builder.producer(variable)

    def _made_of_parts(self, variable: Variable) -> Operation | None:
        """Its op, if deciding that op's operands fixes no more numbers than deciding it would.

        So in `concat(batch, k)`, only the input `k` is fixed, and `batch` stays a symbol.
        """
        op = self._small_producer(variable)
        if op is None or len(op.outputs()) > 1 or op.op_type() in _REGIONS:
            return None
        if "int" not in variable.type():
            return None
        for operand in op.inputs():
            shape = _small_shape(operand)
            is_part = shape is not None and math.prod(shape) <= math.prod(variable.shape())
            is_exact = "float" not in operand.type()
            if self.find(operand) is None and not (is_part and is_exact):
                return None
        return op
