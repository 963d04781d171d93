"""Makes and searches syntax trees."""

import ast
from collections.abc import Iterable, Iterator
from typing import TypeVar

HOOKS = "_cinn_"
OUTER = "_cinn_outer_"
"""Its items are the function's globals and the variables of its closure."""

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

_Node = TypeVar("_Node", bound=ast.AST)


def at(place: ast.stmt | ast.expr, node: _Node) -> _Node:
    """Gives `node`, and its parts that are new, the first line of `place`."""
    end = place.end_col_offset if place.end_lineno == place.lineno else place.col_offset
    pending: list[ast.AST] = [node]
    while pending:
        if not hasattr(part := pending.pop(), "lineno"):
            vars(part).update(lineno=place.lineno, end_lineno=place.lineno)
            vars(part).update(col_offset=place.col_offset, end_col_offset=end)
            pending += ast.iter_child_nodes(part)
    return node


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def hook(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(load(HOOKS), name, ast.Load()), list(arguments), [])


def is_hook(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == HOOKS


def assign(names: Iterable[str], value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store()) for name in names], value)


def parameters(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def delayed(body: ast.expr, *names: str) -> ast.Lambda:
    return ast.Lambda(parameters(*names), body)


def definition(name: str, arguments: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
    node = ast.parse("def f(): pass").body[0]  # Its fields depend on Python's version.
    assert isinstance(node, ast.FunctionDef)
    node.name, node.args, node.body = name, arguments, body
    del node.lineno
    return node


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes that run in the frame of these. A definition is among them, and its body is not."""
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            pending += ast.iter_child_nodes(node)


def bound_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that these assign to or delete."""
    names = set()
    for node in in_scope(nodes):
        if isinstance(node, ast.Name):
            names.add(None if isinstance(node.ctx, ast.Load) else node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.stmt | ast.ExceptHandler | ast.pattern):
            names.add(getattr(node, "name", None) or getattr(node, "rest", None))
    return {name for name in names if isinstance(name, str)}


def declared_in(nodes: Iterable[ast.AST], *kinds: type[ast.Global | ast.Nonlocal]) -> set[str]:
    return {name for node in in_scope(nodes) if isinstance(node, kinds) for name in node.names}


def parameter_names(arguments: ast.arguments) -> list[str]:
    first = [*arguments.posonlyargs, *arguments.args]
    return [a.arg for a in (*first, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg) if a]


def suspends(nodes: Iterable[ast.AST]) -> bool:
    """Whether they hold what cannot move into a function of its own."""
    return any(
        isinstance(node, ast.Yield | ast.YieldFrom | ast.Await | ast.AsyncFor | ast.AsyncWith)
        for node in in_scope(nodes)
    )
