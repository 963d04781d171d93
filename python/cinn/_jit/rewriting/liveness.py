"""Live variables: those whose value may still be read. A region need give no others."""

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from cinn._jit.rewriting.nodes import FUNCTIONS, in_scope

Names: TypeAlias = frozenset[str]

CONSUMERS = ("sum", "min", "max", "any", "all", "next", "sorted", "list")
"""These built-in functions run a generator expression at once."""


class Targets(NamedTuple):
    """What is live where a jump leads."""

    of_break: Names = frozenset()
    of_continue: Names = frozenset()
    always: Names = frozenset()  # An exception or a closure may read them at any time.

    def of_jumps_in(self, statements: Sequence[ast.stmt]) -> Names:
        kinds = jumps_in(statements)
        pairs = [(ast.Break, self.of_break), (ast.Continue, self.of_continue)]
        return self.always.union(*(names for kind, names in pairs if kind in kinds))


def jumps_in(statements: Iterable[ast.AST]) -> set[type]:
    """The kinds of statements by which these may be left."""
    kinds: set[type] = set()
    for node in statements:
        if isinstance(node, ast.Break | ast.Continue | ast.Return):
            kinds.add(type(node))
        elif isinstance(node, ast.For | ast.While):
            kinds |= jumps_in(node.body) & {ast.Return} | jumps_in(node.orelse)
        elif not isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.expr)):
            kinds |= jumps_in(ast.iter_child_nodes(node))
    return kinds


def used_in(*nodes: ast.AST) -> Names:
    names = set()
    for node in (part for tree in nodes for part in ast.walk(tree)):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            names.add(node.target.id)
        elif isinstance(node, ast.Nonlocal):
            names.update(node.names)
    return frozenset(names)


def is_consumed_at_once(call: ast.AST) -> bool:
    return (
        isinstance(call, ast.Call)
        and getattr(call.func, "id", None) in CONSUMERS
        and bool(call.args)
        and isinstance(call.args[0], ast.GeneratorExp)
    )


def captured_in(statements: Sequence[ast.stmt]) -> Names:
    """The names that code may read which runs later than where it stands."""
    nodes = list(in_scope(statements))
    consumed = {id(node.args[0]) for node in nodes if is_consumed_at_once(node)}  # type: ignore[attr-defined]
    later = (*FUNCTIONS, ast.ClassDef, ast.GeneratorExp, ast.Nonlocal)
    return used_in(
        *(node for node in nodes if isinstance(node, later) and id(node) not in consumed)
    )


def live_before(statements: Sequence[ast.stmt], live: Names, targets: Targets) -> Names:
    for statement in reversed(statements):
        live = _live_before(statement, live, targets)
    return live


def live_at_head(loop: ast.For | ast.While, live: Names, targets: Targets) -> Names:
    """One pass is enough, since a second iteration reads no name that the first could not."""
    at_exit = live_before(loop.orelse, live, targets)
    in_body = live_before(loop.body, at_exit, Targets(live, at_exit))
    if isinstance(loop, ast.While):
        return at_exit | in_body | used_in(loop.test)
    return at_exit | (in_body - _replaced_by(loop.target)) | used_in(loop.target)


def _live_before(node: ast.stmt, live: Names, targets: Targets) -> Names:
    if isinstance(node, ast.Break | ast.Continue | ast.Return | ast.Raise):
        return targets.of_jumps_in([node]) | used_in(node)
    if isinstance(node, ast.If):
        branches = (live_before(block, live, targets) for block in (node.body, node.orelse))
        return used_in(node.test).union(*branches)
    if isinstance(node, ast.For | ast.While):
        before = used_in(node.iter) if isinstance(node, ast.For) else frozenset()
        return before | live_at_head(node, live, targets)
    if isinstance(node, ast.Assign):
        live = live.difference(*map(_replaced_by, node.targets))
    elif isinstance(node, ast.AnnAssign) and node.value:
        live -= _replaced_by(node.target)
    return live | used_in(node) | targets.of_jumps_in([node])


def _replaced_by(target: ast.expr) -> Names:
    if isinstance(target, ast.Tuple | ast.List):
        return frozenset().union(*map(_replaced_by, target.elts))
    return frozenset([target.id] if isinstance(target, ast.Name) else [])
