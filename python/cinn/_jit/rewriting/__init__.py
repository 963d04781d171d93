"""Rewrites a user's function so that its control flow, calls and outside reads reach the tracer.

The new code calls `cinn._jit.hooks` under the name `HOOKS`, and keeps the user's file and lines.
"""

import copy
import weakref
from types import CodeType
from typing import Any

from cinn._jit.rewriting.expressions import route_expressions
from cinn._jit.rewriting.names import route_outer_stores
from cinn._jit.rewriting.nodes import HOOKS, OUTER
from cinn._jit.rewriting.source import compiled, find_definition
from cinn._jit.rewriting.statements import lower_control_flow

__all__ = ["HOOKS", "OUTER", "rewritten"]

# Code objects are equal even if their files differ, so each has an entry for each file.
_cache: weakref.WeakKeyDictionary[CodeType, dict[str, CodeType | None]] = (
    weakref.WeakKeyDictionary()
)


def rewritten(function: Any) -> CodeType | None:
    """None if no source matches its code. The names of its closure become globals."""
    code = function.__code__
    by_file = _cache.setdefault(code, {})
    if code.co_filename not in by_file:
        by_file[code.co_filename] = None
        if definition := find_definition(function):
            tree = copy.deepcopy(definition.node)
            route_outer_stores(tree)
            lower_control_flow(tree)
            route_expressions(tree)
            new = compiled(definition._replace(node=tree), code, ())
            by_file[code.co_filename] = new and _with_blocks_named(new, code.co_name)
    return by_file[code.co_filename]


def _with_blocks_named(code: CodeType, name: str) -> CodeType:
    """A traceback then shows a block under the name of the function that it is part of."""
    name = name if code.co_name.startswith(HOOKS) else code.co_name
    constants = (_with_blocks_named(c, name) if type(c) is CodeType else c for c in code.co_consts)
    return code.replace(co_name=name, co_consts=tuple(constants))
