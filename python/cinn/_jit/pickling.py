"""Jitted functions that cannot be pickled by name, or whose name another process may not know."""

import collections
import os
import sys
import types
import weakref
from typing import Any

from cinn import _core

_MOST_KEPT = 64

# A task queue sends a function with each task. The token leads to the one that has its code.
_by_token: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_lately_unpickled: collections.deque[object] = collections.deque(maxlen=_MOST_KEPT)


def token_of(jitted: Any) -> str:
    token: str = vars(jitted).setdefault("_token", os.urandom(16).hex())
    _by_token.setdefault(token, jitted)
    return token


def with_token(token: str, made: Any) -> Any:
    """`made` keeps its own captured values, and takes the code of an earlier copy."""
    if (first := _by_token.setdefault(token, made)) is made:
        _lately_unpickled.append(made)
    elif made.__wrapped__ in (first.__wrapped__, first._original):
        return first
    made._token = token
    made._share_code_of(first)
    return made


def is_found_by_name(jitted: Any) -> bool:
    found = sys.modules.get(jitted.__module__)
    for name in jitted.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is jitted


def plain_target(target: _core.Target) -> tuple[str, list[str]]:
    """The other machine's CPU may be of another architecture."""
    return "cuda" if target.arch == _core.Target.Arch.NVGPU else "cpu", list(target.features)


def target_from(name: str, features: list[str]) -> _core.Target:
    target = _core.as_target("jit: target", name)
    target.features = features
    return target


def renamed(function: types.FunctionType, qualname: str) -> types.FunctionType:
    copy = types.FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    copy.__kwdefaults__, copy.__module__ = function.__kwdefaults__, function.__module__
    copy.__qualname__, copy.__doc__ = qualname, function.__doc__
    vars(copy).update(vars(function))
    return copy
