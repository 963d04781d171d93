"""Sends each operation on an array to NumPy, to the tracer's table or to a library step."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cinn._errors import CinnTraceError
from cinn._jit.calls import numbers
from cinn._jit.context import current
from cinn._jit.flow.branches import distribute
from cinn._jit.flow.iterating import Range
from cinn._jit.flow.lists import GrowingList
from cinn._jit.known_arrays import adopted, computed_plainly
from cinn._jit.outside.containers import OutsideDict, OutsideList, plain_containers
from cinn._jit.outside.instances import Instance
from cinn._jit.stand_ins import Either, is_a, leaves_of, mapped
from cinn._trace import Kind, TracedArray, library, refusals
from cinn._trace.functions import special
from cinn._trace.implements import Gives
from cinn._trace.table import TABLE, lookup

# A larger constant costs more to keep and to read than to make in a kernel.
_MOST_KNOWN_ELEMENTS = 4096
_FILLS = {
    getattr(np, name + like)
    for name in ("zeros", "ones", "empty", "full")
    for like in ("", "_like")
}
_CHEAP_TO_MAKE = {*_FILLS, np.eye, np.identity, np.tri, np.meshgrid}
_UNINITIALISED: dict[Any, Any] = {np.empty: np.zeros, np.empty_like: np.zeros_like}


@contextlib.contextmanager
def unrouted() -> Iterator[None]:
    """Within it, an operation on an array is the tracer's own."""
    recording = current().recording
    router, recording.router = recording.router, None
    try:
        yield
    finally:
        recording.router = router


def as_operands(value: Any) -> Any:
    """`value`, with no stand-in but arrays and `Either`s."""

    def converted(leaf: Any) -> Any:
        kind = type(leaf)
        if kind in (OutsideList, OutsideDict):
            return as_operands(plain_containers(leaf))
        if kind is GrowingList:
            return leaf.as_array()
        if kind is Range:
            return Router().apply(np.arange, leaf.start, leaf.stop, leaf.step)
        if is_a(leaf, Instance) and hasattr(kind, "__array__"):
            return kind.__array__(leaf)
        return current().hooks.unrouted(leaf)

    return mapped(value, converted)


class Router:
    def apply(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = as_operands((args, kwargs))
        leaves = list(leaves_of((args, kwargs)))
        if any(type(x) is Either for x in leaves):
            return distribute(self.apply, function, *args, **kwargs)
        arrays = [x for x in leaves if is_a(x, TracedArray)]
        unknown = [x for x in arrays if x.known is None]
        kwargs.pop("like", None)
        if not unknown and (result := self._plainly(function, args, kwargs)) is not NotImplemented:
            return result
        if own := numbers.METHODS.get(function):
            return own(*args, **kwargs)
        try:
            return self._traced(function, *_with_plain_operands(function, args, kwargs))
        except CinnTraceError:
            # NumPy itself can make the call if all its arrays come from outside.
            current().outside.values.pin_if_enough(unknown)
            raise

    def among_numbers(self, ufunc: Any, operands: tuple[Any, ...]) -> Any:
        with unrouted():
            return numbers.operate(ufunc, operands)

    def _plainly(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        traced = functools.partial(self._traced, function, args, kwargs)
        if function in _CHEAP_TO_MAKE and not current().choices.unrolls_all and _is_large(traced):
            return NotImplemented
        plain = _UNINITIALISED.get(function, function) if callable(function) else function.__get__
        return computed_plainly(plain, args, kwargs, traced)

    def _traced(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with unrouted():
            if function not in TABLE and (generated := special.generated(function)):
                return generated(*args, **kwargs)
            if library.serves(function):
                return library.call(function, args, kwargs)
            return lookup(function)(*args, **kwargs)


def _is_large(make: Any) -> bool:
    recording, sizes = current().recording, []
    refusal = recording.refusal
    with contextlib.suppress(CinnTraceError):
        recording.builder.record(lambda: sizes.extend(math.prod(x.dims) for x in leaves_of(make())))
    recording.refusal = refusal
    return sum(sizes) > _MOST_KNOWN_ELEMENTS


def _with_plain_operands(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The table treats a plain array as known. One that it views or writes to must stay traced."""

    def plain(x: Any) -> Any:
        return (
            x
            if not is_a(x, TracedArray) or x.kind is not Kind.ARRAY or x.known is None
            else x.known
        )

    kept = set()
    if function in TABLE:
        _, implementation, gives, _ = TABLE[function].args
        names = implementation.__code__.co_varnames[: implementation.__code__.co_argcount]
        kept = {i for i, name in enumerate(names) if name == "out"}
        kept |= {int(function is np.ufunc.at)} if gives is Gives.ITS_OWN else set()
    args = tuple(x if i in kept else mapped(x, plain) for i, x in enumerate(args))
    return args, {name: x if name == "out" else mapped(x, plain) for name, x in kwargs.items()}


def call_numpy(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For any pure function of NumPy's or SciPy's, whether or not it would hand itself over."""
    router = Router()
    if isinstance(owner := getattr(function, "__self__", function), np.ufunc):
        method = getattr(np.ufunc, "__call__" if owner is function else function.__name__)
        if owner is function and len(args) > owner.nin:
            args, kwargs = args[: owner.nin], {**kwargs, "out": args[owner.nin :]}
        if "out" in kwargs and not isinstance(kwargs["out"], tuple):
            kwargs = {k: v for k, v in kwargs.items() if k != "out"} | (
                {"out": (kwargs["out"],)} if kwargs["out"] is not None else {}
            )
        return router.apply(method, owner, *args, **kwargs)
    args, kwargs = as_operands((args, kwargs))
    is_known = all(
        not is_a(x, TracedArray | Either) or (is_a(x, TracedArray) and x.known is not None)
        for x in leaves_of((args, kwargs))
    )
    has_own_way = function in TABLE or special.generated(function) or library.serves(function)
    if is_known or has_own_way or hasattr(function, "_implementation"):
        return router.apply(function, *args, **kwargs)
    # Its own code may need no more than shapes, or call what the table has.
    return adopted(distribute(function, *args, **kwargs))


def checked_errstate(**modes: Any) -> Any:
    if any(mode in ("raise", "call", "log") for mode in modes.values() if isinstance(mode, str)):
        raise refusals.refuse(
            "np.errstate that raises or calls back, since kernels do not check",
            "Put it around the call of the jitted function, or test the result with np.isfinite.",
        )
    return np.errstate(**modes)
