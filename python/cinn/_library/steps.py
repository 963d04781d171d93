"""A library step, and its name: `cinn.library: numpy.linalg.qr(array0, mode='r') -> float64`.

The name is parsed and never evaluated. Its arguments are literals, and names for the operands.
"""

import ast
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cinn._typing import Array

FAMILY = "cinn.library"
DROPPED = "_"
"""In the place of a dtype, for a result that the program does not take."""
Filler = Callable[[Sequence[Array]], Any]
_SEQUENCES = (list, tuple)
_SPECIAL_FLOATS = {"inf": math.inf, "nan": math.nan}


@dataclass(frozen=True)
class Slot:
    """Stands for an operand among the arguments."""

    # What the function gets: an "array", a NumPy "scalar" or a Python "number". "elements" is an
    # array for a ufunc, so a `map` may pass all its examples at once.
    form: str
    position: int

    def __repr__(self) -> str:
        return f"{self.form}{self.position}"

    def filled(self, operands: Sequence[Array]) -> Any:
        array = operands[self.position]
        if self.form in ("array", "elements"):
            return array
        return array[()] if self.form == "scalar" else array.item()


def mapped(change: Callable[[Any], Any], tree: Any) -> Any:
    """`tree` with each leaf changed. Lists, tuples and named tuples keep their classes."""
    if not issubclass(type(tree), _SEQUENCES):
        return change(tree)
    items = [mapped(change, item) for item in tree]
    return tree._make(items) if hasattr(tree, "_make") else type(tree)(items)


def leaves(tree: Any) -> list[Any]:
    if not issubclass(type(tree), _SEQUENCES):
        return [tree]
    return [leaf for item in tree for leaf in leaves(item)]


def _filler(tree: Any) -> Filler:
    if type(tree) is Slot:
        return tree.filled
    return lambda operands: mapped(lambda x: x.filled(operands) if type(x) is Slot else x, tree)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        items = ", ".join(map(_text, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    return repr(value)


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.List | ast.Tuple):
        return (list if isinstance(node, ast.List) else tuple)(map(_value, node.elts))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_value(node.operand)
    if isinstance(node, ast.Name) and node.id in _SPECIAL_FLOATS:
        return _SPECIAL_FLOATS[node.id]
    if isinstance(node, ast.Name) and (
        slot := re.fullmatch(r"(array|elements|scalar|number)(\d+)", node.id)
    ):
        return Slot(slot[1], int(slot[2]))
    if isinstance(node, ast.Constant):
        return node.value
    raise ValueError(f"expected a literal or an operand, got {ast.unparse(node)}")


@dataclass(frozen=True)
class Step:
    path: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    results: tuple[str, ...] = ()  # The name of each one's dtype.

    def name(self) -> str:
        keywords = (f"{name}={_text(value)}" for name, value in self.kwargs.items())
        arguments = ", ".join([*map(_text, self.args), *keywords])
        return f"{FAMILY}: {self.path}({arguments}) -> {', '.join(self.results)}"

    @classmethod
    def named(cls, name: str) -> "Step":
        text, _, results = name.removeprefix(f"{FAMILY}: ").rpartition(" -> ")
        try:
            call = ast.parse(text, mode="eval").body
        except SyntaxError:
            call = None
        if not isinstance(call, ast.Call):
            raise ValueError(f"expected a call and its results, got {name!r}")
        kwargs = {str(keyword.arg): _value(keyword.value) for keyword in call.keywords}
        args = tuple(map(_value, call.args))
        return cls(ast.unparse(call.func), args, kwargs, tuple(results.split(", ")))

    def apply(self, function: Callable[..., Any], operands: Sequence[Array]) -> Any:
        args, kwargs = [*self.args], {**self.kwargs}
        for key, fill in self._fillers:
            (args if type(key) is int else kwargs)[key] = fill(operands)  # type: ignore[index]
        return function(*args, **kwargs)

    @cached_property
    def _fillers(self) -> list[tuple[int | str, Filler]]:
        """For the arguments that hold operands. A step in a loop runs too often to search them."""
        arguments: list[tuple[int | str, Any]] = [*enumerate(self.args), *self.kwargs.items()]
        return [(key, _filler(x)) for key, x in arguments if Slot in map(type, leaves(x))]
