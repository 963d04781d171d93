"""Makes each block of an `if` or a loop a closure, which the tracer may run once, twice or never.

The blocks share the function's variables through `nonlocal`. A jump cannot leave a closure, so it
sets flags, and what follows it runs under a test of those:

    for x in xs:            def body(item):
        if x < 0:               x = item
            break               def then(): stop = True
        total += x              def otherwise(): total += x
                                hooks.choose(x < 0, then, otherwise)
                            hooks.for_loop(xs, body, lambda: stop)
"""

import ast
import itertools
from typing import NamedTuple

from cinn._jit.rewriting import nodes
from cinn._jit.rewriting.liveness import (
    Names,
    Targets,
    captured_in,
    jumps_in,
    live_at_head,
    live_before,
    used_in,
)
from cinn._jit.rewriting.nodes import HOOKS, assign, at, delayed, hook, load

Block = list[ast.stmt]

_RESULT, _RETURNED, _ITEM = (f"{HOOKS}{name}" for name in ("result", "returned", "item"))
_DEAD = ast.Attribute(load(HOOKS), "DEAD", ast.Load())


class _Position(NamedTuple):
    """Where a block stands. Each kind of jump has the flags that it sets."""

    targets: Targets
    of_return: tuple[str, ...] = (_RETURNED,)
    of_break: tuple[str, ...] = ()
    skip: str = _RETURNED  # Every jump sets this one, and `continue` no other.
    is_in_closure: bool = False


def lower_control_flow(tree: ast.AST) -> None:
    """For each function in it. A generator, or one that jumps out of `finally`, stays as it is."""
    for function in [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)][::-1]:
        finals = (getattr(node, "finalbody", []) for node in nodes.in_scope(function.body))
        if not nodes.suspends(function.body) and not any(map(jumps_in, finals)):
            _Lowering(function).run()


def _always_jumps(block: Block) -> bool:
    if block and isinstance(last := block[-1], ast.If):
        return _always_jumps(last.body) and _always_jumps(last.orelse)
    if block and isinstance(last, ast.While):
        is_endless = isinstance(last.test, ast.Constant) and bool(last.test.value)
        return is_endless and jumps_in(last.body) - {ast.Continue} == {ast.Return}
    return bool(block) and isinstance(block[-1], ast.Break | ast.Continue | ast.Return)


class _Lowering:
    def __init__(self, function: ast.FunctionDef) -> None:
        self._function = function
        self._numbers = itertools.count()
        self._shared: set[str] = set()  # The variables that some closure assigns to.
        self._outer = nodes.declared_in(function.body, ast.Global, ast.Nonlocal)

    def run(self) -> None:
        function = self._function
        declarations = [s for s in function.body if isinstance(s, ast.Global | ast.Nonlocal)]
        body = [*function.body[len(declarations) :], at(function.body[-1], ast.Return(None))]
        body = self._block(body, frozenset(), _Position(Targets(always=captured_in(function.body))))
        start: Block = [assign([_RESULT], _DEAD), assign([_RETURNED], ast.Constant(False))]
        if own := sorted(self._shared - self._outer):
            # An assignment that never runs makes them variables of this function.
            start.append(ast.If(ast.Constant(False), [assign(own, ast.Constant(None))], []))
        lowered = [*declarations, *start, *body, ast.Return(load(_RESULT))]
        function.body = [at(function, statement) for statement in lowered]

    def _block(self, block: Block, live: Names, position: _Position) -> Block:
        """`live` is what is live after it."""
        end = next((i + 1 for i, s in enumerate(block) if jumps_in([s])), len(block))
        block, rest, guarded = block[:end], block[end:], []
        if rest and isinstance(last := block[-1], ast.If) and _always_jumps(last.body):
            last.orelse += rest
        elif rest and isinstance(last, ast.If) and _always_jumps(last.orelse):
            last.body += rest
        elif rest and not _always_jumps(block):
            passed = live | position.targets.of_jumps_in(block)
            after, live = live, live_before(rest, live, position.targets)
            guarded = self._unless(position.skip, rest, after, passed, position)
        lowered = guarded
        for statement in reversed(block):
            before = live_before([statement], live, position.targets)
            lowered[:0] = [at(statement, s) for s in self._statement(statement, live, position)]
            live = before
        return lowered

    def _statement(self, node: ast.stmt, live: Names, position: _Position) -> Block:
        if isinstance(node, ast.If):
            return self._branch(node, live, live, position)
        if isinstance(node, ast.For | ast.While):
            return self._loop(node, live, position)
        if isinstance(node, ast.Assert):
            error = ast.Call(load("AssertionError"), [node.msg] if node.msg else [], [])
            failure = at(node, ast.If(node.test, [], [ast.Raise(error, None)]))
            return self._branch(failure, live, live, position) if __debug__ else [ast.Pass()]
        if isinstance(node, ast.Break | ast.Continue):
            flags = position.of_break if isinstance(node, ast.Break) else [position.skip]
            return [assign(flags, ast.Constant(True))]
        if isinstance(node, ast.Return) and position.is_in_closure:
            value = assign([_RESULT], node.value or ast.Constant(None))
            return [value, assign(position.of_return, ast.Constant(True))]
        if isinstance(node, ast.AnnAssign):  # A nonlocal name can have no annotation.
            return [ast.Assign([node.target], node.value) if node.value else ast.Pass()]
        if not isinstance(node, (*nodes.FUNCTIONS, ast.ClassDef)):
            self._lower_inner_blocks(node, live, position)
        return [node]

    def _lower_inner_blocks(self, node: ast.stmt, live: Names, position: _Position) -> None:
        """For `try`, `with` and `match`, which an exception may leave at any point."""
        clauses = [*getattr(node, "handlers", []), *getattr(node, "cases", [])]
        later = [*clauses, *getattr(node, "orelse", []), *getattr(node, "finalbody", [])]
        always = position.targets.always | live | used_in(*later)
        position = position._replace(targets=position.targets._replace(always=always))
        if getattr(node, "orelse", None) and jumps_in(node.body):  # type: ignore[attr-defined]
            test = ast.UnaryOp(ast.Not(), load(position.skip))
            node.orelse = [at(node, ast.If(test, node.orelse, []))]  # type: ignore[attr-defined]
        for holder, field in itertools.product([node, *clauses], ["body", "orelse", "finalbody"]):
            if block := getattr(holder, field, None):
                setattr(holder, field, self._block(block, live, position))

    def _unless(
        self, flag: str, block: Block, live: Names, passed: Names, position: _Position
    ) -> Block:
        """`passed` is what is live if the block is passed over."""
        guard = at(block[0], ast.If(load(flag), [], block))
        return [at(guard, s) for s in self._branch(guard, live, live | passed, position)]

    def _branch(self, node: ast.If, live: Names, needed: Names, position: _Position) -> Block:
        blocks = [node.body, node.orelse]
        unused = nodes.bound_in([node]) - needed - position.targets.of_jumps_in([node])
        inner = position._replace(is_in_closure=True)
        closures = [self._closure(self._block(block, live, inner), inner) for block in blocks]
        names = [load(closure.name) for closure in closures]
        call = hook("choose", hook("truth", node.test), *names, _constant(unused))
        return [*closures, ast.Expr(call)]

    def _loop(self, node: ast.For | ast.While, live: Names, position: _Position) -> Block:
        jumps, number = jumps_in(node.body), next(self._numbers)
        ends_by_return = _always_jumps([node])
        stop = f"{HOOKS}stop{number}"
        skip = f"{HOOKS}skip{number}" if ast.Continue in jumps else stop
        flags = tuple(dict.fromkeys([stop, skip]))
        head = live_at_head(node, live, position.targets)
        outer = position.targets.of_jumps_in([node])
        unused = (nodes.bound_in([node]) | {skip} - {stop}) - head - live - outer
        targets = Targets(live, head, position.targets.always)
        inner = _Position(targets, position.of_return + flags, flags, skip, True)

        # An iteration starts only if no flag is set. Saying so keeps the flags constant.
        body: Block = [assign(flags, ast.Constant(False))] * bool(jumps)
        if ast.Return in jumps:
            body += [assign(position.of_return, ast.Constant(False)), assign([_RESULT], _DEAD)]
        if isinstance(node, ast.For):
            body.append(ast.Assign([node.target], load(_ITEM)))
        body += self._block(node.body, head, inner)
        closures = [self._closure(body, inner, *[_ITEM] * isinstance(node, ast.For))]
        if isinstance(node, ast.For):
            name, subject = "for_loop", node.iter
        else:
            closures.append(self._closure([ast.Return(hook("truth", node.test))], inner))
            name, subject = "while_loop", load(closures[1].name)
        stopped = delayed(load(stop)) if jumps - {ast.Continue} else ast.Constant(None)
        call = hook(name, subject, load(closures[0].name), stopped, _constant(unused))
        lowered: Block = [assign(flags, ast.Constant(False)), *closures, ast.Expr(call)]
        if ends_by_return:
            lowered.append(assign(position.of_return, ast.Constant(True)))
        return lowered + (
            self._unless(stop, node.orelse, live, live, position) if node.orelse else []
        )

    def _closure(self, body: Block, position: _Position, *parameters: str) -> ast.FunctionDef:
        # The closures and flags of what it holds are its own variables.
        ours = {_RESULT, *position.of_return}
        names = {
            name for name in nodes.bound_in(body) if name in ours or not name.startswith(HOOKS)
        }
        self._shared |= {name for name in names if not name.startswith(HOOKS)}
        start = [ast.Nonlocal(sorted(names))] if names else [ast.Pass()]
        name = f"{HOOKS}block{next(self._numbers)}"
        return nodes.definition(name, nodes.parameters(*parameters), [*start, *body])


def _constant(names: set[str]) -> ast.Constant:
    return ast.Constant(tuple(sorted(names)))  # type: ignore[arg-type]
