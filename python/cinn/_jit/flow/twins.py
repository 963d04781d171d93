"""Arrays that are one array in some calls, as `y` and `x` are after `y = x if c else x + 1`.

Each has its own variable, so a write to one is passed on to the other under a flag. That waits
until the end of the region that made them twins. If the other is used meanwhile, the trace starts
again and passes on each write at once.
"""

import weakref
from collections.abc import Hashable, Iterator

from cinn._jit.context import Restart, current
from cinn._trace import TracedArray
from cinn._trace.primitives import conformed
from cinn._trace.recording import now
from cinn._trace.regions import cond


class Twin:
    """It watches the writes to one array on behalf of the other."""

    def __init__(
        self, own: TracedArray, other: TracedArray, flag: TracedArray, site: Hashable
    ) -> None:
        self.storage = own.storage
        self.other = weakref.ref(other)  # An array that nothing leads to needs no writes.
        self._others_storage = other.storage
        self.flag = flag
        self.site = site
        self.written: TracedArray | None = None  # The array, if it has writes to pass on.
        self._since = 0
        self._depth = len(own.storage.recording.journals)

    def __call__(self, written: TracedArray) -> None:
        context = current()
        if context.is_passing_on:
            return
        if self.site in context.choices.eager_twins:
            self._pass_on(written)
        elif self.written is None:
            # In a loop, what came before the write also comes after it.
            inner = context.recording.journals[self._depth :]
            self.written, self._since = written, inner[0].start if inner else now()

    def check(self) -> None:
        if self.written is not None and self._others_storage.last_use > self._since:
            current().choices.eager_twins.add(self.site)
            raise Restart

    def settle(self) -> None:
        if self.written is not None:
            self._pass_on(self.written)
        self.written = None

    def _pass_on(self, written: TracedArray) -> None:
        if (other := self.other()) is None:
            return
        new, old = TracedArray(written.variable), TracedArray(other.variable)
        (value,) = cond(self.flag, lambda: [conformed(new, old.dims)], lambda: [old])
        context = current()
        context.is_passing_on = True  # Whatever else may be that array is a twin of both.
        try:
            other.assign(value)
        finally:
            context.is_passing_on = False

    def attach(self) -> None:
        self._depth = len(self.storage.recording.journals)
        self.storage.watchers.append(self)
        current().twins[-1].append(self)


def make_twins(new: TracedArray, other: TracedArray, flag: TracedArray, site: Hashable) -> None:
    Twin(new, other, flag, site).attach()
    Twin(other, new, flag, site).attach()


def twins_of(array: TracedArray) -> Iterator[tuple[TracedArray, TracedArray]]:
    """Each array that this one may be, with the flag that says whether it is."""
    for watcher in array.storage.watchers:
        if isinstance(watcher, Twin) and (other := watcher.other()) is not None:
            yield other, watcher.flag


def twin_flag(x: TracedArray, y: TracedArray) -> TracedArray | None:
    """Whether the two are one array, if they are twins."""
    pairs = () if x.view_of or y.view_of else ((x, y), (y, x))
    return next((flag for a, b in pairs for other, flag in twins_of(a) if other is b), None)


def settle(twins: list[Twin]) -> None:
    for twin in twins:
        twin.check()
    for twin in twins:
        twin.settle()
