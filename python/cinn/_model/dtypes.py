"""The dtypes that models name, and work in float32 on 16-bit floats."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.dtypes import is_float, widened
from cinn._trace.primitives import cast

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_DTYPES = {"bool", "float16", "bfloat16", "float32", "float64", *_INTEGERS}
_Function = TypeVar("_Function", bound=Callable[..., Any])


def dtype_named(name: str) -> Dtype:
    if name not in _DTYPES:
        raise NotImplementedError(f"the dtype {name} is not supported")
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # It tells NumPy the name, and can take a second.
    return np.dtype(name)


def widen(x: Any) -> Any:
    """A 16-bit float as float32, and anything else as it is."""
    return cast(x, widened(x.dtype)) if isinstance(x, TracedArray) else x


def in_float32(function: _Function) -> _Function:
    """Makes `function` work in float32 on 16-bit floats, and round only its results.

    Results that are floats get the dtype of the first operand.
    """

    @functools.wraps(function)
    def call(x: TracedArray, *operands: Any, **attributes: Any) -> Any:
        def narrow(y: TracedArray) -> TracedArray:
            return cast(y, x.dtype) if is_float(y.dtype) and is_float(x.dtype) else y

        result = function(widen(x), *map(widen, operands), **attributes)
        return narrow(result) if isinstance(result, TracedArray) else tuple(map(narrow, result))

    return call  # type: ignore[return-value]
