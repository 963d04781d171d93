"""Compiles what lies between the matrix products of a transformer block, and races NumPy on it.

The sizes are those of BERT-base on 8 sequences of 512 tokens.
"""

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cinn
from cinn.frontend import NetBuilder, Variable

Array = NDArray[Any]

BATCH, TOKENS, HEADS, WIDTH = 8, 512, 12, 768
SCORE_SCALE = 1 / math.sqrt(WIDTH / HEADS)
EPSILON = 1e-5
GELU_SCALE, GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715


def masked_softmax(b: NetBuilder, scores: Variable, mask: Variable) -> Variable:
    return b.softmax(b.add(b.scale(scores, SCORE_SCALE), mask))


def masked_softmax_in_numpy(scores: Array, mask: Array) -> Any:
    masked = scores * SCORE_SCALE + mask
    exp = np.exp(masked - masked.max(-1, keepdims=True))
    return exp / exp.sum(-1, keepdims=True)


def residual_layer_norm(
    b: NetBuilder, x: Variable, residual: Variable, weight: Variable, bias: Variable
) -> Variable:
    def mean(value: Variable) -> Variable:
        return b.scale(b.reduce_sum(value, [-1], True), 1 / WIDTH)

    total = b.add(x, residual)
    centered = b.subtract(total, mean(total))
    deviation = b.sqrt(b.scale(mean(b.multiply(centered, centered)), bias=EPSILON))
    return b.add(b.multiply(b.divide(centered, deviation), weight), bias)


def residual_layer_norm_in_numpy(x: Array, residual: Array, weight: Array, bias: Array) -> Any:
    total = x + residual
    centered = total - total.mean(-1, keepdims=True)
    deviation = np.sqrt((centered * centered).mean(-1, keepdims=True) + EPSILON)
    return centered / deviation * weight + bias


def bias_gelu(b: NetBuilder, x: Variable, bias: Variable) -> Variable:
    h = b.add(x, bias)
    inner = b.multiply(h, b.scale(b.multiply(h, h), GELU_SCALE * GELU_CUBIC, GELU_SCALE))
    return b.multiply(h, b.scale(b.tanh(inner), 0.5, 0.5))


def bias_gelu_in_numpy(x: Array, bias: Array) -> Any:
    h = x + bias
    inner = h * (h * h * (GELU_SCALE * GELU_CUBIC) + GELU_SCALE)
    return h * (np.tanh(inner) * 0.5 + 0.5)


def median_milliseconds(function: Callable[..., object], arrays: list[Array]) -> float:
    times = []
    for _ in range(9):
        start = time.perf_counter()
        function(*arrays)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def show(define: Callable[..., Variable], in_numpy: Callable[..., Array], **inputs: Array) -> str:
    """Compiles and checks one function, and returns its row of the table of times."""
    b = NetBuilder(define.__name__)
    result = define(b, *[b.create_input("float32", x.shape, name) for name, x in inputs.items()])
    start = time.perf_counter()
    executable = cinn.compile(b.build(), [result])
    compiling = 1e3 * (time.perf_counter() - start)
    print(f"== {define.__name__}\n{str(executable.explain()).rstrip()}")

    arrays = list(inputs.values())
    (got,), want = executable(*arrays), in_numpy(*arrays)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6 * np.abs(want).max())
    print(f"Matches NumPy: the largest difference is {np.abs(got - want).max():.1e}.\n")

    ours, theirs = median_milliseconds(executable, arrays), median_milliseconds(in_numpy, arrays)
    return f"{define.__name__:<20}{compiling:>9.1f}{ours:>9.2f}{theirs:>9.2f}{theirs / ours:>9.1f}x"


def main() -> None:
    rng = np.random.default_rng(0)

    def normal(*shape: int) -> Array:
        return rng.standard_normal(shape, np.float32)

    lengths = rng.integers(TOKENS // 2, TOKENS, (BATCH, 1, 1, 1))
    mask = np.where(np.arange(TOKENS) < lengths, 0, -np.inf).astype(np.float32)
    rows = [
        show(
            masked_softmax,
            masked_softmax_in_numpy,
            scores=normal(BATCH, HEADS, TOKENS, TOKENS),
            mask=mask,
        ),
        show(
            residual_layer_norm,
            residual_layer_norm_in_numpy,
            x=normal(BATCH, TOKENS, WIDTH),
            residual=normal(BATCH, TOKENS, WIDTH),
            weight=normal(WIDTH),
            bias=normal(WIDTH),
        ),
        show(
            bias_gelu,
            bias_gelu_in_numpy,
            x=normal(BATCH, TOKENS, 4 * WIDTH),
            bias=normal(4 * WIDTH),
        ),
    ]
    print(
        f"{'milliseconds':<20}{'compile':>9}{'cinn':>9}{'NumPy':>9}{'speed-up':>10}",
        *rows,
        sep="\n",
    )


if __name__ == "__main__":
    main()
