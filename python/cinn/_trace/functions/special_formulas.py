"""SciPy's `erfc`, `ndtr`, `gammaln` and `xlogy`, from ops that fuse.

Those with polynomials work in float64. For a result of float32, fewer terms are enough.
"""

import math

import numpy as np

from cinn._trace.array import Dtype, TracedArray
from cinn._trace.dtypes import FLOAT32, FLOAT64
from cinn._trace.functions import polynomials
from cinn._trace.primitives import cast, emit, filled, masked, select
from cinn._trace.refusals import active_recording

_ERFC_UNDERFLOWS = 28.0
_STIRLING_FROM = 7.5


def _polynomial(fits: dict[str, tuple[float, ...]], dtype: Dtype, x: TracedArray) -> TracedArray:
    highest, *others = fits[dtype.name]
    total = filled(highest, FLOAT64)
    for coefficient in others:
        total = total * x + coefficient
    return total


def _gaussian(x: TracedArray, scale: float, dtype: Dtype) -> TracedArray:
    """`exp(-scale * x**2)`, for a power of two. Rounding the square would cost hundreds of ulp."""
    if dtype == FLOAT32:
        return emit("exp", x * x * -scale)
    head = emit("rint", x * 2.0**20) * 2.0**-20  # Its square is exact.
    rest = (head - x) * (head + x) * scale
    main = emit("exp", head * head * -scale)
    return main + main * (rest + rest * rest * (0.5 + rest * (1 / 6)))


def _erfc_of_scaled(given: TracedArray, square_of_scale: float) -> TracedArray:
    scale, wide = math.sqrt(square_of_scale), cast(given, FLOAT64)
    # Unlike `abs`, this has a slope at 0.
    size = emit("min", select(wide < 0, -wide, wide), filled(_ERFC_UNDERFLOWS / scale, FLOAT64))
    x = size * scale
    u = x / (x + polynomials.CENTER)
    slow = (1 + u * _polynomial(polynomials.ERFC, given.dtype, 2 * u - 1)) / (1 + 2 * x)
    tail = slow * _gaussian(size, square_of_scale, given.dtype)
    return select(wide < 0, 2 - tail, tail)


def erfc(x: TracedArray) -> TracedArray:
    return _erfc_of_scaled(x, 1.0)


def ndtr(x: TracedArray) -> TracedArray:
    return _erfc_of_scaled(-x, 0.5) * 0.5


def gammaln(given: TracedArray) -> TracedArray:
    """Small arguments are shifted to near 2, and negative ones are reflected."""
    signed, dtype = cast(given, FLOAT64), given.dtype
    x = abs(signed)
    whole = emit("rint", x)
    y = x - whole
    # Gamma of x is that of 2 + y, times these factors, or below 1.5 divided by them.
    factors = select(whole == 0, x + x * x, masked(x, whole == 1, 1))
    for k in range(2, math.floor(_STIRLING_FROM)):
        factors = factors * masked(y + k, whole > k, 1)
    is_large = x >= _STIRLING_FROM
    logarithm = emit("log", select(is_large, x, factors))
    small = y * _polynomial(polynomials.LOG_GAMMA, dtype, y) + select(
        whole < 2, -logarithm, logarithm
    )
    inverse = 1 / x
    correction = inverse * _polynomial(polynomials.STIRLING, dtype, inverse * inverse)
    large = (x - 0.5) * (logarithm - 1) + (correction + (math.log(2 * math.pi) - 1) / 2)
    positive = select(is_large, large, small)
    sine = abs(y) * _polynomial(polynomials.SINE, dtype, y * y)
    # Near zero, the product of the sine and x would underflow.
    is_tiny = x < 2.0**-70
    reflected = masked(-emit("log", sine * x) - positive, y != 0, np.inf)
    result = select((signed < 0) & ~is_tiny, reflected, positive)
    return select(emit("isinf", signed), signed, result)


def xlogy(x: TracedArray, y: TracedArray) -> TracedArray:
    logarithm, counts = emit("log", y), (x != 0) | (y != y)
    if active_recording().differentiates:  # Where `x` is 0, its slope is still the logarithm.
        counts = counts | emit("isfinite", logarithm)
    return masked(x * logarithm, counts, 0)
