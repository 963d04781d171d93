"""Stand-ins for the instances of a user's classes, whether from outside or made while tracing."""

import abc
import copy
import functools
import inspect
import typing
from collections.abc import Callable
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

from cinn._core import Fetch
from cinn._jit import libraries
from cinn._jit.context import UNBOUND, current
from cinn._jit.outside.containers import ATTRIBUTES
from cinn._jit.stand_ins import ARITHMETIC, OPERATORS, Contents, Deferred, Fields, StandIn
from cinn._trace import refusals

_PLAIN_BASES = (object, abc.ABC, typing.Generic, typing.Protocol, SimpleNamespace)
_SPECIAL = [
    *OPERATORS,
    *(prefix + name for name in ARITHMETIC for prefix in ("", "r", "i")),
    *[
        "call",
        "len",
        "iter",
        "next",
        "reversed",
        "contains",
        "delitem",
        "bool",
        "int",
        "float",
        "index",
        "hash",
    ],
    *["enter", "exit", "str", "repr", "format", "round", "array"],
]
_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE, which every class statement sets.
_OWN_FIELDS = object.__setattr__, object.__delattr__


def is_plain_class(kind: type) -> bool:
    """Whether all the state of its instances is in their attributes."""
    if kind in (object, SimpleNamespace):
        return True
    return bool(kind.__flags__ & _HEAP_TYPE) and all(
        base in _PLAIN_BASES
        or base.__module__ == "collections.abc"
        or not libraries.is_library(base)
        for base in kind.__mro__
    )


def class_fields(kind: type) -> Fields:
    outside = current().outside
    position = outside.anchor(kind)

    def read(name: str) -> Any:
        for base in kind.__mro__[1:]:
            if (
                not libraries.is_library(base)
                and name not in vars(kind)
                and name in class_fields(base).stored
            ):
                return class_fields(base)[name]
        return outside.get(position, Fetch.MEMBER, name, f"{kind.__name__}.{name}")

    return outside.fields(position, kind.__name__ + ".{}", read, ATTRIBUTES)


def bound(member: Any, instance: Any, kind: type) -> Any:
    """What Python makes of a member of a class when it is read."""
    bind = getattr(type(member), "__get__", None)
    return member if bind is None else bind(member, instance, kind)


class Cached:
    """As `functools.cached_property`."""

    def __init__(self, function: Callable[[Any], Any], name: str) -> None:
        self._function, self._name = function, name

    def __get__(self, instance: Any, kind: type) -> Any:
        value = fields_of(instance)[self._name] = self._function(instance)
        return value


class Instance(StandIn):
    """It hands every attribute to the user's class, so its own are read by `_own`."""

    __slots__ = ("__dict__", "__weakref__", "_fields", "_kind", "_position")
    __array_ufunc__ = None

    def __getattribute__(self, name: str) -> Any:
        kind = _own(self, "_kind")
        if name == "__class__":
            return kind
        if name in ("__copy__", "__deepcopy__") and not _has(kind, name):
            return _own(self, name)
        if name == "__dict__":
            return attributes_of(self)
        member = inspect.getattr_static(kind, name, None) if _has(kind, name) else None
        if _is_data_descriptor(member):
            return bound(class_fields(kind)[name], self, kind)
        if (value := fields_of(self)[name]) is not UNBOUND:
            return value
        if _has(kind, name) and type(member) is not MemberDescriptorType:
            return bound(class_fields(kind)[name], self, kind)
        if _has(kind, "__getattr__"):
            return _special(self, "__getattr__")(name)
        raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        kind = _own(self, "_kind")
        if inspect.isfunction(kind.__setattr__):
            _special(self, "__setattr__")(name, value)
        elif _has(kind, name) and _is_data_descriptor(inspect.getattr_static(kind, name)):
            member = class_fields(kind)[name]
            type(member).__set__(member, self, value)
        else:
            fields_of(self)[name] = value

    def __delattr__(self, name: str) -> None:
        getattr(self, name)
        fields_of(self)[name] = UNBOUND

    def parts(self) -> list[tuple[str, object]]:
        return [("", fields_of(self))]

    def contents(self) -> Contents:
        attributes = attributes_of(self)
        return Contents(_rebuilt, (_own(self, "_kind"), tuple(attributes)), [*attributes.values()])

    def __copy__(self) -> Any:
        make, label, items = Instance.contents(self)
        return make(label, items)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        make, label, items = Instance.contents(self)
        return make(label, copy.deepcopy(items, memo))


_own = object.__getattribute__


def fields_of(instance: Instance) -> Fields:
    return _own(instance, "_fields")  # type: ignore[no-any-return]


def _has(kind: type, name: str) -> bool:
    return any(name in vars(base) for base in kind.__mro__)


def _is_data_descriptor(member: Any) -> bool:
    return hasattr(type(member), "__set__") and type(member) is not MemberDescriptorType


def _special(instance: Instance, name: str) -> Any:
    kind = _own(instance, "_kind")
    return bound(class_fields(kind)[name], instance, kind)


def attributes_of(instance: Instance) -> dict[str, Any]:
    fields, position = fields_of(instance), _own(instance, "_position")
    if position is None:
        return fields.stored
    names = current().outside.reads.fix(position, Fetch.APPLY, _attribute_names)
    found = {name: fields[name] for name in (*names, *fields.stored)}
    return {name: value for name, value in found.items() if value is not UNBOUND}


def _attribute_names(real: Any) -> tuple[str, ...]:
    members = (entry for base in type(real).__mro__ for entry in vars(base).items())
    slots = [name for name, x in members if type(x) is MemberDescriptorType and name != "__dict__"]
    return (*getattr(real, "__dict__", ()), *slots)


@functools.cache
def _class_with(names: frozenset[str]) -> type[Instance]:
    """Python finds special methods in an object's real class, and asks whether it has them."""

    def forward(name: str) -> Callable[..., Any]:
        return lambda self, /, *args, **kwargs: _special(self, name)(*args, **kwargs)

    members: dict[str, Any] = {"__hash__": object.__hash__, "__slots__": ()}
    return type("Instance", (Instance,), members | {name: forward(name) for name in names})


def _instance(kind: type, fields: Fields, position: int | None) -> Instance:
    if inspect.isfunction(kind.__getattribute__):
        raise refusals.refuse(f"{kind.__name__}, which has __getattribute__", "Use __getattr__.")
    names = (f"__{name}__" for name in [*_SPECIAL, "get", "set"])
    own = frozenset(
        name
        for name in names
        if inspect.isroutine(member := getattr(kind, name, None))
        and not libraries.is_library(member)
    )
    instance = object.__new__(_class_with(own))
    # What `object.__setattr__` stores, as a frozen dataclass does, then lands in the fields too.
    slots = {"_kind": kind, "_fields": fields, "_position": position, "__dict__": fields.stored}
    for name, value in slots.items():
        object.__setattr__(instance, name, value)
    return instance


def new_instance(kind: type) -> Instance:
    return _instance(kind, Fields(kind.__name__ + ".{}", lambda name: _default(kind, name)), None)


def _default(kind: type, name: str) -> Any:
    """A plain value in the class stands for the attribute until that is stored."""
    is_plain = _has(kind, name) and not hasattr(type(inspect.getattr_static(kind, name)), "__get__")
    return class_fields(kind)[name] if is_plain else UNBOUND


def _rebuilt(label: tuple[type, tuple[str, ...]], items: list[Any]) -> Instance:
    instance = new_instance(label[0])
    fields_of(instance).stored.update(zip(label[1], items, strict=True))
    return instance


def from_outside(position: int, name: str) -> Instance:
    outside = current().outside
    kind, has_dict = type(real := outside.reads.objects[position]), hasattr(real, "__dict__")

    def read(field: str) -> Any:
        if (
            not _has(kind, field)
            or type(inspect.getattr_static(kind, field)) is MemberDescriptorType
        ):
            return outside.get(position, Fetch.FIELD, field, f"{name}.{field}")
        # Only its own dict tells whether it hides the member of its class.
        own = outside.own_item(position, field, f"{name}.{field}") if has_dict else UNBOUND
        return _default(kind, field) if own is UNBOUND else own

    changers = ATTRIBUTES if kind is SimpleNamespace else _OWN_FIELDS
    return _instance(kind, outside.fields(position, name + ".{}", read, changers), position)


def as_deferred(instance: Instance, convert: Callable[[Any], Any] = dict) -> Deferred:
    """The call that makes a real object with the attributes that it has now."""
    return Deferred(_real, _own(instance, "_kind"), convert(dict(attributes_of(instance))))


def _real(kind: Any, attributes: dict[str, Any]) -> Any:
    real = kind.__new__(kind)
    for name, value in attributes.items():
        if value is not UNBOUND:
            (setattr if kind is SimpleNamespace else object.__setattr__)(real, name, value)
    return real
