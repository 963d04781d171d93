"""The steps by which the dispatcher reads from outside. cpp/bindings/jit/reads.h describes them."""

from typing import Any, NamedTuple

from cinn import _core
from cinn._core import Check, Fetch
from cinn._jit.context import UNBOUND


class Read(NamedTuple):
    parent: int
    fetch: Fetch
    key: Any
    check: Check
    detail: int
    expected: Any


class Source(NamedTuple):
    """How an object was reached, and what it is in the call that is traced."""

    parent: int
    fetch: Fetch
    key: Any
    name: str  # Such as "self.layers[0].weight".
    value: Any


class Reads(list[Read]):
    def __init__(self, objects: list[Any]) -> None:
        self.objects = objects  # Those of the arguments, and then one for each read.

    def source(self, parent: int, fetch: Fetch, key: Any, name: str) -> Source:
        return Source(
            parent, fetch, key, name, _core.fetch(fetch, self.objects[parent], key, UNBOUND)
        )

    def check(self, source: Source, check: Check, expected: Any = None, detail: int = 0) -> int:
        """Gives the position of the source's value."""
        self.append(Read(source.parent, source.fetch, source.key, check, detail, expected))
        self.objects.append(source.value)
        return len(self.objects) - 1

    def fix(self, parent: int, fetch: Fetch, key: Any) -> Any:
        """Reads a value that every call must share."""
        source = self.source(parent, fetch, key, "")
        self.check(source, Check.VALUE, source.value)
        return source.value

    def keep_apart(self, position: int, others: list[int]) -> None:
        """A store to one object must not reach another that the trace took for a second one."""
        own = self.source(position, Fetch.PARENT, None, "")
        for other in others:
            if other != position and type(self.objects[other]) is type(own.value):
                self.check(own, Check.OTHER_THAN, detail=other)
