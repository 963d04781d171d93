"""Gathers, scatters, slices and padding, as models spell them."""

from collections.abc import Sequence

import numpy as np

from cinn._model.activations import clamped
from cinn._model.dtypes import widen
from cinn._model.shapes import arange
from cinn._model.values import constant, known_array, known_number
from cinn._trace import TracedArray
from cinn._trace.dtypes import BOOL, INT64, is_float
from cinn._trace.functions.indexing import flat_offsets
from cinn._trace.lengths import Length, Shape, fixed, product, provably_at_most, replaced
from cinn._trace.operands import as_axis, flattened
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    emit_all,
    filled,
    joined,
    length_value,
    positions,
    reshaped,
    select,
    slice_attributes,
    stretched,
    taken,
)
from cinn._trace.regions import nonzero


def sliced_along(x: TracedArray, slices: dict[int, slice]) -> TracedArray:
    """By Python's rules, with lengths as the bounds."""
    cuts = [(d, part) for d, part in slices.items() if not _is_whole(part, x.dims[d])]
    return emit("slice", x, **slice_attributes(cuts)) if cuts else x


def _is_whole(part: slice, length: Length) -> bool:
    bounds = slice_attributes([(0, part)])
    starts_at_0 = bounds["starts"] == [0] and bounds["strides"] == [1]
    return starts_at_0 and provably_at_most(length, *bounds["ends"])


def stepped_along(
    x: TracedArray, axis: int, start: Length, stop: Length, step: TracedArray
) -> TracedArray:
    """The slice by Python's rules, for a step that is a 0-D array."""
    step, length = cast(step, INT64), length_value(x.dims[axis])
    lowest = -cast(step < 0, INT64)

    def position(bound: Length) -> TracedArray:
        at = length_value(bound)
        return clamped(select(at < 0, at + length, at), lowest, length + lowest)

    return taken(x, arange(position(start), position(stop), step, INT64), axis)


def nonzero_positions(x: TracedArray) -> TracedArray:
    """A row for each axis. Those of a known mask have a fixed shape, and cost a call nothing."""
    mask = known_array(x)
    return nonzero(x) if mask is None else constant(np.array(np.nonzero(mask), np.int64))


def corner(x: TracedArray, shape: Shape) -> TracedArray:
    """The first elements along each axis."""
    pairs = enumerate(zip(x.dims, shape, strict=True))
    return conformed(sliced_along(x, {d: slice(n) for d, (own, n) in pairs if own != n}), shape)


def pieces(x: TracedArray, axis: int, lengths: Sequence[Length]) -> list[TracedArray]:
    """`x` cut along `axis`."""
    x = conformed(x, replaced(x.dims, axis, sum(lengths)))
    parts: list[TracedArray] = []
    start: Length = 0
    for length in lengths:
        part = sliced_along(x, {axis: slice(start, start + length)})
        parts.append(conformed(part, replaced(x.dims, axis, length)))
        start = start + length
    return parts


def padded(
    x: TracedArray,
    before: Sequence[Length],
    after: Sequence[Length],
    mode: str = "constant",
    value: TracedArray | float = 0,
) -> TracedArray:
    """A negative amount cuts."""
    number = known_number(value) if isinstance(value, TracedArray) else value
    y = emit("pad", x, before=before, after=after, mode=mode, value=0 if number is None else number)
    if isinstance(value, TracedArray) and number is None and mode == "constant":
        inside = emit("pad", filled(True, BOOL, x.dims), before=before, after=after)
        return select(inside, y, reshaped(value, ()))
    return y


def gather_elements(x: TracedArray, index: TracedArray, axis: int) -> TracedArray:
    """As `np.take_along_axis`, but off the axis `index` may be shorter than `x`."""
    if index.ndim != x.ndim:
        raise ValueError(f"expected indices with {x.ndim} axes, got {index.dims}")
    d = as_axis(axis, x.ndim)
    return emit("take_along_axis", corner(x, replaced(index.dims, d, x.dims[d])), index, axis=d)


def gather_nd(x: TracedArray, index: TracedArray, batch_axes: int = 0) -> TracedArray:
    """The last axis of `index` holds coordinates of `x`, after the axes that both start with."""
    count = fixed(index.dims[-1], "the number of coordinates") if index.ndim else 0
    column = (*index.dims[:-1], 1)
    batch = [stretched(positions(column, d), column) for d in range(batch_axes)]
    coordinates = conformed(cast(index, INT64), (*column[:-1], count))
    return emit("gather_nd", x, joined([*batch, coordinates], index.ndim - 1))


def scatter_rows(
    x: TracedArray, index: TracedArray, updates: TracedArray, mode: str, axis: int = 0
) -> TracedArray:
    """`mode` is "assign", "add", "mul", "max", "min" or "mean", which counts what `x` held too."""
    if mode not in ("assign", "add", "mul", "max", "min", "mean"):
        raise ValueError(f"expected a reduction to scatter with, got {mode!r}")
    if mode == "mean":
        return cast(_scattered_mean(x, index, updates, axis), x.dtype)
    return emit(f"scatter_{mode}", x, updates, index, axis=axis)


def _scattered_mean(
    x: TracedArray, index: TracedArray, updates: TracedArray, axis: int
) -> TracedArray:
    """That of integers is rounded down. Each term is divided first, so that no sum overflows."""

    def sums(old: TracedArray, new: TracedArray) -> TracedArray:
        return emit("scatter_add", old, new, index, axis=axis)

    wide = widen(x).dtype if is_float(x.dtype) or x.dtype.itemsize == 8 else INT64
    x, updates = cast(x, wide), cast(updates, wide)
    counts = sums(filled(1, wide, x.dims), filled(1, wide, updates.dims))
    if is_float(wide):
        return sums(x, updates) / counts
    theirs = taken(counts, index, axis)
    return sums(x // counts, updates // theirs) + sums(x % counts, updates % theirs) // counts


def scatter_elements(
    x: TracedArray, index: TracedArray, updates: TracedArray, axis: int, mode: str
) -> TracedArray:
    """The inverse of `gather_elements`."""
    if index.ndim != x.ndim:
        raise ValueError(f"expected indices with {x.ndim} axes, got {index.dims}")
    d = as_axis(axis, x.ndim)
    coordinates = [index if i == d else positions(index.dims, i) for i in range(x.ndim)]
    offsets = stretched(flat_offsets(coordinates, x.dims), index.dims)
    values = flattened(conformed(updates, index.dims))
    return reshaped(scatter_rows(flattened(x), flattened(offsets), values, mode), x.dims)


def scatter_nd(x: TracedArray, index: TracedArray, updates: TracedArray, mode: str) -> TracedArray:
    """The inverse of `gather_nd`."""
    count = fixed(index.dims[-1], "the number of coordinates")
    offsets = flat_offsets([index[..., i] for i in range(count)], x.dims[:count])
    offsets = flattened(stretched(offsets, index.dims[:-1]))
    rows = reshaped(x, (product(x.dims[:count]), *x.dims[count:]))
    values = conformed(updates, index.dims[:-1] + x.dims[count:])
    values = reshaped(values, offsets.dims + x.dims[count:])
    return reshaped(scatter_rows(rows, offsets, values, mode), x.dims)


def top_k(x: TracedArray, k: Length, axis: int, largest: bool) -> tuple[TracedArray, TracedArray]:
    """The values and their positions. Of equal values the first comes first."""
    count = k if isinstance(k, int) else 2**31  # All of them, which a formula then cuts.
    values, places = emit_all("top_k", x, k=count, axis=axis, largest=largest)
    shape = replaced(x.dims, axis, k) if x.ndim else ()
    return corner(values, shape), corner(places, shape)
