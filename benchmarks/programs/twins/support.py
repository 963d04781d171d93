"""Typed access to Numba, and the ways in which a twin reuses its plain program."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Function = Callable[..., Any]
Forms = dict[str, Function]
F = TypeVar("F", bound=Function)

prange: Callable[..., range] = numba.prange  # In a serial twin it is an ordinary range.


def jit(function: F, parallel: bool = False) -> F:
    return cast(F, numba.njit(function, parallel=parallel))


def threaded(function: F) -> F:
    return jit(function, parallel=True)


def allow(*helpers: Function) -> None:
    """Lets compiled code call these plain functions, which stay as they are for Python."""
    for helper in helpers:
        register_jitable(helper)


def replacing(function: Function, **names: object) -> Function:
    """A copy of the function that finds other helpers or constants under these global names."""
    scope = function.__globals__ | names
    return FunctionType(function.__code__, scope, function.__name__, function.__defaults__)


def twin(serial: Function, parallel: Function | None = None) -> Forms:
    return {"serial": jit(serial)} | ({"parallel": threaded(parallel)} if parallel else {})


def both(function: Function) -> Forms:
    """Compiles a function that uses prange, once without threads and once with them."""
    return twin(function, function)


def both_within(driver: Function, **kernels: Function) -> Forms:
    """Leaves the driver as it is, and compiles the kernels that it calls both ways."""
    return {
        form: replacing(driver, **{name: compiler(kernel) for name, kernel in kernels.items()})
        for form, compiler in [("serial", jit), ("parallel", threaded)]
    }


def compiled(forms: Forms) -> Forms:
    return {form: jit(function) for form, function in forms.items()}


def converting(forms: Forms, convert: Function) -> Forms:
    """Gives a result its plain types again, since Numba returns no NumPy scalar and no dict."""

    def converted(function: Function) -> Function:
        return lambda *args, **kwargs: convert(function(*args, **kwargs))

    return {form: converted(function) for form, function in forms.items()}
