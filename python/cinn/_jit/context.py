"""The state of one attempt to trace a function, and what earlier attempts have found out."""

import threading
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any

from cinn._trace import refusals
from cinn._trace.recording import Recording

if TYPE_CHECKING:
    from cinn._jit.flow.forms import Form
    from cinn._jit.flow.scopes import Scope
    from cinn._jit.flow.twins import Twin
    from cinn._jit.outside.effects import Effects
    from cinn._jit.outside.state import Outside
    from cinn._trace import TracedArray
    from cinn._trace.storage import Storage


_ITEMS_PER_OP = 20


class Marker(Enum):
    UNBOUND = "a variable, attribute or item that has no value"
    DEAD = "a value that nothing will read, so that any other may take its place"


UNBOUND, DEAD = Marker.UNBOUND, Marker.DEAD


class Restart(BaseException):
    """The choices have changed, so the trace starts again. It has had no effect to repeat."""


@dataclass
class Choices:
    """Each starts as what gives the fastest code, and changes when a trace cannot go on."""

    on_gpu: bool
    unrolled: set[Hashable] = field(default_factory=set)  # Loops, by the code of their bodies.
    unrolls_all: bool = False
    # The places that make a list whose length only a call knows, with the form of its items.
    lists: dict[Hashable, "Form"] = field(default_factory=dict)
    streamed: set[str] = field(default_factory=set)  # The outside lists that a region appends to.
    eager_twins: set[Hashable] = field(default_factory=set)


class Context:
    outside: "Outside"
    effects: "Effects"

    def __init__(self, recording: Recording, choices: Choices, hooks: Any) -> None:
        self.recording = recording
        self.choices = choices
        self.hooks = hooks  # The values that stand in for the user's call back through it.
        self.scopes: list[Scope] = []
        self.twins: list[list[Twin]] = [[]]  # For the function, and then for each open region.
        self.is_passing_on = False  # Whether a write to one twin is being made to the other.
        self.handlers: list[Callable[[], Any]] = []  # Each gives the classes that a `try` catches.
        self.caught: list[Any] = []  # The classes of each `try` that holds ops, which may fail.
        self.final_checks: list[Callable[[], object]] = []
        self.list_sites: dict[int, tuple[list[Any], Hashable]] = {}  # By the id of the list.
        # For a number whose class differs between calls: the classes, and the position of its own.
        self.classes: weakref.WeakKeyDictionary[Storage, tuple[tuple[type, ...], TracedArray]] = (
            weakref.WeakKeyDictionary()
        )
        self.loops: dict[Hashable, Any] = {}  # What each loop found out the last time it ran.
        self.loop_count = 0  # Of the loops that became regions.
        self.copied = 0  # The items that snapshots have copied.
        self.is_out_of_steps = False
        self.work = 0  # Of what ran while tracing, in units of about one op.
        self.suspects: list[tuple[int, Hashable]] = []  # The loops around a refusal, with counts.
        # For each list and dict that an argument was flattened from, what to do if it changes.
        self.given_containers: dict[int, Callable[[], None]] = {}

    def spent(self) -> int:
        """The time that the trace has taken, in units of about one op."""
        return self.recording.builder.op_count() + self.work + self.copied // _ITEMS_PER_OP

    def note_change(self, container: object) -> None:
        self.given_containers.get(id(container), lambda: None)()


class _Thread(threading.local):
    context: Context | None = None


thread = _Thread()


def current() -> Context:
    if thread.context is None:
        raise refusals.escaped()
    return thread.context
