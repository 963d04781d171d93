"""What unpickling calls. Stored pickles hold these names and arguments, so they never change."""

from collections.abc import Callable
from typing import Any

from cinn import _core
from cinn._jit.function import unpickled


def executable(saved: bytes) -> _core.Executable:
    return _core.load_bytes(saved)


def jitted(token: str | None, function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return unpickled(token, function, options)
