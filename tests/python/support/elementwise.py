"""What each elementwise op takes and means, in NumPy. 16-bit floats arrive as float32."""

import math

import mpmath
import numpy as np

from support.dtypes import DTYPES, FLOATS, INTEGERS, NUMBERS, extended, is_float

BITS = ["bool", *INTEGERS]


def _python(function):
    """Applies `function(bits, *integers)` to Python's unbounded integers, and wraps the result."""

    def apply(*arrays):
        dtype = arrays[0].dtype
        bits = 8 * dtype.itemsize
        each = np.frompyfunc(lambda *xs: function(bits, *xs) % 2**bits, len(arrays), 1)
        return np.asarray(each(*[x.astype(object) for x in arrays])).astype("uint64").astype(dtype)

    return apply


def _for_floats(function, otherwise=lambda x: x):
    return lambda *xs: function(*xs) if is_float(xs[0].dtype) else otherwise(*xs)


def _round_away(x):
    fraction, whole = np.modf(x)
    return np.where(np.abs(fraction) >= 0.5, whole + np.sign(x), whole)


def _truncating_divide(bits, a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _integer_power(bits, a, b):
    if b < 0:
        return a ** (-b % 2) if abs(a) == 1 else 0
    return pow(a, b, 2**bits)


def _erf(x):
    if x.dtype != np.longdouble:
        return np.vectorize(math.erf, otypes=["float64"])(x)

    def precisely(value):
        with mpmath.workprec(80):
            if not 0 < abs(value) < 10:
                return np.longdouble(math.erf(value))
            return np.longdouble(mpmath.nstr(mpmath.erf(float(value)), 24))

    return np.vectorize(precisely, otypes=[np.longdouble])(x)


# Results that are defined to the bit.
EXACT_UNARY = {
    "identity": (DTYPES, lambda x: x),
    "abs": (DTYPES, np.abs),
    "negative": (NUMBERS, np.negative),
    "sign": (NUMBERS, np.sign),
    "reciprocal": (FLOATS, lambda x: 1 / x),
    "sqrt": (FLOATS, np.sqrt),
    "rsqrt": (FLOATS, lambda x: 1 / np.sqrt(x)),
    "floor": (NUMBERS, _for_floats(np.floor)),
    "ceil": (NUMBERS, _for_floats(np.ceil)),
    "trunc": (NUMBERS, _for_floats(np.trunc)),
    "round": (NUMBERS, _for_floats(_round_away)),
    "relu": (NUMBERS, lambda x: np.maximum(x, 0)),
    "relu6": (NUMBERS, lambda x: np.minimum(np.maximum(x, 0), 6)),
    "is_nan": (DTYPES, np.isnan),
    "is_inf": (DTYPES, np.isinf),
    "is_finite": (DTYPES, np.isfinite),
    "logical_not": (DTYPES, np.logical_not),
    "bitwise_not": (BITS, np.invert),
    "clz": (INTEGERS, _python(lambda bits, a: bits - (a % 2**bits).bit_length())),
    "popc": (INTEGERS, _python(lambda bits, a: (a % 2**bits).bit_count())),
}

EXACT_BINARY = {
    "add": (DTYPES, np.add),
    "elementwise_add": (DTYPES, np.add),
    "subtract": (NUMBERS, np.subtract),
    "multiply": (DTYPES, np.multiply),
    "elementwise_mul": (DTYPES, np.multiply),
    "divide": (NUMBERS, _for_floats(np.divide, _python(_truncating_divide))),
    "floor_divide": (NUMBERS, np.floor_divide),
    "mod": (NUMBERS, np.remainder),
    "remainder": (NUMBERS, np.remainder),
    "pow": (INTEGERS, _python(_integer_power)),
    "max": (DTYPES, np.maximum),
    "min": (DTYPES, np.minimum),
    "logical_and": (DTYPES, np.logical_and),
    "logical_or": (DTYPES, np.logical_or),
    "logical_xor": (DTYPES, np.logical_xor),
    "bitwise_and": (BITS, np.bitwise_and),
    "bitwise_or": (BITS, np.bitwise_or),
    "bitwise_xor": (BITS, np.bitwise_xor),
    "left_shift": (INTEGERS, np.left_shift),
    "right_shift": (INTEGERS, np.right_shift),
    "logical_right_shift": (
        INTEGERS,
        _python(lambda bits, a, b: a % 2**bits >> b if 0 <= b < bits else 0),
    ),
    "equal": (DTYPES, np.equal),
    "not_equal": (DTYPES, np.not_equal),
    "greater_than": (DTYPES, np.greater),
    "greater_equal": (DTYPES, np.greater_equal),
    "less_than": (DTYPES, np.less),
    "less_equal": (DTYPES, np.less_equal),
}

# NumPy itself gives either zero, depending on the CPU.
EITHER_ZERO = {"max", "min", "relu", "relu6"}

# Functions of floats whose results are within a limit of the true value.
_CIRCULAR_AND_HYPERBOLIC = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
MATH_UNARY = {
    **{name: getattr(np, name) for name in ["exp", "log", "log2", "log10", "cbrt"]},
    **{name: getattr(np, name) for name in _CIRCULAR_AND_HYPERBOLIC},
    **{f"a{name}": getattr(np, f"arc{name}") for name in _CIRCULAR_AND_HYPERBOLIC},
    "erf": _erf,
}
MATH_BINARY = {"pow": np.power, "atan2": np.arctan2}
COMPOSITES = {
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "gelu": lambda x: x * (1 + _erf(x / np.sqrt(x.dtype.type(2)))) / 2,
}


def true_value(name, *arrays):
    """A math function, computed with at least 11 more bits than its operands have."""
    function = {**MATH_UNARY, **MATH_BINARY, **COMPOSITES}[name]
    with np.errstate(all="ignore"):
        # Multiplying quiets signalling NaNs, which libm's pow treats differently from the others.
        wide = [(extended(x) if x.itemsize == 8 else x.astype("float64")) * 1 for x in arrays]
        return np.asarray(function(*wide))


def ulp_limit(name, dtype):
    if np.dtype(dtype).itemsize == 2:
        return 0.501  # A float32 result, rounded once.
    return 2 if name in ("exp", "log") else 3.5
