"""Routes calls, attributes, items, tests and text through the hooks."""

import ast
from typing import Any

from cinn._jit.rewriting import nodes
from cinn._jit.rewriting.liveness import is_consumed_at_once
from cinn._jit.rewriting.nodes import HOOKS, at, delayed, hook, is_hook, load

_ITEM, _SINK, _LEFT, _RIGHT = (f"{HOOKS}{name}" for name in ("item", "sink", "left", "right"))
_RELATIONS = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_CONVERSIONS = {ord("s"): "str", ord("r"): "repr", ord("a"): "ascii"}


def route_expressions(tree: ast.AST) -> None:
    _Router().visit(tree)


def _can_wait(*parts: ast.AST) -> bool:
    """Whether they mean the same inside a lambda."""
    has_walrus = any(isinstance(node, ast.NamedExpr) for node in nodes.in_scope(parts))
    return not has_walrus and not nodes.suspends(parts)


class _Router(ast.NodeTransformer):
    def __init__(self) -> None:
        self._self: list[str] = []  # The first parameter of each function around.

    def visit(self, node: ast.AST) -> Any:
        result = super().visit(node)
        is_placed = isinstance(node, ast.expr | ast.stmt) and isinstance(result, ast.AST)
        return at(node, result) if is_placed else result  # type: ignore[arg-type]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        is_block = node.name.startswith(HOOKS)
        self._self += self._self[-1:] if is_block else [*nodes.parameter_names(node.args), ""][:1]
        node.returns = None
        self.generic_visit(node)
        self._self.pop()
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """A lambda could not see the names of a class's body, so only its methods change."""
        node.body = [self.visit(s) if isinstance(s, ast.FunctionDef) else s for s in node.body]
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.guard = node.guard and self.visit(node.guard)
        node.body = self._visit_block(node.body)
        return node

    def visit_Try(self, node: ast.Try) -> ast.AST:
        kinds = [handler.type or load("BaseException") for handler in node.handlers]
        kinds += [load("BaseException")] * bool(node.finalbody)
        self.generic_visit(node)
        if kinds:
            watch = hook("catching", delayed(ast.Tuple(kinds, ast.Load())))
            node.body = [at(node, ast.With([ast.withitem(watch, None)], node.body))]
        for handler in node.handlers:
            handler.body.insert(0, at(handler.body[0], ast.Expr(hook("handling"))))
        return node

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        self.generic_visit(node)
        node.context_expr = at(node.context_expr, hook("managed", node.context_expr))
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        """The import still happens, and then each name is read as an attribute."""
        where = ast.Constant("." * node.level + (node.module or ""))
        module = hook("imported", where, load(nodes.OUTER))
        statements: list[ast.stmt] = [node]
        for alias in node.names:
            value = ast.Attribute(hook("owner", module), alias.name, ast.Load())
            statements.append(at(node, nodes.assign([alias.asname or alias.name], value)))
        return statements

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not is_hook(node):
            node.value = at(node.value, hook("owner", self.visit(node.value)))
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        node.value = at(node.value, hook("container", node.value))
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        if is_hook(node.func):
            is_test = node.func.attr == "truth"  # type: ignore[attr-defined]
            return self._test(node.args[0]) if is_test else self.generic_visit(node)
        if getattr(node.func, "id", None) == "super" and not node.args and any(self._self[-1:]):
            node.args = [at(node, load("__class__")), at(node, load(self._self[-1]))]
        is_stream = is_consumed_at_once(node) and _can_wait(node.args[0])
        stream = [at(node, hook("Stream", self._feeder(node.args.pop(0))))] if is_stream else []
        self.generic_visit(node)
        node.args[:0] = stream
        node.func = at(node.func, hook("callee", node.func))
        return _listed(node) if name in ("list", "deque") else node

    def visit_List(self, node: ast.List) -> ast.AST:
        self.generic_visit(node)
        return _listed(node) if isinstance(node.ctx, ast.Load) else node

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        if not _can_wait(node) or any(loop.is_async for loop in node.generators):
            return self.generic_visit(node)
        return hook("comprehension", _site(node), self._feeder(node))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        repeats = isinstance(node.op, ast.Add | ast.Mult) and ast.List in map(
            type, (node.left, node.right)
        )
        self.generic_visit(node)
        if isinstance(node.op, ast.Mod):
            return hook("modulo", node.left, node.right)
        return _listed(node) if repeats else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return self._test(node) if isinstance(node.op, ast.Not) else self.generic_visit(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if not _can_wait(*node.values[1:]):
            return self.generic_visit(node)
        return _chained(node.op, list(map(self.visit, node.values)))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not _can_wait(node.body, node.orelse):
            return self.generic_visit(node)
        options = (delayed(self.visit(option)) for option in (node.body, node.orelse))
        return hook("choose", self._test(node.test), *options)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) > 1 and not _can_wait(node):
            return self.generic_visit(node)
        return _compared(self.visit(node.left), node.ops, list(map(self.visit, node.comparators)))

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        return hook("joined", *map(self.visit, node.values))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        specification = self.visit(node.format_spec) if node.format_spec else ast.Constant("")
        conversion = ast.Constant(_CONVERSIONS.get(node.conversion))
        return hook("formatted", self.visit(node.value), conversion, specification)

    def _visit_block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        holder = ast.Module(block, [])
        self.generic_visit(holder)
        return holder.body

    def _test(self, node: ast.expr) -> ast.expr:
        """Only the truth of `node` matters, so the operands of `and` need not be alike."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return at(node, hook("negated", self._test(node.operand)))
        if isinstance(node, ast.BoolOp) and _can_wait(*node.values[1:]):
            return at(node, _chained(node.op, list(map(self._test, node.values))))
        return at(node, hook("truth", self.visit(node)))

    def _feeder(self, node: Any) -> ast.expr:
        """A function that hands each element of a comprehension to a sink, in loops of hooks."""
        step: ast.expr = ast.Call(load(_SINK), [self.visit(node.elt)], [])
        for loop in reversed(node.generators):
            for test in reversed(loop.ifs):
                step = hook("choose", self._test(test), delayed(step), delayed(ast.Constant(None)))
            # A lambda's parameter cannot unpack, and a comprehension's target can.
            once = ast.comprehension(
                self.visit(loop.target), ast.Tuple([load(_ITEM)], ast.Load()), [], 0
            )
            body = delayed(ast.ListComp(step, [once]), _ITEM)
            step = hook("feed", load(_SINK), self.visit(loop.iter), body)
        return delayed(step, _SINK)


def _site(node: ast.expr) -> ast.Constant:
    return ast.Constant((node.lineno, node.col_offset, node.end_col_offset))  # type: ignore[arg-type]


def _listed(node: ast.expr) -> ast.expr:
    return hook("listed", _site(node), node)


def _chained(op: ast.boolop, values: list[ast.expr]) -> ast.expr:
    if len(values) == 1:
        return values[0]
    name = "both" if isinstance(op, ast.And) else "either"
    return hook(name, values[0], delayed(_chained(op, values[1:])))


def _compared(left: ast.expr, ops: list[ast.cmpop], others: list[ast.expr]) -> ast.expr:
    if len(ops) > 1:
        first = _compared(load(_LEFT), ops[:1], [load(_RIGHT)])
        both = _chained(ast.And(), [first, _compared(load(_RIGHT), ops[1:], others[1:])])
        return ast.Call(delayed(both, _LEFT, _RIGHT), [left, others[0]], [])
    if type(ops[0]) in _RELATIONS and ast.Tuple in map(type, (left, others[0])):
        return hook("compared_tuples", ast.Constant(_RELATIONS[type(ops[0])]), left, others[0])
    if not isinstance(ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn):
        return ast.Compare(left, ops, others)
    test = hook("is_same" if isinstance(ops[0], ast.Is | ast.IsNot) else "is_in", left, others[0])
    return test if isinstance(ops[0], ast.Is | ast.In) else hook("negated", test)
