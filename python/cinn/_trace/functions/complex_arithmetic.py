"""Quotients, powers and comparisons of complex numbers, by NumPy's formulas over their parts."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from cinn._trace.array import TracedArray
from cinn._trace.dtypes import BOOL, INT32
from cinn._trace.functions import complex_functions
from cinn._trace.primitives import (
    cast,
    complex_of,
    elementwise,
    emit,
    filled,
    masked,
    parts,
    saturated,
    select,
)

Formula: TypeAlias = Callable[..., TracedArray]

# NumPy multiplies its way to whole powers below this, which keeps those of small integers exact.
_LEAST_POWER_BY_LOGARITHM = 100
_NAN = complex(np.nan, np.nan)


def conjugate(z: TracedArray) -> TracedArray:
    """A real array is its own."""
    if z.dtype.kind != "c":
        return z
    x, y = parts(z)
    return complex_of(x, -y)


def squared_magnitude(z: TracedArray) -> TracedArray:
    if z.dtype.kind != "c":
        return z * z
    x, y = parts(z)
    return x * x + y * y


def _slope(z: TracedArray) -> tuple[TracedArray, TracedArray, TracedArray]:
    """Whether the real part is the larger, the smaller part over the larger, and |z|² over that.

    This is Smith's way to divide, in which no square overflows.
    """
    x, y = parts(z)
    is_flat = abs(x) >= abs(y)
    larger, smaller = select(is_flat, x, y), select(is_flat, y, x)
    ratio = smaller / larger
    return is_flat, ratio, larger + smaller * ratio


def _divide(numerator: TracedArray, denominator: TracedArray) -> TracedArray:
    x, y = parts(numerator)
    is_flat, ratio, size = _slope(denominator)
    real = select(is_flat, x + y * ratio, x * ratio + y)
    imag = select(is_flat, y - x * ratio, y * ratio - x)
    is_nonzero = cast(denominator, BOOL)
    scale = masked(1 / size, is_nonzero, np.inf)
    return complex_of(select(is_nonzero, real, x) * scale, select(is_nonzero, imag, y) * scale)


def _reciprocal(z: TracedArray) -> TracedArray:
    is_flat, ratio, size = _slope(z)
    return complex_of(masked(ratio, ~is_flat, 1) / size, -masked(ratio, is_flat, 1) / size)


def _sign(z: TracedArray) -> TracedArray:
    x, y = parts(z)
    size, is_flat = abs(z), emit("isinf", x)
    is_bounded = ~emit("isinf", size)
    real = select(is_bounded, x / size, masked(emit("sign", x), is_flat, 0))
    imag = select(is_bounded, y / size, masked(emit("sign", y), ~is_flat, 0))
    direction = masked(complex_of(real, imag), size != 0, 0)
    return masked(direction, ~(is_flat & emit("isinf", y)), _NAN)


def _one_like(z: TracedArray) -> TracedArray:
    return filled(1, z.dtype, z.dims)


def _whole_power(z: TracedArray, exponent: int) -> TracedArray:
    if 1 <= exponent <= 3:
        return z if exponent == 1 else z * z if exponent == 2 else z * (z * z)
    result = _one_like(z)
    for bit in range(abs(exponent).bit_length()):
        z = z * z if bit else z
        result = result * z if abs(exponent) >> bit & 1 else result
    return _divide(_one_like(z), result) if exponent < 0 else result


def _whole_powers(z: TracedArray, exponent: TracedArray) -> TracedArray:
    """The same for exponents that only a call knows."""
    result, square, count = _one_like(z), z, abs(exponent)
    for bit in range(_LEAST_POWER_BY_LOGARITHM.bit_length()):
        square = square * square if bit else square
        result = select(count & 1 << bit != 0, result * square, result)
    result = select(exponent < 0, _divide(_one_like(z), result), result)
    for small in (1, 2, 3):
        result = select(exponent == small, _whole_power(z, small), result)
    return result


def _by_logarithm(z: TracedArray, exponent: TracedArray) -> TracedArray:
    return complex_functions.exp(exponent * complex_functions.log(z))


def _with_zeros(z: TracedArray, exponent: TracedArray, power: TracedArray) -> TracedArray:
    """`power`, except where the base or the exponent is zero."""
    of_zero = masked(filled(0, z.dtype), parts(exponent)[0] > 0, _NAN)
    return masked(select(cast(z, BOOL), power, of_zero), cast(exponent, BOOL), 1)


def _power(z: TracedArray, exponent: TracedArray) -> TracedArray:
    x, y = parts(exponent)
    is_whole = (y == 0) & (emit("rint", x) == x) & (abs(x) < _LEAST_POWER_BY_LOGARITHM)
    power = select(is_whole, _whole_powers(z, saturated(x, INT32)), _by_logarithm(z, exponent))
    return _with_zeros(z, exponent, power)


def constant_power(z: TracedArray, exponent: TracedArray, value: complex) -> TracedArray:
    """For a 0-D exponent that is known to hold `value`."""
    if value.imag == 0 and value.real.is_integer() and abs(value) < _LEAST_POWER_BY_LOGARITHM:
        return _with_zeros(z, exponent, _whole_power(z, int(value.real)))
    return _with_zeros(z, exponent, _by_logarithm(z, exponent))


def _either_part(test: str, z: TracedArray) -> TracedArray:
    x, y = parts(z)
    return emit(test, x) | emit(test, y)


_is_nan = partial(_either_part, "isnan")


def _is_finite(z: TracedArray) -> TracedArray:
    x, y = parts(z)
    return emit("isfinite", x) & emit("isfinite", y)


def _equal(z: TracedArray, w: TracedArray) -> TracedArray:
    (x, y), (u, v) = parts(z), parts(w)
    return (x == u) & (y == v)


def _less(z: TracedArray, w: TracedArray, or_equal: bool = False) -> TracedArray:
    """The real parts decide, and then the imaginary ones."""
    (x, y), (u, v) = parts(z), parts(w)
    return ((x < u) & (y == y) & (v == v)) | ((x == u) & (y <= v if or_equal else y < v))


def _logical(name: str, *operands: TracedArray) -> TracedArray:
    return elementwise(name, *(cast(z, BOOL) for z in operands))


UFUNCS: dict[str, Formula] = {
    "absolute": lambda z: emit("hypot", *parts(z)),
    "conjugate": conjugate,
    "divide": _divide,
    "reciprocal": _reciprocal,
    "sign": _sign,
    "power": _power,
    "float_power": _power,
    "rint": lambda z: complex_of(*(emit("rint", part) for part in parts(z))),
    "isnan": _is_nan,
    "isinf": partial(_either_part, "isinf"),
    "isfinite": _is_finite,
    "equal": _equal,
    "not_equal": lambda z, w: ~_equal(z, w),
    "less": _less,
    "less_equal": partial(_less, or_equal=True),
    "greater": lambda z, w: _less(w, z),
    "greater_equal": lambda z, w: _less(w, z, or_equal=True),
    "maximum": lambda z, w: select(_is_nan(z) | (z >= w), z, w),
    "minimum": lambda z, w: select(_is_nan(z) | (z <= w), z, w),
    "fmax": lambda z, w: select(_is_nan(w) | (z >= w), z, w),
    "fmin": lambda z, w: select(_is_nan(w) | (z <= w), z, w),
    **{
        f"logical_{name}": partial(_logical, f"logical_{name}")
        for name in ("and", "or", "xor", "not")
    },
    **complex_functions.UFUNCS,
}
"""By the names of NumPy's ufuncs. Sums and products are ops that take complex numbers."""
