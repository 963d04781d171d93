"""`GroupQueryAttention`, the attention of language models that generate text."""

import numpy as np

from cinn._model.dtypes import widen
from cinn._model.indexing import pieces
from cinn._model.normalization import rms_norm
from cinn._trace import TracedArray
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import INT64
from cinn._trace.lengths import Length, greatest
from cinn._trace.operands import flattened
from cinn._trace.primitives import (
    cast,
    conformed,
    elementwise,
    emit,
    filled,
    length_value,
    masked,
    positions,
    reshaped,
    select,
    sliced,
)
from cinn.onnx._ops.heads import attention, checked_bias, in_groups, in_heads
from cinn.onnx._ops.kv_cache import Step, appended, finite_where_unused, rows_between, step_of
from cinn.onnx._ops.operands import Place, expect_rank, refuse_given
from cinn.onnx._ops.rotary import angles_at, following, rotated
from cinn.onnx._ops.table import expect_one_of, op

GROUPED_ATTENTION = "com.microsoft.GroupQueryAttention"


def _heads_of(
    query: TracedArray, key: TracedArray | None, value: TracedArray | None, heads: int, shared: int
) -> list[TracedArray]:
    if shared < 1 or heads % shared:
        raise ValueError(f"expected kv_num_heads to divide num_heads, got {shared} and {heads}")
    if key is None and value is None:
        packed = in_heads("the packed query", query, heads + 2 * shared)
        return pieces(packed, 2, [heads, shared, shared])
    if key is None or value is None:
        raise TypeError("expected both of key and value, or neither")
    query = in_heads("query", query, heads)
    shape = (*query.dims[:2], shared, query.dims[3])
    others = in_heads("key", key, shared), in_heads("value", value, shared)
    require_equal(key.dims[1], query.dims[1], "expected a new key for each token of the query")
    return [query, *(conformed(x, shape) for x in others)]


def _given_positions(_: Place, ids: TracedArray, count: Length, total: Length) -> TracedArray:
    """Those of a first prompt all follow from the first."""
    expect_rank("position_ids", ids, 2)
    ids = cast(sliced(ids, 1, 0, count), INT64)
    from_first = following(conformed(sliced(flattened(ids), 0, 0, 1), (1,)), count)
    return select(length_value(count) == length_value(total), from_first, ids)


def _visible(_: Place, step: Step, start: Length, causal: int, window: int) -> TracedArray:
    """Whether each query sees each key from `start` on, in a shape that stretches to scores."""
    last = reshaped(step.lengths, (step.lengths.dims[0], 1)) - 1
    last = elementwise("min", step.positions, last) if causal else last
    last = reshaped(last, (last.dims[0], 1, last.dims[1], 1, 1))
    keys = positions((1, 1, 1, 1, step.used - start), 4) + length_value(start)
    is_visible: TracedArray = keys <= last
    return is_visible & (keys > last - window) if window > 0 else is_visible


@op(GROUPED_ATTENTION)
def grouped_attention(
    query: TracedArray,
    key: TracedArray | None = None,
    value: TracedArray | None = None,
    past_key: TracedArray | None = None,
    past_value: TracedArray | None = None,
    seqlens_k: TracedArray | None = None,
    total_sequence_length: TracedArray | None = None,
    cos_cache: TracedArray | None = None,
    sin_cache: TracedArray | None = None,
    position_ids: TracedArray | None = None,
    attention_bias: TracedArray | None = None,
    head_sink: TracedArray | None = None,
    k_scale: TracedArray | None = None,
    v_scale: TracedArray | None = None,
    q_norm_weight: TracedArray | None = None,
    k_norm_weight: TracedArray | None = None,
    query_seqlens: TracedArray | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    scale: float = 0.0,
    softcap: float = 0.0,
    causal: int = 1,
    local_window_size: int = -1,
    do_rotary: int = 0,
    rotary_interleaved: int = 0,
    smooth_softmax: int = 0,
    qk_norm_epsilon: float = 1e-6,
    q_norm_epsilon: float = 0.0,
    k_norm_epsilon: float = 0.0,
    qk_output: int = 0,
    sliding_window_cache: int = 0,
    kv_cache_bit_width: int = 0,
    k_quant_type: str = "NONE",
    v_quant_type: str = "NONE",
    place: Place,
) -> list[TracedArray]:
    is_quantized = kv_cache_bit_width or {k_quant_type, v_quant_type} != {"NONE"}
    refuse_given(**{"a quantised cache": is_quantized}, k_scale=k_scale, v_scale=v_scale)
    refuse_given(qk_output=qk_output, sliding_window_cache=sliding_window_cache)
    expect_one_of("causal", causal, 0, 1)
    window = local_window_size
    if window != -1 and (window < 1 or not causal):
        raise ValueError(f"expected a local_window_size of -1, or above 0 if causal, got {window}")
    if seqlens_k is None or total_sequence_length is None:
        raise TypeError("expected seqlens_k and total_sequence_length")
    q, k, v = _heads_of(query, key, value, num_heads, kv_num_heads)
    batch, count = q.dims[:2]

    held = _rows_held(place, past_key, past_value, k)
    step = place.once(step_of, seqlens_k, total_sequence_length, query_seqlens, batch, count, held)
    q = _normalized(q, q_norm_weight, q_norm_epsilon or qk_norm_epsilon)
    k = _normalized(k, k_norm_weight, k_norm_epsilon or qk_norm_epsilon)
    if do_rotary:
        if cos_cache is None or sin_cache is None:
            raise TypeError("expected cos_cache and sin_cache along with do_rotary")
        at = step.positions
        if position_ids is not None:
            at = place.once(_given_positions, position_ids, count, step.total)
        angles = place.once(angles_at, cos_cache, sin_cache, at, rotary_interleaved)
        q, k = rotated(q, angles), rotated(k, angles)
    keys, values = appended(place, past_key, k, step), appended(place, past_value, v, step)
    values = finite_where_unused(place, values, step)

    # An entry with no new token still sees the window that ends before its position.
    start = greatest(step.first - window, 0) if window > 0 else 0

    def adjusted(scores: TracedArray) -> TracedArray:
        if softcap > 0:
            scores = emit("tanh", scores / softcap) * softcap
        if attention_bias is not None:
            bias = sliced(checked_bias(attention_bias, q, step.total), 3, start, step.used)
            bias = conformed(bias, (*bias.dims[:3], step.used - start))
            scores = scores + in_groups(bias, kv_num_heads)
        return masked(scores, place.once(_visible, step, start, causal, window), -np.inf)

    sink = filled(0, widen(q).dtype) if smooth_softmax == 1 else None
    if head_sink is not None:
        sink = reshaped(widen(conformed(head_sink, (num_heads,))), (1, num_heads, 1, 1))
        sink = in_groups(sink, kv_num_heads)
    seen = (rows_between(x, start, step.used) for x in (keys, values))
    return [attention(q, next(seen), next(seen), scale, adjusted, sink), keys, values]


def _rows_held(
    place: Place, keys: TracedArray | None, values: TracedArray | None, new: TracedArray
) -> Length:
    if keys is None and values is None:
        return 0
    if keys is None or values is None:
        raise TypeError("expected both of past_key and past_value, or neither")
    for name, past in ("past_key", keys), ("past_value", values):
        expect_rank(name, past, 4)
        place.fix(past.dims[1], new.dims[2])
        place.fix(past.dims[3], new.dims[3])
        # To give the past these formulas would make it another value, and not the caller's array.
        wanted = (new.dims[0], new.dims[2], keys.dims[2], new.dims[3])
        message = f"expected {name} of the shape {list(wanted)}, got {list(past.dims)}"
        for length, own in zip(wanted, past.dims, strict=True):
            require_equal(length, own, message)
    return keys.dims[2]


def _normalized(x: TracedArray, weight: TracedArray | None, epsilon: float) -> TracedArray:
    return x if weight is None else rms_norm(x, conformed(weight, x.dims[3:]), [3], epsilon)
