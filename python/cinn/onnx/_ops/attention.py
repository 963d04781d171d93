"""The attention ops that ONNX Runtime's optimiser writes into encoders, and into older decoders."""

from collections.abc import Sequence

import numpy as np

from cinn._model.dtypes import widen
from cinn._model.indexing import pieces
from cinn._model.products import linear
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT32, INT64
from cinn._trace.lengths import Length, fixed
from cinn._trace.primitives import (
    cast,
    conformed,
    filled,
    joined,
    length_value,
    masked,
    positions,
    reshaped,
    select,
    sliced,
    stacked,
    stretchable,
)
from cinn._trace.regions import picked
from cinn.onnx._ops.heads import attention, by_head, checked_bias, in_groups, in_heads
from cinn.onnx._ops.operands import Place, expect_rank, refuse_given
from cinn.onnx._ops.quantization import matmul_integer
from cinn.onnx._ops.table import op


def _unpadded(mask: TracedArray, batch: Length, count: Length, keys: Length) -> TracedArray:
    """Whether each query may see each key, with the axes batch, query and key."""
    expect_rank("the mask", mask, 1, 2, 3)
    if mask.ndim > 1:
        rows = mask if mask.ndim == 3 else reshaped(mask, (mask.dims[0], 1, mask.dims[1]))
        return stretchable(rows > 0, (batch, count, keys))
    at, bounds = positions((1, 1, keys), 2), cast(mask, INT64)
    if mask.dims[0] == batch:
        return at < reshaped(bounds, (batch, 1, 1))
    # Only a call may tell whether the starts of the sequences follow their ends.
    length, size = length_value(mask.dims[0]), length_value(batch)
    ends, starts = (
        reshaped(conformed(sliced(bounds, 0, *part), (batch,)), (batch, 1, 1))
        for part in ((0, batch), (mask.dims[0] - batch, mask.dims[0]))
    )
    is_kept: TracedArray = (at < ends) & (at >= masked(starts, length == size * 2, 0))
    return is_kept


def _padding(
    place: Place, mask: TracedArray, filter_value: float, batch: Length, count: Length, keys: Length
) -> TracedArray:
    """What the mask adds to the scores."""
    if mask.ndim == 1 and mask.dims[0] != batch:
        length, size = length_value(mask.dims[0]), length_value(batch)
        message = "expected a mask of rank 1 to have one or two numbers for each sequence"
        place.require((length == size) | (length == size * 2), message)
    is_kept = _unpadded(mask, batch, count, keys)
    term = select(is_kept, filled(0, FLOAT32), filled(filter_value, FLOAT32))
    return reshaped(term, (term.dims[0], 1, term.dims[1], 1, term.dims[2]))


def _attended(
    place: Place,
    heads: Sequence[TracedArray],
    past: Sequence[TracedArray],
    mask: TracedArray | None,
    bias: TracedArray | None,
    *,
    scale: float,
    unidirectional: int,
    mask_filter_value: float,
) -> list[TracedArray]:
    """Gives also all keys and values. `heads` has the query, the key and the value, by token."""
    query, key, value = heads[0], by_head(heads[1]), by_head(heads[2])
    value = conformed(value, (*key.dims[:3], value.dims[3]))
    batch, count = query.dims[:2]
    held = past[0].dims[2] if past else 0
    if past:
        key, value = joined([past[0], key], 2), joined([past[1], value], 2)

    def adjusted(scores: TracedArray) -> TracedArray:
        if bias is not None:
            scores = scores + in_groups(checked_bias(bias, query, key.dims[2]), key.dims[1])
        if mask is not None:
            padding = place.once(_padding, mask, mask_filter_value, batch, count, key.dims[2])
            scores = scores + cast(padding, scores.dtype)
        if not unidirectional:
            return scores
        is_seen = positions(scores.dims, 4) <= positions(scores.dims, 2) + length_value(held)
        # One query alone sees all keys, even those of another sequence.
        return masked(scores, is_seen | (length_value(count) == 1), np.finfo(scores.dtype).min)

    return [attention(query, key, value, scale, adjusted), key, value]


def _with_biases(parts: list[TracedArray], bias: TracedArray | None) -> list[TracedArray]:
    if bias is None:
        return parts
    expect_rank("bias", bias, 1)
    terms = pieces(bias, 0, [x.dims[2] * x.dims[3] for x in parts])
    return [x + reshaped(term, x.dims[2:]) for x, term in zip(parts, terms, strict=True)]


def _unstacked(name: str, x: TracedArray, count: int) -> list[TracedArray]:
    expect_rank(name, x, 5)
    return [reshaped(part, (*x.dims[:3], x.dims[4])) for part in pieces(x, 3, [1] * count)]


@op("com.microsoft.MultiHeadAttention")
def multi_head_attention(
    query: TracedArray,
    key: TracedArray | None = None,
    value: TracedArray | None = None,
    bias: TracedArray | None = None,
    key_padding_mask: TracedArray | None = None,
    attention_bias: TracedArray | None = None,
    past_key: TracedArray | None = None,
    past_value: TracedArray | None = None,
    past_sequence_length: TracedArray | None = None,
    cache_indirection: TracedArray | None = None,
    *,
    num_heads: int,
    scale: float = 0.0,
    unidirectional: int = 0,
    mask_filter_value: float = -10000.0,
    place: Place,
) -> list[TracedArray]:
    refuse_given(past_sequence_length=past_sequence_length, cache_indirection=cache_indirection)
    if (past_key is None) != (past_value is None):
        raise TypeError("expected both of past_key and past_value, or neither")
    if key is None:
        heads = _with_biases(_unstacked("a query without a key", query, 3), bias)
    elif value is None:
        others = _unstacked("a key without a value", key, 2)
        heads = _with_biases([in_heads("query", query, num_heads), *others], bias)
    elif key.ndim == 4:  # They come from an earlier call, which has added their biases.
        expect_rank("value", value, 4)
        heads = [in_heads("query", query, num_heads), by_head(key), by_head(value)]
        heads[0] = _with_biases(heads, bias)[0]
    else:
        named = ("query", query), ("key", key), ("value", value)
        heads = _with_biases([in_heads(name, x, num_heads) for name, x in named], bias)
    heads = [conformed(x, (*x.dims[:2], num_heads, x.dims[3])) for x in heads]
    past = [x for x in (past_key, past_value) if x is not None]
    for x in past:
        expect_rank("past_key and past_value", x, 4)
    return _attended(
        place,
        heads,
        past,
        key_padding_mask,
        attention_bias,
        scale=scale,
        unidirectional=unidirectional,
        mask_filter_value=mask_filter_value,
    )


def _self_attention(
    place: Place,
    projected: TracedArray,
    widths: Sequence[int],
    num_heads: int,
    past: TracedArray | None,
    mask: TracedArray | None,
    bias: TracedArray | None,
    **attributes: float,
) -> list[TracedArray]:
    """`projected` has the query, the key and the value of each token, end to end."""
    widths = widths or [fixed(projected.dims[2], "the width of the weights") // 3] * 3
    if len(widths) != 3 or widths[0] != widths[1]:
        raise ValueError(f"expected three hidden sizes, the first two equal, got {widths}")
    heads = [in_heads("a hidden size", x, num_heads) for x in pieces(projected, 2, widths)]
    earlier = []
    if past is not None:
        expect_rank("past", past, 5)
        earlier = [picked(conformed(past, (2, *past.dims[1:])), i) for i in (0, 1)]
    y, *present = _attended(place, heads, earlier, mask, bias, **attributes)  # type: ignore[arg-type]
    return [y, stacked(present, 0)] if widths[1] == widths[2] else [y]


@op("com.microsoft.Attention")
def projected_attention(
    x: TracedArray,
    weights: TracedArray,
    bias: TracedArray | None = None,
    mask_index: TracedArray | None = None,
    past: TracedArray | None = None,
    attention_bias: TracedArray | None = None,
    past_sequence_length: TracedArray | None = None,
    *,
    num_heads: int,
    qkv_hidden_sizes: Sequence[int] = (),
    scale: float = 0.0,
    unidirectional: int = 0,
    mask_filter_value: float = -10000.0,
    past_present_share_buffer: int = 0,
    do_rotary: int = 0,
    rotary_embedding_dim: int = 0,
    place: Place,
) -> list[TracedArray]:
    refuse_given(
        past_present_share_buffer=past_present_share_buffer,
        past_sequence_length=past_sequence_length,
        do_rotary=do_rotary,
        rotary_embedding_dim=rotary_embedding_dim,
    )
    expect_rank("input", x, 3)
    expect_rank("weights", weights, 2)
    projected = linear(x, weights)
    if bias is not None:
        projected = projected + widen(conformed(bias, weights.dims[1:]))
    return _self_attention(
        place,
        cast(projected, x.dtype),
        qkv_hidden_sizes,
        num_heads,
        past,
        mask_index,
        attention_bias,
        scale=scale,
        unidirectional=unidirectional,
        mask_filter_value=mask_filter_value,
    )


@op("com.microsoft.QAttention")
def quantized_attention(
    x: TracedArray,
    weights: TracedArray,
    bias: TracedArray,
    x_scale: TracedArray,
    weight_scale: TracedArray,
    mask_index: TracedArray | None = None,
    x_zero: TracedArray | None = None,
    weight_zero: TracedArray | None = None,
    past: TracedArray | None = None,
    *,
    num_heads: int,
    scale: float = 0.0,
    unidirectional: int = 0,
    mask_filter_value: float = -10000.0,
    past_present_share_buffer: int = 0,
    do_rotary: int = 0,
    place: Place,
) -> list[TracedArray]:
    refuse_given(past_present_share_buffer=past_present_share_buffer, do_rotary=do_rotary)
    expect_rank("input", x, 3)
    expect_rank("weight", weights, 2)
    x_zero = None if x_zero is None else reshaped(x_zero, ())
    sums = cast(matmul_integer(x, weights, x_zero, weight_zero), FLOAT32)
    factor = widen(reshaped(x_scale, ())) * stretchable(widen(weight_scale), weights.dims[1:])
    projected = sums * factor + widen(conformed(bias, weights.dims[1:]))
    return _self_attention(
        place,
        cast(projected, bias.dtype),
        (),
        num_heads,
        past,
        mask_index,
        None,
        scale=scale,
        unidirectional=unidirectional,
        mask_filter_value=mask_filter_value,
    )
