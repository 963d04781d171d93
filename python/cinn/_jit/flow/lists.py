"""Lists whose length only a call knows. Their items have one form, with an array for each leaf."""

import functools
from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from cinn._jit.context import DEAD, UNBOUND, Restart, current
from cinn._jit.flow.classifying import form_of
from cinn._jit.flow.columns import as_columns, as_one_array, common_form, decoded, fits_columns
from cinn._jit.flow.forms import NOTHING, Form, Group, Leaves, join, seal_reassigned
from cinn._jit.flow.numbers import Number, python_number
from cinn._jit.flow.snapshots import seal
from cinn._jit.stand_ins import Deferred, Fields, StandIn
from cinn._trace import Kind, TracedArray, refusals, regions
from cinn._trace.dtypes import INT64
from cinn._trace.integers import ROOMY
from cinn._trace.lengths import greatest
from cinn._trace.operands import as_integer, as_traced
from cinn._trace.primitives import conformed, copied, require, sliced, taken
from cinn._trace.storage import Storage


def _refusal(what: str) -> Exception:
    return refusals.needs_unrolling(
        f"{what} a list whose length is known only at run time",
        "Keep numbers, arrays of one shape or tuples of those in it, or turn it into an array.",
    )


def let_grow(plain: list[Any], items: Iterable[Any] = ()) -> None:
    """Starts again with a `GrowingList` for `plain`, if it is known where that is made."""
    current().note_change(plain)
    if (entry := current().list_sites.get(id(plain))) is not None:
        _widen(entry[1], [form_of(x) for x in (*plain, *items) if x is not UNBOUND])


def _widen(site: Hashable, forms: list[Form]) -> None:
    lists = current().choices.lists
    old = lists.get(site)
    new = functools.reduce(join, (form.opened() for form in forms), old or NOTHING).widened()
    if site is not None and new != old and fits_columns(new):
        lists[site] = new
        raise Restart


class Queue(list[Any]):
    """A deque with no limit, as a list, so that it too can become a `GrowingList`."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return deque

    def popleft(self) -> Any:
        return self.pop(0)

    def appendleft(self, item: Any) -> None:
        self.insert(0, item)


class GrowingList(StandIn):
    __array_ufunc__ = None

    def __init__(self, site: Hashable, form: Form, columns: Leaves, start: Any, stop: Any) -> None:
        self._site, self._item, self._kind = site, form, list
        # The columns have room to spare. `pop(0)` only moves the start.
        self._state = Fields(f"the {{}} of the list from {site}")
        self._state.stored.update(columns=tuple(columns), start=start, stop=stop)
        self._copies = Storage()  # A write to an array that was appended puts this in doubt.

    @classmethod
    def of(cls, site: Hashable, form: Form, items: list[Any]) -> "GrowingList":
        if common_form(items, form).widened() != form:
            _widen(site, list(map(form_of, items)))
            raise _refusal("these items in")
        made = cls(site, form, as_columns(form, items), 0, len(items))
        made._kind = items.__class__
        for item in items if not isinstance(form, Number) else ():
            made._watch(item)
        return made

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._kind

    def _watch(self, item: Any) -> None:
        seal(item, "an item of a list whose length only a call knows", "Replace the whole item.")
        for array in self._item.arrays(item):
            if array is not None:
                array.storage.maybe_shared.append(self._copies)

    def parts(self) -> list[tuple[str, object]]:
        return [("", self._state)]

    def _form(self, originals: tuple[object, ...]) -> Form:
        return Items(self._item, originals)

    def __len__(self) -> Any:
        return self._state["stop"] - self._state["start"]

    def columns(self) -> Leaves:
        """Those of the items alone."""
        self._copies.check_readable()
        start, length = as_integer(self._state["start"]), greatest(as_integer(self.__len__()), 0)
        parts = (sliced(x, 0, start, start + length) for x in self._state["columns"])
        return [conformed(x, (length, *x.dims[1:])) for x in parts]

    def append(self, item: Any) -> None:
        stop = self._state["stop"]
        needed = as_traced(stop + 1, INT64)
        self._put([regions.with_room(x, needed) for x in self._state["columns"]], stop, item)
        self._state["stop"] = stop + 1

    def _put(self, columns: Leaves, position: Any, item: Any) -> None:
        if join(self._item, form_of(item).opened()).widened() != self._item:
            _widen(self._site, [form_of(item)])
            raise _refusal("this item in")
        self._watch(item)
        at, rows = regions.size_of(as_traced(position, INT64)), self._item.leaves(item)
        if any(row.dims != x.dims[1:] for x, row in zip(columns, rows, strict=True)):
            raise _refusal("arrays of differing shapes in")
        pairs = zip(columns, rows, strict=True)
        self._state["columns"] = tuple(regions.updated(x, [at], row) for x, row in pairs)

    def extend(self, items: Iterable[Any]) -> None:
        current().hooks.for_each(items, self.append, self)

    def __iadd__(self, items: Iterable[Any]) -> Any:  # type: ignore[misc]
        self.extend(items)
        return self

    def _position(self, index: Any, problem: str) -> Any:
        index, length = as_traced(index, INT64), as_traced(self.__len__(), INT64)
        require((index >= -length) & (index < length), problem, IndexError)
        return as_traced(self._state["start"], INT64) + index + length * (index < 0)

    def _item_at(self, position: TracedArray) -> Any:
        self._copies.check_readable()
        item = self._item.built(taken(x, position, 0) for x in self._state["columns"])
        self._watch(item)
        return item

    def item(self, index: Any) -> Any:
        """For an index that is known to lie from zero to the length."""
        return self._item_at(as_traced(self._state["start"] + index, INT64))

    def __getitem__(self, key: Any) -> Any:
        if type(key) is not slice:
            return self._item_at(self._position(key, "list index out of range"))
        return self.rearranged(key)

    def rearranged(self, key: Any) -> "GrowingList":
        """A new list of the items that a slice, or an array of positions, picks."""
        if not (columns := [copied(x[key]) for x in self.columns()]):
            raise _refusal("this slice of")
        return GrowingList(None, self._item, columns, 0, columns[0].shape[0])

    def __setitem__(self, key: Any, item: Any) -> None:
        if type(key) is slice:
            raise _refusal("an assignment to a slice of")
        position = self._position(key, "list assignment index out of range")
        self._put(self._state["columns"], position, item)

    def pop(self, index: Any = -1) -> Any:
        if type(index) is not int or index not in (0, -1):
            raise _refusal("pop from the middle of")
        item = self._item_at(self._position(index, "pop from empty list"))
        self._state["stop" if index else "start"] += index or 1
        return item

    def popleft(self) -> Any:
        return self.pop(0)

    def copy(self) -> "GrowingList":
        return self[:]  # type: ignore[no-any-return]

    def take_over(self, other: "GrowingList") -> None:
        self._state.stored.update(other._state.stored)

    def reverse(self) -> None:
        self.take_over(self[::-1])

    def clear(self) -> None:
        self._state.stored.update(start=0, stop=0)

    def as_array(self) -> TracedArray:
        """`np.array` of it."""
        if self._item is NOTHING:
            return as_traced([])
        if (array := as_one_array(self._item, iter(self.columns()))) is None:
            raise _refusal("an array of")
        return copied(array)

    def as_deferred(self) -> Deferred:
        items = Deferred(functools.partial(decoded, self._item), self.__len__(), *self.columns())
        return items if self._kind is list else Deferred(self._kind, items)

    def __getattr__(self, name: str) -> Any:
        if not hasattr(self._kind, name) or name.startswith("_"):
            raise AttributeError(f"'list' object has no attribute {name!r}")
        if name not in ("sort", "index", "count"):
            raise _refusal(f"{name}() of")
        return functools.partial(current().hooks.LIST_METHODS[name], self)

    def _refuse(self, *_: object) -> Any:
        raise _refusal("this use of")

    __iter__ = __add__ = __radd__ = __mul__ = __eq__ = __delitem__ = _refuse
    __hash__ = None  # type: ignore[assignment]


def as_growing(items: Any) -> GrowingList | None:
    """None if its items cannot be kept in columns."""
    if type(items) is GrowingList:
        return items
    form = common_form(items).widened()
    return GrowingList.of(None, form, items) if fits_columns(form) else None


@dataclass(frozen=True)
class Items(Form):
    """The form of a `GrowingList` that passes from one name to another."""

    item: Form
    originals: tuple[object, ...] = field(default=(), compare=False)

    def covers(self, value: Any) -> bool:
        return type(value) in (list, GrowingList)

    def leaves(self, value: Any) -> Leaves:
        if type(value) is not GrowingList:
            value = GrowingList.of(None, self.item, [] if value is DEAD else value)
        elif value._item != self.item:
            _widen(value._site, [self.item])
            raise _refusal("items of differing classes in")
        value._copies.check_readable()
        state = value._state
        return [*(as_traced(state[end], INT64) for end in ("start", "stop")), *state["columns"]]

    def built(self, leaves: Iterator[TracedArray]) -> GrowingList:
        ends = [python_number(next(leaves), (0, ROOMY)) for _ in range(2)]
        columns = [TracedArray(next(leaves).variable, Kind.ARRAY) for _ in self.item.leaves(DEAD)]
        made = GrowingList(None, self.item, columns, *ends)
        seal_reassigned([made, *self.originals])
        return made

    def joined(self, other: Form) -> Form | None:
        if isinstance(other, Group) and other.label is list:
            items = [form.opened() for form in other.items]
        elif isinstance(other, Items):
            items = [other.item]
        else:
            return None
        item = functools.reduce(join, items, self.item).widened()
        return Items(item, self.originals + other.originals)
