"""Convolution and pooling."""

from collections.abc import Sequence

import numpy as np

from cinn._model import convolution, indexing, pooling
from cinn._model.activations import power
from cinn._model.dtypes import in_float32
from cinn._model.normalization import mean
from cinn._model.values import Numbers, lengths_in, numbers_in
from cinn._model.windows import Window, windows_of
from cinn._trace import TracedArray
from cinn._trace.functions.ufunc_reduce import reduce
from cinn._trace.lengths import Shape, product
from cinn._trace.operands import flattened
from cinn._trace.primitives import cast, conformed, emit, filled, length_value, positions, reshaped
from cinn.onnx._ops.table import expect_one_of, op

Ints = Sequence[int] | None


def windows_for(
    lengths: Shape,
    sizes: Shape | Sequence[int],
    auto_pad: str,
    pads: Ints,
    strides: Ints,
    dilations: Ints,
) -> list[Window]:
    expect_one_of("auto_pad", auto_pad or "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    amounts = pads if pads and auto_pad in ("NOTSET", "") else []
    windows = windows_of(sizes, strides, dilations, amounts[: len(sizes)], amounts[len(sizes) :])
    if auto_pad.startswith("SAME"):
        pairs = zip(windows, lengths, strict=True)
        windows = [w.padded_to_cover(length, auto_pad == "SAME_UPPER") for w, length in pairs]
    # The specification forbids both, but some exporters add zeros, or what auto_pad comes to.
    if pads and any(pads) and [w.before for w in windows] + [w.after for w in windows] != pads:
        raise ValueError(f"expected two pads for each axis and no auto_pad beside them, got {pads}")
    return windows


def sizes_of(w: TracedArray, kernel_shape: Ints) -> Shape:
    conformed(w, (*w.dims[:2], *(kernel_shape or w.dims[2:])))
    return w.dims[2:]


@op("Conv")
def conv(
    x: TracedArray,
    w: TracedArray,
    bias: TracedArray | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> TracedArray:
    windows = windows_for(x.dims[2:], sizes_of(w, kernel_shape), auto_pad, pads, strides, dilations)
    return convolution.convolution(x, w, bias, windows, group)


@op("ConvTranspose")
def conv_transpose(
    x: TracedArray,
    w: TracedArray,
    bias: TracedArray | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    output_padding: Ints = None,
    output_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> TracedArray:
    lengths, is_same = x.dims[2:], auto_pad in ("SAME_UPPER", "SAME_LOWER")
    windows = windows_for(
        lengths,
        sizes_of(w, kernel_shape),
        "VALID" if is_same else auto_pad,
        pads,
        strides,
        dilations,
    )
    extra = output_padding or [0] * len(windows)
    if output_shape or is_same:
        for d, (window, length) in enumerate(zip(windows, lengths, strict=True)):
            wanted = output_shape[d - len(windows)] if output_shape else length * window.stride
            total = (length - 1) * window.stride + window.span + extra[d] - wanted
            # A result that is too short grows at its end.
            grows = isinstance(total, int) and total < 0
            windows[d] = window.padded_by(total, auto_pad == "SAME_UPPER")
            windows[d] = window._replace(before=0, after=total) if grows else windows[d]
    return convolution.transposed_convolution(x, w, bias, windows, group, extra)


def sliding(
    x: TracedArray, sizes: Sequence[int], auto_pad: str, ceil_mode: int, *how: Ints
) -> pooling.Sliding:
    rounds_up = bool(ceil_mode) and auto_pad in ("NOTSET", "")
    return pooling.Sliding(windows_for(x.dims[2:], sizes, auto_pad, *how), rounds_up)


@op("MaxPool")
def max_pool(
    x: TracedArray,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = None,
    pads: Ints = None,
    storage_order: int = 0,
    strides: Ints = None,
    outputs: int,
) -> list[TracedArray]:
    how = sliding(x, kernel_shape, auto_pad, ceil_mode, pads, strides, dilations)
    y, lengths = pooling.max_pool(x, how), x.dims[2:]
    if outputs == 1:
        return [y]
    place = pooling.positions_of_maxima(x, y, how)
    if storage_order:
        column_major = reshaped(positions((product(lengths),)), lengths[::-1]).T
        place = flattened(column_major)[place]
    plane = positions(y.dims, 0) * length_value(x.dims[1]) + positions(y.dims, 1)
    return [y, plane * length_value(product(lengths)) + place]


@op("AveragePool")
def average_pool(
    x: TracedArray,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> TracedArray:
    how = sliding(x, kernel_shape, auto_pad, ceil_mode, pads, strides, dilations)
    # Whether what ceil_mode adds counts is left open. PyTorch, which has no dilations, says no.
    if count_include_pad and how.rounds_up and max(dilations or [1]) > 1:
        raise NotImplementedError(
            "count_include_pad, ceil_mode and dilations together are ambiguous"
        )
    return pooling.average_pool(x, how, bool(count_include_pad))


@op("LpPool")
@in_float32
def lp_pool(
    x: TracedArray,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = None,
    p: int = 2,
    pads: Ints = None,
    strides: Ints = None,
) -> TracedArray:
    how = sliding(x, kernel_shape, auto_pad, ceil_mode, pads, strides, dilations)
    return power(pooling.sum_pool(power(abs(x), p), how), 1 / p)


@op("GlobalAveragePool")
@in_float32
def global_average_pool(x: TracedArray) -> TracedArray:
    return mean(x, range(2, x.ndim))


@op("GlobalMaxPool")
def global_max_pool(x: TracedArray) -> TracedArray:
    return reduce(np.maximum, x, tuple(range(2, x.ndim)), keepdims=True)


@op("GlobalLpPool")
@in_float32
def global_lp_pool(x: TracedArray, *, p: int = 2) -> TracedArray:
    return power(power(abs(x), p).sum(tuple(range(2, x.ndim)), keepdims=True), 1 / p)


@op("MaxUnpool")
def max_unpool(
    x: TracedArray,
    indices: TracedArray,
    output_shape: Numbers | None = None,
    *,
    kernel_shape: Sequence[int],
    pads: Ints = None,
    strides: Ints = None,
) -> TracedArray:
    windows = windows_for(x.dims[2:], kernel_shape, "NOTSET", pads, strides, None)
    pairs = zip(windows, x.dims[2:], strict=True)
    shape = (*x.dims[:2], *((n - 1) * w.stride + w.span - w.before - w.after for w, n in pairs))
    if output_shape is not None:
        shape = tuple(lengths_in(output_shape))
    zeros = filled(0, x.dtype, (product(shape),))
    return reshaped(indexing.scatter_rows(zeros, flattened(indices), flattened(x), "assign"), shape)


@op("Col2Im")
def col2im(
    columns: TracedArray,
    image_shape: Numbers,
    block_shape: Numbers,
    *,
    dilations: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> TracedArray:
    lengths, sizes = tuple(lengths_in(image_shape)), numbers_in(block_shape)
    windows, rank = windows_for(lengths, sizes, "NOTSET", pads, strides, dilations), len(lengths)
    counts = tuple(window.count_in(n) for window, n in zip(windows, lengths, strict=True))
    batch, channels = columns.dims[0], columns.dims[1] // product(sizes)
    columns = conformed(columns, (batch, channels * product(sizes), product(counts)))
    shares = reshaped(columns, (batch, channels, *sizes, *counts))
    for d, (window, length) in enumerate(zip(windows, lengths, strict=True)):
        how = {"stride": [window.stride], "dilation": [window.dilation], "before": [window.before]}
        shares = emit("overlaps", shares, axes=[2 + rank + d, 2 + d], shape=[length], **how)
    return cast(emit("reduce_sum", shares, dim=list(range(2, 2 + rank))), columns.dtype)
