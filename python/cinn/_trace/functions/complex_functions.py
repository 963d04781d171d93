"""The elementary functions of complex numbers, with the infinities and signed zeros of C99.

Each is a formula over the parts without branches, so that it fuses and takes whole vectors. The
inverse functions follow Kahan's "Branch Cuts for Complex Elementary Functions".
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from cinn._trace.array import TracedArray
from cinn._trace.primitives import complex_of, elementwise, emit, filled, masked, parts, select

_Function: TypeAlias = Callable[[TracedArray], TracedArray]

# From here on, tanh rounds to 1 in float64.
_FLAT_TANH = 22


def _with_sign(x: TracedArray, of: TracedArray) -> TracedArray:
    return elementwise("copysign", x, of)


def _nearly_overflows(x: TracedArray) -> TracedArray:
    """Whether exp(x) does. Its product with a sine may not, so that takes exp(x / 2) twice."""
    return x > math.floor(math.log(np.finfo(x.dtype).max))


def exp(z: TracedArray) -> TracedArray:
    x, y = parts(z)
    is_large = _nearly_overflows(x)
    size = emit("exp", select(is_large, x / 2, x))
    again = masked(size, is_large, 1)
    has_angle = emit("isfinite", y) | ~emit("isinf", x)
    real = select(has_angle, size * emit("cos", y) * again, size)
    imag = select(has_angle | (x > 0), size * emit("sin", y) * again, _with_sign(size, y))
    return complex_of(real, select(y == 0, y, imag))


def _expm1(z: TracedArray) -> TracedArray:
    x, y = parts(z)
    half = emit("sin", y / 2)
    real = emit("expm1", x) * emit("cos", y) - 2 * half * half
    return complex_of(real, emit("exp", x) * emit("sin", y))


def _times(factor: float, z: TracedArray) -> TracedArray:
    """Unlike a complex product, it makes no NaN of an infinite part."""
    return complex_of(*(part * factor for part in parts(z)))


def _in_range(x: TracedArray, y: TracedArray) -> tuple[TracedArray, Callable[..., TracedArray]]:
    """A power of 4 that brings the size of x + iy away from overflow and from the subnormals.

    The second result gives any function of that power, without computing it for each element.
    """
    limits, larger = np.finfo(x.dtype), elementwise("max", abs(x), abs(y))
    is_huge, is_tiny = larger > float(limits.max / 4), larger < float(limits.tiny * 4)

    def of_scale(function: Callable[[float], float]) -> TracedArray:
        others = masked(filled(function(4.0**limits.nmant), x.dtype), is_tiny, function(1))
        return masked(others, ~is_huge, function(0.25))

    return of_scale(float), of_scale


def _log_of_size(x: TracedArray, y: TracedArray) -> TracedArray:
    scale, of_scale = _in_range(x, y)
    return emit("log", emit("hypot", x * scale, y * scale)) - of_scale(math.log)


def log(z: TracedArray) -> TracedArray:
    x, y = parts(z)
    larger, smaller = (elementwise(op, abs(x), abs(y)) for op in ("max", "min"))
    # Near the unit circle, rounding the size would lose the digits of its logarithm.
    excess = (larger - 1) * (larger + 1) + smaller * smaller
    real = select(abs(excess) < 0.5, emit("log1p", excess) / 2, _log_of_size(x, y))
    return complex_of(real, emit("atan2", y, x))


def _log1p(z: TracedArray) -> TracedArray:
    x, y = parts(z)
    return complex_of(emit("log", emit("hypot", x + 1, y)), emit("atan2", y, x + 1))


def _sqrt(z: TracedArray) -> TracedArray:
    x, y = parts(z)
    scale, of_scale = _in_range(x, y)
    mean = (abs(x * scale) + emit("hypot", x * scale, y * scale)) / 2
    is_bounded = ~emit("isinf", y)
    larger = masked(emit("sqrt", mean) * of_scale(lambda s: s**-0.5), is_bounded, np.inf)
    smaller = masked(masked(abs(y) / (2 * larger), larger != 0, 0), is_bounded, np.inf)
    is_left = x < 0
    return complex_of(
        select(is_left, smaller, larger), _with_sign(select(is_left, larger, smaller), y)
    )


def _hyperbolic(z: TracedArray, is_odd: bool) -> TracedArray:
    x, y = parts(z)
    is_large = _nearly_overflows(abs(x))
    reduced = select(is_large, x / 2, x)
    sinh, cosh = emit("sinh", reduced), emit("cosh", reduced)
    again = masked(2 * cosh, is_large, 1)
    first, second = (sinh, cosh) if is_odd else (cosh, sinh)
    real, imag = first * emit("cos", y) * again, second * emit("sin", y) * again
    imag = select(y == 0, y if is_odd else y * _with_sign(filled(1, x.dtype), x), imag)
    # A zero or an infinity outweighs the NaN that is the sine of an infinite angle.
    has_angle = emit("isfinite", y)
    real = select(has_angle | ~(emit("isinf", x) | (first == 0)), real, first)
    return complex_of(real, select(has_angle | (second != 0), imag, second))


def _tanh(z: TracedArray) -> TracedArray:
    x, y = parts(z)
    sinh, sin, cos = emit("sinh", x), emit("sin", y), emit("cos", y)
    size = sinh * sinh + cos * cos
    is_flat = abs(x) > _FLAT_TANH
    real = select(
        is_flat & (emit("isfinite", y) | emit("isinf", x)),
        emit("sign", x),
        sinh * emit("cosh", x) / size,
    )
    imag = sin * cos * select(is_flat, 4 * emit("exp", -2 * abs(x)), 1 / size)
    vanishes = (y == 0) | (emit("isinf", x) & ~emit("isfinite", y))
    return complex_of(
        select(x == 0, x, real), select(vanishes, _with_sign(filled(0, x.dtype), y), imag)
    )


def _is_far(x: TracedArray, y: TracedArray) -> TracedArray:
    """Whether 1 is nothing beside x + iy."""
    far = float(1 / np.finfo(x.dtype).eps)
    return (abs(x) > far) | (abs(y) > far)


def _arcs(z: TracedArray) -> tuple[TracedArray, TracedArray, TracedArray]:
    """The real parts of arcsin and arccos, and the imaginary part of arcsin."""
    x, y = parts(z)
    (a, b), (c, d) = parts(_sqrt(complex_of(1 - x, -y))), parts(_sqrt(complex_of(1 + x, y)))
    is_far = _is_far(x, y)
    sine = select(x == 0, x, emit("atan2", x, select(is_far, abs(y), a * c - b * d)))
    angle = emit("atan2", select(is_far, abs(y), a), select(is_far, x, c))
    cosine = masked(select(is_far, angle, 2 * angle), x != 0, math.pi / 2)
    imag = select(is_far, _log_of_size(x, y) + math.log(2), emit("asinh", a * d - b * c))
    return sine, cosine, _with_sign(imag, y)


def _arcsin(z: TracedArray) -> TracedArray:
    real, _, imag = _arcs(z)
    return complex_of(real, imag)


def _arccos(z: TracedArray) -> TracedArray:
    _, real, imag = _arcs(z)
    return complex_of(real, -imag)


def _arccosh(z: TracedArray) -> TracedArray:
    _, angle, imag = _arcs(z)
    return complex_of(abs(imag), _with_sign(angle, parts(z)[1]))


def _arctanh(z: TracedArray) -> TracedArray:
    signed, y = parts(z)
    x, is_far = abs(signed), _is_far(signed, y)
    real = emit("log1p", 4 * x / ((1 - x) * (1 - x) + y * y)) / 4
    # At the pole, the square of a small y would underflow.
    is_at_pole = (x == 1) & (abs(y) < float(np.finfo(x.dtype).eps))
    real = select(is_at_pole, (math.log(2) - emit("log", abs(y))) / 2, real)
    half = emit("hypot", x / 2, y / 2)
    real = masked(select(is_far, x / half / half / 4, real), ~emit("isinf", half) & (x != 0), 0)
    imag = emit("atan2", 2 * y, (1 - x) * (1 + x) - y * y) / 2
    imag = select(
        (is_far & (x == x) & (y == y)) | emit("isinf", y),
        _with_sign(filled(math.pi / 2, x.dtype), y),
        imag,
    )
    return complex_of(_with_sign(real, signed), imag)


def _mirrored(function: _Function) -> _Function:
    """Gives sin from sinh, and so on: for these, swapping the parts is as good as a turn."""
    return lambda z: complex_of(*parts(function(complex_of(*parts(z)[::-1])))[::-1])


def _sinh(z: TracedArray) -> TracedArray:
    return _hyperbolic(z, is_odd=True)


def _cos(z: TracedArray) -> TracedArray:
    x, y = parts(z)
    return _hyperbolic(complex_of(-y, x), is_odd=False)


UFUNCS: dict[str, _Function] = {
    "sqrt": _sqrt,
    "exp": exp,
    "exp2": lambda z: exp(_times(math.log(2), z)),
    "expm1": _expm1,
    "log": log,
    "log2": lambda z: _times(math.log2(math.e), log(z)),
    "log10": lambda z: _times(math.log10(math.e), log(z)),
    "log1p": _log1p,
    "sinh": _sinh,
    "cosh": lambda z: _hyperbolic(z, is_odd=False),
    "tanh": _tanh,
    "sin": _mirrored(_sinh),
    "cos": _cos,
    "tan": _mirrored(_tanh),
    "arcsin": _arcsin,
    "arccos": _arccos,
    "arctan": _mirrored(_arctanh),
    "arcsinh": _mirrored(_arcsin),
    "arccosh": _arccosh,
    "arctanh": _arctanh,
}
