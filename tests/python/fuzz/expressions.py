"""Random expressions for the builder's `compute`, each of which also runs as plain loops."""

import math
import operator
import random

import numpy as np

from cinn import ir

OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "<": operator.lt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&": operator.and_,
    "|": operator.or_,
}


class ExpressionCase:
    """Its tree is nested tuples. The arrays are a vector, a matrix and positions, of n and m."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self.sizes = {name: self._random.randint(1, 6) for name in "nm"}
        n, m = self.sizes.values()
        rng = np.random.default_rng(seed)
        self.arrays = [rng.normal(size=n), rng.normal(size=(n, m)), rng.integers(-2, 8, n)]
        self.shapes = [["n"], ["n", "m"], ["n"]] if seed % 2 else None
        self.tree = self._value({"i": "n", "j": "m"}, 4)

    def __str__(self):
        return f"{self.sizes} {self.shapes} {self.tree}"

    def _index(self, axes, size):
        """One of the axes that run over `size`."""
        return self._random.choice([axis for axis, own in axes.items() if own == size])

    def _position(self, axes, size):
        i, j = self._index(axes, size), self._random.choice(list(axes))
        shift = self._random.choice([-2, -1, 1, 2])
        choices = [("+", i, shift), ("+", i, j), ("-", i, j), ("*", 2, i), ("-", -1, i)]
        choices += [("ids", self._index(axes, "n")), ("//", ("+", i, j), 2)]
        return self._random.choice(choices)

    def _read(self, axes):
        """A read, under selections that keep it in range."""
        sizes = self._random.choice(["n", "nm"])
        positions, tests = [], []
        for size in sizes:
            kind = self._random.random()
            position = self._index(axes, size) if kind < 0.5 else self._position(axes, size)
            if kind > 0.85:
                position = ("%", position, size)
            elif kind > 0.75:
                position = ("minimum", ("maximum", position, 0), ("-", size, 1))
            elif kind >= 0.5:
                low = self._random.choice([0, ("-", 0, size)])
                tests += [(">=", position, low), ("<", position, size)]
            positions.append(position)
        value = ("vector" if sizes == "n" else "matrix", *positions)
        if self._random.random() < 0.5:
            value = ("/", ("vector", self._index(axes, "n")), value)
        if len(tests) > 1 and self._random.random() < 0.5:
            tests[:2] = [("&", *tests[:2])]
        for test in tests:
            value = ("select", test, value, 0.25)
        return value

    def _test(self, axes, depth):
        kind = self._random.choice(["<", ">=", "==", "!=", "&", "|", "data"])
        if kind == "data":
            return ("<", self._value(axes, depth - 1), 0.1)
        if kind in "&|":
            return (kind, self._test(axes, depth - 1), self._test(axes, depth - 1))
        return (kind, self._random.choice(list(axes)), self._random.choice([*axes, 0, 1]))

    def _value(self, axes, depth):
        kinds = ["+", "-", "*", "*", "sin", "log", "select", "sum", "sum", "max", "index"]
        kind = self._random.choice(kinds) if depth > 0 else "read"
        if kind in ("sum", "max"):
            axis, size = self._random.choice("kl"), self._random.choice("nm")
            others = {other: own for other, own in axes.items() if other != axis}
            outer = self._index({"i": "n", "j": "m"}, size)
            bounds = self._random.choice([(0, size), (0, ("+", outer, 1)), (outer, size)])
            return (kind, axis, *bounds, self._value({**others, axis: size}, depth - 1))
        if kind == "read":
            return self._read(axes)
        first = self._value(axes, depth - 1)
        if kind == "sin":
            return ("sin", first)
        if kind == "log":
            return ("select", (">=", first, 0.1), ("log", first), first)
        if kind == "index":
            return ("+", first, self._random.choice(list(axes)))
        second = self._value(axes, depth - 1)
        return (kind, *[self._test(axes, 1)] * (kind == "select"), first, second)

    def append(self, b, vector, matrix, ids):
        def element(i, j):
            n, m = matrix.shape()
            names = {"vector": vector, "matrix": matrix, "ids": ids, "n": n, "m": m}
            return _expression(self.tree, {**names, "i": i, "j": j})

        return b.compute(matrix.shape(), element)

    def by_loops(self, arrays, functions=math):
        """Only the chosen branch of a selection runs."""
        names = {**dict(zip(["vector", "matrix", "ids"], arrays, strict=True)), **self.sizes}
        return [
            [_number(self.tree, {**names, "i": i, "j": j}, functions) for j in range(names["m"])]
            for i in range(names["n"])
        ]


def _expression(tree, names):
    if not isinstance(tree, tuple):
        return names.get(tree, tree)
    kind, *parts = tree
    if kind in ("sum", "max"):
        axis = ir.Var(*[_expression(bound, names) for bound in parts[1:3]], parts[0])
        body = _expression(parts[3], {**names, parts[0]: axis})
        return getattr(ir, f"reduce_{kind}")(body, axis)
    operands = [_expression(part, names) for part in parts]
    if kind in names:
        return names[kind][tuple(operands)]
    return (OPERATORS.get(kind) or getattr(ir, kind))(*operands)


def _number(tree, names, functions):
    if not isinstance(tree, tuple):
        return names.get(tree, tree)
    kind, *parts = tree
    if kind in ("sum", "max"):
        steps = range(*[_number(bound, names, functions) for bound in parts[1:3]])
        terms = [_number(parts[3], {**names, parts[0]: k}, functions) for k in steps]
        return sum(terms) if kind == "sum" else max(terms)
    if kind in ("minimum", "maximum"):
        return getattr(np, kind)(*[_number(part, names, functions) for part in parts])
    if kind == "select":
        return _number(parts[1 if _number(parts[0], names, functions) else 2], names, functions)
    operands = [_number(part, names, functions) for part in parts]
    if kind in names:
        return names[kind][tuple(operands)]
    return (OPERATORS.get(kind) or getattr(functions, kind))(*operands)
