"""Ops whose result's shape depends on data."""

import numpy as np

from cinn._model.activations import clamped
from cinn._model.indexing import nonzero_positions
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT32, INT64
from cinn._trace.functions import distinct
from cinn._trace.lengths import Length
from cinn._trace.operands import along
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    filled,
    joined,
    length_value,
    masked,
    reshaped,
    sliced,
    stacked,
    taken,
)
from cinn._trace.regions import Arrays, for_loop, nonzero, picked, size_of, updated, while_loop
from cinn.onnx._ops.table import expect_one_of, op

op("NonZero")(lambda x: nonzero_positions(x if x.ndim else x[None]))


@op("Compress")
def compress(x: TracedArray, condition: TracedArray, *, axis: int | None = None) -> TracedArray:
    if condition.ndim != 1:
        raise ValueError(f"expected a condition of one axis, got the shape {condition.dims}")
    x, d = along(x, axis)
    return taken(x, nonzero_positions(condition)[0], d)


@op("Unique")
def unique(x: TracedArray, *, axis: int | None = None, sorted: int = 1) -> list[TracedArray]:
    return distinct.in_order(*along(x, axis), bool(sorted))


def _corners(boxes: TracedArray, is_centred: bool) -> TracedArray:
    """Each box as its lowest corner and then its highest."""
    a, b = boxes[..., :2], boxes[..., 2:]
    return joined(
        [a - b / 2, a + b / 2] if is_centred else [emit("min", a, b), emit("max", a, b)], 2
    )


def _overlaps(box: TracedArray, others: TracedArray) -> TracedArray:
    """The intersection over the union with each column. It is 0 for a box without area."""
    height, width = (
        np.maximum(np.minimum(others[d + 2], box[d + 2]) - np.maximum(others[d], box[d]), 0)
        for d in range(2)
    )
    own, theirs = ((x[2] - x[0]) * (x[3] - x[1]) for x in (box, others))
    common = height * width
    return masked(common / (theirs + own - common), common > 0, 0)


def _chosen(
    boxes: TracedArray, order: TracedArray, most: Length, overlap: TracedArray
) -> TracedArray:
    """The first `most` of `order` that overlap none that was chosen before, and then -1."""

    def goes_on(state: Arrays) -> TracedArray:
        seen, found = state[:2]
        return (seen < length_value(order.dims[0])) & (found < length_value(most))

    def consider(state: Arrays) -> Arrays:
        seen, found, kept, numbers = state
        number, place = picked(order, size_of(seen)), size_of(found, most)
        box = picked(boxes, size_of(number))
        is_free = ~emit("reduce_any", _overlaps(box, sliced(kept, 1, 0, place)) > overlap)
        # The next box writes over one that is not chosen.
        kept = updated(kept, [0, place], box[:, None])
        numbers = updated(numbers, [place], masked(number, is_free, -1))
        return [seen + 1, found + cast(is_free, INT64), kept, numbers]

    zero, kept = filled(0, INT64), filled(0, boxes.dtype, (4, most))
    return while_loop(goes_on, consider, [zero, zero, kept, filled(-1, INT64, (most,))])[3]


@op("NonMaxSuppression")
def suppress(
    boxes: TracedArray,
    scores: TracedArray,
    most: TracedArray | None = None,
    overlap: TracedArray | None = None,
    least_score: TracedArray | None = None,
    *,
    center_point_box: int = 0,
) -> TracedArray:
    """For each class, boxes are tried from the best score down, until enough are chosen."""
    expect_one_of("center_point_box", center_point_box, 0, 1)
    batch, classes, count = scores.dims
    corners = _corners(conformed(boxes, (batch, count, 4)), bool(center_point_box))
    most = filled(0, INT64) if most is None else reshaped(most, ())
    room = size_of(clamped(most, 0, length_value(count)), count)
    overlap = filled(0, FLOAT32) if overlap is None else reshaped(overlap, ())

    def choose_in(image: Length, kind: Length, carried: Arrays) -> Arrays:
        own = picked(scores, image, kind)
        if least_score is None:
            order = distinct.order_of(own, is_ascend=False)
        else:  # Most classes have few such boxes, and only those are sorted.
            good = nonzero(own > reshaped(least_score, ()))[0]
            order = taken(good, distinct.order_of(taken(own, good, 0), is_ascend=False), 0)
        numbers = _chosen(picked(corners, image), order, room, overlap)
        return [updated(carried[0], [image, kind], numbers)]

    def choose_for(image: Length, carried: Arrays) -> Arrays:
        return for_loop(classes, lambda kind, inner: choose_in(image, kind, inner), carried)

    (numbers,) = for_loop(batch, choose_for, [filled(-1, INT64, (batch, classes, room))])
    places = nonzero(numbers >= 0)
    return stacked([places[0], places[1], emit("gather_nd", numbers, places.T)], 1)
