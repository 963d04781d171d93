"""Traces a block apart from what surrounds it, and undoes all that it changes."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from types import CellType
from typing import Any, NamedTuple

from cinn import _core
from cinn._errors import CinnTraceError
from cinn._jit.context import DEAD, current
from cinn._jit.flow import twins
from cinn._jit.flow.snapshots import Change, Snapshot
from cinn._trace import TracedArray, refusals
from cinn._trace.recording import Journal
from cinn._trace.storage import Storage

_DEEPEST = 28  # The core allows 32 levels, and some functions have regions of their own.


class Outcome(NamedTuple):
    """What a block did to the state that is older than it."""

    changes: list[Change]
    writes: dict[Storage, tuple[TracedArray, TracedArray]]  # The array, and what it now holds.


class Run(NamedTuple):
    instructions: list[_core.Operation]
    outcome: Outcome
    error: Exception | None
    twins: list[twins.Twin]


def held_by(root: TracedArray) -> TracedArray:
    """What a region carries for an array that it writes to."""
    memory = root.storage.memory
    return memory.final() if memory else TracedArray(root.variable)


def let_hold(root: TracedArray, held: TracedArray) -> None:
    memory = root.storage.memory
    memory.reset(root, held) if memory else root.replace(held)


class Scope:
    def __init__(self, roots: Iterable[object], ignored: Iterable[str] = ()) -> None:
        """The blocks reach all that they may change through `roots`, or from outside."""
        self.context = current()
        if len(self.context.scopes) >= _DEEPEST:
            raise refusals.needs_unrolling(
                f"loops and branches {_DEEPEST} deep, as a recursion on run-time values makes",
                "Write the recursion as a while loop, with a list for its stack.",
            )
        self.context.outside.before_region()
        self.result = CellType(DEAD)  # The value of a conditional expression goes here.
        self.snapshot = Snapshot([*roots, self.result, *self.context.outside.holders], ignored)
        self.context.copied += self.snapshot.size
        self.journal = Journal()
        self.start = self.journal.start

    def is_older(self, value: object) -> bool:
        return self.snapshot.has(value) or self.context.outside.owns(value)

    @contextlib.contextmanager
    def entered(self) -> Iterator[list[twins.Twin]]:
        """Use it inside a region of the builder. It gives the twins that are made within."""
        context = self.context
        journal = self.journal = Journal()
        context.recording.journals.append(journal)
        context.scopes.append(self)
        context.twins.append([])
        try:
            with context.recording.known.in_region():
                yield context.twins[-1]
        finally:
            for twin in context.twins.pop():
                if twin.storage.birth < journal.start:
                    twin.storage.watchers.remove(twin)
            context.scopes.pop()
            context.recording.journals.pop()
            for undo in [
                *(restore for _, restore in journal.written.values()),
                *journal.forgetters,
            ]:
                undo()
            self.snapshot.restore()

    def outcome(self) -> Outcome:
        written, changes = self.journal.written.items(), self.snapshot.changes()
        for change in changes:
            self.context.note_change(change.place.holder)
        return Outcome(changes, {s: (x, held_by(x)) for s, (x, _) in written})

    def record(self, block: Callable[[], Any], defers_errors: bool) -> Run:
        """Adds no op. With `defers_errors`, an error becomes a last step, which raises it."""
        runs = []

        def run() -> None:
            with self.entered() as made:
                error = self.attempt(lambda: setattr(self.result, "cell_contents", block()))
                twins.settle(made)
                if error and defers_errors:
                    self.context.effects.raise_later(error)
                runs.append(Run([], self.outcome(), error, made))

        instructions = self.context.recording.builder.record(run)
        return runs[0]._replace(instructions=instructions)

    def attempt(self, block: Callable[[], object]) -> Any:
        """Gives the error that the plain function would raise there too."""
        try:
            block()
        except (CinnTraceError, RecursionError, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            if refusal := self.context.recording.refusal:
                raise refusal from None
            if "a loop or a branch that has ended" in str(error.args[:1]):
                raise refusals.needs_unrolling(
                    "a value that leaves a loop or a branch inside a function or an iterator",
                    "Assign the value itself to a variable.",
                ) from error
            return error
        return None

    def replay(self, run: Run) -> None:
        """Makes it as if the block had just run here."""
        for instruction in run.instructions:
            self.context.recording.builder.append_instruction(instruction)
        for root, held in run.outcome.writes.values():
            let_hold(root, held)
        for place, _, new in run.outcome.changes:
            place.set(new)
        for twin in run.twins:
            if twin in twin.storage.watchers:
                twin.storage.watchers.remove(twin)
            twin.attach()

    def take_result(self) -> Any:
        result, self.result.cell_contents = self.result.cell_contents, DEAD
        return result
