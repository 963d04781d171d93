"""Stand-ins for a library's objects that have state. Only their methods' calls can be traced."""

import collections
import functools
import io
import logging
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from cinn._core import Fetch
from cinn._jit.context import current
from cinn._jit.stand_ins import Reference, StandIn
from cinn._trace import TracedArray, refusals

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
COLLECTIONS = (set, collections.deque)
_WRITTEN_TO = (io.IOBase, logging.Logger)


class Handle(StandIn):
    def __init__(self, real: Any, kind: type, name: str) -> None:
        """`real` gives the object in a call."""
        self.real, self.kind, self.name = real, kind, name
        self.addresses: list[TracedArray] = []  # Those that a native draw from it needs.

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.kind

    def __getattr__(self, name: str) -> Any:
        if not hasattr(self.kind, name):
            raise AttributeError(f"{self.kind.__name__!r} object has no attribute {name!r}")
        if not callable(getattr(self.kind, name)):
            raise refusals.refuse(f"a read of {self.name}.{name}", "Pass its value as an argument.")
        return functools.partial(current().hooks.call_method, self, name)


class Collection(Handle):
    """A set or a deque. A function may read it or add to it, but not both."""

    def __init__(self, position: int, kind: type, name: str) -> None:
        super().__init__(Reference(position), kind, name)
        self._position, self._use = position, ""

    def note_use(self, use: str) -> None:
        if self._use not in ("", use):
            raise refusals.refuse(
                f"{self.name}, a {self.kind.__name__} that is both read and changed", "Use a list."
            )
        self._use = use

    def _items(self) -> Any:
        self.note_use("read")
        return current().outside.get(self._position, Fetch.APPLY, tuple, self.name)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items())

    def __len__(self) -> int:
        return len(self._items())

    def __getitem__(self, key: Any) -> Any:
        return self._items()[key]


def from_outside(position: int, name: str, kind: type) -> Handle:
    if kind in COLLECTIONS:
        return Collection(position, kind, name)
    if issubclass(kind, GENERATORS + _WRITTEN_TO) or hasattr(kind, "write"):
        return Handle(Reference(position), kind, name)
    raise refusals.refuse(
        f"{name}, a {kind.__module__}.{kind.__qualname__} whose state it cannot follow",
        "Take the arrays and numbers that are needed out of it first, and pass those.",
    )
