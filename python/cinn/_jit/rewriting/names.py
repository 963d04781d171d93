"""Turns stores to globals, and to variables of the function's closure, into stores to items."""

import ast

from cinn._jit.rewriting.nodes import (
    OUTER,
    at,
    bound_in,
    declared_in,
    in_scope,
    load,
    parameter_names,
)


def route_outer_stores(function: ast.AST, enclosing: frozenset[str] = frozenset()) -> None:
    """`enclosing` has the variables of the functions around it that are rewritten with it."""
    if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
        body = function.body
        shared = declared_in(body, ast.Nonlocal) & enclosing
        outer = declared_in(body, ast.Global, ast.Nonlocal) - shared
        own = (bound_in(body) | set(parameter_names(function.args))) - outer - shared
        stores = {
            id(node)
            for node in in_scope(body)
            if isinstance(node, ast.Name) and node.id in outer and type(node.ctx) is not ast.Load
        }
        stores -= {id(node.target) for node in in_scope(body) if isinstance(node, ast.NamedExpr)}
        _Stores(stores).generic_visit(function)
        declarations: list[ast.stmt] = [ast.Global(sorted(outer))] * bool(outer)
        declarations += [ast.Nonlocal(sorted(shared))] * bool(shared)
        function.body[:0] = [at(function, declaration) for declaration in declarations]
        enclosing = (enclosing - outer) | own
    for node in in_scope(ast.iter_child_nodes(function)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            route_outer_stores(node, enclosing)


class _Stores(ast.NodeTransformer):
    """It also drops the declarations, which may stand in blocks that will become functions."""

    def __init__(self, stores: set[int]) -> None:
        self._stores = stores

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return node
        if isinstance(node, ast.Global | ast.Nonlocal):
            return at(node, ast.Pass())
        if isinstance(node, ast.Name) and id(node) in self._stores:
            return at(node, ast.Subscript(load(OUTER), ast.Constant(node.id), node.ctx))
        return self.generic_visit(node)
