"""Writes docs/ops.md from the builder's docstrings and the op table.

Usage: python tools/op_reference.py > docs/ops.md
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cinn import _core
from cinn.frontend import NetBuilder

INTRODUCTION = """# Ops

`tools/op_reference.py` writes this page. These are the methods of `cinn.frontend.NetBuilder`.
In C++ they have CamelCase names (`cinn/frontend/net_builder.h`).
"""

TABLE_HEADING = """## The op table

These are the names that instructions and the text form use. A *value* fuses freely.
The Decomposer expands a *decomposition*, but leaves a *late* one to lowering.
A *routine* is never fused. AutoCast runs the ops that are *widened* in float32."""

TABLES = [
    "The core ops have one meaning each:",
    "The layers are written with them, once for every front end:",
    "`NetBuilder` and the text form also have CINN's spellings, which `TranslateSpellings` and "
    "saving turn into the ops above:",
]


def names(items: Iterable[str]) -> str:
    return " ".join(f"`{item}`" for item in items)


def arguments(method: Callable[..., object]) -> str:
    shown = []
    for parameter in list(inspect.signature(method).parameters.values())[1:]:
        if parameter.kind != parameter.VAR_KEYWORD:
            default = (
                list(parameter.default)
                if isinstance(parameter.default, tuple)
                else parameter.default
            )
            shown.append(parameter.name + ("" if default is parameter.empty else f"={default!r}"))
    return ", ".join(shown).replace("'", '"')


def prose(documented: object) -> str:
    return " ".join((documented.__doc__ or "").split())


def section(family: type) -> Iterator[str]:
    """Methods that differ only by name share a line."""
    words = re.sub(r"(?<=.)([A-Z])", r" \1", family.__name__.removesuffix("Ops")).capitalize()
    yield "## Other\n" if family is NetBuilder else f"## {words}\n\n{prose(family)}\n"
    alike = defaultdict(list)
    for name, method in vars(family).items():
        if not name.startswith("_"):
            alike[arguments(method), prose(method)].append(name)
    for (taken, meaning), methods in alike.items():
        yield f"- {names([*methods[:-1], f'{methods[-1]}({taken})'])} {meaning}".rstrip()
    yield ""


def form(op: dict[str, Any]) -> str:
    facts = {
        "value": op["has_value"],
        "late decomposition" if op["stays_whole"] else "decomposition": op["decomposes"],
        "routine": not op["has_value"] and not op["decomposes"],
        "widened": op["widens"],
    }
    return ", ".join(fact for fact, holds in facts.items() if holds)


def table(introduction: str, defined: dict[str, dict[str, Any]]) -> Iterator[str]:
    yield f"\n{introduction}\n"
    yield "| Ops | Operands | Attributes and their defaults | Form |\n|---|---|---|---|"
    alike = defaultdict(list)
    for name, op in defined.items():
        defaults = names(f"{key}={text}" for key, text in op["defaults"].items())
        operands = "any" if op["operands"] < 0 else op["operands"]
        alike[f"{operands} | {defaults} | {form(op)}"].append(name)
    for description, ops in alike.items():
        yield f"| {names(ops)} | {description} |"


def page() -> str:
    sections = [line for family in [*NetBuilder.__bases__, NetBuilder] for line in section(family)]
    tables = [line for lines in map(table, TABLES, _core.op_tables()) for line in lines]
    return "\n".join([INTRODUCTION, *sections, TABLE_HEADING, *tables, ""])


if __name__ == "__main__":
    print(page(), end="")
