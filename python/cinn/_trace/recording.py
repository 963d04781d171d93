"""What the trace that runs on this thread has recorded."""

import itertools
import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Protocol

from cinn import _core
from cinn._errors import Error

if TYPE_CHECKING:
    from cinn._trace.array import TracedArray
    from cinn._trace.known import KnownValues
    from cinn._trace.storage import Storage

now = itertools.count(1).__next__
"""A number that is greater than all before it. Stamps tell which of two events came first."""


class Journal:
    """What must be undone when a region ends, since its variables end with it."""

    def __init__(self) -> None:
        self.start = now()
        # For each older storage that was written: the array that owns it, and how to restore it.
        self.written: dict[Storage, tuple[TracedArray, Callable[[], None]]] = {}
        self.forgetters: list[Callable[[], object]] = []  # Each drops something that was cached.


class Router(Protocol):
    """`cinn.jit` sees each of the user's operations on an array before the table does."""

    def apply(self, function: Any, /, *args: Any, **kwargs: Any) -> Any: ...
    def among_numbers(self, ufunc: Any, operands: tuple[Any, ...]) -> Any: ...


class Recording:
    known: "KnownValues"

    def __init__(self, name: str) -> None:
        self.builder = _core.Builder(name)
        self.constants: dict[Hashable, _core.Variable] = {}
        # Kept, since NumPy or the user's code may catch it and go another way.
        self.refusal: Error | None = None
        # Whether the result depends on a reshape giving a view, as it does of a contiguous array.
        self.layout_matters = False
        self.journals: list[Journal] = []  # Of the open regions, from the outermost on.
        self.doubted: list[Storage] = []  # Those that a write may or may not have changed.
        # Whether the code is known to be for the CPU, where a run-time test waits for no device.
        self.is_for_cpu = False
        self.names_lines = False  # Whether an assertion names the user's line.
        self.differentiates = False  # Whether the function of a `cinn.grad` is being traced.
        self.host_rules: dict[str, Callable[..., Any]] = {}  # Gradients of host steps, by name.
        self.router: Router | None = None
        self.integers: dict[str, int | _core.Dim] = {}  # The formulas of variables, by their ids.
        # It is told of an array that is needed as a Python value, or as the length of a new array.
        self.on_need: Callable[[TracedArray, bool], None] = lambda array, is_length: None
        # It is told of a region's first write to an older storage, and of a store to an object.
        self.on_change: Callable[[Hashable], None] = lambda identity: None


class _Thread(threading.local):
    recording: Recording | None = None


thread = _Thread()


def is_tracing() -> bool:
    return thread.recording is not None
