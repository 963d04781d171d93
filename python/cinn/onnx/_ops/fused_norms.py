"""ONNX Runtime's norms, which take in the sums that come before them."""

from cinn._model.dtypes import widen
from cinn._model.normalization import affine, inverse_rms, standardized
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT32
from cinn._trace.operands import as_axis
from cinn._trace.primitives import cast, conformed, emit, filled, positions, stretchable
from cinn.onnx._ops.normalization import stashed
from cinn.onnx._ops.operands import Place, expect_rank, rows_of
from cinn.onnx._ops.table import expect_one_of, op


def _along_rows(x: TracedArray, *vectors: TracedArray | None) -> list[TracedArray | None]:
    """Each must have a number for each element of a row of `x`."""
    return [None if v is None else conformed(v, x.dims[-1:]) for v in vectors]


def _skip_sum(x: TracedArray, skip: TracedArray, bias: TracedArray | None) -> TracedArray:
    expect_rank("input", x, 2, 3)
    return affine(widen(x) + stretchable(widen(skip), x.dims), None, *_along_rows(x, bias))


@op("SimplifiedLayerNormalization")
def simplified_norm(
    x: TracedArray,
    scale: TracedArray,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[TracedArray]:
    wide = stashed(x, stash_type)
    factor = inverse_rms(wide, range(as_axis(axis, x.ndim), x.ndim), epsilon)
    return [cast(affine(wide * factor, stretchable(scale, x.dims), None), scale.dtype), factor]


@op("com.microsoft.SkipSimplifiedLayerNormalization")
def skip_simplified_norm(
    x: TracedArray,
    skip: TracedArray,
    gamma: TracedArray,
    bias: TracedArray | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[TracedArray]:
    total = _skip_sum(x, skip, bias)
    factor = inverse_rms(total, [total.ndim - 1], epsilon)
    y = affine(total * factor, *_along_rows(x, gamma, None))
    return [cast(y, x.dtype), filled(0, factor.dtype, factor.dims), factor, cast(total, x.dtype)]


@op("com.microsoft.SkipLayerNormalization")
def skip_norm(
    x: TracedArray,
    skip: TracedArray,
    gamma: TracedArray,
    beta: TracedArray | None = None,
    bias: TracedArray | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[TracedArray]:
    total = _skip_sum(x, skip, bias)
    y, centre, variance = standardized(total, [x.ndim - 1], epsilon)
    y = affine(y, *_along_rows(x, gamma, beta))
    return [cast(y, x.dtype), centre, emit("rsqrt", variance + epsilon), cast(total, x.dtype)]


@op("com.microsoft.EmbedLayerNormalization")
def embed_norm(
    ids: TracedArray,
    segment_ids: TracedArray | None = None,
    words: TracedArray | None = None,
    places: TracedArray | None = None,
    segments: TracedArray | None = None,
    gamma: TracedArray | None = None,
    beta: TracedArray | None = None,
    mask: TracedArray | None = None,
    position_ids: TracedArray | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
    place: Place,
) -> list[TracedArray]:
    expect_rank("input_ids", ids, 2)
    expect_one_of("mask_index_type", mask_index_type, 0, 1)
    if words is None or places is None or gamma is None or beta is None:
        raise TypeError("expected word_embedding, position_embedding, gamma and beta")
    if (segment_ids is None) != (segments is None):
        raise TypeError("expected both of segment_ids and segment_embedding, or neither")
    if position_ids is None:
        position_ids = positions(ids.dims, 1)
    total = widen(rows_of(words, ids, "input_ids", place))
    for table, index, name in (
        (places, position_ids, "position_ids"),
        (segments, segment_ids, "segment_ids"),
    ):
        if table is not None and index is not None:
            total = total + stretchable(widen(rows_of(table, index, name, place)), total.dims)
    y = affine(standardized(total, [2], epsilon)[0], *_along_rows(total, gamma, beta))
    if mask is None:
        counts = filled(0, INT32, ids.dims[:1])
    else:
        counts = emit("reduce_sum", cast(conformed(mask, ids.dims) == 1, INT32), dim=[1])
    return [cast(y, words.dtype), counts, cast(total, words.dtype)]
