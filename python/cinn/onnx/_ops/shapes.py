"""Ops that rearrange elements, or tell a shape."""

from cinn._model import indexing, shapes
from cinn._model.values import Numbers, lengths_in, numbers_in, scalars_in
from cinn._trace import TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.functions.creation import above_diagonal
from cinn._trace.functions.joining import tile as tiled
from cinn._trace.functions.views import broadcast_arrays
from cinn._trace.lengths import (
    Length,
    greatest,
    is_one_or_none,
    is_run_time,
    least,
    product,
    provably_at_most,
)
from cinn._trace.operands import as_axes, as_axis
from cinn._trace.primitives import (
    filled,
    joined,
    length_value,
    masked,
    reshaped,
    shape_array,
)
from cinn._trace.sizes import as_size
from cinn.onnx._ops.table import expect_one_of, op


@op("Shape")
def shape_of(x: TracedArray, *, start: int = 0, end: int | None = None) -> TracedArray:
    return shape_array(x.dims[start:end])


@op("Size")
def size(x: TracedArray) -> TracedArray:
    return length_value(product(x.dims))


@op("Reshape")
def reshape(x: TracedArray, shape: Numbers, *, allowzero: int = 0) -> TracedArray:
    return shapes.reshape(x, lengths_in(shape), zero_copies=not allowzero)


@op("Flatten")
def flatten(x: TracedArray, *, axis: int = 1) -> TracedArray:
    """The axes before `axis` are its rows."""
    if not -x.ndim <= axis <= x.ndim:
        raise ValueError(f"expected an axis from {-x.ndim} to {x.ndim}, got {axis}")
    return reshaped(x, (product(x.dims[:axis]), product(x.dims[axis:])))


@op("Squeeze")
def squeeze(x: TracedArray, axes: Numbers | None = None) -> TracedArray:
    return shapes.squeeze(x, None if axes is None else numbers_in(axes))


@op("Unsqueeze")
def unsqueeze(x: TracedArray, axes: Numbers) -> TracedArray:
    return shapes.unsqueeze(x, numbers_in(axes))


@op("Transpose")
def transpose(x: TracedArray, *, perm: list[int] | None = None) -> TracedArray:
    return x.transpose(perm) if x.ndim else x


@op("Expand")
def expand(x: TracedArray, shape: Numbers) -> TracedArray:
    lengths = lengths_in(shape)
    for d in range(-min(len(lengths), x.ndim), 0):
        n = lengths[d]
        if is_run_time(n) and x.dims[d] not in (1, n) and not is_one_or_none(x.dims[d]):
            apart = least(greatest(n - 1, 1 - n), greatest(n - x.dims[d], x.dims[d] - n))
            require_at_most(apart, 0, f"expected 1 or {x.dims[d]} along axis {d}, got {n}")
            lengths[d] = 1
    return broadcast_arrays(x, filled(0, x.dtype, tuple(lengths)))[0]


@op("Tile")
def tile(x: TracedArray, repeats: Numbers) -> TracedArray:
    if len(counts := lengths_in(repeats)) != x.ndim:
        raise ValueError(f"expected a count for each of {x.ndim} axes, got {counts}")
    return tiled(x, list(map(as_size, counts)))


@op("Concat")
def concat(*pieces: TracedArray, axis: int) -> TracedArray:
    # PyTorch lets an empty vector join anything, and exports that as it is.
    kept = [x for x in pieces if x.dims != (0,)] or list(pieces)
    return joined(kept, as_axis(axis, kept[0].ndim))


@op("Split")
def split(
    x: TracedArray,
    split: Numbers | None = None,
    *,
    axis: int = 0,
    num_outputs: int | None = None,
    outputs: int,
    opset: int,
) -> list[TracedArray]:
    d = as_axis(axis, x.ndim)
    lengths = [] if split is None else lengths_in(split)
    if num_outputs is not None and (lengths or num_outputs != outputs):
        raise ValueError(f"expected num_outputs to be {outputs}, and no split beside it")
    if lengths or opset < 18:  # Before that, the parts had to be equal.
        return indexing.pieces(x, d, lengths or [x.dims[d] // outputs] * outputs)
    each = (x.dims[d] + outputs - 1) // outputs
    return indexing.pieces(x, d, [*[each] * (outputs - 1), x.dims[d] - each * (outputs - 1)])


def _not_before_start(position: Length, length: Length) -> Length:
    return greatest(max(position, -(2**62)) if isinstance(position, int) else position, -length)


@op("Slice")
def slice_of(
    x: TracedArray,
    starts: Numbers,
    ends: Numbers,
    axes: Numbers | None = None,
    steps: Numbers | None = None,
) -> TracedArray:
    firsts, lasts = lengths_in(starts), lengths_in(ends)
    along = as_axes(range(len(firsts)) if axes is None else numbers_in(axes), x.ndim)
    strides = [1] * len(firsts) if steps is None else scalars_in(steps)
    slices = {}
    for d, first, last, stride in zip(along, firsts, lasts, strides, strict=True):
        # Going backward from before the start, ONNX takes the first element. Python takes none.
        if isinstance(stride, TracedArray):
            x = indexing.stepped_along(x, d, _not_before_start(first, x.dims[d]), last, stride)
            continue
        if stride < 0 and isinstance(first, int) and first < -1:
            first = greatest(x.dims[d] + max(first, -(2**62)), 0)
        elif stride < 0 and not isinstance(first, int) and not provably_at_most(-1, first):
            first = greatest(first, -x.dims[d])
        slices[d] = slice(first, last, stride)
    return indexing.sliced_along(x, slices)


@op("Pad")
def pad(
    x: TracedArray,
    pads: Numbers,
    value: TracedArray | float | None = None,
    axes: Numbers | None = None,
    *,
    mode: str = "constant",
) -> TracedArray:
    expect_one_of("mode", mode, "constant", "reflect", "edge", "wrap")
    amounts = lengths_in(pads)
    along = as_axes(None if axes is None else numbers_in(axes), x.ndim)
    if len(amounts) != 2 * len(along):
        raise ValueError(f"expected two pads for each of the axes {along}, got {amounts}")

    def side(first: int) -> list[Length]:
        return [amounts[first + along.index(d)] if d in along else 0 for d in range(x.ndim)]

    sides = [side(0), side(len(along))]
    if mode != "constant":  # What is cut is not there to pad with.
        cuts = [[least(n, 0) for n in each] for each in sides]
        x = indexing.padded(x, cuts[0], cuts[1])
        sides = [[greatest(n, 0) for n in each] for each in sides]
    return indexing.padded(x, sides[0], sides[1], mode, 0 if value is None else value)


@op("Trilu")
def trilu(x: TracedArray, k: TracedArray | None = None, *, upper: int = 1) -> TracedArray:
    above = above_diagonal(*x.dims[-2:])
    limit = 0 if k is None else reshaped(k, ())
    return masked(x, above >= limit if upper else above <= limit, 0)


@op("DepthToSpace")
def depth_to_space(x: TracedArray, *, blocksize: int, mode: str = "DCR") -> TracedArray:
    expect_one_of("mode", mode, "DCR", "CRD")
    return shapes.depth_to_space(x, blocksize, mode == "DCR")


@op("SpaceToDepth")
def space_to_depth(x: TracedArray, *, blocksize: int, mode: str = "DCR") -> TracedArray:
    expect_one_of("mode", mode, "DCR", "CRD")
    return shapes.space_to_depth(x, blocksize, mode == "DCR")
