"""The compile of a traced model, which the command line can watch."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar

from cinn import _core
from cinn._typing import TargetLike

listener: ContextVar[Callable[[int, int], None] | None] = ContextVar("listener", default=None)
"""Is told how many kernels are done, and of how many, on any thread."""


def compile_model(
    program: _core.Program, outputs: Sequence[_core.Variable], target: TargetLike
) -> _core.Executable:
    """Empties `program`, so that each weight that nothing else holds is freed once it is packed."""
    return _core.compile_model(program, outputs, target, listener.get())
