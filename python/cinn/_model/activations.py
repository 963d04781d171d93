"""Activations, and the functions that they and losses are made of. NaN passes through each."""

import math

import numpy as np

from cinn._model.dtypes import in_float32
from cinn._trace import TracedArray
from cinn._trace.operands import as_traced
from cinn._trace.primitives import elementwise, emit, select


def clamped(
    x: TracedArray, low: TracedArray | float | None, high: TracedArray | float | None
) -> TracedArray:
    """Where the bounds cross, `high` wins."""
    x = x if low is None else elementwise("max", x, as_traced(low, x.dtype))
    return x if high is None else elementwise("min", x, as_traced(high, x.dtype))


@in_float32
def gelu(x: TracedArray, approximate: str = "none") -> TracedArray:
    if approximate == "none":
        return emit("gelu", x)
    if approximate != "tanh":
        raise ValueError(f"expected the approximation 'none' or 'tanh', got {approximate!r}")
    # 1 + tanh(u) is 2 * sigmoid(2 * u), which costs less and cancels nowhere.
    return x * emit("sigmoid", x * (x * x * 0.044715 + 1) * math.sqrt(8 / math.pi))


@in_float32
def silu(x: TracedArray, alpha: float = 1.0) -> TracedArray:
    return x * emit("sigmoid", x if alpha == 1 else x * alpha)


@in_float32
def softplus(x: TracedArray) -> TracedArray:
    return elementwise("logaddexp", x, as_traced(0, x.dtype))


@in_float32
def mish(x: TracedArray) -> TracedArray:
    return x * emit("tanh", softplus(x))


@in_float32
def leaky_relu(x: TracedArray, alpha: TracedArray | float = 0.01) -> TracedArray:
    return select(x < 0, x * alpha, x)


@in_float32
def elu(x: TracedArray, alpha: float = 1.0) -> TracedArray:
    return select(x > 0, x, emit("expm1", x) * alpha)


@in_float32
def celu(x: TracedArray, alpha: float = 1.0) -> TracedArray:
    return select(x > 0, x, emit("expm1", x / alpha) * alpha)


@in_float32
def selu(
    x: TracedArray, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805
) -> TracedArray:
    return elu(x, alpha) * gamma


@in_float32
def hard_sigmoid(x: TracedArray, alpha: float = 0.2, beta: float = 0.5) -> TracedArray:
    return clamped(x * alpha + beta, 0, 1)


@in_float32
def hard_swish(x: TracedArray) -> TracedArray:
    return x * hard_sigmoid(x, 1 / 6, 0.5)


@in_float32
def softsign(x: TracedArray) -> TracedArray:
    return x / (abs(x) + 1)


def softmax(x: TracedArray, axis: int = -1, log: bool = False) -> TracedArray:
    return emit("softmax", x, axes=[axis], mode="log" if log else "fast")


@in_float32
def log_sum_exp(x: TracedArray, axis: tuple[int, ...], keepdims: bool) -> TracedArray:
    largest = np.max(x, axis, keepdims=True, initial=-np.inf)
    shift = np.where(np.isfinite(largest), largest, 0)
    total = np.log(np.sum(np.exp(x - shift), axis, keepdims=True)) + shift
    return as_traced(total if keepdims else np.squeeze(total, axis))


@in_float32
def power(x: TracedArray, exponent: float) -> TracedArray:
    """The powers that models take are mostly small and whole, and `pow` is slow."""
    if exponent in (1, 2, 3, 4):
        square = x * x
        return [x, square, square * x, square * square][int(exponent) - 1]
    if exponent in (0.5, -0.5, -1, -2):
        op = {0.5: "sqrt", -0.5: "rsqrt"}.get(exponent, "reciprocal")
        return emit(op, x * x if exponent == -2 else x)
    return elementwise("pow", x, as_traced(exponent, x.dtype))
