"""Resizing, and sampling at a grid."""

import functools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cinn._model import resampling
from cinn._model.dtypes import widen
from cinn._model.normalization import along_channels
from cinn._model.values import Numbers, fixed_now, lengths_in, number_in, scalars_in
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT64, INT64, is_float
from cinn._trace.lengths import Length, greatest, provably_at_most
from cinn._trace.operands import as_axes, as_traced
from cinn._trace.primitives import (
    as_float,
    cast,
    emit,
    filled,
    length_value,
    masked,
    positions,
    saturated,
    select,
)
from cinn.onnx._ops.table import expect_one_of, op

_ROUNDINGS: dict[str, Callable[[TracedArray], TracedArray]] = {
    "round_prefer_floor": lambda point: emit("ceil", point - 0.5),
    "round_prefer_ceil": lambda point: emit("floor", point + 0.5),
    "floor": lambda point: emit("floor", point),
    "ceil": lambda point: emit("ceil", point),
}


class _Axis(NamedTuple):
    old: Length
    new: Length
    scale: Fraction | TracedArray | None  # None for `new / old`. An array is in float64.
    crop: Sequence[float | TracedArray] = (0, 1)

    def is_unchanged(self) -> bool:
        if any(isinstance(x, TracedArray) for x in (self.scale, *self.crop)):
            return False
        return self.old == self.new and self.scale in (None, 1) and tuple(self.crop) == (0, 1)

    def ratio(self) -> tuple[TracedArray | int, TracedArray | int]:
        """The scale as a numerator and a denominator, which keep simple positions exact."""
        if self.scale is None:
            return length_value(self.new, FLOAT64), length_value(self.old, FLOAT64)
        return (
            (self.scale, 1)
            if isinstance(self.scale, TracedArray)
            else self.scale.as_integer_ratio()
        )

    def points(self, mode: str) -> TracedArray:
        """Where in the old axis each element of the new one lies."""
        old, new = length_value(self.old, FLOAT64), length_value(self.new, FLOAT64)
        up, down = self.ratio()
        i = cast(positions((self.new,)), FLOAT64)
        centred = (i + 0.5) * down / up - 0.5
        first, last = self.crop
        match mode:
            case "half_pixel":
                return centred
            case "half_pixel_symmetric":
                return centred + (old - new * down / up) / 2
            case "pytorch_half_pixel":
                return masked(centred, new > 1, 0)
            case "tf_half_pixel_for_nn":
                return centred + 0.5
            case "asymmetric":
                return i * down / up
            case "align_corners":
                return masked(i * (old - 1) / (new - 1), new > 1, 0)
            case "tf_crop_and_resize":
                across = np.where(new > 1, i * (last - first) / (new - 1), (last - first) / 2)
                return as_traced(across + first) * (old - 1)
        raise ValueError(f"expected a coordinate_transformation_mode of ONNX's, got {mode!r}")

    def shrinkage(self) -> float:
        """It decides how many taps a filter has, so each value gets code of its own."""
        scale = number_in(self.scale) if isinstance(self.scale, TracedArray) else self.scale
        return max(float(1 / (scale or Fraction(fixed_now(self.new), fixed_now(self.old)))), 1)

    def repeats(self, mode: str, rounding: str, opset: int) -> int | None:
        """How often each element is the nearest one, if that is the same for all of them."""
        if mode == "asymmetric":
            is_even = rounding == "floor" or opset < 11
        else:
            is_even = mode in ("half_pixel", "pytorch_half_pixel") and rounding.startswith("round")
        if not is_even or isinstance(self.scale, TracedArray):
            return None
        is_fixed = isinstance(self.old, int) and isinstance(self.new, int) and self.old > 0
        scale = self.scale or (is_fixed and Fraction(fixed_now(self.new), fixed_now(self.old)))
        return int(scale) if scale and scale.denominator == 1 else None

    def nearest_before_opset_11(self, points: TracedArray) -> TracedArray:
        up, down = self.ratio()
        return select(as_traced(up < down), emit("ceil", points), emit("floor", points))


def _scaled(length: Length, scale: float | TracedArray) -> _Axis:
    if isinstance(scale, TracedArray):
        new = resampling.scaled_length(length, scale)
        return _Axis(length, new, cast(scale, FLOAT64))
    exact = resampling.as_fraction(scale)
    return _Axis(length, length * exact.numerator // exact.denominator, exact)


def _with_one_scale(pairs: list[tuple[Length, Length]], is_least: bool) -> list[_Axis]:
    """That of the axis which grows least, or most, to go from its old length to its new one."""
    fixed = [(old, new) for old, new in pairs if isinstance(old, int) and isinstance(new, int)]
    if len(fixed) == len(pairs):
        exact = (min if is_least else max)(Fraction(new, old) for old, new in fixed)
        return [_Axis(n, math.floor(n * exact + Fraction(1, 2)), exact) for n, _ in fixed]
    ratios = (length_value(new, FLOAT64) / length_value(old, FLOAT64) for old, new in pairs)
    scale = functools.reduce(functools.partial(emit, "min" if is_least else "max"), ratios)
    rounded = (saturated(length_value(n, FLOAT64) * scale + 0.5, INT64) for n, _ in pairs)
    return [
        _Axis(old, greatest(lengths_in(new)[0], 0), scale)
        for (old, _), new in zip(pairs, rounded, strict=True)
    ]


def _planned(
    lengths: list[Length], scales: Numbers | None, sizes: Numbers | None, policy: str
) -> list[_Axis]:
    expect_one_of("keep_aspect_ratio_policy", policy, "stretch", "not_larger", "not_smaller")
    factors = [] if scales is None else scalars_in(scales)
    if wanted := [] if sizes is None else lengths_in(sizes):
        if factors:
            raise ValueError("expected scales or sizes, got both")
        pairs = list(zip(lengths, wanted, strict=True))
        if policy == "stretch":
            return [_Axis(old, new, None) for old, new in pairs]
        return _with_one_scale(pairs, policy == "not_larger")
    if len(factors) != len(lengths):
        raise ValueError(f"expected a scale or a size for each of {len(lengths)} axes")
    return list(map(_scaled, lengths, factors))


def _filter_named(mode: str, cubic_coeff_a: float = -0.75) -> resampling.Filter | None:
    name = mode.removeprefix("bi")
    expect_one_of("mode", name, "nearest", "linear", "cubic")
    return {"linear": resampling.LINEAR, "cubic": resampling.cubic(cubic_coeff_a)}.get(name)


@op("Resize")
def resize(
    x: TracedArray,
    roi: Numbers | None = None,
    scales: Numbers | None = None,
    sizes: Numbers | None = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
    opset: int,
) -> TracedArray:
    coordinates, kernel = coordinate_transformation_mode, _filter_named(mode, cubic_coeff_a)
    expect_one_of("nearest_mode", nearest_mode, *_ROUNDINGS)
    if opset < 11:
        scales, coordinates = roi if scales is None else scales, "asymmetric"
    along = as_axes(axes, x.ndim)
    plans = _planned([x.dims[d] for d in along], scales, sizes, keep_aspect_ratio_policy)
    if crops := coordinates == "tf_crop_and_resize":
        corners = scalars_in(cast(roi, FLOAT64) if isinstance(roi, TracedArray) else roi or [])
        plans = [plan._replace(crop=corners[i :: len(plans)]) for i, plan in enumerate(plans)]

    y = x if kernel is None else widen(as_float(x))
    inside = filled(True, np.dtype(bool))
    steps = list(zip(along, plans, strict=True))
    # The last axis needs gathers, which are fewest before the others have grown.
    is_staged = kernel is not None and all(provably_at_most(p.old, p.new) for p in plans)
    has_filtered = False
    for d, plan in sorted(steps, key=lambda step: -step[0]) if is_staged else steps:
        points = plan.points(coordinates)
        if plan.is_unchanged():
            continue
        is_within = (points >= 0) & (points <= length_value(plan.old - 1, FLOAT64))
        inside = inside & along_channels(is_within, x.ndim, d)
        if kernel is None and (times := plan.repeats(coordinates, nearest_mode, opset)):
            y = resampling.repeated_along(y, d, times)
        elif kernel is None:
            nearest = _ROUNDINGS[nearest_mode] if opset >= 11 else plan.nearest_before_opset_11
            y = resampling.picked_along(y, d, nearest(points))
        else:
            own = kernel.stretched(plan.shrinkage()) if antialias else kernel
            y = emit("store", y) if is_staged and has_filtered else y
            y = resampling.filtered_along(y, d, points, own, bool(exclude_outside))
            has_filtered = True
    y = masked(y, inside, extrapolation_value) if crops else y
    return saturated(y if y.dtype == x.dtype or is_float(x.dtype) else emit("rint", y), x.dtype)


@op("Upsample")
def upsample(x: TracedArray, scales: Numbers, *, mode: str = "nearest") -> TracedArray:
    return resize(x, scales, mode=mode, opset=10)


@op("GridSample")
def grid_sample(
    x: TracedArray,
    grid: TracedArray,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> TracedArray:
    image = as_float(x)
    y = resampling.grid_sample(image, grid, _filter_named(mode), padding_mode, bool(align_corners))
    return cast(y, x.dtype)
