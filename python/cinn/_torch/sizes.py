"""PyTorch's symbolic sizes as lengths."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from cinn._trace.lengths import Formula, Length, Shape, greatest, least, product

# By the name of SymPy's or PyTorch's class.
_OPERATIONS: dict[str, Callable[[Any, Any], Length]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Max": greatest,
    "Min": least,
}


class Source(NamedTuple):
    """Where a call has a size: in a tensor's axis, or without one in an integer."""

    node: Any
    axis: int | None


class Sizes:
    """Those of one graph. A symbol stands for what has a source, and is never negative."""

    def __init__(self) -> None:
        self.sources: dict[Formula, Source] = {}
        self._symbols: dict[Any, Formula] = {}

    def note(self, node: Any) -> None:
        """Makes a source of a node that PyTorch runs, for the sizes that are new in it."""
        value = node.meta.get("val")
        if (
            isinstance(value, torch.Tensor)
            and value.layout == torch.strided
            and not value.is_nested
        ):
            for axis, size in enumerate(value.shape):
                self._add(size, Source(node, axis))
        elif isinstance(value, torch.SymInt) and not value.node.is_nested_int():
            bounds = value.node.shape_env.bound_sympy(value.node.expr)
            if bounds is not None and bounds.lower >= 0:  # A ragged axis has none.
                self._add(value, Source(node, None))

    def _add(self, size: Any, source: Source) -> None:
        try:
            self.length_of(size, set())
        except NotImplementedError:
            symbol = self._symbols[size.node.expr] = Formula(f"s{len(self._symbols)}")
            self.sources[symbol] = source

    def shape_of(self, tensor: Any, used: set[Formula]) -> Shape:
        return tuple(self.length_of(size, used) for size in tensor.shape)

    def length_of(self, size: Any, used: set[Formula]) -> Length:
        """Adds the symbols that it needs to `used`."""
        return size if isinstance(size, int) else self._converted(size.node.expr, used)

    def _converted(self, expression: Any, used: set[Formula]) -> Length:
        if expression.is_Integer:
            return int(expression)
        if symbol := self._symbols.get(expression):
            used.add(symbol)
            return symbol
        kind = type(expression).__name__
        if kind in _OPERATIONS:
            operands = [self._converted(operand, used) for operand in expression.args]
            return functools.reduce(_OPERATIONS[kind], operands)
        if kind == "Pow" and expression.exp.is_Integer and expression.exp > 0:
            return product([self._converted(expression.base, used)] * int(expression.exp))
        raise NotImplementedError(f"the size {expression} has no formula")


def evaluator(symbols: Sequence[Formula], shapes: Sequence[Shape]) -> Callable[..., Any]:
    """A function from the symbols' values to the shapes. A formula's text is also Python."""
    functions = {"floordiv": operator.floordiv, "mod": operator.mod}
    function: Callable[..., Any] = eval(
        f"lambda {', '.join(map(repr, symbols))}: {list(shapes)}", functions
    )
    return function
