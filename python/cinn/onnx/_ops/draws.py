"""Random ops. A seed starts a sequence, along which each run of a session moves.

The builder's draws cannot do that, since with a seed they give the same numbers in each call. So
the numbers are a hash of a key, which a run passes in, and of each element's position.
"""

import functools
import math
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from cinn._model.activations import clamped
from cinn._model.dtypes import widen
from cinn._model.values import number_in
from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.dtypes import BOOL, FLOAT32, INT64, is_float, widened
from cinn._trace.lengths import Shape, product
from cinn._trace.primitives import cast, emit, filled, positions, reshaped
from cinn.onnx._ops.table import op
from cinn.onnx._tensors import dtype_of

_UINT64 = np.dtype(np.uint64)
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


_iterations: ContextVar[tuple[TracedArray, ...]] = ContextVar("iterations", default=())


@contextmanager
def in_iteration(number: TracedArray) -> Iterator[None]:
    """Around a loop's body, whose draws then differ from those of the other iterations."""
    token = _iterations.set((*_iterations.get(), number))
    try:
        yield
    finally:
        _iterations.reset(token)


def fresh_key() -> TracedArray:
    """A key that is new in each call, and that comes from cinn's global seed."""
    return emit("randint", shape=(), min=0, max=2**62, dtype=INT64)


def _hashed(key: TracedArray, step: TracedArray | int) -> TracedArray:
    """The output of the generator SplitMix64, so many steps after the state `key`."""
    steps = cast(step, _UINT64) if isinstance(step, TracedArray) else filled(step, _UINT64)
    x = key + (steps + 1) * _GOLDEN_RATIO
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)


class Draws:
    """The draws of one trace.

    `keys` holds the number of the run, for draws with a seed, and a fresh key for the others. So
    a probe sees the numbers that the code behind it does. Without `keys`, all draws are fresh.
    """

    def __init__(self, keys: TracedArray | None) -> None:
        self._keys = keys
        self._counts = Counter[float | None]()

    def fractions(self, seed: float | None, shape: Shape, dtype: Dtype) -> TracedArray:
        """Uniform in [0, 1), as float32 or float64."""
        if not is_float(dtype):
            raise TypeError(f"expected a dtype of floats, got {dtype}")
        key = cast(fresh_key() if self._keys is None else self._keys[int(seed is None)], _UINT64)
        (seed_bits,) = struct.unpack("I", struct.pack("f", seed or 0))
        key = _hashed(_hashed(key, seed_bits), self._counts[seed])
        key = functools.reduce(_hashed, _iterations.get(), key)
        self._counts[seed] += 1
        bits = _hashed(key, reshaped(positions((product(shape),)), shape))
        digits = np.finfo(widened(dtype)).nmant + 1
        return cast(bits >> (64 - digits), widened(dtype)) * 2.0**-digits


def _form(like: TracedArray | None, shape: Sequence[int] | None, code: int) -> tuple[Shape, Dtype]:
    if like is not None:
        return like.dims, dtype_of(code) if code else like.dtype
    if shape is None:
        raise TypeError("missing a required argument: 'shape'")
    return tuple(shape), dtype_of(code) if code else FLOAT32


@op("RandomUniform", "RandomUniformLike")
def random_uniform(
    like: TracedArray | None = None,
    *,
    shape: Sequence[int] | None = None,
    dtype: int = 0,
    low: float = 0.0,
    high: float = 1.0,
    seed: float | None = None,
    draws: Draws,
) -> TracedArray:
    dims, own = _form(like, shape, dtype)
    share = draws.fractions(seed, dims, own)
    with np.errstate(all="ignore"):
        least, limit = np.array([low, high]).astype(own)
    if not (np.isfinite(least) and np.isfinite(limit) and low <= high):
        raise ValueError(f"expected low <= high, both finite in {own}, got {low} and {high}")
    # `high - low` may overflow, and rounding must not reach `high`.
    y = cast((1 - share) * low + share * high, own)
    return clamped(y, float(least), float(np.nextafter(limit, least)))


@op("RandomNormal", "RandomNormalLike")
def random_normal(
    like: TracedArray | None = None,
    *,
    shape: Sequence[int] | None = None,
    dtype: int = 0,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float | None = None,
    draws: Draws,
) -> TracedArray:
    """By the Box-Muller transform."""
    dims, own = _form(like, shape, dtype)
    level, angle = (draws.fractions(seed, dims, own) for _ in range(2))
    radius = emit("sqrt", emit("log", 1 - level) * -2)
    return cast(radius * emit("cos", angle * math.pi) * scale + mean, own)


@op("Bernoulli")
def bernoulli(
    p: TracedArray, *, dtype: int = 0, seed: float | None = None, draws: Draws
) -> TracedArray:
    heads = draws.fractions(seed, p.dims, p.dtype) < widen(p)
    return cast(heads, dtype_of(dtype) if dtype else p.dtype)


@op("Dropout", ignoring={"seed": "Only training draws numbers, and that is refused."})
def dropout(
    x: TracedArray,
    ratio: TracedArray | float | None = None,
    training_mode: TracedArray | None = None,
    *,
    opset: int,
) -> tuple[TracedArray, TracedArray]:
    trains = training_mode is not None and number_in(training_mode)
    if trains and (ratio is None or number_in(ratio) != 0):
        raise NotImplementedError("dropout in training mode is not supported")
    return x, filled(1, BOOL if opset >= 10 else x.dtype, x.dims)
