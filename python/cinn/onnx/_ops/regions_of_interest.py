"""RoiAlign, as a loop over the regions, since each may have its own number of samples."""

from functools import partial, reduce
from typing import NamedTuple

from cinn._model.dtypes import in_float32
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.lengths import Length, greatest
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    filled,
    length_value,
    masked,
    positions,
    saturated,
    taken,
    transposed,
)
from cinn._trace.regions import Arrays, for_loop, picked, size_of, updated
from cinn.onnx._ops.table import expect_one_of, op


class _Tap(NamedTuple):
    """Both are [bins, samples of a bin]."""

    position: TracedArray
    weight: TracedArray


def _taps(
    start: TracedArray, size: TracedArray, bins: int, ratio: int, length: Length
) -> list[_Tap]:
    """The two neighbours of each sample along one axis. One outside the image counts as 0."""
    step, dtype = size / bins, start.dtype
    wanted = filled(ratio, INT64) if ratio > 0 else saturated(emit("ceil", step), INT64)
    count = ratio if ratio > 0 else greatest(size_of(masked(wanted, wanted > 0, 0)), 1)
    within = (cast(positions((count,)), dtype) + 0.5) * step / length_value(count, dtype)
    points = start + cast(positions((bins, 1)), dtype) * step + within
    counts = (points >= -1) & (points <= length_value(length, dtype)) & (wanted > 0)
    points = emit("min", masked(points, points > 0, 0), length_value(length - 1, dtype))
    low = saturated(points, INT64)
    share = points - cast(low, dtype)
    high = emit("min", low + 1, length_value(length - 1))
    return [_Tap(low, masked(1 - share, counts, 0)), _Tap(high, masked(share, counts, 0))]


@op("RoiAlign")
@in_float32
def roi_align(
    x: TracedArray,
    boxes: TracedArray,
    images: TracedArray,
    *,
    coordinate_transformation_mode: str | None = None,
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1,
    opset: int,
) -> TracedArray:
    shift = coordinate_transformation_mode or ("half_pixel" if opset >= 16 else "output_half_pixel")
    expect_one_of("coordinate_transformation_mode", shift, "half_pixel", "output_half_pixel")
    expect_one_of("mode", mode, "avg", "max")
    count, (_, channels, height, width) = images.dims[0], x.dims
    corners = conformed(boxes, (count, 4)) * spatial_scale - (0.5 if shift == "half_pixel" else 0)
    sizes = corners[:, 2:] - corners[:, :2]
    sizes = sizes if shift == "half_pixel" else emit("max", sizes, filled(1, sizes.dtype))

    x = emit("store", transposed(x, (0, 2, 3, 1)))  # A pixel's channels are then whole vectors.

    def pool(i: Length, carried: Arrays) -> Arrays:
        image, start, size = (
            picked(x, size_of(picked(images, i))),
            picked(corners, i),
            picked(sizes, i),
        )
        rows = _taps(start[1], size[1], output_height, sampling_ratio, height)
        columns = _taps(start[0], size[0], output_width, sampling_ratio, width)
        a, b, c, d = (
            (row.weight[:, :, None, None] * column.weight)[..., None]
            * taken(taken(image, row.position, 0), column.position, 2)
            for row in rows
            for column in columns
        )
        if mode == "max":
            pooled = emit("reduce_max", reduce(partial(emit, "max"), (a, b, c, d)), dim=[1, 3])
        else:
            pooled = emit("reduce_sum", a + b + c + d, dim=[1, 3]) / length_value(
                a.dims[1] * a.dims[3], a.dtype
            )
        return [updated(carried[0], [i], pooled)]

    zeros = filled(0, x.dtype, (count, output_height, output_width, channels))
    return transposed(for_loop(count, pool, [zeros])[0], (0, 3, 1, 2))
