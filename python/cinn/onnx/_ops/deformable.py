"""Deformable convolution: the samples of every window, and then one product with the weights."""

from cinn._model import resampling
from cinn._model.dtypes import in_float32
from cinn._model.normalization import along_channels
from cinn._trace import TracedArray
from cinn._trace.lengths import product
from cinn._trace.primitives import cast, conformed, length_value, positions, reshaped
from cinn.onnx._ops.spatial import Ints, sizes_of, windows_for
from cinn.onnx._ops.table import op


@op("DeformConv")
@in_float32
def deformable_convolution(
    x: TracedArray,
    w: TracedArray,
    offset: TracedArray,
    bias: TracedArray | None = None,
    mask: TracedArray | None = None,
    *,
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    offset_group: int = 1,
    pads: Ints = None,
    strides: Ints = None,
) -> TracedArray:
    batch, channels, *lengths = x.dims
    sizes, rank = sizes_of(w, kernel_shape), len(lengths)
    windows = windows_for(x.dims[2:], sizes, "NOTSET", pads, strides, dilations)
    counts = tuple(window.count_in(n) for window, n in zip(windows, lengths, strict=True))
    images, taps, points = batch * offset_group, product(sizes), (*sizes, *counts)
    offset = conformed(offset, (batch, offset_group * taps * rank, *counts))
    offset = reshaped(offset, (images, taps, rank, *counts))

    def neighbours(d: int) -> list[resampling.Tap]:
        _, stride, dilation, before, _ = windows[d]
        plain = positions(points, d) * dilation + positions(points, rank + d) * stride
        moved = cast(plain - length_value(before), x.dtype)
        moved = moved + reshaped(offset[:, :, d], (images, *points))
        return resampling.taps_around(moved, resampling.LINEAR)

    # Each group of channels that shares its offsets is sampled as an image of its own.
    planes = reshaped(x, (images, channels // offset_group, *lengths))
    samples = resampling.sampled(planes, list(map(neighbours, range(rank))))
    if mask is not None:
        mask = conformed(mask, (batch, offset_group * taps, *counts))
        samples = samples * reshaped(mask, (images, 1, *points))
    depth = channels // group * taps
    w = conformed(w, (w.dims[0], channels // group, *sizes))
    columns = reshaped(samples, (batch, group, depth, product(counts)))
    y = reshaped(w, (group, w.dims[0] // group, depth)) @ columns
    y = reshaped(y, (batch, w.dims[0], *counts))
    return y if bias is None else y + along_channels(bias, y.ndim)
