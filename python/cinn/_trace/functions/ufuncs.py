"""What each ufunc computes, from operands that have the dtypes of NumPy's loop."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from cinn._trace.array import TracedArray
from cinn._trace.dtypes import is_complex, widened
from cinn._trace.functions import complex_arithmetic, products, special
from cinn._trace.primitives import (
    as_float,
    cast,
    elementwise,
    emit,
    filled,
    masked,
    rounded,
    select,
)
from cinn._trace.refusals import active_recording

Loop: TypeAlias = Callable[..., TracedArray | tuple[TracedArray, ...]]


def _op(name: str) -> Callable[..., TracedArray]:
    return partial(elementwise, name)


def _same(x: TracedArray) -> TracedArray:
    return x


def _scaling(numerator: float, denominator: float) -> Loop:
    def scale(x: TracedArray) -> TracedArray:
        wide = widened(x.dtype)  # NumPy rounds pi to this before it divides.
        return cast(x, wide) * float(wide.type(numerator) / wide.type(denominator))

    return scale


def _comparison(name: str) -> Loop:
    def compare(x: TracedArray, y: TracedArray) -> TracedArray:
        if x.dtype == y.dtype:
            return elementwise(name, x, y)
        # No dtype holds both int64 and uint64. A negative one of them is the smaller.
        signed = x if x.dtype.kind == "i" else y
        unsigned = np.dtype(np.uint64)
        by_size = elementwise(name, cast(x, unsigned), cast(y, unsigned))
        by_sign = elementwise(name, *(filled(z is not signed, unsigned) for z in (x, y)))
        return select(signed < 0, by_sign, by_size)

    return compare


def _ignoring_nan(name: str) -> Loop:
    def extreme(x: TracedArray, y: TracedArray) -> TracedArray:
        keeps_x = emit("isnan", y)
        if active_recording().differentiates:  # At a tie, the first gets the whole gradient.
            keeps_x = keeps_x | (x == y)
        return select(keeps_x, x, select(emit("isnan", x), y, elementwise(name, x, y)))

    return extreme


def _heaviside(x: TracedArray, at_zero: TracedArray) -> TracedArray:
    return select(x == 0, at_zero, masked(x, emit("isnan", x), 0) + cast(x > 0, x.dtype))


def _logaddexp2(x: TracedArray, y: TracedArray) -> TracedArray:
    x, y = (cast(z, widened(z.dtype)) for z in (x, y))
    # Unlike `max` and `abs`, these choices leave the right derivatives where the two are equal.
    larger, smaller = select(x < y, y, x), select(x < y, x, y)
    gap = masked(smaller - larger, ~((x == y) & emit("isinf", x)), 0)
    return larger + emit("log1p", emit("exp2", gap)) / math.log(2)


def _modf(x: TracedArray) -> tuple[TracedArray, TracedArray]:
    whole = emit("trunc", x)
    return emit("copysign", masked(x - whole, ~emit("isinf", x), 0), x), whole


def _matvec(x: TracedArray, y: TracedArray) -> TracedArray:
    if x.ndim > 1 and y.ndim == 1:
        return products.matmul(x, y)
    return products.matmul(x, y[..., None])[..., 0]


_SAME_NAME = (
    "cbrt copysign cos cosh divide exp exp2 expm1 floor_divide fmod hypot isfinite isinf isnan "
    "left_shift log log10 log1p log2 logaddexp logical_and logical_not logical_or logical_xor "
    "bitwise_and bitwise_or bitwise_xor negative nextafter right_shift rint sign signbit sin sinh "
    "sqrt subtract tan tanh"
)

NUMPY: dict[str, Loop] = {
    **{name: _op(name) for name in _SAME_NAME.split()},
    **{f"arc{name}": _op(f"a{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: partial(rounded, name) for name in ("floor", "ceil", "trunc")},
    "add": _op("elementwise_add"),
    "multiply": _op("elementwise_mul"),
    "remainder": _op("mod"),
    "power": _op("pow"),
    "float_power": _op("pow"),
    "arctan2": _op("atan2"),
    "absolute": _op("abs"),
    "fabs": _op("abs"),
    "invert": _op("bitwise_not"),
    "maximum": _op("max"),
    "minimum": _op("min"),
    "fmax": _ignoring_nan("max"),
    "fmin": _ignoring_nan("min"),
    "equal": _comparison("equal"),
    "not_equal": _comparison("not_equal"),
    "less": _comparison("less_than"),
    "less_equal": _comparison("less_equal"),
    "greater": _comparison("greater_than"),
    "greater_equal": _comparison("greater_equal"),
    "positive": _same,
    "conjugate": _same,
    "square": lambda x: emit("elementwise_mul", x, x),
    "reciprocal": lambda x: emit("reciprocal", as_float(x)),
    "deg2rad": _scaling(math.pi, 180),
    "radians": _scaling(math.pi, 180),
    "rad2deg": _scaling(180, math.pi),
    "degrees": _scaling(180, math.pi),
    "bitwise_count": lambda x: emit("popc", emit("abs", x)),
    "divmod": lambda x, y: (elementwise("floor_divide", x, y), elementwise("mod", x, y)),
    "modf": _modf,
    "heaviside": _heaviside,
    "logaddexp2": _logaddexp2,
    "matmul": products.matmul,
    "vecdot": products.vecdot,
    "matvec": _matvec,
    "vecmat": lambda x, y: products.matmul(complex_arithmetic.conjugate(x)[..., None, :], y)[
        ..., 0, :
    ],
}

# NumPy does not export it, but `np.clip` promotes and casts by its rules.
CLIP: np.ufunc = np._core.umath.clip  # type: ignore[attr-defined]


def _by_dtype(name: str, *operands: TracedArray) -> TracedArray | tuple[TracedArray, ...]:
    loops = complex_arithmetic.UFUNCS if is_complex(operands[0].dtype) else NUMPY
    return loops[name](*operands)


def loop_of(ufunc: np.ufunc) -> Loop:
    if ufunc is CLIP:
        return lambda x, low, high: elementwise("min", elementwise("max", x, low), high)
    name = ufunc.__name__
    if name not in NUMPY or getattr(np, name) is not ufunc:
        return special.loop_of(ufunc)
    return partial(_by_dtype, name) if name in complex_arithmetic.UFUNCS else NUMPY[name]
