"""Rotary position embeddings, as ONNX Runtime has them."""

from typing import NamedTuple

from cinn._model.dtypes import widen
from cinn._model.indexing import pieces
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.lengths import Length, fixed, product, replaced
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    joined,
    positions,
    reshaped,
    sliced,
    transposed,
)
from cinn.onnx._ops.operands import Place, expect_rank, refuse_given, rows_of
from cinn.onnx._ops.table import op


class Angles(NamedTuple):
    """Both stretch over batch, token, head, and two axes for the pairs of a head's elements.

    With an axis for the two of a pair, one formula serves both, and nothing is concatenated.
    """

    cos: TracedArray
    sin: TracedArray  # It is negated for the first of each pair.
    axis: int  # Along which the two of a pair lie.


def angles_at(
    place: Place, cos: TracedArray, sin: TracedArray, ids: TracedArray, interleaved: int
) -> Angles:
    """`ids` has a position for each token of each sequence."""
    expect_rank("cos_cache", cos, 2)
    axis, pairs = (4, (cos.dims[1], 1)) if interleaved else (3, (1, cos.dims[1]))
    cos, sin = (
        reshaped(widen(rows_of(x, ids, "positions", place)), (*ids.dims, 1, *pairs))
        for x in (cos, conformed(sin, cos.dims))
    )
    return Angles(cos, joined([-sin, sin], axis), axis)


def following(first: TracedArray, count: Length) -> TracedArray:
    """A row of `count` positions from each element of a vector on."""
    return reshaped(cast(first, INT64), (first.dims[0], 1)) + positions((1, count), 1)


def rotated(x: TracedArray, angles: Angles) -> TracedArray:
    """`x` has the axes batch, token, head and element. Elements past the pairs stay as they are."""
    lengths = angles.sin.dims[3:]
    pairs, width = (fixed(n, "the size of a head") for n in (product(lengths) // 2, x.dims[3]))
    if 2 * pairs > width:
        raise ValueError(f"expected at most {width // 2} angles for a head of {width}, got {pairs}")
    turned, *rest = [x] if 2 * pairs == width else pieces(x, 3, [2 * pairs, width - 2 * pairs])
    both = reshaped(widen(turned), replaced(x.dims, 3, *lengths))
    result = both * angles.cos + emit("reverse", both, axis=[angles.axis]) * angles.sin
    return joined([cast(reshaped(result, turned.dims), x.dtype), *rest], 3)


def _each_position(_: Place, ids: TracedArray, batch: Length, count: Length) -> TracedArray:
    if ids.ndim < 2:
        return following(reshaped(ids, (1,)), count)
    return conformed(ids, (batch, count))


@op("com.microsoft.RotaryEmbedding")
def rotary_embedding(
    x: TracedArray,
    position_ids: TracedArray,
    cos: TracedArray,
    sin: TracedArray,
    *,
    interleaved: int = 0,
    is_packed_batching: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
    place: Place,
) -> TracedArray:
    refuse_given(is_packed_batching=is_packed_batching, **{"a scale other than 1": scale != 1})
    expect_rank("input", x, 3, 4)
    expect_rank("position_ids", position_ids, 0, 1, 2)
    expect_rank("cos_cache", cos, 2)
    if rotary_embedding_dim and not num_heads:
        raise ValueError("expected num_heads along with rotary_embedding_dim")
    if x.ndim == 4:
        heads = transposed(x, (0, 2, 1, 3))
    else:
        width = x.dims[2] // num_heads if rotary_embedding_dim else 2 * cos.dims[1]
        heads = reshaped(x, (*x.dims[:2], x.dims[2] // width, width))
    pairs = (rotary_embedding_dim or heads.dims[3]) // 2
    if cos.dims[1] not in (pairs, heads.dims[3] // 2):
        raise ValueError(f"expected a cos_cache of {pairs} columns, got {cos.dims[1]}")
    if pairs != cos.dims[1]:
        cos, sin = sliced(cos, 1, 0, pairs), sliced(conformed(sin, cos.dims), 1, 0, pairs)
    ids = place.once(_each_position, position_ids, *heads.dims[:2])
    y = rotated(heads, place.once(angles_at, cos, sin, ids, interleaved))
    return transposed(y, (0, 2, 1, 3)) if x.ndim == 4 else reshaped(y, x.dims)
