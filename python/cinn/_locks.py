"""Locks and late imports that are safe across `fork`."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager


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

_IMPORTING = threading.RLock()


@contextmanager
def importing() -> Iterator[None]:
    """Makes `fork` wait for an import. A child would find the module half run, and its lock taken.

    The module must not use `logging` as it loads, since `fork` may hold that lock as it waits.
    """
    with _IMPORTING:
        yield


os.register_at_fork(
    before=_IMPORTING.acquire, after_in_parent=_IMPORTING.release, after_in_child=_IMPORTING.release
)
