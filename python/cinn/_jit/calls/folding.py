"""Comprehensions, and the built-in functions that run over their arguments, as loops."""

import functools
import operator
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from cinn._jit.context import current
from cinn._jit.flow.branches import Flag, compared, distribute, negated, picked, truth
from cinn._jit.flow.iterating import Indexed, for_loop
from cinn._jit.flow.lists import GrowingList, Queue
from cinn._jit.stand_ins import Either, Fields, StandIn, is_a
from cinn._trace import TracedArray, refusals

_NOTHING = "nothing yet"  # It is found by its identity.


class Sink(StandIn):
    """Takes the elements of a comprehension, and keeps what they have come to so far."""

    def __init__(
        self,
        combine: Callable[[Any, Any], Any],
        start: Any,
        is_final: Callable[[Any], Flag] | None = None,
        roots: object = (),
    ) -> None:
        self._combine, self._is_final, self._roots = combine, is_final, roots
        self.state = Fields("a comprehension's {}")
        self.state["value"] = start

    def parts(self) -> list[tuple[str, object]]:
        return [("", self.state), ("", self._roots)]

    def __call__(self, element: Any) -> None:
        self.state["value"] = self._combine(self.state["value"], element)

    def is_done(self) -> Flag:
        return self._is_final(self.state["value"]) if self._is_final else False


def feed(sink: Sink, iterable: Any, body: Callable[[Any], object]) -> None:
    for_loop(iterable, body, sink._is_final and sink.is_done, roots=sink)


def for_each(iterable: Any, action: Callable[[Any], object], roots: object) -> None:
    for_loop(iterable, action, roots=roots)


class Stream(StandIn):
    """A generator expression that one of these functions is about to run."""

    def __init__(self, feeder: Callable[[Sink], None]) -> None:
        self.feeder = feeder

    def parts(self) -> list[tuple[str, object]]:
        return [("", self.feeder)]

    def __iter__(self) -> Iterator[Any]:
        return iter(list(_collected([], self.feeder)))


def listed(site: Hashable, value: Any) -> Any:
    """Notes where a list is made, in case it must be made as a `GrowingList`."""
    if type(value) not in (list, Queue):
        return value
    context = current()
    if site in context.choices.lists and not context.choices.unrolls_all:
        return GrowingList.of(site, context.choices.lists[site], value)
    context.list_sites[id(value)] = value, site
    return value


def comprehension(site: Hashable, feeder: Callable[[Sink], None]) -> Any:
    return _collected(listed(site, []), feeder)


def _collected(items: Any, feeder: Callable[[Sink], None]) -> Any:
    feeder(Sink(lambda _, element: items.append(element), None, roots=items))
    return items


def mapped_list(function: Callable[[Any], Any], iterable: Any) -> Any:
    items = listed((function is _same, refusals.user_place()), [])
    for_each(iterable, lambda item: items.append(function(item)), (items, function))
    return items


def _same(item: Any) -> Any:
    return item


def as_list(iterable: Any = (), /) -> Any:
    if type(iterable) is GrowingList:
        return iterable.copy()
    if type(iterable) is Stream:
        return comprehension((as_list, refusals.user_place()), iterable.feeder)
    is_long = is_a(iterable, Indexed) or (is_a(iterable, TracedArray) and iterable.known is None)
    return mapped_list(_same, iterable) if is_long else list(iterable)


def first(stream: "Stream", *default: Any, missing: Exception | None = None) -> Any:
    """`next` of a generator expression."""

    def is_found(found: Any) -> Flag:
        return distribute(is_found, found) if type(found) is Either else found is not _NOTHING

    def finish(found: Any) -> Any:
        if found is _NOTHING and not default:
            raise missing or StopIteration
        return default[0] if found is _NOTHING else found

    found = folded(stream, Sink(lambda _, element: element, _NOTHING, is_found))
    return distribute(finish, found) if type(found) is Either else finish(found)


def folded(iterable: Any, sink: Sink) -> Any:
    if type(iterable) is Stream:
        iterable.feeder(sink)
    else:
        feed(sink, iterable, sink)
    return sink.state["value"]


def total(iterable: Any, /, start: Any = 0) -> Any:
    if not is_a(iterable, GrowingList) and iterable.__class__ in (list, tuple):
        return sum(iterable, start)  # Python may compensate a sum of its own floats.
    return folded(iterable, Sink(operator.add, start))


def product(iterable: Any, /, *, start: Any = 1) -> Any:
    return folded(iterable, Sink(operator.mul, start))


def _search(wanted: bool, iterable: Any, /) -> Any:
    return folded(
        iterable, Sink(lambda _, element: truth(element), not wanted, truth if wanted else negated)
    )


def _extreme(
    is_better: Callable[[Any, Any], Any], /, *args: Any, key: Any = None, **default: Any
) -> Any:
    """As in Python, the first of equal ones wins, and so does a NaN that comes first."""
    measure = current().hooks.callee(key) if key else None

    def combine(best: Any, element: Any) -> Any:
        new = (element, measure(element)) if measure else element

        def against(old: Any) -> Any:
            if old is _NOTHING:
                return new
            return picked(
                truth(compared(is_better, *((new[1], old[1]) if measure else (new, old)))), new, old
            )

        return distribute(against, best) if type(best) is Either else against(best)

    def finish(best: Any) -> Any:
        if best is _NOTHING and not default:
            raise ValueError("min() or max() of an empty iterable")
        return default["default"] if best is _NOTHING else best[0] if measure else best

    if len(args) != 1:
        return finish(functools.reduce(combine, args, _NOTHING))
    best = folded(args[0], Sink(combine, _NOTHING, roots=key))
    return distribute(finish, best) if type(best) is Either else finish(best)


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    sum: total,
    any: functools.partial(_search, True),
    all: functools.partial(_search, False),
    min: functools.partial(_extreme, operator.lt),
    max: functools.partial(_extreme, operator.gt),
}
