"""The 13 dtypes, sample values of each, and conversions between them."""

import ml_dtypes
import numpy as np

SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
HALVES = ["float16", "bfloat16"]
FLOATS = [*HALVES, "float32", "float64"]
INTEGERS = SIGNED + UNSIGNED
NUMBERS = INTEGERS + FLOATS
DTYPES = ["bool", *NUMBERS]


def is_float(dtype):
    return np.dtype(dtype).name in FLOATS


def epsilon(dtype):
    return float(ml_dtypes.finfo(dtype).eps)


def widen(x):
    """16-bit floats as float32, in which they are computed."""
    return x.astype("float32") if x.dtype.name in HALVES else x


def extended(x):
    """Every value of every dtype is exactly a long double."""
    with np.errstate(invalid="ignore"):
        return widen(np.asarray(x)).astype(np.longdouble)


def spacing(x, dtype):
    """The distance between neighbouring floats of `dtype` at each long double of `x`."""
    info = ml_dtypes.finfo(dtype)
    exponent = np.where(x == 0, info.minexp, np.frexp(x)[1] - 1)
    return np.ldexp(np.longdouble(1), np.maximum(exponent, info.minexp) - info.nmant)


def convert(x, dtype):
    """`astype`, but it rounds only once, saturates from float to integer, and takes NaN to 0."""
    x = np.asarray(x)
    dtype = np.dtype(dtype)
    with np.errstate(all="ignore"):
        if dtype.name in HALVES and x.dtype.name != "float32":
            step = spacing(extended(x), dtype)
            x = (np.rint(extended(x) / step) * step).astype("float32")
        elif dtype.name in INTEGERS and x.dtype.name not in ["bool", *INTEGERS]:
            info = np.iinfo(dtype)
            x = np.clip(np.nan_to_num(extended(x)), extended(info.min), extended(info.max))
        return np.asarray(widen(x).astype(dtype))


def edge_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 65, info.max // 2 + 1, info.max - 1]
        values += [info.max, -1, -2, -3, -7, info.min, info.min + 1]
        return np.array(sorted({value for value in values if value >= info.min}), dtype)
    info = ml_dtypes.finfo(dtype)
    eps = epsilon(dtype)
    values = [0, info.smallest_subnormal, info.tiny, 0.5 - eps / 4, 0.5, 1, 1 + eps, 1.5, 2, 2.5, 3]
    values += [7, 0.5 / eps + 0.5, 1 / eps + 1, info.max, np.inf]
    positive = np.array([float(value) for value in values])
    return np.concatenate([positive, -positive, [np.nan]]).astype(dtype)


def sample(rng, shape, dtype="float32"):
    """Normal floats, or integers from the whole range."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        return np.asarray(rng.integers(info.min, info.max, shape, dtype, endpoint=True))
    return np.asarray(
        rng.standard_normal(shape, "float64" if dtype == "float64" else "float32")
    ).astype(dtype)


def any_bits(rng, count, dtype):
    """Floats of every magnitude, or integers of every length."""
    if dtype == "bool":
        return sample(rng, count, dtype)
    bits = 8 * np.dtype(dtype).itemsize
    if dtype in INTEGERS:
        return sample(rng, count, dtype) >> rng.integers(0, bits, count).astype(dtype)
    return sample(rng, count, f"uint{bits}").view(dtype)


def operands(rng, dtype, arity):
    """Every combination of edge values, then random ones, in an odd length that leaves a tail."""
    grids = np.meshgrid(*[edge_values(dtype)] * arity)
    extra = 300 + (59 - 300 - grids[0].size) % 64
    return [
        np.concatenate([grid.ravel(), any_bits(rng, 150, dtype), sample(rng, extra - 150, dtype)])
        for grid in grids
    ]
