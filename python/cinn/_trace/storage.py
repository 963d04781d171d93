"""What a traced array shares with its views, where NumPy's arrays share memory."""

from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING

from cinn._errors import Error
from cinn._trace import refusals
from cinn._trace.recording import now, thread

if TYPE_CHECKING:
    from cinn._trace.array import TracedArray
    from cinn._trace.memory import Memory


class Layout(IntEnum):
    """What is known of the strides that NumPy would give an array.

    They never change a value. They decide whether a reshape is a view, which a write can show.
    """

    UNKNOWN = 0
    ORDERED = 1  # Its axes are in C's order, maybe with gaps, so what is computed from it is dense.
    CONTIGUOUS = 2


class Storage:
    def __init__(self) -> None:
        self.recording = refusals.active_recording()
        self.birth = self.last_use = now()
        self.version = 0  # The stamp of the last write.
        self.memory: Memory | None = None  # For an argument of a jitted function.
        self.is_known = False  # Whether its arrays' `known` are current.
        self.maybe_shared: list[Storage] = []  # A write to it puts these in doubt.
        self.doubt: Error | None = None  # It names the write that put it in doubt.
        # Each is called after a write, with the array that owns it.
        self.watchers: list[Callable[[TracedArray], None]] = []
        self._has_reshaped_view = False

    def maybe_shares_with(self, other: "Storage") -> None:
        """For arrays that may or may not overlap, by strides or by the way that a call takes."""
        self.maybe_shared.append(other)
        other.maybe_shared.append(self)

    def relies_on_layout(self, at_once: bool = False) -> None:
        """For a view that only a contiguous array gives. It takes a write to show the difference,
        unless NumPy would raise `at_once` rather than copy."""
        self._has_reshaped_view = True
        self.recording.layout_matters |= at_once

    def expose(self) -> None:
        """For a view that the caller gets, and may write to."""
        self.recording.layout_matters |= self._has_reshaped_view

    def check_readable(self) -> None:
        if self.recording is not thread.recording:
            raise refusals.escaped()
        if self.doubt:
            self.recording.refusal = self.recording.refusal or self.doubt
            raise self.doubt
        self.last_use = now()

    def note_write(self) -> None:
        self.version, self.is_known = now(), False
        self.expose()
        reached = list(self.maybe_shared)
        while reached:
            other = reached.pop()
            if other is not self and not other.doubt:
                other.doubt = refusals.write_in_doubt()
                self.recording.doubted.append(other)
                reached += other.maybe_shared
