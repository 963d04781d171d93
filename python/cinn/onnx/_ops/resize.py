"""Resizing, and sampling at a grid."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cinn._model import resampling
from cinn._model.dtypes import widen
from cinn._model.normalization import along_channels
from cinn._model.values import Numbers, fixed_now, lengths_in, numbers_in
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT64, is_float
from cinn._trace.lengths import Length
from cinn._trace.operands import as_axes
from cinn._trace.primitives import (
    as_float,
    cast,
    emit,
    filled,
    length_value,
    masked,
    positions,
    saturated,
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
    scale: Fraction | None  # None for `new / old`.
    crop: Sequence[float] = (0, 1)

    def points(self, mode: str) -> TracedArray:
        """Where in the old axis each element of the new one lies."""
        old, new = length_value(self.old, FLOAT64), length_value(self.new, FLOAT64)
        up, down = (new, old) if self.scale is None else self.scale.as_integer_ratio()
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
                across = masked(i * (last - first) / (new - 1), new > 1, (last - first) / 2)
                return (across + first) * (old - 1)
        raise ValueError(f"expected a coordinate_transformation_mode of ONNX's, got {mode!r}")

    def shrinkage(self) -> float:
        scale = self.scale or Fraction(fixed_now(self.new), fixed_now(self.old))
        return max(float(1 / scale), 1)


def _planned(
    lengths: list[Length], scales: Numbers | None, sizes: Numbers | None, policy: str
) -> list[_Axis]:
    expect_one_of("keep_aspect_ratio_policy", policy, "stretch", "not_larger", "not_smaller")
    factors = [] if scales is None else list(map(resampling.as_fraction, numbers_in(scales)))
    if wanted := [] if sizes is None else lengths_in(sizes):
        if factors:
            raise ValueError("expected scales or sizes, got both")
        pairs = list(zip(lengths, wanted, strict=True))
        if policy == "stretch":
            return [_Axis(old, new, None) for old, new in pairs]
        ratios = [Fraction(fixed_now(new), fixed_now(old)) for old, new in pairs]
        scale = min(ratios) if policy == "not_larger" else max(ratios)
        return [_Axis(n, math.floor(fixed_now(n) * scale + Fraction(1, 2)), scale) for n in lengths]
    if len(factors) != len(lengths):
        raise ValueError(f"expected a scale or a size for each of {len(lengths)} axes")
    return [
        _Axis(n, n * scale.numerator // scale.denominator, scale)
        for n, scale in zip(lengths, factors, strict=True)
    ]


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
        corners = numbers_in(roi if roi is not None else [])
        plans = [plan._replace(crop=corners[i :: len(plans)]) for i, plan in enumerate(plans)]

    y = x if kernel is None else widen(as_float(x))
    inside = filled(True, np.dtype(bool))
    for d, plan in zip(along, plans, strict=True):
        points = plan.points(coordinates)
        if plan.old == plan.new and plan.scale in (None, 1) and tuple(plan.crop) == (0, 1):
            continue
        is_within = (points >= 0) & (points <= length_value(plan.old - 1, FLOAT64))
        inside = inside & along_channels(is_within, x.ndim, d)
        if kernel is None:
            rounding = nearest_mode if opset >= 11 else "ceil" if plan.shrinkage() > 1 else "floor"
            y = resampling.picked_along(y, d, _ROUNDINGS[rounding](points))
        else:
            own = kernel.stretched(plan.shrinkage()) if antialias else kernel
            y = resampling.filtered_along(y, d, points, own, bool(exclude_outside))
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
