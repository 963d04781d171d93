"""Makes a Python program as short as it can be while it fails in the same way."""

import ast
import re
import signal
import time
from dataclasses import replace

from fuzz.shrinking import failure_of

_SECONDS_UNTIL_HUNG = 60
_SECONDS_TO_SHRINK = 120


def outcome(case):
    """What went wrong in a forked process, or None. A refusal's text starts with "Refusal"."""

    def check():
        signal.alarm(1)
        is_sound = case.runs_plain()
        signal.alarm(_SECONDS_UNTIL_HUNG)
        assert is_sound, "the plain function is faulty"
        case.check()

    return failure_of(check)


def kind_of(failure):
    """Mismatches are alike if both are of errors or neither is, and others by their first words."""
    words = re.findall("[A-Za-z]+", (failure or "").partition("\n")[0])
    if words[:2] == ["AssertionError", "call"]:
        return " ".join(words[:2] + [word for word in words[2:3] if word in ("error", "aliases")])
    return " ".join(words[:9])


def _replacements(node):
    """What may stand in a node's place. A list stands for its items."""
    if isinstance(node, ast.stmt):
        yield []
        if isinstance(node, ast.If | ast.For | ast.While):
            yield from filter(None, [node.body, node.orelse])
    elif isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        if isinstance(node, ast.Tuple):
            yield from node.elts
        elif isinstance(node, ast.BinOp | ast.BoolOp | ast.IfExp | ast.UnaryOp | ast.Call):
            yield ast.Constant(1)
            parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
            yield from (part for part in parts if isinstance(part, ast.expr))


class _Replacer(ast.NodeTransformer):
    def __init__(self, old, new):
        self.old, self.new = old, new

    def visit(self, node):
        if node is self.old:
            return self.new
        self.generic_visit(node)
        if getattr(node, "body", None) == []:
            node.body = [ast.Pass()]
        return node


def _variants(source, kind, index):
    """The sources in which one node of this class is simpler. None if there is no such node."""

    def parsed():
        tree = ast.parse(source)
        return tree, [node for node in ast.walk(tree) if isinstance(node, kind)]

    nodes = parsed()[1]
    if index >= len(nodes):
        return None
    texts = []
    for choice in range(len(list(_replacements(nodes[index])))):
        tree, nodes = parsed()
        new = list(_replacements(nodes[index]))[choice]
        texts.append(ast.unparse(_Replacer(nodes[index], new).visit(tree)) + "\n")
    return [text for text in texts if len(text) < len(source)]


def shrunk(case, failure, seconds=_SECONDS_TO_SHRINK):
    """The smallest case that was found, and how it fails."""
    deadline = time.monotonic() + seconds

    def takes(smaller):
        nonlocal case, failure
        if time.monotonic() > deadline or kind_of(found := outcome(smaller)) != kind_of(failure):
            return False
        case, failure = smaller, found
        return True

    if case.is_dynamic:
        takes(replace(case, is_dynamic=False))
    for kind in (ast.stmt, ast.stmt, ast.expr, ast.stmt):
        index = 0
        while (texts := _variants(case.source, kind, index)) is not None:
            index += not any(takes(replace(case, source=text)) for text in texts)
    return case, failure
