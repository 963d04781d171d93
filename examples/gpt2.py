"""One transformer block of GPT-2, at the size of its smallest model."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cinn

Array = NDArray[Any]
Layer = tuple[Array, Array]  # A weight and a bias.


def linear(x: Array, weight: Array, bias: Array) -> Any:
    return x @ weight + bias


def layer_norm(x: Array, weight: Array, bias: Array) -> Any:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(
        x.var(-1, keepdims=True) + 1e-5
    ) * weight + bias


def gelu(x: Array) -> Any:
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def softmax(x: Array) -> Any:
    exp = np.exp(x - x.max(-1, keepdims=True))
    return exp / exp.sum(-1, keepdims=True)


def attention(qkv: Array, heads: int) -> Any:
    tokens = len(qkv)
    q, k, v = qkv.reshape(tokens, 3, heads, -1).transpose(1, 2, 0, 3)
    scores = q @ k.swapaxes(-1, -2) / math.sqrt(q.shape[-1])
    weights = softmax(np.where(np.tri(tokens, dtype=bool), scores, -np.inf))
    return (weights @ v).swapaxes(0, 1).reshape(tokens, -1)


@cinn.jit
def gpt2(x: Array, layers: dict[str, Layer], heads: int) -> Any:
    qkv = linear(layer_norm(x, *layers["norm1"]), *layers["qkv"])
    x = x + linear(attention(qkv, heads), *layers["out"])
    hidden = gelu(linear(layer_norm(x, *layers["norm2"]), *layers["up"]))
    return x + linear(hidden, *layers["down"])


def inputs(tokens: int = 256, width: int = 768, heads: int = 12) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)

    def normal(*shape: int) -> Array:
        return 0.02 * rng.standard_normal(shape, np.float32)

    layers = {name: (1 + normal(width), normal(width)) for name in ("norm1", "norm2")}
    for name, fan_in, fan_out in [("qkv", 1, 3), ("out", 1, 1), ("up", 1, 4), ("down", 4, 1)]:
        layers[name] = normal(fan_in * width, fan_out * width), normal(fan_out * width)
    return normal(tokens, width), layers, heads


if __name__ == "__main__":
    from race import race

    race(gpt2, *inputs())
