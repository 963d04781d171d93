"""What a traced array shares with its views, where NumPy's arrays share memory."""

from enum import IntEnum
from typing import TYPE_CHECKING

from cinn._trace import refusals
from cinn._trace.recording import thread

if TYPE_CHECKING:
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
        self.version = 0
        self.memory: Memory | None = None  # For an argument of a jitted function.
        self._has_reshaped_view = False
        self._maybe_shared: list[Storage] = []
        self._in_doubt = False

    def maybe_shares_with(self, other: "Storage") -> None:
        """For a result that NumPy makes a view or a copy, depending on unknown strides."""
        self._maybe_shared.append(other)
        other._maybe_shared.append(self)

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
        if self._in_doubt:
            raise refusals.refuse(
                "a write that this array may or may not see: whether NumPy's reshape, ravel or "
                "einsum gives a view depends on strides",
                "Copy the result before either array is written, as in x.T.reshape(-1).copy().",
            )

    def note_write(self) -> None:
        self.version += 1
        self.expose()
        reached = list(self._maybe_shared)
        while reached:
            other = reached.pop()
            if other is not self and not other._in_doubt:
                other._in_doubt = True
                reached += other._maybe_shared
