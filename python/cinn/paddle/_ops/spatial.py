"""Ops on images: convolution, pooling and resizing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from cinn._model import convolution, pooling, resampling, shapes
from cinn._model.dtypes import widen
from cinn._model.values import Numbers, lengths_in, numbers_in
from cinn._model.windows import Window, windows_of
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT32, FLOAT64
from cinn._trace.functions.views import moveaxis
from cinn._trace.lengths import Length, Shape, product
from cinn._trace.operands import as_traced
from cinn._trace.primitives import cast, emit, filled, length_value, masked, positions, reshaped
from cinn.paddle._ops.table import op

Ints = Sequence[int]


def channels_first(
    x: TracedArray, data_format: str, function: Callable[[TracedArray], TracedArray]
) -> TracedArray:
    """Applies `function` to the image with its channels first. Passes undo needless transposes."""
    if not data_format.endswith("C"):
        return function(x)
    return moveaxis(function(moveaxis(x, -1, 1)), 1, -1)


def _windows(
    lengths: Shape,
    sizes: Shape | Ints,
    strides: Ints,
    dilations: Ints,
    paddings: Ints,
    algorithm: str,
) -> list[Window]:
    """`paddings` has an amount for each axis, or a pair."""
    if algorithm == "SAME":  # Paddle then drops the dilations.
        return list(map(Window.padded_to_cover, windows_of(sizes, strides), lengths))
    amounts = [] if algorithm == "VALID" else paddings
    before, after = (
        (amounts[::2], amounts[1::2]) if len(amounts) > len(sizes) else (amounts, amounts)
    )
    return windows_of(sizes, strides, dilations, before, after)


@op("conv2d conv3d depthwise_conv2d")
def convolve(
    x: TracedArray,
    w: TracedArray,
    *,
    strides: Ints,
    paddings: Ints,
    dilations: Ints,
    padding_algorithm: str,
    groups: int,
    data_format: str,
) -> TracedArray:
    def apply(image: TracedArray) -> TracedArray:
        windows = _windows(
            image.dims[2:], w.dims[2:], strides, dilations, paddings, padding_algorithm
        )
        return convolution.convolution(image, w, None, windows, groups)

    return channels_first(x, data_format, apply)


@op("conv2d_transpose conv3d_transpose depthwise_conv2d_transpose")
def convolve_transposed(
    x: TracedArray,
    w: TracedArray,
    size: Numbers | None = None,
    *,
    strides: Ints,
    paddings: Ints,
    dilations: Ints,
    output_padding: Ints,
    output_size: Ints = (),
    padding_algorithm: str,
    groups: int,
    data_format: str,
) -> TracedArray:
    def apply(image: TracedArray) -> TracedArray:
        lengths = image.dims[2:]
        windows = _windows(lengths, w.dims[2:], strides, dilations, paddings, padding_algorithm)
        extra: Sequence[Length] = output_padding or [0] * len(windows)
        if wanted := lengths_in(output_size if size is None else size):
            fields = zip(windows, lengths, wanted, strict=True)
            extra = [
                n - ((own - 1) * v.stride + v.span - v.before - v.after) for v, own, n in fields
            ]
        return convolution.transposed_convolution(image, w, None, windows, groups, extra)

    return channels_first(x, data_format, apply)


def _average_with_padding(x: TracedArray, windows: list[Window], rounds_up: bool) -> TracedArray:
    """Paddle counts as much padding after an axis as there is before it."""
    counted = tuple(n + 2 * w.before for w, n in zip(windows, x.dims[2:], strict=True))
    shifted = [w._replace(before=0, after=w.after - w.before) for w in windows]
    sums = pooling.sum_pool(widen(x), pooling.Sliding(windows, rounds_up))
    ones = filled(1, sums.dtype, (1, 1, *counted))
    sizes = pooling.sum_pool(ones, pooling.Sliding(shifted, rounds_up))
    return sums / pooling.resized(sizes, sums.dims[2:])


@op("pool2d pool3d")
def pool(
    x: TracedArray,
    size: Numbers | None = None,
    *,
    kernel_size: Ints = (),
    strides: Ints,
    paddings: Ints,
    pooling_type: str,
    padding_algorithm: str,
    ceil_mode: bool,
    exclusive: bool,
    global_pooling: bool,
    adaptive: bool,
    data_format: str,
) -> TracedArray:
    sizes = numbers_in(kernel_size if size is None else size)
    pairs = len(paddings) > len(sizes)

    def unevenly_padded(image: TracedArray) -> TracedArray:
        windows = _windows(image.dims[2:], sizes, strides, [1], paddings, padding_algorithm)
        return _average_with_padding(image, windows, ceil_mode and padding_algorithm != "SAME")

    may_be_uneven = padding_algorithm == "SAME" or (pairs and paddings[::2] != paddings[1::2])
    if may_be_uneven and pooling_type == "avg" and not (exclusive or adaptive or global_pooling):
        return channels_first(x, data_format, unevenly_padded)
    return emit(
        "pool2d",
        x,
        pool_type=pooling_type,
        kernel_size=sizes,
        stride_size=strides,
        padding_size=[*paddings[::2], *paddings[1::2]] if pairs else paddings,
        padding_algorithm=padding_algorithm,
        ceil_mode=ceil_mode,
        exclusive=exclusive,
        global_pooling=global_pooling,
        adaptive=adaptive,
        data_format=data_format,
    )


@op("max_pool2d_with_index max_pool3d_with_index")
def max_pool_with_index(
    x: TracedArray,
    *,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool = False,
) -> tuple[TracedArray, TracedArray]:
    how: pooling.Sliding | pooling.Adaptive
    if adaptive or global_pooling:
        how = pooling.Adaptive(tuple(1 if global_pooling else n for n in kernel_size))
    else:
        how = pooling.Sliding(windows_of(kernel_size, strides, None, paddings), ceil_mode)
    y = pooling.max_pool(x, how)
    return y, pooling.positions_of_maxima(x, y, how)


@op("unfold")
def unfold(
    x: TracedArray, *, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints
) -> TracedArray:
    cells = pooling.Sliding(
        windows_of(kernel_sizes, strides, dilations, paddings[:2], paddings[2:])
    ).cells(x, 0)
    columns = cells.transpose(0, 1, 4, 5, 2, 3)
    return reshaped(columns, (x.dims[0], product(columns.dims[1:4]), product(columns.dims[4:])))


def _resized_along(
    x: TracedArray,
    axis: int,
    count: Length,
    scale: float,
    method: str,
    align_corners: bool,
    align_mode: int,
) -> TracedArray:
    """Paddle finds the points in float32, which decides which pixel is nearest."""
    old, new = length_value(x.dims[axis], FLOAT32), length_value(count, FLOAT32)
    ratio = (
        (old - 1) / (new - 1)
        if align_corners
        else np.float32(1 / scale)
        if scale > 0
        else old / new
    )
    step, i = masked(as_traced(ratio), new > 1, 0), cast(positions((count,)), FLOAT32)
    if method == "nearest":
        return resampling.picked_along(x, axis, i * step + 0.5 * align_corners)
    is_centred = not align_corners and (align_mode == 0 or method == "bicubic")
    points = cast((i + 0.5) * step - 0.5 if is_centred else i * step, FLOAT64)
    kernel = resampling.cubic() if method == "bicubic" else resampling.LINEAR
    return resampling.filtered_along(widen(x), axis, points, kernel)


@op("nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp")
def interpolate(
    x: TracedArray,
    out_size: Numbers | None,
    size_tensors: Numbers | None,
    scale_tensor: Numbers | None,
    *,
    data_format: str,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: Sequence[float],
    interp_method: str,
    align_corners: bool,
    align_mode: int,
) -> TracedArray:
    def apply(image: TracedArray) -> TracedArray:
        rank = image.ndim - 2
        given = out_size if size_tensors is None else size_tensors
        counts: list[Any] = [out_d, out_h, out_w][-rank:] if given is None else lengths_in(given)
        scales = numbers_in(scale if scale_tensor is None else scale_tensor) or [0]
        factors = (scales * rank)[:rank]
        if min(factors) > 0 and given is None:
            pairs = zip(image.dims[2:], map(resampling.as_fraction, factors), strict=True)
            counts = [n * fraction.numerator // fraction.denominator for n, fraction in pairs]
        if tuple(counts) == image.dims[2:]:
            return image
        for d, (count, factor) in enumerate(zip(counts, factors, strict=True), 2):
            image = _resized_along(
                image, d, count, factor, interp_method, align_corners, align_mode
            )
        return image

    return channels_first(x, data_format, apply)


@op("grid_sample")
def grid_sample(
    x: TracedArray, grid: TracedArray, *, mode: str, padding_mode: str, align_corners: bool
) -> TracedArray:
    kernel = None if mode == "nearest" else resampling.LINEAR
    y = resampling.grid_sample(x, grid, kernel, padding_mode, align_corners)
    # A point that is nowhere has no nearest pixel, and NaN as its weights.
    is_lost = emit("isnan", grid) if padding_mode == "border" else ~emit("isfinite", grid)
    is_found = ~emit("reduce_any", is_lost, dim=[grid.ndim - 1])
    return masked(y, is_found[:, None], 0 if kernel is None else np.nan)


@op("pixel_shuffle")
def pixel_shuffle(x: TracedArray, *, upscale_factor: int, data_format: str) -> TracedArray:
    return channels_first(
        x, data_format, partial(shapes.depth_to_space, block=upscale_factor, depth_first=False)
    )


@op("pixel_unshuffle")
def pixel_unshuffle(x: TracedArray, *, downscale_factor: int, data_format: str) -> TracedArray:
    return channels_first(
        x, data_format, partial(shapes.space_to_depth, block=downscale_factor, depth_first=False)
    )


@op("channel_shuffle")
def channel_shuffle(x: TracedArray, *, groups: int, data_format: str) -> TracedArray:
    def apply(image: TracedArray) -> TracedArray:
        grouped = reshaped(image, (image.dims[0], groups, image.dims[1] // groups, *image.dims[2:]))
        return reshaped(grouped.swapaxes(1, 2), image.dims)

    return channels_first(x, data_format, apply)
