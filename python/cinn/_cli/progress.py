"""A line on the terminal that follows a long compile."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cinn._model.compiling import listener

_SECONDS_BEFORE_SHOWING = 0.5
_SECONDS_BETWEEN_UPDATES = 0.1


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    stage, finished, start = "reading and fusing the model", threading.Event(), time.monotonic()

    def note(done: int, total: int) -> None:
        nonlocal stage
        stage = f"compiling: {done} of {total} kernels"

    def draw() -> None:
        if finished.wait(_SECONDS_BEFORE_SHOWING):
            return
        while not finished.is_set():
            print(
                f"\r\x1b[K{stage}, {time.monotonic() - start:.1f} s",
                end="",
                file=sys.stderr,
                flush=True,
            )
            finished.wait(_SECONDS_BETWEEN_UPDATES)
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    drawer, token = threading.Thread(target=draw), listener.set(note)
    drawer.start()
    try:
        yield
    finally:
        finished.set()
        drawer.join()
        listener.reset(token)
