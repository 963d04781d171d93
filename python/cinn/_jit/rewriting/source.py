"""Finds the source of a function, and proves that it is the source of the code that runs."""

import __future__

import ast
import copy
import dis
import functools
import linecache
import sys
import warnings
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any, NamedTuple

from cinn._jit.rewriting.nodes import at, definition, parameters

# What these do is settled by the others, and how they are laid out depends on what is around.
_PLUMBING = ("PUSH_NULL", "EXTENDED_ARG", "NOP", "CACHE", "RESUME", "PRECALL", "NOT_TAKEN")


class Definition(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    owner: str  # The innermost class around it, by whose name Python mangles private ones.


def find_definition(function: Any) -> Definition | None:
    code = function.__code__
    for _ in range(2):
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
        if not text and "-c" in sys.orig_argv[:-1]:
            text = sys.orig_argv[sys.orig_argv.index("-c") + 1]
        for found in _definitions(text).get((code.co_name, code.co_firstlineno), []):
            if _matches(found, code):
                return found
        linecache.checkcache(code.co_filename)  # A module may have been edited and reloaded.
    return None


def compiled(found: Definition, original: CodeType, free: Iterable[str]) -> CodeType | None:
    """Compiles the function alone, with `free` as the variables of its closure."""
    node = copy.copy(found.node)
    node.args = copy.copy(node.args)
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    if isinstance(node, ast.FunctionDef):
        node.decorator_list = []
    statement = ast.Expr(node) if isinstance(node, ast.Lambda) else node
    # The function's own name must not become a variable of the closure.
    is_hidden = isinstance(node, ast.FunctionDef) and node.name not in free
    names = [name for name in free if name != "__class__"]
    body: list[ast.stmt] = [*[ast.Global([original.co_name])] * is_hidden, statement]
    outer: ast.stmt = definition("outer", parameters(*names), body)
    if found.owner:
        holder = ast.parse(f"class {found.owner}: pass").body[0]
        vars(holder).update(body=[outer])
        outer = holder
    module = ast.fix_missing_locations(ast.Module([at(node, outer)], []))
    flags = original.co_flags & __future__.annotations.compiler_flag
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python has given them once already.
            code = compile(module, original.co_filename, "exec", flags, dont_inherit=True)
    except SyntaxError:
        return None
    inside_wrappers = list(_within(code))[1 + bool(found.owner) :]
    return next(inner for inner in inside_wrappers if inner.co_name == original.co_name)


def _within(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _within(constant)


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    """By the name and the first line that their code has."""
    found: dict[tuple[str, int], list[Definition]] = {}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            pending: list[tuple[ast.AST, str]] = [(ast.parse(text), "")]
    except (SyntaxError, ValueError):
        return found
    while pending:
        node, owner = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            key = getattr(node, "name", "<lambda>"), first
            found.setdefault(key, []).append(Definition(node, owner))
        owner = node.name if isinstance(node, ast.ClassDef) else owner
        pending += [(child, owner) for child in ast.iter_child_nodes(node)]
    return found


def _matches(found: Definition, code: CodeType) -> bool:
    if (again := compiled(found, code, code.co_freevars)) is None:
        return False
    if again.co_code == code.co_code and again.replace(co_firstlineno=code.co_firstlineno) == code:
        return True
    ours, theirs = list(_instructions(again)), list(_instructions(code))
    if [step[1:] for step in ours] == [step[1:] for step in theirs]:
        return True
    # An import hook may have rewritten the assertions, and so the jumps around them.
    asserts = [node for node in ast.walk(found.node) if isinstance(node, ast.Assert)]
    lines = {line for node in asserts for line in range(node.lineno, (node.end_lineno or 0) + 1)}

    def apart_from_asserts(steps: list[tuple[int, str, str]]) -> set[tuple[int, str, str]]:
        return {
            s
            for s in steps
            if s[0] not in lines and s[2] not in ("None", "") and s[0] > code.co_firstlineno
        }

    return bool(asserts) and apart_from_asserts(ours) == apart_from_asserts(theirs)


def _instructions(code: CodeType) -> Iterator[tuple[int, str, str]]:
    """The line, the operation and the operand of each, within nested functions too."""
    yield 0, "PARAMETERS", repr(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    starts, line = dict(dis.findlinestarts(code)), 0
    for step in dis.get_instructions(code):
        line = starts.get(step.offset) or line
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)
        elif step.opname not in _PLUMBING:
            is_jump = step.opcode in dis.hasjrel or step.opcode in dis.hasjabs
            operand = (
                sorted(map(repr, step.argval)) if type(step.argval) is frozenset else step.argval
            )
            is_qualified = isinstance(operand, str) and "<locals>" in operand
            name = step.opname.replace("LOAD_METHOD", "LOAD_ATTR").replace(
                "CALL_METHOD", "CALL_FUNCTION"
            )
            yield line, name, "" if is_jump or is_qualified else repr(operand)
