"""Errors that depend on what only a call knows: values and dynamic lengths."""

import math

from cinn._errors import assertion_message
from cinn._trace.array import Dtype, TracedArray
from cinn._trace.dtypes import BOOL, FLOAT64, is_float, limits
from cinn._trace.lengths import Length, greatest, provably_at_most
from cinn._trace.primitives import cast, emit, filled, require


def require_at_most(
    a: Length, b: Length, message: str, error: type[Exception] = ValueError
) -> None:
    """Raises `error` if `a` is above `b`: now if both are fixed, and else as a call begins."""
    if isinstance(a, int) and isinstance(b, int):
        if a > b:
            raise error(message)
    elif not provably_at_most(a, b):
        excess = greatest(a - b, 0)
        nothing = filled(False, BOOL, (0,))
        emit("ensure_shape", nothing, shape=[excess], message=assertion_message(error, message))


def require_equal(a: Length, b: Length, message: str, error: type[Exception] = ValueError) -> None:
    if a != b:
        require_at_most(a, b, message, error)
        require_at_most(b, a, message, error)


def out_of_bounds(dtype: Dtype) -> str:
    return f"a number is out of bounds for {dtype}"


def require_fits(x: TracedArray, dtype: Dtype) -> None:
    """As NumPy requires of a number that it converts to an integer by way of Python's `int`."""
    lowest, highest = limits(dtype)
    if is_float(x.dtype):
        require(x == x, "cannot convert float NaN to integer")
        whole = emit("trunc", cast(x, FLOAT64))
        beyond = math.ldexp(1, highest.bit_length())
        require((whole >= float(lowest)) & (whole < beyond), out_of_bounds(dtype), OverflowError)
    elif limits(x.dtype)[0] < lowest or limits(x.dtype)[1] > highest:
        require((x >= lowest) & (x <= highest), out_of_bounds(dtype), OverflowError)
