"""What a `for` loop runs over, as a count and a function from an index to an item."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cinn._jit.context import current
from cinn._jit.flow.branches import Flag, both, choose, distribute, negated, truth
from cinn._jit.flow.columns import as_table
from cinn._jit.flow.lists import GrowingList
from cinn._jit.flow.loops import Loop
from cinn._jit.stand_ins import Either, StandIn, is_a, is_run_time
from cinn._trace import TracedArray, refusals
from cinn._trace.checks import require_at_most, require_equal
from cinn._trace.lengths import Length, greatest, least
from cinn._trace.operands import as_integer
from cinn._trace.recording import now
from cinn._trace.sizes import as_size

_SHORTEST_TABLE = 17  # A shorter list is unrolled anyway.


class Indexed(StandIn):
    def __init__(self, count: Length | None, at: Callable[[Length], Any], source: object) -> None:
        self.count, self.at, self._source = count, at, source  # A count of None has no end.

    def parts(self) -> list[tuple[str, object]]:
        return [("", self._source)]

    def take(self) -> "Indexed":
        """The items that a loop over it would get."""
        return self

    def __iter__(self) -> Iterator[Any]:
        items = self.take()
        if items.count is not None and not isinstance(items.count, int):
            raise refusals.needs_fixed_length("this iteration")
        return map(items.at, itertools.count() if items.count is None else range(items.count))


class Range(Indexed):
    """A range with run-time bounds."""

    def __init__(self, *bounds: Any) -> None:
        ends = list(map(as_integer, bounds))
        start, stop, step = [0, *ends, 1] if len(ends) == 1 else [*ends, 1][:3]
        require_at_most(1, greatest(step, -step), "range() arg 3 must not be zero")
        super().__init__(
            greatest(-((start - stop) // step), 0), lambda i: as_size(start + i * step), ()
        )
        self.start, self.stop, self.step = map(as_size, (start, stop, step))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return range

    def __len__(self) -> Any:
        return as_size(self.count or 0)


class Cursor(Indexed):
    """An iterator, as `zip` gives. It can be used up only where it was made."""

    def __init__(self, count: Length | None, at: Callable[[Length], Any], source: object) -> None:
        super().__init__(count, at, source)
        self._birth, self._position = now(), 0

    def _advance(self, steps: int) -> int:
        journals = current().recording.journals
        if self._position < 0 or (journals and self._birth < journals[-1].start):
            raise shared_iterator()
        first, self._position = self._position, self._position + steps if steps else -1
        return first

    def take(self) -> Indexed:
        first = self._advance(0)
        count = None if self.count is None else greatest(self.count - first, 0)
        return Indexed(count, lambda i: self.at(i + first), self._source)

    def __iter__(self) -> "Cursor":
        return self

    def __next__(self) -> Any:
        if self.count is not None and not isinstance(self.count, int):
            raise refusals.needs_fixed_length("this iteration")
        if self.count is not None and self._position >= self.count:
            raise StopIteration
        return self.at(self._advance(1))


def shared_iterator() -> Exception:
    return refusals.needs_unrolling(
        "an iterator that is used in part, or inside another loop or branch than it was made in",
        "Loop over a range, and index what the iterator runs over.",
    )


def as_indexed(iterable: Any) -> Indexed | None:
    """None if only Python can iterate over it."""
    if is_a(iterable, Indexed):
        return iterable.take()  # type: ignore[no-any-return]
    if type(iterable) is range:
        start, step = iterable.start, iterable.step
        return Indexed(len(iterable), lambda i: as_size(start + i * step), ())
    if is_a(iterable, TracedArray):
        if not iterable.ndim:
            raise TypeError(f"{iterable.__class__.__name__!r} object of no axes is not iterable")
        return Indexed(iterable.dims[0], lambda i: iterable[as_size(i)], iterable)
    if type(iterable) is GrowingList:
        return Indexed(
            greatest(as_integer(iterable.__len__()), 0), lambda i: iterable[as_size(i)], iterable
        )
    is_long = iterable.__class__ in (list, tuple) and len(iterable) >= _SHORTEST_TABLE
    if is_long and as_table(list(iterable)):
        container = current().hooks.container
        return Indexed(len(iterable), lambda i: container(iterable)[as_size(i)], iterable)
    return None


def _can_be_indexed(iterable: Any) -> bool:
    return is_a(iterable, Indexed) or as_indexed(iterable) is not None


def enumerated(iterable: Any, start: Any = 0) -> Any:
    if not _can_be_indexed(iterable):
        return (
            ((start + i, item) for i, item in enumerate(iterable))
            if is_run_time(start)
            else enumerate(iterable, start)
        )
    return zipped(counted(start), iterable)


def counted(start: Any = 0, step: Any = 1) -> Cursor:
    return Cursor(None, lambda i: start + as_size(i) * step, ())


def zipped(*iterables: Any, strict: bool = False) -> Any:
    if (
        not iterables
        or not all(map(_can_be_indexed, iterables))
        or len(set(map(id, filter(lambda x: type(x) is Cursor, iterables))))
        < sum(type(x) is Cursor for x in iterables)
    ):
        return zip(*iterables, strict=strict)
    parts: list[Any] = list(map(as_indexed, iterables))
    count, *others = [part.count for part in parts if part.count is not None] or [None]
    for other in others:
        if strict:
            require_equal(count, other, "zip() has arguments of differing lengths")
        count = count if strict else least(count, other)
    return Cursor(count, lambda i: tuple(part.at(i) for part in parts), iterables)


def reversed_items(iterable: Any) -> Any:
    if (
        type(iterable) is Cursor
        or not (items := as_indexed(iterable))
        or (count := items.count) is None
    ):
        return reversed(iterable)
    return Cursor(count, lambda i: items.at(count - 1 - i), iterable)


def crossed(*iterables: Any, repeat: int = 1) -> Any:
    """`itertools.product`. It copies its arguments at once, so only ranges can wait."""
    if not iterables or any(x.__class__ is not range for x in iterables):
        return itertools.product(*iterables, repeat=repeat)
    parts: list[Any] = list(map(as_indexed, iterables * repeat))
    counts = [part.count for part in parts]

    def at(i: Length) -> tuple[Any, ...]:
        inner = [greatest(math.prod(counts[d + 1 :]), 1) for d in range(len(parts))]
        return tuple(p.at(i // n % greatest(p.count, 1)) for p, n in zip(parts, inner, strict=True))

    return Cursor(math.prod(counts), at, ())


def for_loop(
    iterable: Any,
    body: Callable[[Any], object],
    stopped: Callable[[], Any] | None = None,
    ignored: Iterable[str] = (),
    roots: object = (),
) -> None:
    """`stopped` says whether the body has asked for the end, if it can."""

    def step(item: Any) -> Flag:
        body(item)
        return negated(truth(stopped())) if stopped else True

    if type(iterable) is Either:
        distribute(lambda x, *_: for_loop(x, body, stopped, ignored, roots), iterable, body, roots)
    elif type(iterable) is GrowingList:
        # The body may append to it, as a search does to its queue.
        def step_and_test(i: Length) -> Flag:
            goes_on = step(iterable.item(as_size(i)))
            return both(goes_on, lambda: as_size(i + 1) < iterable.__len__())  # type: ignore[no-any-return]

        Loop([body, iterable, roots], ignored, None, step_and_test, True).run(
            truth(iterable.__len__())
        )
    elif (items := as_indexed(iterable)) is not None:
        Loop(
            [body, items, roots], ignored, items.count, lambda i: step(items.at(i)), bool(stopped)
        ).run()
    else:
        _iterate_in_python(iterable, step, ignored, (body, roots))


def _iterate_in_python(
    iterable: Any, step: Callable[[Any], Flag], ignored: Iterable[str], roots: tuple[Any, Any]
) -> None:
    iterator, goes_on = checked_iterator(iter(iterable)), True
    for item in iterator:
        goes_on = choose(
            goes_on, functools.partial(step, item), lambda: False, ignored, (*roots, item)
        )
        if goes_on is False:
            return
        if goes_on is not True and (
            iterator is iterable and not is_a(iterator, zip | enumerate | reversed)
        ):
            raise shared_iterator()


def checked_iterator(iterator: Any) -> Any:
    if any(scope.snapshot.has(iterator) for scope in current().scopes):
        raise shared_iterator()
    return iterator


def while_loop(
    test: Callable[[], Flag],
    body: Callable[[], object],
    stopped: Callable[[], Any] | None,
    ignored: Iterable[str],
) -> None:
    def step(_: Length) -> Flag:
        body()
        return choose(truth(stopped()) if stopped else False, lambda: False, test)  # type: ignore[no-any-return]

    Loop([body, test], ignored, None, step, may_stop=True).run(test())
