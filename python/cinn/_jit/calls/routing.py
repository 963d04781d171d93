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
from cinn._jit.flow.iterating import Indexed, Range
from cinn._jit.flow.lists import GrowingList
from cinn._jit.flow.numbers import is_number
from cinn._jit.known_arrays import adopted, computed_plainly
from cinn._jit.outside.containers import OutsideDict, OutsideList, plain_containers
from cinn._jit.outside.instances import Instance
from cinn._jit.stand_ins import Either, is_a, is_run_time, leaves_of, mapped
from cinn._trace import Kind, TracedArray, library, refusals
from cinn._trace.checks import require_at_most
from cinn._trace.functions import special
from cinn._trace.implements import Gives
from cinn._trace.operands import as_axis
from cinn._trace.sizes import as_size
from cinn._trace.table import TABLE, lookup

# A larger constant costs more to keep and to read than to make in a kernel.
_MOST_KNOWN_ELEMENTS = 4096
_FILLS = {
    getattr(np, name + like)
    for name in ("zeros", "ones", "empty", "full")
    for like in ("", "_like")
}
_CHEAP_TO_MAKE = {*_FILLS, np.eye, np.identity, np.tri, np.meshgrid}
_JOINS = (np.stack, np.vstack, np.hstack, np.column_stack, np.concatenate)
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
        if kind is Flat:
            return leaf.array.flatten()
        if kind is Range:
            return Router().apply(np.arange, leaf.start, leaf.stop, leaf.step)
        if is_a(leaf, Instance) and hasattr(kind, "__array__"):
            return kind.__array__(leaf)
        return current().hooks.unrouted(leaf)

    return mapped(value, converted)


class Flat(Indexed):
    """`x.flat`."""

    def __init__(self, array: Any) -> None:
        super().__init__(math.prod(array.dims), lambda i: self[as_size(i)], array)
        self.array = array

    def _key(self, key: Any) -> Any:
        if self.array.ndim == 1:
            return key
        count = self.array.size
        flat = call_numpy(np.arange, count)[key] if not is_number(key) else key + count * (key < 0)
        return call_numpy(np.unravel_index, flat, self.array.shape)

    def __getitem__(self, key: Any) -> Any:
        return self.array[self._key(key)].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        self.array[self._key(key)] = value


class Router:
    def apply(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = as_operands((args, kwargs))
        leaves = list(leaves_of((args, kwargs)))
        if any(type(x) is Either for x in leaves):
            return distribute(self.apply, function, *args, **kwargs)
        if function is np.ndarray.flat:
            return Flat(args[0])
        if (
            function is np.ufunc.__call__
            and args[0] not in (np.equal, np.not_equal)
            and any(x is None for x in args)
        ):
            raise TypeError(f"unsupported operand type for {args[0].__name__}: 'NoneType'")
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
    recording = current().recording
    sizes: list[Any] = []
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
    if args and type(args[0]) is GrowingList and function in _JOINS:
        return _joined_items(function, args[0].as_array(), *args[1:], **kwargs)
    args, kwargs = as_operands((args, kwargs))
    router, leaves = Router(), list(leaves_of((args, kwargs)))
    if any(type(x) is Either for x in leaves):
        return distribute(call_numpy, function, *args, **kwargs)
    if not is_run_time(leaves) and not _is_of_ufunc(function):
        return router.apply(function, *args, **kwargs)
    if _is_of_ufunc(function):
        # A ufunc checks its arguments and hands itself over, unless the arrays are in lists.
        args = tuple(
            router.apply(np.array, x) if type(x) is list and is_run_time(x) else x for x in args
        )
    elif function in TABLE or special.generated(function) or library.serves(function):
        return router.apply(function, *args, **kwargs)
    # The code of any other may need no more than shapes, or call what the table has.
    return adopted(function(*args, **kwargs))


def _joined_items(function: Any, items: Any, axis: int = 0) -> Any:
    """As `function` joins the rows of `items`, whose number only a call knows."""
    require_at_most(1, items.dims[0], "need at least one array to join")
    if function is np.stack or (function is np.column_stack and items.ndim <= 2):
        return np.moveaxis(items, 0, axis if function is np.stack else -1).copy()
    while items.ndim < (3 if function is np.vstack else 2):
        items = items[:, None]
    axis = as_axis(
        int(items.ndim > 2) if function in (np.hstack, np.column_stack) else axis, items.ndim - 1
    )
    count, *shape = items.shape
    shape[axis] *= count
    return np.moveaxis(items, 0, axis).copy().reshape(shape)


def _is_of_ufunc(function: Any) -> bool:
    owner = getattr(function, "__self__", function)
    return isinstance(owner, np.ufunc) or getattr(function, "__objclass__", None) is np.ufunc


def checked_errstate(**modes: Any) -> Any:
    if any(mode in ("raise", "call", "log") for mode in modes.values() if isinstance(mode, str)):
        raise refusals.refuse(
            "np.errstate that raises or calls back, since kernels do not check",
            "Put it around the call of the jitted function, or test the result with np.isfinite.",
        )
    return np.errstate(**modes)
