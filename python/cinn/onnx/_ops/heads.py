"""What all of ONNX Runtime's attention ops have in common."""

import math
from collections.abc import Callable

import numpy as np

from cinn._model.activations import softmax
from cinn._model.dtypes import widen
from cinn._trace import TracedArray
from cinn._trace.functions.products import contracted
from cinn._trace.lengths import Length, fixed
from cinn._trace.primitives import cast, elementwise, emit, reshaped, stretchable, transposed
from cinn.onnx._ops.operands import expect_rank


def in_heads(name: str, x: TracedArray, heads: int) -> TracedArray:
    """From the axes batch, token and element to batch, token, head and element."""
    expect_rank(name, x, 3)
    if heads < 1 or fixed(x.dims[2], f"the width of {name}") % heads:
        raise ValueError(f"expected {name} to divide into {heads} heads, got {list(x.dims)}")
    return reshaped(x, (*x.dims[:2], heads, x.dims[2] // heads))


def by_head(x: TracedArray) -> TracedArray:
    """Exchanges the axes of tokens and heads."""
    return transposed(x, (0, 2, 1, 3))


def in_groups(x: TracedArray, key_heads: Length) -> TracedArray:
    """From the axes batch, head, query and key to those of scores."""
    lengths = (1, 1) if x.dims[1] == 1 else (key_heads, x.dims[1] // key_heads)
    return transposed(reshaped(x, (x.dims[0], *lengths, *x.dims[2:])), (0, 1, 3, 2, 4))


def checked_bias(bias: TracedArray, query: TracedArray, keys: Length) -> TracedArray:
    expect_rank("attention_bias", bias, 4)
    batch, count, heads, _ = query.dims
    return stretchable(widen(bias), (batch, heads, count, keys))


def attention(
    query: TracedArray,
    key: TracedArray,
    value: TracedArray,
    scale: float,
    adjusted: Callable[[TracedArray], TracedArray],
    sink: TracedArray | None = None,
) -> TracedArray:
    """Gives the axes batch, token and element.

    Args:
        query: With the axes batch, token, head and element.
        key: With the axes batch, head, token and element. A group of query heads shares a head.
        value: The same.
        scale: 0 stands for the usual one.
        adjusted: Masks the scores, whose axes are batch, key head, query, head in its group, key.
        sink: The score of one more key, whose value is zero.
    """
    batch, count, heads, width = query.dims
    grouped = reshaped(query, (batch, count, key.dims[1], heads // key.dims[1], width))
    scores = contracted(grouped, "bqhgd", key, "bhkd", "bhqgk")
    scores = adjusted(scores * (scale or 1 / math.sqrt(fixed(width, "the size of a head"))))
    weights = softmax(scores) if sink is None else _softmax_with_sink(scores, sink)
    result = contracted(weights, "bhqgk", widen(value), "bhkd", "bqhgd")
    return cast(reshaped(result, (batch, count, heads * value.dims[3])), query.dtype)


def _softmax_with_sink(scores: TracedArray, sink: TracedArray) -> TracedArray:
    largest = elementwise("max", np.max(scores, -1, keepdims=True, initial=-np.inf), sink)
    weights = emit("exp", scores - largest)
    result: TracedArray = weights / (weights.sum(-1, keepdims=True) + emit("exp", sink - largest))
    return result
