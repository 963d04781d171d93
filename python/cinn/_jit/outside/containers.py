"""Stand-ins for lists and dicts from outside. They read no more than the function asks for, so
a list that only grows causes no new compile."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any

from cinn._core import Check, Fetch
from cinn._jit import libraries
from cinn._jit.context import UNBOUND, Restart, current
from cinn._jit.flow.forms import contents_of
from cinn._jit.stand_ins import Contents, Deferred, Either, Fields, Reference, StandIn, is_a
from cinn._trace import refusals

ITEMS = operator.setitem, operator.delitem
ATTRIBUTES = setattr, delattr


def stores_of(position: int, fields: Fields, set_field: Any, delete: Any) -> list[Deferred]:
    stores = []
    for key, value in list(fields.stored.items()):
        if value is UNBOUND or (type(value) is Either and any(x is UNBOUND for x in value.options)):
            stores.append(
                Deferred(_store_or_delete, set_field, delete, Reference(position), key, value)
            )
        elif value is not fields.last_read.get(key, UNBOUND):
            stores.append(Deferred(set_field, Reference(position), key, value))
    return stores


def _store_or_delete(set_field: Any, delete: Any, target: Any, key: Any, value: Any) -> None:
    set_field(target, key, value)
    if value is UNBOUND:
        delete(target, key)


class OutsideList(StandIn):
    def __init__(self, position: int, name: str) -> None:
        self._position, self._name = position, name
        self._appended: list[Any] = []  # These follow the real items, once the call has run.
        self._sent = Fields(f"{{}} of {name}")  # A region's items are appended as it runs.
        self._sent["count"] = 0
        self._shadow: list[Any] | None = None  # All the items, if one has been replaced or removed.
        current().outside.watch(name, self._sent)
        current().outside.add_stores(position, self._stores)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return list

    def parts(self) -> list[tuple[str, object]]:
        return [("", self._shadow)]

    def contents(self) -> Contents | None:
        return contents_of(list(self))

    def _stores(self) -> list[Deferred]:
        target = Reference(self._position)
        if self._shadow is not None:
            return [Deferred(operator.setitem, target, slice(None), tuple(self._shadow))]
        return [Deferred(list.extend, target, tuple(self._appended))] * bool(self._appended)

    def _send(self, item: Any) -> None:
        call = Deferred(list.append, Reference(self._position), item)
        current().effects.perform(f"{self._name}.append", call, keeps_arrays=True)
        self._sent["count"] += 1

    def append(self, item: Any) -> None:
        if self._shadow is not None:
            self._shadow.append(item)
        elif self._name in (streamed := current().choices.streamed):
            self._send(item)
        elif current().scopes:
            streamed.add(self._name)
            raise Restart
        else:
            self._appended.append(item)

    def extend(self, items: Iterable[Any]) -> None:
        current().hooks.for_each(items, self.append, self)

    def __iadd__(self, items: Iterable[Any]) -> "OutsideList":
        self.extend(items)
        return self

    def _length(self) -> Any:
        if self._shadow is not None:
            return len(self._shadow)
        own = current().outside.get(self._position, Fetch.APPLY, len, f"len({self._name})")
        return own + self._sent["count"] + len(self._appended)

    def __len__(self) -> int:
        return operator.index(self._length())

    def _read(self, index: int) -> Any:
        if type(count := self._sent["count"]) is not int or count:
            raise refusals.needs_unrolling(
                f"a read of {self._name} after a loop or a branch has appended to it",
                "Keep the items that are needed in variables too.",
            )
        return current().outside.get(self._position, Fetch.ITEM, index, f"{self._name}[{index}]")

    def __iter__(self) -> Iterator[Any]:
        if self._shadow is not None:
            return iter(self._shadow)
        return iter([*map(self._read, range(len(self) - len(self._appended))), *self._appended])

    def __getitem__(self, key: Any) -> Any:
        if self._shadow is not None or type(key) is not int:
            return current().hooks.container(list(self))[key]
        if -len(self._appended) <= key < 0:
            return self._appended[key]
        found = self._read(key + len(self._appended) if key < 0 else key)
        return list(self)[key] if found is UNBOUND else found

    def _changeable(self) -> list[Any]:
        if self._shadow is None:
            self._shadow, self._appended = list(self), []
            current().outside.watch(self._name, self._shadow)
        return self._shadow

    def __setitem__(self, key: Any, value: Any) -> None:
        self._changeable()[key] = value

    def __delitem__(self, key: Any) -> None:
        del self._changeable()[key]

    def __radd__(self, other: Any) -> Any:
        return other + list(self)

    def __getattr__(self, name: str) -> Any:
        return getattr(
            list(self)
            if name in ("copy", "count", "index")
            else self._changeable()
            if hasattr(list, name)
            else [],
            name,
        )


def _reading(name: str) -> Callable[..., Any]:
    def method(self: Any, *others: Any) -> Any:
        plain = self.__class__
        return getattr(plain(self), name)(
            *(plain(x) if type(x) is type(self) else x for x in others)
        )

    return method


for _name in [
    "add",
    "mul",
    "rmul",
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "contains",
    "reversed",
    "repr",
]:
    setattr(OutsideList, f"__{_name}__", _reading(f"__{_name}__"))


class OutsideDict(StandIn, MutableMapping[Any, Any]):
    def __init__(self, position: int, name: str, kind: type) -> None:
        self._position, self._name, self._kind = position, name, kind
        self._prefix: str | None = None
        self.fields = current().outside.fields(position, f"{name}[{{!r}}]", self._read, ITEMS)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._kind

    def name_items(self, prefix: str) -> None:
        """For a dict whose items are variables or attributes."""
        self._prefix, self.fields.name = prefix, prefix + "{}"

    def contents(self) -> Contents | None:
        return contents_of(self.copy())

    def _read(self, key: Any) -> Any:
        outside = current().outside
        if is_a(key, StandIn) and (position := outside.position_of(key)) is not None:
            source = outside.reads.source(position, Fetch.PARENT, None, "")
            outside.reads.check(source, Check.IDENTITY, key := source.value)
        elif is_a(key, StandIn):
            return UNBOUND  # It was made while tracing.
        name = f"{self._name}[{key!r}]" if self._prefix is None else f"{self._prefix}{key}"
        return current().outside.get(self._position, Fetch.ITEM, key, name)

    def __contains__(self, key: object) -> bool:
        found = self.fields[key]
        if type(found) is Either and any(option is UNBOUND for option in found.options):
            raise refusals.needs_unrolling(
                f"a test for {self._name}[{key!r}], which only some calls or iterations store",
                "Add the item before the loop or the branch.",
            )
        return found is not UNBOUND

    def get(self, key: Any, default: Any = None) -> Any:
        return self.fields[key] if key in self else default

    def __getitem__(self, key: Any) -> Any:
        if (found := self.fields[key]) is not UNBOUND:
            return found
        if self._kind is defaultdict:
            name = f"{self._name}.default_factory"
            if make := current().outside.get(self._position, Fetch.FIELD, "default_factory", name):
                self[key] = current().hooks.callee(make)()
                return self[key]
        elif hasattr(self._kind, "__missing__"):
            return 0
        raise KeyError(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.fields[key] = value

    def __delitem__(self, key: Any) -> None:
        if key not in self:
            raise KeyError(key)
        self.fields[key] = UNBOUND

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def __iter__(self) -> Iterator[Any]:
        outside = current().outside
        real = outside.reads.fix(self._position, Fetch.APPLY, tuple)
        keys = [k if libraries.is_library(type(k)) else outside.constant(k, "a key") for k in real]
        return iter(
            [
                key
                for key in {**dict.fromkeys(keys), **self.fields.stored}
                if key not in self.fields.stored or key in self
            ]
        )

    def __len__(self) -> int:
        return len([*iter(self)])

    def copy(self) -> dict[Any, Any]:
        return dict(self.items())

    def __or__(self, other: Any) -> dict[Any, Any]:
        return {**self, **other}

    def __ror__(self, other: Any) -> dict[Any, Any]:
        return {**other, **self}

    def __repr__(self) -> str:
        return repr(self.copy())


def plain_containers(value: Any) -> Any:
    """A real list or dict for a stand-in of one."""
    if type(value) is OutsideDict:
        return value.copy()
    return list(value) if type(value) is OutsideList else value
