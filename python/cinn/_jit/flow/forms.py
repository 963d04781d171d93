"""What several values have in common, so that the same variables can hold any of them.

Forms are a lattice: `join` gives the least one that covers two, and always succeeds.
"""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from cinn._jit.context import DEAD, UNBOUND
from cinn._jit.flow.snapshots import seal
from cinn._jit.stand_ins import Contents, Either, StandIn, is_a
from cinn._trace import Kind, TracedArray, refusals
from cinn._trace.array import Dtype
from cinn._trace.dtypes import INT64
from cinn._trace.lengths import Shape, is_run_time
from cinn._trace.primitives import filled, select
from cinn._trace.storage import Layout

Leaves = list[TracedArray]


class Form:
    """This one covers only `DEAD`, which every form takes and replaces by zeros."""

    def covers(self, value: Any) -> bool:
        return False

    def leaves(self, value: Any) -> Leaves:
        return []

    def built(self, leaves: Iterator[TracedArray]) -> Any:
        return DEAD

    def arrays(self, value: Any) -> list[TracedArray | None]:
        """The arrays in `value`, each at a position that depends on the form alone."""
        return []

    def opened(self) -> "Form":
        """A form that also covers other values like its own."""
        return self

    def joined(self, other: "Form") -> "Form | None":
        """None if only a union covers both."""
        return None

    def widened(self) -> "Form":
        """A form that a loop's iterations will soon stop widening."""
        return self


NOTHING = Form()


def join(a: Form, b: Form) -> Form:
    if isinstance(a, Union) or isinstance(b, Union) or not (both := _joined(a, b)):
        options: list[Form] = []
        for new in (o for f in (a, b) for o in getattr(f, "options", [f]) if o is not NOTHING):
            for i, option in enumerate(options):
                if both := _joined(option, new):
                    options[i] = both
                    break
            else:
                options.append(new)
        return Union(tuple(options))
    return both


def _joined(a: Form, b: Form) -> Form | None:
    if a is NOTHING or b is NOTHING or a == b:
        return b if a is NOTHING else a
    if isinstance(a, Fixed) and isinstance(b, Fixed) and isinstance(a.opened(), Group):
        return None  # A union keeps the identity of each.
    a, b = a.opened(), b.opened()
    return a.joined(b) or b.joined(a)


@dataclass(frozen=True, eq=False)
class Fixed(Form):
    """One value, which needs no variable."""

    value: Any
    opener: Callable[[], Form] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fixed) and self.covers(other.value)

    __hash__ = None  # type: ignore[assignment]

    def covers(self, value: Any) -> bool:
        is_plain = is_a(value, str | bytes | int | float | complex | range)
        return value is self.value or (
            is_plain and type(value) is type(self.value) and repr(value) == repr(self.value)
        )

    def built(self, leaves: Iterator[TracedArray]) -> Any:
        return self.value

    def opened(self) -> Form:
        return self.opener() if self.opener else self


@dataclass(frozen=True)
class Array(Form):
    dtype: Dtype
    rank: int
    layout: Layout
    dims: Shape = field(compare=False)  # The builder lets them change.

    def covers(self, value: Any) -> bool:
        is_array = is_a(value, TracedArray) and value.kind is Kind.ARRAY
        return is_array and (value.dtype, value.ndim) == (self.dtype, self.rank)

    def leaves(self, value: Any) -> Leaves:
        if value is DEAD:
            dims = tuple(n if isinstance(n, int) or not is_run_time(n) else 0 for n in self.dims)
            return [filled(0, self.dtype, dims)]
        return [value]

    def built(self, leaves: Iterator[TracedArray]) -> TracedArray:
        return TracedArray(next(leaves).variable, Kind.ARRAY, self.layout)

    def arrays(self, value: Any) -> list[TracedArray | None]:
        return [None if value is DEAD else value]

    def joined(self, other: Form) -> Form | None:
        if not isinstance(other, Array) or (self.dtype, self.rank) != (other.dtype, other.rank):
            return None
        return dataclasses.replace(self, layout=min(self.layout, other.layout))


def contents_of(value: Any) -> Contents | None:
    kind = type(value)
    if is_a(value, StandIn):
        return kind.contents(value)  # type: ignore[no-any-return]
    if is_a(value, tuple) or kind is list:
        return Contents(_sequence, kind, list(value))
    if kind in (dict, OrderedDict):
        return Contents(_mapping, (kind, tuple(value)), list(value.values()))
    return None


def _sequence(kind: type, items: list[Any]) -> Any:
    return items if kind is list else tuple.__new__(kind, items)


def _mapping(label: tuple[type, tuple[Any, ...]], items: list[Any]) -> Any:
    return label[0](zip(label[1], items, strict=True))


@dataclass(frozen=True)
class Group(Form):
    """A container, which passes as its items. What is built from them is another object."""

    make: Callable[[Any, list[Any]], Any]
    label: Any
    items: tuple[Form, ...]
    # The older containers that it may be. A change to one of those would not show in the other.
    originals: tuple[Any, ...] = field(default=(), compare=False)

    def _items_of(self, value: Any) -> list[Any] | None:
        if value is DEAD:
            return [DEAD] * len(self.items)
        found = contents_of(value)
        is_alike = found and (found.make, found.label, len(found.items)) == self._kind
        return found.items if found and is_alike else None

    @property
    def _kind(self) -> tuple[Any, ...]:
        return self.make, self.label, len(self.items)

    def _pairs(self, value: Any) -> Iterator[tuple[Form, Any]]:
        return zip(self.items, self._items_of(value) or [], strict=True)

    def covers(self, value: Any) -> bool:
        is_alike = self._items_of(value) is not None
        return is_alike and all(item is DEAD or f.covers(item) for f, item in self._pairs(value))

    def leaves(self, value: Any) -> Leaves:
        return [leaf for form, item in self._pairs(value) for leaf in form.leaves(item)]

    def arrays(self, value: Any) -> list[TracedArray | None]:
        return [array for form, item in self._pairs(value) for array in form.arrays(item)]

    def built(self, leaves: Iterator[TracedArray]) -> Any:
        made = self.make(self.label, [form.built(leaves) for form in self.items])
        if self.originals:
            seal_reassigned([made, *self.originals])
        return made

    def joined(self, other: Form) -> Form | None:
        if not isinstance(other, Group) or self._kind != other._kind:
            return None
        items = tuple(map(join, self.items, other.items))
        return Group(self.make, self.label, items, self.originals + other.originals)

    def widened(self) -> Form:
        return dataclasses.replace(self, items=tuple(form.widened() for form in self.items))


def seal_reassigned(containers: object) -> None:
    seal(
        containers,
        "a list, a dict or an object that a loop or a branch assigns, and that may have two names",
        "Change one container in place throughout, or make a new one each time, as by items[:].",
    )


@dataclass(frozen=True)
class Union(Form):
    options: tuple[Form, ...]

    def _position(self, value: Any) -> int:
        return next((i for i, form in enumerate(self.options) if form.covers(value)), -1)

    def _by_option(self, value: Any) -> list[Any]:
        given = value.options if type(value) is Either else [value]
        found = {self._position(option): option for option in given if option is not DEAD}
        if -1 in found or (value is not DEAD and len(found) < len(given)):
            raise refusals.needs_unrolling(
                "values that differ too much between the ways that a call may take",
                "Give each variable the same class, dtype and rank on every way.",
            )
        return [found.get(i, DEAD) for i in range(len(self.options))]

    def covers(self, value: Any) -> bool:
        return all(
            self._position(v) >= 0 for v in (value.options if type(value) is Either else [value])
        )

    def leaves(self, value: Any) -> Leaves:
        if type(value) is Either:
            selector = renumbered(value.selector, list(map(self._position, value.options)))
        else:
            selector = filled(max(self._position(value), 0), INT64)
        pairs = zip(self.options, self._by_option(value), strict=True)
        return [selector, *(leaf for form, option in pairs for leaf in form.leaves(option))]

    def arrays(self, value: Any) -> list[TracedArray | None]:
        pairs = zip(self.options, self._by_option(value), strict=True)
        return [array for form, option in pairs for array in form.arrays(option)]

    def built(self, leaves: Iterator[TracedArray]) -> Either:
        selector = TracedArray(next(leaves).variable, Kind.SCALAR)
        return Either(selector, [form.built(leaves) for form in self.options])

    def widened(self) -> Form:
        return Union(tuple(form.widened() for form in self.options))


def may_be_unbound(form: Form) -> bool:
    return isinstance(form, Union) and form.covers(UNBOUND)


def renumbered(selector: TracedArray, numbers: list[int]) -> TracedArray:
    """`numbers[selector]`."""
    if numbers == list(range(len(numbers))):
        return selector
    result = filled(numbers[-1], INT64)
    for old, new in enumerate(numbers[:-1]):
        result = select(selector == old, filled(new, INT64), result)
    return result
