"""Runs a graph's nodes on traced arrays."""

import operator
import re
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.node import map_arg

from cinn._torch.ops import TABLE, Result, name_of
from cinn._torch.ops.table import operand
from cinn._torch.sizes import Sizes
from cinn._torch.tensors import Layout, dtype_of
from cinn._trace import Kind, Trace, TracedArray
from cinn._trace.dtypes import BOOL, FLOAT64, INT64
from cinn._trace.lengths import Formula
from cinn._trace.primitives import conformed, reshaped

_NUMBERS = {torch.SymInt: INT64, torch.SymFloat: FLOAT64, torch.SymBool: BOOL}
_PLACE = re.compile(r'File "(.*)", line (\d+)')


def is_number(node: Any) -> bool:
    return isinstance(node.meta.get("val"), (*_NUMBERS, int, float))


class NodeTracer:
    """What a node reads and nobody has traced becomes an input, unless `is_traced_anew` holds."""

    def __init__(self, trace: Trace, sizes: Sizes, is_traced_anew: Callable[[Any], bool]) -> None:
        self.values: dict[Any, Any] = {}
        self.inputs: dict[Any, Layout | None] = {}  # A number has no layout.
        self.symbols: set[Formula] = set()
        self._trace = trace
        self._sizes = sizes
        self._is_traced_anew = is_traced_anew

    def run(self, node: Any) -> None:
        args, kwargs = map_arg((node.args, node.kwargs), self.read)
        if node.target is operator.getitem:
            self.values[node] = args[0][args[1]]
            return
        if places := _PLACE.findall(node.meta.get("stack_trace") or ""):
            self._trace.set_origin(places[-1][0], int(places[-1][1]))
        fake = node.meta["val"]
        fakes = [fake] if isinstance(fake, torch.Tensor) else fake
        wanted = [None if each is None else self._result(each, node) for each in fakes]
        given = TABLE[name_of(node.target)](args, kwargs, next(filter(None, wanted), None))
        results = [
            _fitted(x, result) if result and x is not None else None
            for x, result in zip(given, wanted, strict=True)
        ]
        self.values[node] = results[0] if isinstance(fake, torch.Tensor) else results

    def read(self, node: Any) -> Any:
        if node not in self.values:
            if is_number(node):
                self.values[node] = self._number(node)
            elif self._is_traced_anew(node):
                self.run(node)
            else:
                dtype, shape, _ = self._result(node.meta["val"], node)
                layout = self.inputs[node] = Layout(node.meta["val"])
                self.values[node] = layout.add_input(self._trace, node.name, dtype, shape)
        return self.values[node]

    def _number(self, node: Any) -> Any:
        """A formula if it has one, and else a value that PyTorch computes in each call."""
        value = node.meta["val"]
        if type(value) not in _NUMBERS:
            return value
        if isinstance(value, torch.SymInt):
            used: set[Formula] = set()
            try:
                length = self._sizes.length_of(value, used)
            except NotImplementedError:
                pass
            else:
                self.symbols |= used
                return length
        self.inputs[node] = None
        return self._trace.input(node.name, _NUMBERS[type(value)], [], Kind.NUMBER)

    def _result(self, fake: Any, node: Any) -> Result:
        if not isinstance(fake, torch.Tensor) or fake.layout != torch.strided or fake.is_nested:
            raise NotImplementedError("only plain, strided tensors are supported")
        return Result(dtype_of(fake.dtype), self._sizes.shape_of(fake, self.symbols), node)


def _fitted(x: TracedArray, result: Result) -> TracedArray:
    """With PyTorch's dtype, and its formulas, which its guards have made the simpler ones."""
    x = operand(x, result.dtype)
    return (conformed if x.ndim == len(result.shape) else reshaped)(x, result.shape)
