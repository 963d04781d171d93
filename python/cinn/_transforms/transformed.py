"""The function that a transform gives: part of the trace that calls it, or else compiled itself."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from cinn._errors import unexpected
from cinn._jit.function import JittedFunction, jit, unpickled
from cinn._jit.parameters import OnlyTraced


def transformed(
    subject: str,
    apply: Callable[..., Any],
    fn: Callable[..., Any],
    *options: object,
    keeps_axes: bool = True,
) -> Any:
    """A function with the parameters of `fn`, which gives `apply(fn, *options, *args, **kwargs)`.

    `apply` runs only while tracing, and then `fn` and the options may be stand-ins. The options
    of a jitted `fn` are kept, its dynamic axes only if the arguments keep their axes.
    """
    if not callable(fn):
        raise unexpected(subject, "a function", fn)
    function = OnlyTraced(apply, fn, *options)
    tracer = sys.modules.get("cinn._trace.recording")  # It takes long to import.
    if tracer and tracer.is_tracing():
        return function
    functools.update_wrapper(function, fn, updated=())
    if not isinstance(fn, JittedFunction):
        return jit(function)
    kept = fn._options if keeps_axes else {**fn._options, "dynamic": None}
    return unpickled(None, function, kept)
