"""Attributes and items of the objects that cannot record their own reads."""

import functools
import inspect
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from cinn._core import Fetch
from cinn._jit import libraries
from cinn._jit.calls.routing import Router, call_numpy
from cinn._jit.context import UNBOUND, current
from cinn._jit.flow.branches import distribute
from cinn._jit.flow.columns import as_table
from cinn._jit.flow.lists import let_grow
from cinn._jit.known_arrays import adopted
from cinn._jit.outside.containers import ATTRIBUTES, OutsideDict
from cinn._jit.outside.instances import bound, class_fields
from cinn._jit.stand_ins import Either, Fields, StandIn, is_a, is_run_time, leaves_of
from cinn._trace import TracedArray, refusals
from cinn._trace.dtypes import INT64
from cinn._trace.operands import as_traced
from cinn._trace.primitives import require

_MOST_OPTIONS = 32
_GRIDS = {id(np.mgrid): False, id(np.ogrid): True}  # Whether it is sparse.
_METHODS = (FunctionType, property, classmethod, staticmethod)
_own = object.__getattribute__


def owner(value: Any) -> Any:
    """What to read an attribute of `value` from, or to store one in."""
    kind = type(value)
    if is_a(value, TracedArray | StandIn) or kind in (list, dict, tuple, str):
        return value
    if kind is ModuleType:
        return value if libraries.is_library(value) and _is_constant(value) else _Members(value)
    if kind is FunctionType:
        return value if current().outside.position_of(value) is None else _Members(value)
    is_users = kind is super or not libraries.is_library(value if is_a(value, type) else kind)
    return _Members(value) if is_users else value


def _is_constant(module: ModuleType) -> bool:
    """Whether what it holds stays as it is. Its functions may still have effects."""
    return libraries.package_of(module) not in ("sys", "os")


class _Members:
    """For a module, a class, a function, `super()`, or a named tuple or an enum with methods."""

    def __init__(self, value: Any) -> None:
        object.__setattr__(self, "value", value)

    def __getattribute__(self, name: str) -> Any:
        value = _own(self, "value")
        if type(value) is super:
            found = _inherited(value, name)
        elif type(value) in (ModuleType, FunctionType):
            found = _fields_of(value)[name]
        elif is_a(value, type) and not name.startswith("__"):
            found = _class_member(value, name)
        else:
            found = _method(value, name)
        return getattr(value, name) if found is UNBOUND else found

    def __setattr__(self, name: str, new: Any) -> None:
        value = _own(self, "value")
        if type(value) in (ModuleType, FunctionType) or is_a(value, type):
            _fields_of(value)[name] = new
        else:
            setattr(value, name, new)

    def __delattr__(self, name: str) -> None:
        setattr(self, name, UNBOUND)


# These give `UNBOUND` for a member that Python or a library defines.


def _inherited(proxy: Any, name: str) -> Any:
    instance, kind = _own(proxy, "__self__"), _own(proxy, "__self_class__")
    later = kind.__mro__[kind.__mro__.index(_own(proxy, "__thisclass__")) + 1 :]
    base = next((base for base in later if name in vars(base)), object)
    if libraries.is_library(base):
        return UNBOUND
    return bound(class_fields(base)[name], None if instance is kind else instance, kind)


def _class_member(kind: type, name: str) -> Any:
    fields = class_fields(kind)
    found = fields[name]
    is_users = _user_defines(kind, name) or name in fields.stored
    return bound(found, None, kind) if is_users and found is not UNBOUND else UNBOUND


def _method(value: Any, name: str) -> Any:
    kind = value if is_a(value, type) else type(value)
    if not _user_defines(kind, name):
        return UNBOUND
    member = inspect.getattr_static(kind, name)
    if libraries.is_library(type(member)) and not isinstance(member, _METHODS):
        return UNBOUND
    return bound(class_fields(kind)[name], None if kind is value else value, kind)


def _user_defines(kind: type, name: str) -> bool:
    return any(name in vars(base) for base in kind.__mro__ if not libraries.is_library(base))


def _fields_of(value: Any) -> Fields:
    outside = current().outside
    if is_a(value, type):
        return class_fields(value)
    if type(value) is ModuleType:
        names = outside.get(outside.anchor(value), Fetch.ATTRIBUTE, "__dict__", value.__name__)
        names.name_items(f"{value.__name__}.")
        return names.fields  # type: ignore[no-any-return]
    position: Any = outside.position_of(value)
    read = lambda name: outside.own_item(position, name, f"{value.__name__}.{name}")  # noqa: E731
    return outside.fields(position, value.__name__ + ".{}", read, ATTRIBUTES)


def container(value: Any) -> Any:
    """What to read an item of `value` from, or to store one in."""
    if is_a(value, list | tuple | range | dict | str | OutsideDict):
        return _Items(value)
    return _Indexer(value) if type(value).__module__.startswith("numpy") else value


class _Items:
    """Python's own containers, indexed by a run-time value."""

    def __init__(self, items: Any) -> None:
        self._items = items

    def __getitem__(self, key: Any) -> Any:
        items = self._items
        if type(key) is Either:
            return distribute(lambda all_items, one: container(all_items)[one], items, key)
        is_unknown_number = is_a(key, TracedArray) and key.known is None and not key.ndim
        if not is_unknown_number or isinstance(items, dict):
            return items[key]
        if key.dtype.kind == "f":
            raise TypeError("indices must be integers or slices, not float")
        index = as_traced(key, INT64) if key.dtype.kind == "b" else key
        if table := as_table(list(items)):
            return table(index)
        if current().outside.values.follows_a_loop(key) or not 0 < len(items) <= _MOST_OPTIONS:
            return items[key]
        current().recording.on_need(key, True)
        position = as_traced(index, INT64)
        require(
            (position >= -len(items)) & (position < len(items)), "index out of range", IndexError
        )
        return distribute(lambda item: item, Either(position % len(items), list(items)))

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is Either:
            distribute(
                lambda items, one: container(items).__setitem__(one, value), self._items, key
            )
            return
        if is_a(self._items, list) and is_a(key, TracedArray) and key.known is None:
            let_grow(self._items, [value])
        self._items[key] = value

    def __delitem__(self, key: Any) -> None:
        del self._items[key]


class _Indexer:
    """`np.mgrid`, `np.r_` and their like, and the plain arrays whose dtype cannot be traced."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __getitem__(self, key: Any) -> Any:
        value, parts = self._value, key if type(key) is tuple else (key,)
        if is_a(value, np.ndarray | np.generic) or value is np.s_ or value is np.index_exp:
            return adopted(value)[key] if is_run_time(key) else adopted(value[key])
        is_whole = all(x is None or x.__class__ is int for x in leaves_of(key))
        if id(value) in _GRIDS and (is_whole or is_run_time(key)):
            lines = list(map(_line, parts))
            grids = call_numpy(np.meshgrid, *lines, indexing="ij", sparse=_GRIDS[id(value)])
            if type(key) is slice:
                return lines[0]
            return grids if _GRIDS[id(value)] else call_numpy(np.stack, grids)
        if not is_run_time(key):
            return Router().apply(functools.partial(type(value).__getitem__, value), key)
        if (value is np.r_ or value is np.c_) and not any(type(x) is str for x in parts):
            pieces = [_line(x) if type(x) is slice else x for x in parts]
            return call_numpy(np.hstack if value is np.r_ else np.column_stack, pieces)
        return value[key]

    def __setitem__(self, key: Any, new: Any) -> None:
        if is_run_time((key, new)):
            raise refusals.write_to_plain_array()
        self._value[key] = new


def _line(part: slice) -> Any:
    """As NumPy's grids read a slice. An imaginary step is a number of points."""
    start, step = 0 if part.start is None else part.start, 1 if part.step is None else part.step
    if type(step) is complex:
        return call_numpy(np.linspace, start, part.stop, int(abs(step)))
    return call_numpy(np.arange, start, part.stop, step)
