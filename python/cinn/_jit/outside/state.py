"""Gives each object from outside its stand-in, and collects what the function stores in them."""

import collections
import datetime
import decimal
import enum
import fractions
import functools
import pathlib
import re
from collections.abc import Callable, Hashable, Iterator
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    GenericAlias,
    MethodType,
    ModuleType,
    UnionType,
)
from typing import Any

import numpy as np

from cinn._core import Check, Dispatcher, Fetch
from cinn._jit import libraries
from cinn._jit.context import UNBOUND, current
from cinn._jit.flow.numbers import is_number
from cinn._jit.inputs import Inputs
from cinn._jit.outside import containers, functions, handles, instances
from cinn._jit.outside.reads import Reads, Source
from cinn._jit.outside.values import Values
from cinn._jit.parameters import Parameters
from cinn._jit.stand_ins import Deferred, Fields, Reference
from cinn._trace import TracedArray, refusals

_IMMUTABLE = (
    *(type(None), type(...), type(NotImplemented), int, float, complex, str, bytes, range, slice),
    *(frozenset, np.dtype, np.generic, re.Pattern, pathlib.PurePath),
    *(decimal.Decimal, fractions.Fraction, datetime.date, datetime.time, datetime.timedelta),
)
_DICTS = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter)
_CONSTANT = (
    type,
    ModuleType,
    enum.Enum,
    np.ufunc,
    GenericAlias,
    UnionType,
    np.finfo,
    np.iinfo,
    type(np.mgrid),
    type(np.ogrid),
)


def _is_constant(value: object) -> bool:
    """A type's alias, or the marker of a missing value, is one too."""
    is_marker = libraries.package_of(type(value)) in ("typing", "dataclasses")
    return isinstance(value, _CONSTANT) or is_marker or libraries.is_distribution(value)


def _new_dict(_: object) -> dict[Any, Any]:
    return {}


class Outside:
    def __init__(self, reads: Reads, inputs: Inputs, values: Values, options: Parameters) -> None:
        self.reads, self.inputs, self.values = reads, inputs, values
        self._options = options
        self.parameters: dict[str, str] = {}  # By the name of each argument.
        self.holders: list[object] = []  # Whatever keeps stores.
        self.names: dict[str, str] = {}  # What has been read, with a word on each.
        self._stores: list[tuple[int, Callable[[], list[Deferred]]]] = []
        self._found: dict[Any, Any] = {}
        self._stand_ins: dict[int, tuple[Any, int]] = {}  # And positions, by the ids of objects.
        self._positions: dict[int, int] = {}  # By the ids of stand-ins.
        self._fields: dict[Hashable, Fields] = {}

    def get(self, parent: int, fetch: Fetch, key: Any, name: str) -> Any:
        """The stand-in for what `fetch` finds, or `UNBOUND`."""
        identity = parent, fetch, id(key) if fetch == Fetch.CONSTANT else (type(key), key)
        if identity not in self._found:
            self._found[identity] = self._stand_in(self.reads.source(parent, fetch, key, name))
        return self._found[identity]

    def constant(self, value: Any, name: str) -> Any:
        """For an object that a library or a class has handed over."""
        return self.get(0, Fetch.CONSTANT, value, name)

    def anchor(self, constant: Any) -> int:
        """The position of a class or a module."""
        if id(constant) not in self._stand_ins:
            self.constant(constant, "")
        return self._stand_ins[id(constant)][1]

    def position_at(self, parent: int, fetch: Fetch, key: Any) -> int:
        """For a container that is only a step on the way to its items."""
        if (identity := (parent, fetch, key)) not in self._found:
            self._found[identity] = self.reads.check(
                self.reads.source(parent, fetch, key, ""), Check.PRESENT
            )
        return self._found[identity]  # type: ignore[no-any-return]

    def state_of_call(self) -> Reference:
        """A dict that each call makes anew."""
        return Reference(self.position_at(0, Fetch.APPLY, _new_dict))

    def own_item(self, position: int, key: str, name: str) -> Any:
        return self.get(self.position_at(position, Fetch.FIELD, "__dict__"), Fetch.ITEM, key, name)

    def position_of(self, stand_in: object) -> int | None:
        return self._positions.get(id(stand_in))

    def owns(self, value: object) -> bool:
        return id(value) in self._positions

    def input_arrays(self) -> list[TracedArray]:
        return [traced.array for traced in self.inputs]

    def note_argument(self, position: int, array: TracedArray) -> None:
        self._stand_ins.setdefault(id(self.reads.objects[position]), (array, position))

    def remember(self, position: int, stand_in: Any) -> Any:
        self._stand_ins[id(self.reads.objects[position])] = stand_in, position
        self._positions[id(stand_in)] = position
        return stand_in

    def watch(self, name: str, holder: object) -> None:
        """Makes regions, those that are open too, notice what is stored in `holder`."""
        self.holders.append(holder)
        for scope in current().scopes:
            scope.snapshot.add(name, holder)

    def fields(
        self, position: int, name: str, read: Callable[[Any], Any], changers: tuple[Any, Any]
    ) -> Fields:
        """The attributes or the items of an object. `changers` set and delete one."""
        if (position, changers) not in self._fields:
            fields = self._fields[position, changers] = Fields(name, read)
            self.watch(name, fields)
            self.add_stores(position, lambda: containers.stores_of(position, fields, *changers))
        return self._fields[position, changers]

    def add_stores(self, position: int, stores: Callable[[], list[Deferred]]) -> None:
        self._stores.append((position, stores))

    def stores(self) -> Iterator[Deferred]:
        """The calls that bring the real objects to the state of their stand-ins."""
        for _, stores in list(self._stores):
            yield from stores()

    def keep_stores_apart(self) -> None:
        positions = [position for _, position in self._stand_ins.values()]
        for position in {position for position, stores in list(self._stores) if stores()}:
            self.reads.keep_apart(position, positions)

    def before_region(self) -> None:
        for array in self.input_arrays():
            if array.storage.memory:
                array.storage.memory.settle(array)

    def _stand_in(self, source: Source) -> Any:
        value, check = source.value, functools.partial(self.reads.check, source)
        kind = type(value)
        if value is UNBOUND:
            check(Check.ABSENT)
            return value
        if issubclass(kind, TracedArray):
            raise refusals.escaped()
        if is_number(value) and kind not in (bool, np.bool_):
            number = self.values.number(source, self._parameter_of(source) in self._options.static)
            return self._listed(source, number)
        if _is_constant(value) or self._is_library_function(value):
            position = check(Check.IDENTITY, value)
            self._stand_ins.setdefault(id(value), (value, position))
            return value
        if isinstance(value, _IMMUTABLE):
            check(Check.VALUE, value)
            return self._listed(source, value)
        if id(value) in self._stand_ins:
            stand_in, position = self._stand_ins[id(value)]
            check(Check.SAME_AS, detail=position)
            return stand_in
        if libraries.package_of(kind) in ("pandas", "xarray"):
            raise refusals.labelled_array(kind, source.name)
        if isinstance(value, np.ndarray) or hasattr(kind, "__dlpack__"):
            axes = self._options.dynamic.get(self._parameter_of(source), {})
            array, position = self.values.array(source, axes)
            return self._listed(source, self.remember(position, array))
        return self._object(source, check(Check.CLASS, kind))

    def _object(self, source: Source, position: int) -> Any:
        value, name, kind = source.value, source.name, type(source.value)

        def part(attribute: str) -> Any:
            return self.get(position, Fetch.ATTRIBUTE, attribute, f"{name}.{attribute}")

        if isinstance(value, tuple):
            count, names = (
                self.reads.fix(position, Fetch.APPLY, len),
                getattr(kind, "_fields", None),
            )
            steps = [f".{field}" for field in names] if names else [f"[{i}]" for i in range(count)]
            items = [self.get(position, Fetch.ITEM, i, name + step) for i, step in enumerate(steps)]
            return tuple.__new__(kind, items) if kind is tuple or names else tuple(items)
        if kind is list:
            return self.remember(position, containers.OutsideList(position, name))
        if kind in _DICTS:
            return self.remember(position, containers.OutsideDict(position, name, kind))
        if kind is CellType:
            return self.remember(position, functions.cell_fields(position, name))
        if kind is FunctionType and hasattr(value.__globals__, "is_rewritten"):
            return value  # It belongs to a class that was defined while tracing.
        if kind is FunctionType:
            return functions.stand_in_for(position, name)
        if isinstance(value, Dispatcher):
            return self.remember(position, functions.Inlined(part("__wrapped__")))
        if isinstance(value, functools.partial):
            return self.remember(
                position, functools.partial(part("func"), *part("args"), **part("keywords"))
            )
        if (
            kind is MethodType and libraries.is_library(value.__func__)
        ) or kind is BuiltinMethodType:
            return getattr(part("__self__"), self.reads.fix(position, Fetch.ATTRIBUTE, "__name__"))
        if kind is MethodType:
            return self.remember(position, MethodType(part("__func__"), part("__self__")))
        if kind in (staticmethod, classmethod):
            return kind(part("__func__"))
        if kind is property:
            return property(part("fget"), part("fset"), part("fdel"))
        if kind is functools.cached_property:
            return instances.Cached(part("func"), value.attrname)
        if kind is type(functools.cache(len)):
            return self.remember(position, functions.Memoised(position, name, part("__wrapped__")))
        if kind is np.vectorize:
            return self.remember(
                position, current().hooks.callee(np.vectorize)(part("pyfunc"), part("otypes"))
            )
        if instances.is_plain_class(kind):
            return self.remember(position, instances.from_outside(position, name))
        return self.remember(position, handles.from_outside(position, name, kind))

    def _is_library_function(self, value: Any) -> bool:
        """One that wraps a user's function, or is bound to an object, leads on to more state."""
        if isinstance(
            value, functools.partial | Dispatcher | np.vectorize | staticmethod
        ) or not callable(value):
            return False
        owner, wrapped = getattr(value, "__self__", None), getattr(value, "__wrapped__", None)
        if not isinstance(owner, type(None) | ModuleType | np.ufunc) and not (
            isinstance(owner, type) and libraries.is_library(owner)
        ):
            return False
        is_ours = libraries.is_library(value if type(value) is FunctionType else type(value))
        return is_ours and (wrapped is None or libraries.is_library(wrapped))

    def _parameter_of(self, source: Source) -> str:
        """For what is in an argument's own containers. An attribute belongs to no option."""
        found = (
            p
            for path, p in self.parameters.items()
            if re.match(rf"{re.escape(path)}($|\[)", source.name)
        )
        return next(found, "\0")

    def _listed(self, source: Source, stand_in: Any) -> Any:
        if source.fetch != Fetch.PARENT and "__" not in source.name:
            is_traced = type(stand_in) is not type(source.value)
            is_input = is_traced and stand_in.known is None
            what = f"{stand_in.dtype}{list(stand_in.dims)}" if is_traced else f"{stand_in!r:.40}"
            self.names[source.name] = (
                f"{what}, {'an input' if is_input else 'a constant that is checked'}"
            )
        return stand_in
