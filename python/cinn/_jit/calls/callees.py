"""Decides what runs in the place of each function that the user's code calls."""

import builtins
import enum
import functools
import random
import sys
from collections import ChainMap
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from cinn._core import Dispatcher, Fetch
from cinn._jit import libraries
from cinn._jit.calls import (
    built_ins,
    distributions,
    draws,
    maths,
    members,
    numbers,
    ordering,
    texts,
)
from cinn._jit.calls.routing import as_operands, call_numpy, unrouted
from cinn._jit.context import current
from cinn._jit.flow.branches import distribute
from cinn._jit.outside import handles, instances
from cinn._jit.outside.effects import ARGUMENTS
from cinn._jit.stand_ins import Deferred, Either, StandIn, deferred_call, is_a, is_run_time, mapped
from cinn._trace import TracedArray, refusals

_OWN_WAYS: dict[Any, Callable[..., Any]] = {
    **built_ins.FUNCTIONS,
    **texts.FUNCTIONS,
    np.random.default_rng: functools.partial(
        draws.new_generator, np.random.default_rng, np.random.Generator
    ),
    **{
        kind: functools.partial(draws.new_generator, kind, kind)
        for kind in (np.random.RandomState, random.Random)
    },
    sys.exit: sys.exit,
    eval: lambda *args: _evaluate(*args),
    np.random.seed: lambda *args: callee(np.random.mtrand._rand.seed)(*args),
}
_ADDING = ("add", "append", "appendleft", "extend", "update", "discard", "clear")
_WRITING = (*texts.LOGGING, "write", "flush")


def callee(function: Any) -> Any:
    kind = type(function)
    if kind is FunctionType and hasattr(function.__globals__, "is_rewritten"):
        return function
    if kind is Routed:
        return callee(unrouted_value(function))
    if kind is Either:
        return functools.partial(
            distribute, lambda f, *args, **kwargs: callee(f)(*args, **kwargs), function
        )
    if is_a(function, StandIn) or not callable(function):
        return function
    if hasattr(kind, "cache_info") and hasattr(
        getattr(function.__wrapped__, "__globals__", None), "is_rewritten"
    ):
        return function
    if is_a(function, Dispatcher):
        return current().outside.constant(function, function.__name__)
    if is_a(function, functools.partial):
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    owner = getattr(function, "__self__", None)
    if is_a(owner, TracedArray | StandIn) and libraries.is_library(
        getattr(function, "__func__", len)
    ):
        return function
    if is_a(owner, handles.GENERATORS):
        name = "np.random" if owner is np.random.mtrand._rand else "random"
        return getattr(current().outside.constant(owner, name), function.__name__)
    if (kind is MethodType and not libraries.is_library(function.__func__)) or (
        kind is MethodType and hasattr(function.__func__.__globals__, "is_rewritten")
    ):
        return functools.partial(callee(function.__func__), owner)
    if kind.__hash__ is not None and (own := _OWN_WAYS.get(function)):
        return own
    if kind is FunctionType and not libraries.is_library(function):
        return current().outside.constant(function, function.__name__)
    if is_a(function, type) and (
        issubclass(function, BaseException) or instances.is_plain_class(function)
    ):
        return functools.partial(_construct, function)
    return _library_callee(function, owner)


def _library_callee(function: Any, owner: Any) -> Any:
    if is_a(function, type) and issubclass(function, tuple | enum.Enum):
        return function
    if owner is not None and distributions.is_method(owner, function):
        return functools.partial(distribute, distributions.call, function)
    if getattr(function, "__module__", None) in ("math", "cmath"):
        return functools.partial(distribute, _call_maths, function)
    if is_a(owner, list | tuple) and function.__name__ in ordering.METHODS:
        return functools.partial(_call_list_method, function)
    if is_a(owner, str) and function.__name__ in ("format", "join"):
        return lambda *args, **kwargs: texts.text_from(
            function, *(list(x) if function.__name__ == "join" else x for x in args), **kwargs
        )
    if (
        not libraries.is_pure(function)
        and not is_a(owner, np.ufunc)
        and not is_a(function, np.ufunc)
    ):
        name = getattr(function, "__qualname__", None) or type(function).__name__
        raise refusals.refuse(
            f"a call of {libraries.module_of(function)}.{name}, which may depend on the outside",
            "Make that call before or after the jitted function, and pass what it gives.",
        )
    if is_a(function, type) and issubclass(function, np.number | np.bool_):
        return functools.partial(distribute, _call_scalar_type, function)
    if type(function).__hash__ is None:
        return functools.partial(_call_polynomial, function)
    is_numeric = libraries.package_of(function) in ("numpy", "scipy", "ml_dtypes")
    return (
        functools.partial(call_numpy, function)
        if is_numeric or is_a(function, np.ufunc)
        else function
    )


def _call_list_method(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not kwargs and not is_run_time((method.__self__, args)):
        return method(*args)
    return ordering.METHODS[method.__name__](method.__self__, *args, **kwargs)


def _call_polynomial(polynomial: Any, x: Any) -> Any:
    outside, name = current().outside, type(polynomial).__name__

    def read(attribute: str) -> Any:
        position = outside.anchor(polynomial)
        return outside.get(position, Fetch.ATTRIBUTE, attribute, f"{name}.{attribute}")

    if type(polynomial) is np.poly1d:
        return call_numpy(np.polyval, read("coeffs"), x)
    if type(polynomial) is not np.polynomial.Polynomial:
        raise refusals.refuse(
            f"a call of a {name}", "Make it outside, or convert a series to a Polynomial."
        )
    (a, b), (c, d) = read("domain"), read("window")
    mapped_x = (b * c - a * d) / (b - a) + (d - c) / (b - a) * as_operands(x)
    return call_numpy(np.polyval, read("coef")[::-1], mapped_x)


def _call_maths(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not is_run_time((args, kwargs)):
        return function(*args, **kwargs)
    args = as_operands(args)
    return maths.FUNCTIONS.get(function, functools.partial(maths.on_host, function))(
        *args, **kwargs
    )


def _call_scalar_type(kind: type, /, *args: Any) -> Any:
    args = as_operands(args)
    if not is_run_time(args):
        return call_numpy(kind, *args)
    with unrouted():
        return numbers.to_scalar(kind, *args)


def _construct(kind: Any, /, *args: Any, **kwargs: Any) -> Any:
    if issubclass(kind, BaseException):
        args, kwargs = texts.as_it_is_now((args, kwargs))
        if libraries.is_library(kind) and not issubclass(
            kind, OSError | UnicodeError | StopIteration
        ):
            return kind(*args, **kwargs)
        error = kind.__new__(kind, *args) if is_run_time((args, kwargs)) else kind(*args, **kwargs)
        vars(error)[ARGUMENTS] = args, kwargs
        return error
    if kind is object:
        return object()
    if type(kind.__new__) is FunctionType or type(type(kind).__call__) is FunctionType:
        raise refusals.refuse(
            f"a new {kind.__name__}, which has its own __new__", "Make it outside."
        )
    instance = instances.new_instance(kind)
    if libraries.is_library(kind.__init__):
        instances.fields_of(instance).stored.update(*args, **kwargs)
    else:
        instances.class_fields(kind)["__init__"](instance, *args, **kwargs)
    return instance


def call_method(handle: handles.Handle, name: str, /, *args: Any, **kwargs: Any) -> Any:
    label, method = f"{handle.name}.{name}", Deferred(getattr, handle, name)
    if issubclass(handle.kind, handles.GENERATORS):
        return distribute(draws.draw, handle, name, *args, **kwargs)
    if isinstance(handle, handles.Collection) and name in _ADDING:
        handle.note_use("change")
        current().effects.perform(
            label, Deferred(*deferred_call(method, args, kwargs)), keeps_arrays=True
        )
    elif name in _WRITING:
        texts.write(label, method, *args, **kwargs)
    else:
        raise refusals.refuse(f"a call of {label}", "Make that call outside the jitted function.")
    return None


class Routed:
    """A module, a class or a function, for code that has no source and so calls no hooks."""

    def __init__(self, value: Any) -> None:
        object.__setattr__(self, "value", value)

    def __getattribute__(self, name: str) -> Any:
        return routed(getattr(members.owner(unrouted_value(self)), name))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(members.owner(unrouted_value(self)), name, value)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return callee(self)(*args, **kwargs)

    def __getitem__(self, key: Any) -> Any:
        return members.container(unrouted_value(self))[key]

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, unrouted_value(self))


class _Namespace(dict[str, Any]):
    """The globals of an expression that has no source."""

    is_rewritten = False

    def __init__(self, names: Any) -> None:
        self._names = names

    def __missing__(self, name: str) -> Any:
        return routed(self._names[name] if name in self._names else vars(builtins)[name])


def _evaluate(source: Any, names: Any = None, local_names: Any = None) -> Any:
    if names is None:
        raise refusals.refuse(
            "eval() of the function's own variables", "Pass them: eval(text, {'x': x})."
        )
    return eval(source, _Namespace(ChainMap(local_names or {}, names)))


def routed(value: Any) -> Any:
    """The classes of libraries stay as they are, since they serve as dtypes and in tests."""
    if is_a(value, type):
        is_kept = issubclass(value, BaseException | tuple | enum.Enum) or (
            libraries.is_library(value)
            and value not in (type, np.errstate, np.random.RandomState, random.Random)
        )
        return value if is_kept else Routed(value)
    is_ours = type(value) is FunctionType and hasattr(value.__globals__, "is_rewritten")
    if is_a(value, StandIn | TracedArray | functools.partial) or is_ours:
        return value
    return Routed(value) if is_a(value, ModuleType) or callable(value) else value


def unrouted_value(value: Any) -> Any:
    return mapped(value, lambda x: object.__getattribute__(x, "value") if type(x) is Routed else x)
