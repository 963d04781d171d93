"""Ops whose result's shape depends on data."""

import numpy as np

from cinn._model.indexing import nonzero_positions
from cinn._trace import TracedArray
from cinn._trace.dtypes import BOOL, FLOAT32, INT64
from cinn._trace.functions import distinct
from cinn._trace.lengths import Length
from cinn._trace.operands import along
from cinn._trace.primitives import (
    conformed,
    emit,
    filled,
    length_value,
    masked,
    positions,
    reshaped,
    stacked,
    taken,
)
from cinn._trace.regions import Arrays, cond, for_loop, nonzero, picked, updated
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


def _corners(boxes: TracedArray, is_centred: bool) -> tuple[TracedArray, TracedArray]:
    """The lowest and the highest corner of each box."""
    a, b = boxes[..., :2], boxes[..., 2:]
    return (a - b / 2, a + b / 2) if is_centred else (emit("min", a, b), emit("max", a, b))


def _overlaps(low: TracedArray, high: TracedArray, i: Length) -> TracedArray:
    """The intersection over the union of box `i` with each box. It is 0 for one without area."""
    sides = np.maximum(np.minimum(high, picked(high, i)) - np.maximum(low, picked(low, i)), 0)
    common, areas = (x[:, 0] * x[:, 1] for x in (sides, high - low))
    return masked(common / (areas + picked(areas, i) - common), common > 0, 0)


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
    """For each class, the best box that is left is chosen, and drops those that overlap it."""
    expect_one_of("center_point_box", center_point_box, 0, 1)
    batch, classes, count = scores.dims
    low, high = _corners(conformed(boxes, (batch, count, 4)), bool(center_point_box))
    most = filled(0, INT64) if most is None else reshaped(most, ())
    overlap = filled(0, FLOAT32) if overlap is None else reshaped(overlap, ())
    order = distinct.order_of(scores, is_ascend=False)
    is_left = filled(True, BOOL, scores.dims)
    if least_score is not None:
        is_left = emit("take_along_axis", scores, order, axis=2) > reshaped(least_score, ())

    def choose_in(image: Length, kind: Length, carried: Arrays) -> Arrays:
        corners = [taken(picked(x, image), picked(order, image, kind), 0) for x in (low, high)]

        def consider(i: Length, state: Arrays) -> Arrays:
            left, chosen = state
            later = positions((count,)) > length_value(i)

            def choose() -> Arrays:
                is_dropped = (_overlaps(corners[0], corners[1], i) > overlap) | (chosen + 1 >= most)
                return [left & ~(later & is_dropped), chosen + 1]

            return cond(picked(left, i), choose, lambda: state)

        first = picked(carried[0], image, kind) & (most > 0)
        left, _ = for_loop(count, consider, [first, filled(0, INT64)])
        return [updated(carried[0], [image, kind], left)]

    def choose_for(image: Length, carried: Arrays) -> Arrays:
        return for_loop(classes, lambda kind, inner: choose_in(image, kind, inner), carried)

    places = nonzero(for_loop(batch, choose_for, [is_left])[0])
    numbers = emit("gather_nd", order, places.T)
    return stacked([places[0], places[1], numbers], 1)
