"""What the values that stand in for the user's objects have in common."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from cinn._jit.context import UNBOUND, current
from cinn._trace import TracedArray, refusals


class Contents(NamedTuple):
    """A container taken apart. `make(label, items)` gives another like it."""

    make: Callable[[Any, list[Any]], Any]
    label: Any
    items: list[Any]


class StandIn:
    """Some subclasses hand every attribute to the user's class, so call these through `type`."""

    __slots__ = ()

    def parts(self) -> Iterable[tuple[str, object]]:
        """What it leads to, each with the end of its name."""
        return ()

    def contents(self) -> Contents | None:
        """None if it counts by its identity alone."""
        return None


class Fields(StandIn):
    """Attributes or items. A store stays here, in front of what `read` finds in the real object."""

    def __init__(self, name: str, read: Callable[[Any], Any] = lambda key: UNBOUND) -> None:
        self.name = name  # It has a place for the key.
        self.stored: dict[Any, Any] = {}
        self.last_read: dict[Any, Any] = {}
        self._read = read

    def read(self, key: Any) -> Any:
        self.last_read[key] = self._read(key)
        return self.last_read[key]

    def __getitem__(self, key: Any) -> Any:
        return self.stored[key] if key in self.stored else self.read(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.stored[key] = value
        current().recording.on_change((id(self), key))

    def parts(self) -> Iterator[tuple[str, object]]:
        return ((f".{key}", value) for key, value in self.stored.items())


class Reference(StandIn):
    """The real object that the dispatcher has at a position."""

    def __init__(self, position: int) -> None:
        self.position = position


class Deferred(StandIn):
    """A call that waits for the run-time values among its arguments. Most make text."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def parts(self) -> Iterator[tuple[str, object]]:
        return (("", argument) for argument in self.arguments)

    def contents(self) -> Contents:
        return Contents(_deferred, (type(self), self.function), list(self.arguments))


class Text(Deferred):
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return str

    def __add__(self, other: object) -> "Text":
        return Text(operator.add, self, other)

    def __radd__(self, other: object) -> "Text":
        return Text(operator.add, other, self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    def _refuse(self, *_: object) -> Any:
        raise refusals.needs_unrolling(
            "this use of text that holds a run-time value",
            "Only print, raise, store or return such text, or add other text to it.",
        )

    __eq__ = __hash__ = __len__ = __bool__ = __str__ = __format__ = __getitem__ = _refuse


def _deferred(label: tuple[type[Deferred], Callable[..., Any]], items: list[Any]) -> Deferred:
    return label[0](label[1], *items)


def deferred_call(function: Any, args: Iterable[Any], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """The arguments of a `Deferred` for any call, even of a function that only a call knows."""
    if not kwargs and not is_a(function, StandIn):
        return function, *args
    return _call, function, tuple(args), kwargs


def _call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return function(*args, **kwargs)


class Either(StandIn):
    """One of values that are too unlike to share a variable, such as None and an array.

    An operation on it is a branch on `selector`, so an option that it fails for fails only the
    calls that have that option.
    """

    __slots__ = ("options", "selector")
    __array_ufunc__ = None
    options: list[Any]
    selector: TracedArray

    def __init__(self, selector: TracedArray, options: list[Any]) -> None:
        object.__setattr__(self, "selector", selector)
        object.__setattr__(self, "options", options)

    def parts(self) -> Iterator[tuple[str, object]]:
        return (("", option) for option in self.options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__name__":
            raise AttributeError(name)
        return current().hooks.callee(getattr)(self, name)

    def _refuse(self, *_: object, **__: object) -> Any:
        raise refusals.needs_unrolling(
            "this use of a value whose class depends on the way that a call takes",
            "Give it the same class, dtype and rank on every way, and before the loop too.",
        )

    __bool__ = __hash__ = __len__ = __index__ = __float__ = __str__ = __array__ = _refuse

    def __iter__(self) -> Iterator[Any]:
        return iter(tuple(current().hooks.distribute(tuple, self)))

    def __setattr__(self, name: str, value: object) -> None:
        current().hooks.callee(setattr)(self, name, value)


def _distributed(function: Callable[..., Any], is_reflected: bool = False) -> Callable[..., Any]:
    step = -1 if is_reflected else 1
    return lambda *operands: current().hooks.distribute(function, *operands[::step])


ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
]
OPERATORS = [
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "neg",
    "pos",
    "abs",
    "invert",
    "getitem",
    "setitem",
]

for _name in [*ARITHMETIC, *(f"i{name}" for name in ARITHMETIC), *OPERATORS]:
    setattr(Either, f"__{_name}__", _distributed(getattr(operator, f"__{_name}__")))
for _name in ARITHMETIC:
    setattr(Either, f"__r{_name}__", _distributed(getattr(operator, f"__{_name}__"), True))


def is_a(value: object, kind: Any) -> bool:
    """By its real class, since a stand-in claims to be of another."""
    return issubclass(type(value), kind)


def length_of(value: Any) -> Any:
    """`len(value)`, which only a call may know."""
    if is_a(value, TracedArray):
        return value.shape[0] if value.ndim else len(value)
    for name in ("_length", "__len__") if is_a(value, StandIn) else ():
        if method := getattr(type(value), name, None):
            return method(value)
    return len(value)


def leaves_of(value: object) -> Iterator[Any]:
    """What is in Python's own containers, at any depth."""
    if is_a(value, tuple | list):
        for item in value:  # type: ignore[attr-defined]
            yield from leaves_of(item)
    elif is_a(value, dict):
        yield from leaves_of(list(value.values()))  # type: ignore[attr-defined]
    elif type(value) is slice:
        yield from (value.start, value.stop, value.step)
    else:
        yield value


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """`value` with its leaves changed. A container in which none changes stays that object."""
    if is_a(value, tuple | list):
        items = [mapped(item, change) for item in value]
        if all(map(operator.is_, items, value)):
            return value
        return tuple.__new__(type(value), items) if is_a(value, tuple) else items
    if is_a(value, dict):
        old = list(value.values())
        return value if (new := mapped(old, change)) is old else dict(zip(value, new, strict=True))
    if type(value) is slice:
        old = [value.start, value.stop, value.step]
        return value if (new := mapped(old, change)) is old else slice(*new)
    return change(value)


def is_run_time(value: object) -> bool:
    """Whether any part of it has no value while tracing."""
    return any(
        is_a(leaf, StandIn) or (is_a(leaf, TracedArray) and leaf.known is None)
        for leaf in leaves_of(value)
    )
