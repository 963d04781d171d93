"""Scaled dot-product attention, and its gradients. A row that is all masked gives zeros."""

from typing import Any

import numpy as np

from cinn._model.dtypes import widen
from cinn._torch.ops.table import op, operand
from cinn._trace import TracedArray
from cinn._trace.dtypes import widened
from cinn._trace.functions.joining import repeat
from cinn._trace.lengths import Length
from cinn._trace.primitives import cast, emit, length_value, masked, positions, reshaped
from cinn._trace.sizes import as_size


def _for_each_head(x: TracedArray, heads: Length) -> TracedArray:
    """Keys or values, which a group of heads may share."""
    shared = x if x.dims[1] == heads else repeat(x, as_size(heads // x.dims[1]), 1)
    return cast(shared, widened(x.dtype))


def _factor(query: TracedArray, scale: Any) -> TracedArray:
    if scale is None:
        return emit("rsqrt", length_value(query.dims[-1], query.dtype))
    return operand(scale, query.dtype)


def _scores(
    query: TracedArray, key: TracedArray, mask: TracedArray | None, is_causal: bool, scale: Any
) -> TracedArray:
    scores: TracedArray = (query @ key.mT) * _factor(query, scale)
    scores = scores if mask is None else scores + widen(mask)
    if not is_causal:
        return scores
    return masked(scores, positions(scores.dims, 3) <= positions(scores.dims, 2), -np.inf)


@op("_scaled_dot_product_flash_attention_for_cpu")
def attention(
    query: TracedArray,
    key: TracedArray,
    value: TracedArray,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: TracedArray | None = None,
    scale: Any = None,
) -> list[TracedArray]:
    if dropout_p:
        raise NotImplementedError("dropout inside attention is not supported")
    query, key, value = (_for_each_head(x, query.dims[1]) for x in (query, key, value))
    scores = _scores(query, key, attn_mask, is_causal, scale)
    largest = scores.max(-1, keepdims=True)
    shift = masked(largest, largest != -np.inf, 0)
    weights = emit("exp", scores - shift)
    total = weights.sum(-1, keepdims=True)
    total = masked(total, total != 0, 1)
    return [(weights / total) @ value, emit("log", total) + shift]


@op("_scaled_dot_product_flash_attention_for_cpu_backward")
def attention_gradients(
    gradient: TracedArray,
    query: TracedArray,
    key: TracedArray,
    value: TracedArray,
    output: TracedArray,
    log_total: TracedArray,
    dropout_p: float,
    is_causal: bool,
    *,
    attn_mask: TracedArray | None = None,
    scale: Any = None,
) -> list[TracedArray]:
    if dropout_p:
        raise NotImplementedError("dropout inside attention is not supported")
    heads = query.dims[1]
    q, k, v, gradient = (_for_each_head(x, heads) for x in (query, key, value, gradient))
    weights = emit("exp", _scores(q, k, attn_mask, is_causal, scale) - log_total[..., None])
    along_output = (gradient * widen(output)).sum(-1, keepdims=True)
    of_scores = weights * (gradient @ v.mT - along_output) * _factor(q, scale)

    def shared_as(x: TracedArray, like: TracedArray) -> TracedArray:
        grouped = reshaped(x, (*like.dims[:2], heads // like.dims[1], *like.dims[2:]))
        return emit("reduce_sum", grouped, dim=[2])

    return [
        of_scores @ k,
        shared_as(of_scores.mT @ q, key),
        shared_as(weights.mT @ gradient, value),
    ]
