"""Images read between their pixels: along one axis at a time, or at a grid of points."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cinn._model.activations import clamped
from cinn._model.dtypes import in_float32
from cinn._model.values import lengths_in
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT64, INT64
from cinn._trace.lengths import Length, Shape, greatest, product, provably_at_most
from cinn._trace.primitives import (
    cast,
    emit,
    filled,
    length_value,
    masked,
    positions,
    require,
    reshaped,
    saturated,
    select,
    stretched,
    taken,
)

_MOST_UNROLLED_TAPS = 4
_MOST_GATHERED_CHANNELS = 3


class Filter(NamedTuple):
    reach: float  # Pixels that are further away have no weight.
    weight: Callable[[TracedArray], TracedArray]  # From a distance of 0 or more.

    def stretched(self, factor: float) -> "Filter":
        """Wider, so that shrinking an image by `factor` does not alias."""
        return Filter(self.reach * factor, lambda distance: self.weight(distance / factor))


LINEAR = Filter(1, lambda distance: clamped(1 - distance, 0, None))


def cubic(a: float = -0.75) -> Filter:
    """Keys's cubic convolution kernel."""

    def weight(d: TracedArray) -> TracedArray:
        near = ((a + 2) * d - (a + 3)) * d * d + 1
        far = ((a * d - 5 * a) * d + 8 * a) * d - 4 * a
        return select(d <= 1, near, masked(far, d < 2, 0))

    return Filter(2, weight)


def as_fraction(scale: float) -> Fraction:
    """The simple fraction that a float32 stands for, so that 0.7 of 10 elements is 7."""
    if not 0 < scale < math.inf:
        raise ValueError(f"expected scales above 0, got {scale}")
    simple = Fraction(scale).limit_denominator(4096)
    return simple if np.float32(simple) == np.float32(scale) else Fraction(scale)


def scaled_length(length: Length, scale: TracedArray) -> Length:
    """For a scale that comes from data. It is rounded to its own dtype first, and then down."""
    require((scale > 0) & (scale < math.inf), "expected scales above 0")
    return greatest(lengths_in(saturated(length_value(length, scale.dtype) * scale, INT64))[0], 0)


def _within(index: TracedArray, length: Length) -> TracedArray:
    return clamped(saturated(index, INT64), 0, length_value(length - 1))


def _is_inside(position: TracedArray, length: Length) -> TracedArray:
    return (position >= 0) & (position <= length_value(length - 1, position.dtype))


def picked_along(x: TracedArray, axis: int, whole_positions: TracedArray) -> TracedArray:
    """The edges repeat."""
    return taken(x, _within(whole_positions, x.dims[axis]), axis)


def repeated_along(x: TracedArray, axis: int, times: int) -> TracedArray:
    """Each element so many times in a row. Unlike a gather, this reads whole vectors."""
    before, length, after = x.dims[:axis], x.dims[axis], x.dims[axis + 1 :]
    copies = stretched(reshaped(x, (*before, length, 1, *after)), (*before, length, times, *after))
    return reshaped(copies, (*before, length * times, *after))


def filtered_along(
    x: TracedArray, axis: int, points: TracedArray, kernel: Filter, excludes_outside: bool = False
) -> TracedArray:
    """`x` at these float64 points. The edges repeat, unless what is outside is excluded."""
    count = 2 * math.ceil(kernel.reach)
    steps = cast(positions((1, count), 1), FLOAT64) - (count // 2 - 1)
    taps = emit("floor", points)[:, None] + steps
    weights = kernel.weight(abs(taps - points[:, None]))
    if excludes_outside:
        weights = masked(weights, _is_inside(taps, x.dims[axis]), 0)
    weights = cast(weights / weights.sum(1, keepdims=True), x.dtype)
    weights = reshaped(weights, weights.dims + (1,) * (x.ndim - 1 - axis))
    if count > _MOST_UNROLLED_TAPS:
        return emit("reduce_sum", picked_along(x, axis, taps) * weights, dim=[axis + 1])
    terms = (picked_along(x, axis, taps[:, i]) * weights[:, i] for i in range(count))
    return functools.reduce(operator.add, terms)


class Tap(NamedTuple):
    position: TracedArray  # Whole, but maybe outside.
    weight: TracedArray


def taps_around(point: TracedArray, kernel: Filter | None) -> list[Tap]:
    """Without a filter, the nearest pixel."""
    if kernel is None:
        return [Tap(emit("rint", point), filled(1, point.dtype))]
    reach, below = math.ceil(kernel.reach), emit("floor", point)
    near = [below + step for step in range(1 - reach, reach + 1)]
    return [Tap(position, kernel.weight(abs(position - point))) for position in near]


def sampled(x: TracedArray, taps: Sequence[Sequence[Tap]]) -> TracedArray:
    """The weighted sum of pixels, of which those outside are zero.

    `x` is [batch, channels, spatial...]. Each spatial axis has its taps, whose arrays are [batch,
    points...]. The result is [batch, channels, points...].
    """
    batch, channels, pixels = *x.dims[:2], product(x.dims[2:])
    planes, points = reshaped(x, (batch, channels, pixels)), taps[0][0].position.dims[1:]
    corners = [_corner(own, x.dims[2:]) for own in itertools.product(*taps)]
    # With its channels last, a pixel is read as whole vectors. That must repay the transposition.
    reads = len(corners) * product(points)
    if provably_at_most(channels, _MOST_GATHERED_CHANNELS) or provably_at_most(2 * reads, pixels):
        y = _weighted_sum(planes, corners, 2)
    else:
        y = emit("store", _weighted_sum(emit("store", planes.mT), corners, 1)).mT
    return reshaped(y, (batch, channels, *points))


def _corner(taps: Sequence[Tap], lengths: Shape) -> list[TracedArray]:
    """The offset, the weight and whether it is inside, of one pixel for each [batch, point]."""
    offset, inside = filled(0, INT64), filled(True, np.dtype(bool))
    for tap, length in zip(taps, lengths, strict=True):
        offset = offset * length_value(length) + _within(tap.position, length)
        inside = inside & _is_inside(tap.position, length)
    weight = stretched(functools.reduce(operator.mul, (tap.weight for tap in taps)), offset.dims)
    shape = (offset.dims[0], product(offset.dims[1:]))
    return [reshaped(part, shape) for part in (offset, weight, inside)]


def _weighted_sum(
    images: TracedArray, corners: Sequence[Sequence[TracedArray]], axis: int
) -> TracedArray:
    """`axis` has the pixels of `images`, and the points of the result."""
    terms = []
    for corner in corners:
        offset, weight, inside = (
            part[:, None] if axis == 2 else part[..., None] for part in corner
        )
        terms.append(masked(emit("take_along_axis", images, offset, axis=axis) * weight, inside, 0))
    return functools.reduce(operator.add, terms)


def _reflected(point: TracedArray, low: float, high: TracedArray) -> TracedArray:
    span = high - low
    folded = np.remainder(abs(point - low), clamped(2 * span, 1e-30, None))
    return masked(span - abs(span - folded), span > 0, 0) + low


@in_float32
def grid_sample(
    x: TracedArray, grid: TracedArray, kernel: Filter | None, padding: str, align_corners: bool
) -> TracedArray:
    """The last axis of `grid` has a point's coordinates in [-1, 1], the last spatial one first."""
    if padding not in ("zeros", "border", "reflection"):
        raise ValueError(f"expected the padding 'zeros', 'border' or 'reflection', got {padding!r}")

    def brought_inside(point: TracedArray, length: TracedArray) -> TracedArray:
        margin = 0 if align_corners else 0.5
        if padding == "reflection":
            point = _reflected(point, -margin, length - 1 + margin)
        return point if padding == "zeros" else clamped(point, 0, length - 1)

    taps = []
    for axis, extent in enumerate(x.dims[2:]):
        unit, length = cast(grid[..., -1 - axis], x.dtype) + 1, length_value(extent, x.dtype)
        point = unit / 2 * (length - 1) if align_corners else (unit * length - 1) / 2
        if kernel is None or kernel.reach == 1:
            taps.append(taps_around(brought_inside(point, length), kernel))
        else:
            around = taps_around(point, kernel)
            taps.append([Tap(brought_inside(at, length), weight) for at, weight in around])
    return sampled(x, taps)
