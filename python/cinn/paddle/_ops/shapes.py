"""Ops that rearrange elements."""

from collections.abc import Sequence

import numpy as np

from cinn._model import indexing, shapes
from cinn._model.values import Numbers, lengths_in, number_in, numbers_in, scalars_in
from cinn._trace import TracedArray
from cinn._trace.functions.joining import tile as tiled
from cinn._trace.lengths import Formula, Length, greatest, product
from cinn._trace.operands import as_axis, as_traced, flattened
from cinn._trace.primitives import (
    cast,
    joined,
    length_value,
    positions,
    reshaped,
    stacked,
    stretched,
    taken,
)
from cinn._trace.sizes import as_size
from cinn.paddle._ops.checks import check
from cinn.paddle._ops.table import op

_IN_THE_SHAPE = "It is in the shapes that Paddle infers, to which results are held."

op("reshape")(lambda x, shape: shapes.reshape(x, lengths_in(shape), zero_copies=True))
op("transpose")(lambda x, *, perm: np.transpose(x, perm))
op("flip")(lambda x, *, axis: shapes.reversed_along(x, axis))
op("tril")(lambda x, *, diagonal: np.tril(x, diagonal))
op("triu")(lambda x, *, diagonal: np.triu(x, diagonal))
op("tile")(lambda x, counts: tiled(x, list(map(as_size, lengths_in(counts)))))
op("repeat_interleave", ignoring={"output_size": _IN_THE_SHAPE})(
    lambda x, *, repeats, axis: np.repeat(x, repeats, axis)
)
op("concat")(lambda pieces, axis: joined(pieces, as_axis(int(number_in(axis)), pieces[0].ndim)))
op("stack")(lambda pieces, *, axis: stacked(pieces, as_axis(axis, pieces[0].ndim + 1)))
op("unbind unstack", ignoring={"num": _IN_THE_SHAPE})(
    lambda x, *, axis: list(np.unstack(x, axis=axis))
)
op("diagonal")(lambda x, *, offset, axis1, axis2: np.diagonal(x, offset, axis1, axis2))


@op("roll")
def roll(x: TracedArray, shifts: Numbers, *, axis: Sequence[int]) -> TracedArray:
    y = x if axis else flattened(x)
    for d, shift in zip(axis or [0], scalars_in(shifts), strict=True):
        if isinstance(shift, TracedArray):
            d = as_axis(d, y.ndim)
            sources = (positions((y.dims[d],)) - shift) % length_value(greatest(y.dims[d], 1))
            y = taken(y, sources, d)
        else:
            y = as_traced(np.roll(y, shift, d))
    return reshaped(y, x.dims)


@op("flatten")
def flatten(x: TracedArray, *, start_axis: int, stop_axis: int) -> TracedArray:
    first, last = (as_axis(d, max(x.ndim, 1)) for d in (start_axis, stop_axis))
    return reshaped(x, (*x.dims[:first], product(x.dims[first : last + 1]), *x.dims[last + 1 :]))


@op("squeeze")
def squeeze(x: TracedArray, axes: Numbers) -> TracedArray:
    """An axis of a fixed length above 1 stays, and so does a free one unless it is named."""
    if named := numbers_in(axes) if x.ndim else []:
        unique = {as_axis(d, x.ndim) for d in named}
        dropped = [d for d in unique if x.dims[d] == 1 or isinstance(x.dims[d], Formula)]
    else:
        dropped = [d for d, n in enumerate(x.dims) if n == 1]
    return shapes.squeeze(x, dropped)


@op("unsqueeze")
def unsqueeze(x: TracedArray, axes: Numbers) -> TracedArray:
    for axis in numbers_in(axes):
        x = shapes.unsqueeze(x, [axis])
    return x


@op("expand")
def expand(x: TracedArray, shape: Numbers) -> TracedArray:
    lengths = lengths_in(shape)
    return stretched(
        x, tuple(x.dims[d - len(lengths)] if n == -1 else n for d, n in enumerate(lengths))
    )


@op("expand_as")
def expand_as(
    x: TracedArray, like: TracedArray | None, *, target_shape: Sequence[int]
) -> TracedArray:
    return stretched(x, tuple(target_shape) if like is None else like.dims)


@op("split")
def split(x: TracedArray, sections: Numbers, axis: Numbers) -> list[TracedArray]:
    d, lengths = as_axis(int(number_in(axis)), x.ndim), lengths_in(sections)
    rest = x.dims[d] - sum(n for n in lengths if n != -1)
    return indexing.pieces(x, d, [rest if n == -1 else n for n in lengths])


@op("split_with_num")
def split_evenly(x: TracedArray, axis: Numbers, *, num: int) -> list[TracedArray]:
    d = as_axis(int(number_in(axis)), x.ndim)
    return indexing.pieces(x, d, [x.dims[d] // num] * num)


@op("pad")
def pad(x: TracedArray, value: TracedArray, *, paddings: Sequence[int]) -> TracedArray:
    return indexing.padded(x, paddings[::2], paddings[1::2], value=cast(value, x.dtype))


@op("pad3d")
def pad_spatially(
    x: TracedArray, paddings: Numbers, *, mode: str, pad_value: float, data_format: str
) -> TracedArray:
    """The amounts start with the last spatial axis."""

    def side(amounts: list[Length]) -> list[Length]:
        return [0, *amounts[::-1], 0] if data_format.endswith("C") else [0, 0, *amounts[::-1]]

    amounts = lengths_in(paddings)
    mode = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    before, after = side(amounts[::2]), side(amounts[1::2])
    for length, amount in zip(x.dims * 2, before + after, strict=True):
        if mode == "reflect" and amount != 0:
            fits = length_value(amount) < length_value(length)
            check(fits, "pad: expected to reflect fewer elements than the axis has")
    return indexing.padded(x, before, after, mode, pad_value)
