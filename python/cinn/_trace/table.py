"""The table of what can be traced: from a function of NumPy's to the one that records it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from cinn._trace import refusals
from cinn._trace.recording import thread

# Besides functions, the keys are members of np.ndarray and np.ufunc, such as np.ufunc.reduce.
TABLE: dict[object, partial[Any]] = {}


def name_of(function: Any) -> str:
    """Such as "np.linalg.norm" or "ndarray.sum"."""
    if owner := getattr(function, "__objclass__", None):
        return f"{owner.__name__}.{function.__name__}"
    module = getattr(function, "__module__", None) or ""
    return f"{module.replace('numpy', 'np', 1)}.{function.__name__}".lstrip(".")


def routed(function: Any) -> Callable[..., Any]:
    """What carries out a call that NumPy or Python has handed to a traced array."""
    router = thread.recording and thread.recording.router
    return partial(router.apply, function) if router else lookup(function)


def lookup(function: Any) -> Callable[..., Any]:
    if function in TABLE:
        return TABLE[function]
    raise refusals.unsupported(name_of(function))
