"""What the trace that runs on this thread has recorded."""

import threading
from collections.abc import Hashable
from typing import TYPE_CHECKING

from cinn import _core
from cinn._errors import Error

if TYPE_CHECKING:
    from cinn._trace.known import KnownValues


class Recording:
    known: "KnownValues"

    def __init__(self, name: str) -> None:
        self.builder = _core.Builder(name)
        self.constants: dict[Hashable, _core.Variable] = {}
        # Kept, since NumPy or the user's code may catch it and go another way.
        self.refusal: Error | None = None
        # Whether the result depends on a reshape giving a view, as it does of a contiguous array.
        self.layout_matters = False


class _Thread(threading.local):
    recording: Recording | None = None


thread = _Thread()


def is_tracing() -> bool:
    return thread.recording is not None
