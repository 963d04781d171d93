"""Enters a function in the table, and does for it what all of NumPy's functions do alike."""

import inspect
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cache, partial
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np

from cinn import _errors
from cinn._trace import refusals
from cinn._trace.array import Dtype, Kind, TracedArray
from cinn._trace.checks import require_equal
from cinn._trace.lengths import Shape
from cinn._trace.operands import as_traced
from cinn._trace.orders import shared_order, stacked_order
from cinn._trace.primitives import cast, conformed, copied
from cinn._trace.storage import Layout
from cinn._trace.table import TABLE, name_of

Out: TypeAlias = object
"""Marks the place of `out` among the parameters. The result is stored there for the function."""

Device: TypeAlias = Annotated[object, "device"]
"""Marks `device`, which is checked for the function. It has no other effect in NumPy."""

NO_VALUE: Any = np._NoValue
"""NumPy's default for a parameter to which None means something else. Wrappers pass it on."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_signature = cache(inspect.signature)


class Gives(Enum):
    COPY = auto()  # New arrays, of which a 0-D one is a NumPy scalar.
    ARRAY = auto()  # New arrays, even if 0-D.
    ITS_OWN = auto()  # Whatever the function returns: a view, a shape or nothing.


def implements(
    *functions: object, gives: Gives = Gives.COPY, keeps_order: bool = True
) -> Callable[[_Function], _Function]:
    """The decorated function has NumPy's parameters, and may raise Python's own exceptions.

    A parameter of type `TracedArray`, or a list of them, is converted as by `np.asarray`.
    `keeps_order` says that NumPy stores a new result in the order of its operands' axes.
    """

    def enter(implementation: _Function) -> _Function:
        for function in functions:
            TABLE[function] = partial(_call, function, implementation, gives, keeps_order)
        return implementation

    return enter


def _call(
    function: object,
    implementation: Callable[..., Any],
    gives: Gives,
    keeps_order: bool,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    signature = _signature(implementation)
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise refusals.unsupported(f"this call of {name_of(function)}: {error}") from None
    try:
        layout = layout_from(bound.arguments.values())
        for name, value in bound.arguments.items():
            bound.arguments[name] = _converted(value, signature.parameters[name])
        result = implementation(*bound.args, **bound.kwargs)
        if (out := bound.arguments.get("out")) is not None and gives is not Gives.ITS_OWN:
            # A function that ends in a ufunc hands `out` on, so that the ufunc's rules hold.
            return result if result is _only_destination(out) else store(result, out)
    except tuple(_errors.COUNTERPARTS) as error:
        subject = args[0] if args and isinstance(args[0], np.ufunc) else function
        raise _named(error, subject) from error.__cause__
    if gives is not Gives.ITS_OWN:
        new = partial(copied, layout=layout, scalar=gives is Gives.COPY)
        result = new(result) if isinstance(result, TracedArray) else tuple(map(new, result))
    # A ufunc with a signature is a product.
    if keeps_order and not (args and isinstance(args[0], np.ufunc) and args[0].signature):
        for x in result if isinstance(result, tuple) else [result]:
            if isinstance(x, TracedArray) and x.layout is Layout.UNKNOWN and not x.view_of:
                given = bound.arguments.values()
                x.order = x.order or shared_order(given, x.dims) or stacked_order(given, x.dims)
    return result


def _converted(value: Any, parameter: inspect.Parameter) -> Any:
    if value is NO_VALUE and parameter.default is not parameter.empty:
        return parameter.default
    if parameter.annotation is Device and value not in (None, "cpu"):
        raise ValueError(f"expected the device 'cpu', got {value!r}")
    if parameter.annotation is TracedArray and parameter.kind is not parameter.VAR_POSITIONAL:
        return as_traced(value)
    if parameter.annotation in (TracedArray, list[TracedArray]):
        return list(map(as_traced, value))
    return value


def _named(error: Exception, function: object) -> Exception:
    if isinstance(error, _errors.Error | RecursionError):
        return error
    ours = next(ours for kind, ours in _errors.COUNTERPARTS.items() if isinstance(error, kind))
    return ours.here(f"{name_of(function)}: {error}").with_traceback(error.__traceback__)


def layout_from(arguments: Iterable[object]) -> Layout:
    """NumPy lays out a result as its operands are."""

    def is_ordered(value: object) -> bool:
        if isinstance(value, TracedArray):
            return value.ndim < 2 or value.layout >= Layout.ORDERED
        if isinstance(value, np.ndarray):
            return value.ndim < 2 or value.flags.c_contiguous
        return not isinstance(value, list | tuple) or all(map(is_ordered, value))

    return Layout.CONTIGUOUS if all(map(is_ordered, arguments)) else Layout.UNKNOWN


def as_destination(out: object) -> TracedArray:
    if isinstance(out, TracedArray) and out.kind is Kind.ARRAY:
        return out
    if isinstance(out, np.ndarray):
        raise refusals.write_to_plain_array()
    raise TypeError(f"expected an array to write to, got {out.__class__.__name__}")


def _only_destination(out: object) -> TracedArray:
    """The methods of ufuncs get theirs in a tuple."""
    return as_destination(out[0] if isinstance(out, tuple) and len(out) == 1 else out)


def dtype_of_out(out: object) -> Dtype | None:
    return None if out is None else _only_destination(out).dtype


def check_shape_of_out(out: object, shape: Shape, error: type[Exception] = ValueError) -> None:
    if out is None:
        return
    own = _only_destination(out).dims
    problem = f"expected an out of shape {shape}, got {own}"
    if len(own) != len(shape):
        raise error(problem)
    for lengths in zip(own, shape, strict=True):
        require_equal(*lengths, problem, error)


def store(result: TracedArray, out: object) -> TracedArray:
    destination = _only_destination(out)
    check_shape_of_out(out, result.dims)
    destination.assign(conformed(cast(result, destination.dtype), destination.dims))
    return destination
