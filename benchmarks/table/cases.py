"""The calls of cases.txt, and their variants in size, dtype and order."""

import ast
import itertools
import linecache
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.table import inputs
from cinn._trace.functions import ufuncs

_AXES = {"AXES": ["None", "0", "1"], "AXIS": ["0", "1"]}


class Variant(NamedTuple):
    family: str
    code: str
    compared: str
    size: str
    dtype: str
    order: str

    def __str__(self) -> str:
        return f"{self.code}: {self.size} {self.dtype} {self.order}"

    def arguments(self) -> dict[str, Any]:
        return {
            x: inputs.argument(x, self.size, self.dtype, self.order) for x in _letters(self.code)
        }

    def function(self) -> Callable[..., Any]:
        """It has a source, as a user's function does."""
        *statements, result = self.code.split("; ")
        body = "".join(f"    {line}\n" for line in [*statements, f"return {result}"])
        text, name = f"def case({', '.join(_letters(self.code))}):\n{body}", f"<{self.code}>"
        linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
        scope: dict[str, Any] = {"np": np}
        exec(compile(text, name, "exec"), scope)
        return scope["case"]  # type: ignore[no-any-return]


def _letters(code: str) -> list[str]:
    names = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    return sorted(names & inputs.LETTERS.keys())


def _spelled(name: str, arguments: str) -> str:
    if arguments.startswith("="):
        return arguments.removeprefix("= ")
    owner, _, member = name.partition(".")
    if owner == "np":
        return f"{name}({arguments})"
    first, _, rest = arguments.partition(", ")
    subject = f"({first}).{member}" if " " in first else f"{first}.{member}"
    return f"{subject}({rest})" if callable(getattr(getattr(np, owner), member)) else subject


def _ufunc_lines() -> Iterator[str]:
    yield "[elementwise]"
    for name in ufuncs.NUMPY:
        ufunc = getattr(np, name, None)
        if ufunc and not ufunc.signature:
            takes_floats = any(types.startswith("f") for types in ufunc.types)
            operands = (["x", "p"] if takes_floats else ["i", "3"])[: ufunc.nin]
            # These are NaN for some of `x`, which is no everyday use.
            if re.fullmatch(r"sqrt|log(2|10|1p)?|arc(sin|cos|tanh)|.*power", name):
                operands = ["p", "o"][: ufunc.nin]
            yield f"np.{name} | {'o + 1' if name == 'arccosh' else ', '.join(operands)}"


def _variants(family: str, code: str, compared: str) -> Iterator[Variant]:
    letters = set(_letters(code))
    dtypes = inputs.DTYPES if letters & inputs.TYPED.keys() else inputs.DTYPES[:1]
    orders = inputs.ORDERS if letters & inputs.WITH_SEVERAL_AXES else inputs.ORDERS[:1]
    for size, dtype, order in itertools.product(inputs.SIZES, dtypes, orders):
        yield Variant(family, code, compared or "result", size, dtype, order)


def calls_in(lines: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """The family, the name and the arguments of each call in a file of cases."""
    family = ""
    for line in lines:
        if line.startswith("["):
            family = line.strip("[]")
        elif line and not line.startswith("#"):
            names, *calls = line.split(" | ")
            yield from itertools.product([family], names.split(), calls)


def variants() -> dict[str, list[Variant]]:
    """By the name that the tracer's table has for the function."""
    found: dict[str, list[Variant]] = defaultdict(list)
    lines = Path(__file__).with_name("cases.txt").read_text().splitlines()
    for family, name, call in calls_in([*lines, *_ufunc_lines()]):
        word = "AXES" if "AXES" in call else "AXIS"
        for text in dict.fromkeys(call.replace(word, axis) for axis in _AXES[word]):
            arguments, _, compared = text.partition(" -> ")
            found[name] += _variants(family, _spelled(name, arguments), compared)
    return found


def sampled(of_function: list[Variant], count: int, seed: str) -> list[Variant]:
    """Up to `count` of each size."""
    shuffled = random.Random(seed).sample(of_function, len(of_function))
    return [v for size in inputs.SIZES for v in [v for v in shuffled if v.size == size][:count]]
