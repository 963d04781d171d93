"""Stand-ins for a user's functions: the rewritten code, over globals that record each read."""

import builtins
import functools
import operator
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy as np

from cinn._core import Fetch
from cinn._errors import CinnValueError
from cinn._jit import rewriting
from cinn._jit.context import UNBOUND, current
from cinn._jit.outside.containers import ATTRIBUTES, OutsideDict
from cinn._jit.stand_ins import Fields, leaves_of
from cinn._trace import refusals

_CONTENTS = "cell_contents"
_KEYS = (type(None), bool, int, float, complex, str, bytes)


class OuterNames:
    """The variables of a function's closure, and then its globals."""

    def __init__(self, position: int) -> None:
        self._position = position
        self._free = current().outside.reads.objects[position].__code__.co_freevars
        self.package = current().outside.reads.objects[position].__globals__.get("__package__")

    def _place(self, name: str) -> tuple[Fields, str]:
        outside = current().outside
        if name in self._free:
            closure = outside.position_at(self._position, Fetch.FIELD, "__closure__")
            return outside.get(closure, Fetch.ITEM, self._free.index(name), name), _CONTENTS
        names: OutsideDict = outside.get(self._position, Fetch.FIELD, "__globals__", "globals()")
        names.name_items("")
        return names.fields, name

    def __getitem__(self, name: str) -> Any:
        fields, key = self._place(name)
        if (value := fields[key]) is not UNBOUND:
            return value
        if name in self._free or not hasattr(builtins, name):
            raise NameError(f"name {name!r} is not defined")
        return getattr(builtins, name)

    def __setitem__(self, name: str, value: Any) -> None:
        fields, key = self._place(name)
        fields[key] = value

    def __delitem__(self, name: str) -> None:
        self[name] = UNBOUND


class Globals(dict[str, Any]):
    """Python asks a subclass of dict for each global that it lacks."""

    def __init__(self, names: OuterNames, real: dict[str, Any], is_rewritten: bool) -> None:
        self._names, self.is_rewritten = names, is_rewritten
        self.update(
            {key: real[key] for key in ("__name__", "__package__", "__loader__") if key in real}
        )
        self.update(
            {rewriting.HOOKS: current().hooks, rewriting.OUTER: names, "__builtins__": builtins}
        )

    def __missing__(self, name: str) -> Any:
        value = self._names[name]
        return value if self.is_rewritten else current().hooks.routed(value)


def cell_fields(position: int, name: str) -> Fields:
    outside = current().outside
    read = lambda key: outside.get(position, Fetch.FIELD, key, name)  # noqa: E731
    return outside.fields(position, name, read, ATTRIBUTES)


def stand_in_for(position: int, name: str) -> Any:
    context = current()
    outside = context.outside
    real, code = (
        outside.reads.objects[position],
        outside.reads.fix(position, Fetch.FIELD, "__code__"),
    )
    names = OuterNames(position)
    if settings := [x.cell_contents for x in real.__closure__ or () if _holds_errstate(x)]:
        context.hooks.callee(np.errstate)(
            **{mode: getattr(settings[0], f"_{mode}") for mode in _MODES}
        )
        return outside.get(position, Fetch.FIELD, "__wrapped__", name)
    new = rewriting.rewritten(real)
    scope = Globals(names, real.__globals__, is_rewritten=new is not None)
    cells = tuple(CellType() for _ in (new or code).co_freevars)
    function = FunctionType(new or code, scope, real.__name__, None, cells)
    function.__qualname__ = real.__qualname__
    outside.remember(position, function)
    for free, cell in zip((new or code).co_freevars, cells, strict=True):
        cell.cell_contents = names[free] if free == "__class__" else scope[free]
    if code.co_argcount:
        function.__defaults__ = outside.get(
            position, Fetch.FIELD, "__defaults__", f"{name}.__defaults__"
        )
    if code.co_kwonlyargcount:
        defaults = outside.get(position, Fetch.FIELD, "__kwdefaults__", f"{name}.__kwdefaults__")
        function.__kwdefaults__ = defaults and defaults.copy()
    context.final_checks.append(
        functools.partial(_check_stores, function, len(scope), [c.cell_contents for c in cells])
    )
    return function


_MODES = ("all", "divide", "over", "under", "invalid")


def _holds_errstate(cell: CellType) -> bool:
    return type(_contents(cell)) is np.errstate


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return UNBOUND


def _check_stores(function: FunctionType, count: int, contents: list[Any]) -> None:
    """A store that the rewriter has not routed went to a private copy, and would be lost."""
    names = [name for name in [*function.__globals__][count:] if name != "__warningregistry__"]
    pairs = zip(function.__code__.co_freevars, function.__closure__ or (), contents, strict=True)
    if names := names + [name for name, cell, old in pairs if _contents(cell) is not old]:
        code = function.__code__
        raise refusals.refuse(
            f"a store to {names[0]} in {code.co_name} of {code.co_filename}:{code.co_firstlineno}",
            "Assign it with =, in a function that is defined in a file or a notebook.",
        )


class Inlined(functools.partial[Any]):
    """A jitted function that another one calls."""

    def __get__(self, instance: Any, kind: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def compile(self, *_: object, **__: object) -> None:
        raise CinnValueError.here(
            "inside a jitted function it is inlined, and has no executable of its own: compile or "
            "explain the outer function"
        )

    explain = compile


class Memoised(functools.partial[Any]):
    """A function under `functools.cache`. What its cache holds is outside state."""

    def __new__(cls, position: int, name: str, wrapped: Any) -> "Memoised":
        traced = functools.cache(wrapped)

        def call(*args: Any, **kwargs: Any) -> Any:
            if not all(type(x) in _KEYS for x in leaves_of((args, kwargs))):
                return traced(*args, **kwargs)
            lookup = operator.methodcaller("__call__", *args, **kwargs)
            return current().outside.get(position, Fetch.APPLY, lookup, f"{name}()")

        return super().__new__(cls, call)

    __get__ = Inlined.__get__
