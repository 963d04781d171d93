"""Sequences of tensors: lists while their length is known, and else packed into a few arrays."""

import functools
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TypeAlias

from cinn._model.values import known_number, lengths_in, number_in
from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.dtypes import INT64
from cinn._trace.lengths import Length, Shape, greatest, product, replaced
from cinn._trace.operands import as_axis, flattened
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    filled,
    joined,
    length_value,
    masked,
    positions,
    require,
    reshaped,
    select,
    shape_array,
    sliced,
    stacked,
    taken,
)
from cinn._trace.regions import Arrays, for_loop, picked, size_of, updated, with_room

SharedShape: TypeAlias = tuple[Length | None, ...]
"""The lengths that all the tensors of a sequence have. Where they may differ, it has None."""
NO_AXIS = -1
"""In a tensor's row, for an axis that it lacks. In a shared shape, for one that some may lack."""


@dataclass(frozen=True)
class Packed:
    """Tensors of one dtype. Both arrays have room to spare, so appending is cheap."""

    elements: TracedArray  # Those of all the tensors, flat.
    places: TracedArray  # A row for each tensor: where it starts, and then its shape.
    count: TracedArray  # Of the rows that are in use.
    used: TracedArray  # How many of `elements` are taken.
    shared: SharedShape

    def arrays(self) -> list[TracedArray]:
        return [self.elements, self.places, self.count, self.used]


Tensors: TypeAlias = list[TracedArray] | Packed


def shared_shape(a: SharedShape, b: SharedShape) -> SharedShape:
    pairs = zip_longest(a, b, fillvalue=NO_AXIS)
    return tuple(m if m == n else NO_AXIS if NO_AXIS in (m, n) else None for m, n in pairs)


def require_one_dtype(a: Dtype, b: Dtype) -> None:
    if a != b:
        raise TypeError(f"expected one dtype in a sequence, got {a} and {b}")


def full(elements: TracedArray, places: TracedArray, shared: SharedShape) -> Packed:
    """The sequence that leaves no room in these arrays."""
    count, used = (length_value(x.dims[0]) for x in (places, elements))
    return Packed(elements, places, count, used, shared)


def empty(dtype: Dtype, shared: SharedShape) -> Packed:
    return full(filled(0, dtype, (0,)), filled(0, INT64, (0, 1 + len(shared))), shared)


def _in_row(shape: Shape, shared: SharedShape) -> Shape:
    return (*shape, *[NO_AXIS] * (len(shared) - len(shape)))


def widened(sequence: Packed, shared: SharedShape) -> Packed:
    """With a column for each axis of `shared`, which holds for its tensors too."""
    places, more = sequence.places, len(shared) - len(sequence.shared)
    places = emit("pad", places, before=(0, 0), after=(0, more), value=NO_AXIS) if more else places
    return replace(sequence, places=places, shared=shared)


def packed(sequence: Tensors) -> Packed:
    if isinstance(sequence, Packed):
        return sequence
    if not sequence:
        raise IndexError("expected a sequence with a tensor in it, got an empty one")
    shapes: list[SharedShape] = [x.dims for x in sequence]
    shared = functools.reduce(shared_shape, shapes)
    start: Length = 0
    rows = []
    for x in sequence:
        require_one_dtype(sequence[0].dtype, x.dtype)
        rows.append(shape_array([start, *_in_row(x.dims, shared)]))
        start = start + product(x.dims)
    return full(joined(list(map(flattened, sequence)), 0), stacked(rows, 0), shared)


def length(sequence: Tensors) -> TracedArray:
    return sequence.count if isinstance(sequence, Packed) else filled(len(sequence), INT64)


def _fixed_position(position: TracedArray, count: int, may_be_end: bool = False) -> int:
    at: int = number_in(position)
    if not -count <= at < count + may_be_end:
        raise IndexError(f"the position {at} is outside a sequence of {count}")
    return at + count if at < 0 else at


def _checked(position: TracedArray, count: TracedArray, may_be_end: bool = False) -> TracedArray:
    """Counted from the start."""
    at = cast(reshaped(position, ()), INT64)
    is_inside = (at >= -count) & (at <= count if may_be_end else at < count)
    require(is_inside, "a position is outside its sequence", IndexError)
    return masked(select(at < 0, at + count, at), is_inside, 0)


def _shape_in(row: TracedArray, shared: SharedShape) -> Shape:
    """Where the ranks differ, each rank gets code of its own."""
    if NO_AXIS in shared:
        shared = shared[: number_in(emit("reduce_sum", cast(row[1:] != NO_AXIS, INT64)))]
    return tuple(
        greatest(lengths_in(row[1 + d])[0], 0) if n is None or n == NO_AXIS else n
        for d, n in enumerate(shared)
    )


def unpacked(sequence: Packed, position: Length) -> TracedArray:
    row = picked(sequence.places, position)
    start, shape = size_of(row[0]), _shape_in(row, sequence.shared)
    flat = sliced(sequence.elements, 0, start, start + product(shape))
    return reshaped(conformed(flat, (product(shape),)), shape)


def at(sequence: Tensors, position: TracedArray) -> TracedArray:
    if isinstance(sequence, list) and known_number(position) is not None:
        return sequence[_fixed_position(position, len(sequence))]
    sequence = packed(sequence)
    return unpacked(sequence, size_of(_checked(position, sequence.count)))


def _taken_in(sequence: Tensors, x: TracedArray) -> tuple[Packed, TracedArray]:
    """The sequence with the elements of `x` and room for one more row, and the row for `x`."""
    old = packed(sequence) if sequence else empty(x.dtype, x.dims)
    require_one_dtype(old.elements.dtype, x.dtype)
    old = widened(old, shared_shape(old.shared, x.dims))
    used = old.used + length_value(product(x.dims))
    elements = updated(with_room(old.elements, used), [size_of(old.used)], flattened(x))
    new = replace(old, elements=elements, places=with_room(old.places, old.count + 1), used=used)
    return new, stacked([old.used, *map(length_value, _in_row(x.dims, old.shared))], 0)


def appended(sequence: Tensors, x: TracedArray) -> Tensors:
    return [*sequence, x] if isinstance(sequence, list) else written(sequence, x, sequence.count)


def written(sequence: Tensors, x: TracedArray, position: TracedArray) -> Tensors:
    """`x` replaces the tensor at `position`, or follows the last."""
    if isinstance(sequence, list) and known_number(position) is not None:
        i = _fixed_position(position, len(sequence), may_be_end=True)
        return [*sequence[:i], x, *sequence[i + 1 :]]
    new, row = _taken_in(sequence, x)
    place = position if position is new.count else _checked(position, new.count, may_be_end=True)
    places = updated(new.places, [size_of(place)], row)
    return replace(new, places=places, count=emit("max", new.count, place + 1))


def inserted(sequence: Tensors, x: TracedArray, position: TracedArray) -> Tensors:
    if isinstance(sequence, list) and known_number(position) is not None:
        i = _fixed_position(position, len(sequence), may_be_end=True)
        return [*sequence[:i], x, *sequence[i:]]
    new, row = _taken_in(sequence, x)
    place, rows = _checked(position, new.count, may_be_end=True), positions(new.places.dims[:1])
    moved = taken(new.places, rows - cast(rows > place, INT64), 0)
    return replace(new, places=updated(moved, [size_of(place)], row), count=new.count + 1)


def erased(sequence: Tensors, position: TracedArray) -> Tensors:
    if isinstance(sequence, list) and known_number(position) is not None:
        i = _fixed_position(position, len(sequence))
        return [*sequence[:i], *sequence[i + 1 :]]
    old = packed(sequence)
    place, rows = _checked(position, old.count), positions(old.places.dims[:1])
    moves = (rows >= place) & (rows + 1 < old.count)
    return replace(old, places=taken(old.places, rows + cast(moves, INT64), 0), count=old.count - 1)


def concatenated(sequence: Tensors, axis: int, is_new_axis: bool) -> TracedArray:
    if isinstance(sequence, list) and sequence:
        d = as_axis(axis, sequence[0].ndim + is_new_axis)
        return (stacked if is_new_axis else joined)(sequence, d)
    whole = packed(sequence)
    require(whole.count > 0, "expected a sequence with a tensor in it, got an empty one")
    first = _shape_in(picked(whole.places, 0), whole.shared)
    d, count = as_axis(axis, len(first) + is_new_axis), size_of(whole.count)
    if NO_AXIS in whole.shared:
        lacks = sliced(whole.places, 0, 0, count) == NO_AXIS
        require(lacks == picked(lacks, 0), "expected tensors of one rank to join")
        shared = (None if n == NO_AXIS else n for n in whole.shared[: len(first)])
        whole = replace(whole, shared=tuple(shared))
    shape = (*first[:d], 1, *first[d:]) if is_new_axis else first
    total = count * shape[d]
    if not is_new_axis and whole.shared[d] is None:
        total = size_of(emit("reduce_sum", sliced(whole.places[:, 1 + d], 0, 0, count)))

    def copy_one(i: Length, carried: Arrays) -> Arrays:
        (y, start), x = carried, unpacked(whole, i)
        x = reshaped(conformed(x, first), shape) if is_new_axis else x
        x = conformed(x, replaced(shape, d, x.dims[d]))
        return [updated(y, [*[0] * d, size_of(start)], x), start + length_value(x.dims[d])]

    nothing = filled(0, whole.elements.dtype, replaced(shape, d, total))
    return for_loop(count, copy_one, [nothing, filled(0, INT64)])[0]
