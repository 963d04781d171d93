"""The keys and values that `GroupQueryAttention` keeps from one call to the next.

A cache has the axes batch, head, token and element. The present one is the past one, lengthened if
need be and then written in place. So a call that gives one array for both copies nothing.
"""

from dataclasses import dataclass

import numpy as np

from cinn._model.values import lengths_in
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.lengths import Length, greatest, provably_at_most
from cinn._trace.operands import flattened
from cinn._trace.primitives import (
    cast,
    conformed,
    elementwise,
    emit,
    filled,
    length_value,
    positions,
    reshaped,
)
from cinn._trace.regions import size_of
from cinn.onnx._ops.operands import Place
from cinn.onnx._ops.rotary import following

_WHOLE = {"axes": [0, 1, 2, 3], "steps": [1] * 4}


@dataclass(frozen=True, eq=False)
class Step:
    """Where the tokens of one call lie in the cache. Each sequence has a length of its own."""

    total: Length  # What the model gives as the bound of all lengths.
    capacity: Length  # Of the present cache.
    lengths: TracedArray  # Of each sequence, after the call.
    positions: TracedArray  # Of each new token of each sequence.
    first: Length  # The lowest of the positions.
    used: Length  # One more than the highest.
    ragged: Length  # So many of the last used rows are past the end of some sequence.


def step_of(
    place: Place,
    last_positions: TracedArray,
    total_length: TracedArray,
    new_counts: TracedArray | None,
    batch: Length,
    count: Length,
    held: Length,
) -> Step:
    """For `count` new tokens, some of which may be padding, and a past cache of `held` rows."""
    (total,) = lengths_in(reshaped(total_length, (1,)))
    capacity = greatest(total, held)
    lengths = conformed(flattened(cast(last_positions, INT64)), (batch,)) + 1
    fits = (lengths > 0) & (lengths <= length_value(total))
    place.require(fits, "expected seqlens_k from 0 to total_sequence_length - 1")
    new = elementwise("min", lengths, length_value(count))
    if new_counts is not None:
        most, new = new, conformed(cast(new_counts, INT64), (batch,))
        message = "expected query_seqlens from 0 to the number of tokens, and of keys"
        place.require((new >= 0) & (new <= most), message)
    before = lengths - new
    place.require(before <= length_value(held), "seqlens_k counts more tokens than the past has")
    has_room = before + length_value(count) <= length_value(capacity)
    place.require(has_room, "the cache is full: it has no room for the new tokens")

    longest = np.max(before, initial=0)
    used = size_of(longest) + count
    first = size_of(elementwise("min", np.min(before, initial=2**62), longest))
    ragged = size_of(np.max(longest + length_value(count) - lengths, initial=0))
    return Step(total, capacity, lengths, following(before, count), first, used, ragged)


def _row_numbers(_: Place, step: Step, heads: Length) -> TracedArray:
    """Among all rows of the cache, in the order of batch, token and head."""
    at, capacity = step.positions, step.capacity
    shape = (*at.dims, heads)
    matrix = positions(shape, 0) * length_value(heads) + positions(shape, 2)
    return flattened(matrix * length_value(capacity) + reshaped(at, (*at.dims, 1)))


def appended(place: Place, past: TracedArray | None, new: TracedArray, step: Step) -> TracedArray:
    """`new` has the axes batch, token, head and element."""
    batch, _, heads, width = new.dims
    if past is None:
        present = filled(0, new.dtype, (batch, heads, step.capacity, width))
    else:
        if past.dtype != new.dtype:
            raise NotImplementedError(f"a cache of {past.dtype} for {new.dtype} is not supported")
        present = past
        if not provably_at_most(step.capacity, past.dims[2]):
            room = step.capacity - past.dims[2]
            present = emit("pad", present, before=[0] * 4, after=[0, 0, room, 0])
    numbers = place.once(_row_numbers, step, heads)
    rows = reshaped(new, (numbers.dims[0], width))
    return emit("scatter", present, rows, numbers, seen_as=[batch * heads * step.capacity, width])


def rows_between(cache: TracedArray, start: Length, stop: Length) -> TracedArray:
    shape = (*cache.dims[:2], stop - start, cache.dims[3])
    return emit("strided_view", cache, shape=shape, starts=[0, 0, start, 0], **_WHOLE)


def _past_the_end(_: Place, step: Step) -> TracedArray:
    """Whether each of the last used rows is past the end of each sequence."""
    rows = positions((1, 1, step.ragged, 1), 2) + length_value(step.used - step.ragged)
    is_past: TracedArray = rows >= reshaped(step.lengths, (step.lengths.dims[0], 1, 1, 1))
    return is_past


def finite_where_unused(place: Place, values: TracedArray, step: Step) -> TracedArray:
    """Clears what is not finite between the end of a sequence and that of the longest one.

    Those rows may never have been written, and a weight of 0 would not cancel a NaN there.
    """
    start = step.used - step.ragged
    tail = rows_between(values, start, step.used)
    is_stale = place.once(_past_the_end, step) & ~np.isfinite(tail)
    zeros, is_stale = filled(0, values.dtype, tail.dims), conformed(is_stale, tail.dims)
    return emit("update", values, zeros, is_stale, starts=[0, 0, start, 0], **_WHOLE)
