"""All that rewritten code calls. `rewriting` says which construct becomes which."""

import contextlib
import importlib
import operator
import sys
import warnings
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from cinn._errors import CinnTraceError
from cinn._jit.calls import folding
from cinn._jit.calls.built_ins import is_in, is_same
from cinn._jit.calls.callees import call_method, callee, routed
from cinn._jit.calls.callees import unrouted_value as unrouted
from cinn._jit.calls.folding import Stream, feed, for_each
from cinn._jit.calls.members import container, owner
from cinn._jit.calls.ordering import METHODS as LIST_METHODS
from cinn._jit.calls.texts import formatted, joined, modulo
from cinn._jit.context import DEAD, Restart, current
from cinn._jit.flow.bodies import Widened
from cinn._jit.flow.branches import both, choose, compared, distribute, either, negated, truth
from cinn._jit.flow.iterating import for_loop, while_loop
from cinn._jit.outside.functions import OuterNames

__all__ = [
    "DEAD",
    "LIST_METHODS",
    "Stream",
    "both",
    "call_method",
    "callee",
    "catching",
    "choose",
    "comprehension",
    "container",
    "distribute",
    "either",
    "feed",
    "for_each",
    "for_loop",
    "formatted",
    "handling",
    "imported",
    "is_in",
    "is_same",
    "joined",
    "listed",
    "managed",
    "modulo",
    "negated",
    "owner",
    "routed",
    "truth",
    "unrouted",
    "while_loop",
]


def listed(place: Hashable, value: Any) -> Any:
    return folding.listed((sys._getframe(1).f_code.co_filename, place), value)


def comprehension(place: Hashable, feeder: Callable[..., None]) -> Any:
    return folding.comprehension((feeder.__code__.co_filename, place), feeder)


def compared_tuples(relation: str, left: Any, right: Any) -> Any:
    return compared(getattr(operator, relation), left, right)


def imported(module: str, names: OuterNames) -> Any:
    return importlib.import_module(module, names.package)


@contextlib.contextmanager
def catching(kinds: Callable[[], Any]) -> Iterator[None]:
    context = current()
    handlers, ops = context.handlers, context.recording.builder.op_count()
    handlers.append(kinds)
    try:
        yield
    finally:
        handlers.pop()
    if context.recording.builder.op_count() > ops:
        context.caught.append(kinds())


def managed(manager: Any) -> Any:
    """Most context managers do something when an error passes, as a `finally` does."""
    is_idle = type(manager) in (np.errstate, warnings.catch_warnings, contextlib.nullcontext)
    return manager if is_idle else _managed(manager)


@contextlib.contextmanager
def _managed(manager: Any) -> Iterator[Any]:
    with manager as entered, catching(lambda: BaseException):
        yield entered


def handling() -> None:
    """The tracer's own exceptions are not the user's to catch."""
    if isinstance(sys.exc_info()[1], Restart | Widened | CinnTraceError):
        raise
