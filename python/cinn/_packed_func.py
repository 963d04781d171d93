"""`PackedFunc` and the registry, which Python shares with C++."""

from collections.abc import Callable
from typing import Any

from cinn import _core
from cinn._errors import CinnValueError, expect, unexpected


class _ReturnSlot:
    """Where a raw function leaves its result."""

    def __init__(self) -> None:
        self.value: object = None

    def set(self, v: object) -> None:
        self.value = v


_RawFunction = Callable[[tuple[Any, ...], _ReturnSlot], object]


def _check_callable(subject: str, fn: object) -> None:
    if not callable(fn):
        raise unexpected(subject, "a callable", fn)


class PackedFunc:
    """A function that Python and C++ can both call, from any thread.

    It takes and gives bools, ints, floats, strings, `Expr`s, arrays, lists of those and None. A
    `CINNValue` stands for its content. Two are equal when they share a body.
    """

    __slots__ = ("_native",)

    def __init__(self, fn: _RawFunction) -> None:
        """Wraps a raw `fn(args, rv)`, which gives its result to `rv.set`."""
        _check_callable("PackedFunc", fn)

        def call(*args: object) -> object:
            result = _ReturnSlot()
            fn(args, result)
            return result.value

        self._native = _core.Function(call)

    @classmethod
    def _wrap(cls, native: _core.Function) -> "PackedFunc":
        function = cls.__new__(cls)
        function._native = native
        return function

    def __call__(self, *args: object) -> Any:
        return self._native(*args)

    def __eq__(self, other: object) -> bool:
        return self._native == other._native if isinstance(other, PackedFunc) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._native)


class Registry:
    """The process's functions by name. An instance is a name that waits for its body."""

    def __init__(self, name: str, override: bool = False) -> None:
        if _core.find_function(name) is not None and not override:
            raise CinnValueError.here(
                f'a function named "{name}" is already registered; pass override=True to replace it'
            )
        self._name = name
        self._override = bool(override)

    def set_body(self, packed: PackedFunc) -> "Registry":
        native = expect("set_body", packed, PackedFunc)._native
        _core.register_function(self._name, native, self._override)
        return self

    @staticmethod
    def register(name: str, override: bool = False) -> "Registry":
        """Starts a registration, which `set_body` completes."""
        return Registry(name, override)

    @staticmethod
    def get(name: str) -> PackedFunc | None:
        native = _core.find_function(name)
        return None if native is None else PackedFunc._wrap(native)

    @staticmethod
    def remove(name: str) -> bool:
        """Gives whether there was such a function."""
        return _core.remove_function(name)

    @staticmethod
    def list_names() -> list[str]:
        return _core.function_names()


def get_global_func(name: str) -> PackedFunc | None:
    """The function registered under `name`, if there is one."""
    return Registry.get(name)


def register_packed_func(
    name: str, override: bool = False
) -> Callable[[Callable[..., object]], PackedFunc]:
    """A decorator that registers any callable. It gets plain values, not boxes."""
    entry = Registry.register(name, override)

    def decorate(fn: Callable[..., object]) -> PackedFunc:
        _check_callable("register_packed_func", fn)
        packed = PackedFunc._wrap(_core.Function(fn))
        entry.set_body(packed)
        return packed

    return decorate


def register(name: str, override: bool = False) -> Callable[[_RawFunction], PackedFunc]:
    """A decorator that registers a raw `fn(args, rv)`."""
    entry = Registry.register(name, override)

    def decorate(fn: _RawFunction) -> PackedFunc:
        packed = PackedFunc(fn)
        entry.set_body(packed)
        return packed

    return decorate
