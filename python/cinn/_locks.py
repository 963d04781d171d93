"""A lock that is safe across `fork`."""

import os
import threading
import weakref


class Lock:
    """A forked child finds it free, since the thread that held it does not exist there.

    What it guards must therefore be whole at every moment: build a value first, and then store it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        _LOCKS.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        # A child's lock is free already if the thread that forked was its holder.
        if self._lock.locked():
            self._lock.release()


_LOCKS: weakref.WeakSet[Lock] = weakref.WeakSet()


def _free_all() -> None:
    for lock in _LOCKS:
        lock._lock = threading.Lock()


os.register_at_fork(after_in_child=_free_all)
