"""Text that holds run-time values, and the functions that write it out."""

import functools
import logging
import operator
import warnings
from collections.abc import Callable
from typing import Any

from cinn._jit.context import current
from cinn._jit.outside.containers import plain_containers
from cinn._jit.outside.instances import Instance, as_deferred
from cinn._jit.stand_ins import Deferred, Text, deferred_call, is_a, is_run_time, leaves_of, mapped
from cinn._trace import Kind, TracedArray, refusals

CONVERSIONS = {"str": str, "repr": repr, "ascii": ascii}


def as_it_is_now(value: Any) -> Any:
    """Text may be made later than where it stands, and must not show what has changed since."""

    def frozen(leaf: Any) -> Any:
        if is_a(leaf, TracedArray):
            return leaf.copy() if leaf.kind is Kind.ARRAY else leaf
        if is_a(leaf, Instance):
            return as_deferred(leaf, as_it_is_now)
        return as_it_is_now(plain) if (plain := plain_containers(leaf)) is not leaf else leaf

    if type(value) in (list, dict):
        value = value.copy()
    return mapped(value, frozen)


def text_from(function: Callable[..., str], /, *args: Any, **kwargs: Any) -> Any:
    args, kwargs = tuple(map(as_it_is_now, args)), as_it_is_now(kwargs)
    # An array is shown by the print options of the call.
    if is_run_time((args, kwargs)) or any(is_a(x, TracedArray) for x in leaves_of(args)):
        return Text(*deferred_call(function, args, kwargs))
    return function(*args, **kwargs)


def formatted(value: Any, conversion: str | None, specification: Any) -> Any:
    return text_from(
        format, text_from(CONVERSIONS[conversion], value) if conversion else value, specification
    )


def joined(*parts: Any) -> Any:
    return text_from("".join, parts)


def modulo(left: Any, right: Any) -> Any:
    return text_from(operator.mod, left, right) if is_a(left, str | Text) else left % right


def write(label: str, function: Any, /, *args: Any, **kwargs: Any) -> None:
    call = deferred_call(function, map(as_it_is_now, args), as_it_is_now(kwargs))
    current().effects.perform(label, Deferred(*call))


def _warn(message: Any, category: Any = None, stacklevel: int = 1) -> None:
    file, line, _ = refusals.user_place()
    is_instance = is_a(message, Warning)
    kind = type(message) if is_instance else category or UserWarning
    write(
        "warnings.warn",
        warnings.warn_explicit,
        text_from(str, *message.args) if is_instance else message,
        kind,
        file,
        line,
    )


LOGGING = ("debug", "info", "warning", "error", "critical", "log")

FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{function: functools.partial(text_from, function) for function in (str, repr, ascii, format)},
    **{
        getattr(logging, name): functools.partial(write, f"logging.{name}", getattr(logging, name))
        for name in LOGGING
    },
    print: functools.partial(write, "print", print),
    warnings.warn: _warn,
    # Kernels give no warnings, so these matter only for what NumPy computes while tracing.
    warnings.catch_warnings: warnings.catch_warnings,
    warnings.simplefilter: warnings.simplefilter,
    warnings.filterwarnings: warnings.filterwarnings,
    logging.getLogger: lambda name=None: current().outside.constant(
        logging.getLogger(name), "the logger"
    ),
}
