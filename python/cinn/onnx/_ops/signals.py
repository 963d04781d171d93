"""Fourier transforms, as products with matrices. A complex number is a last axis of length 2."""

import math

from cinn._model.indexing import corner, padded
from cinn._model.values import Numbers, lengths_in, number_in
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT64
from cinn._trace.functions.views import moveaxis
from cinn._trace.lengths import Length, Shape, replaced
from cinn._trace.operands import as_axis
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    length_value,
    masked,
    positions,
    reshaped,
    select,
    sliced,
    stacked,
)
from cinn.onnx._ops.table import op
from cinn.onnx._tensors import dtype_of

_LONGEST_SINGLE_PRODUCT = 64


def _rotations(shape: Shape, period: Length, sign: int) -> tuple[TracedArray, TracedArray]:
    """The cosine and the sine of `i * j / period` of a turn, at each [i, j]."""
    turns = positions(shape, 0) * positions(shape, 1) % length_value(period)
    angles = cast(turns, FLOAT64) * (2 * math.pi * sign) / length_value(period, FLOAT64)
    return emit("cos", angles), emit("sin", angles)


def _transformed(x: TracedArray, period: Length, count: Length, sign: int) -> TracedArray:
    """The first `count` frequencies, of the signals along the axis before the last."""
    if isinstance(period, int) and period > _LONGEST_SINGLE_PRODUCT:
        factor = next(n for n in range(math.isqrt(period), 0, -1) if period % n == 0)
        if factor > 1:
            return _in_two_steps(x, factor, period // factor, count, sign)
    return _as_one_product(x, period, count, sign)


def _in_two_steps(x: TracedArray, rows: int, columns: int, count: Length, sign: int) -> TracedArray:
    """Cooley and Tukey's method: it transforms the columns of a grid, and then its rows."""
    *batch, length, parts = x.dims
    zeros = (0,) * x.ndim
    x = padded(x, zeros, replaced(zeros, x.ndim - 2, rows * columns - length))
    grid = reshaped(x, (*batch, rows, columns, parts))
    y = _transformed(moveaxis(grid, -2, -3), rows, rows, sign)
    cos, sin = (emit("store", t) for t in _rotations((columns, rows), rows * columns, sign))
    real, imaginary = y[..., 0], y[..., 1]
    y = stacked([real * cos - imaginary * sin, real * sin + imaginary * cos], y.ndim - 1)
    kept = (count + rows - 1) // rows
    y = _transformed(moveaxis(y, -2, -3), columns, kept, sign)
    return corner(reshaped(moveaxis(y, -2, -3), (*batch, kept * rows, 2)), (*batch, count, 2))


def _as_one_product(x: TracedArray, period: Length, count: Length, sign: int) -> TracedArray:
    length, parts = x.dims[-2:]
    cos, sin = _rotations((length, count), period, sign)
    # The matrix has a row for each part of a sample, and a column for each part of a frequency.
    rows = [stacked([cos, sin], 2)] + ([] if parts == 1 else [stacked([-sin, cos], 2)])
    matrix = reshaped(stacked(rows, 1), (length * len(rows), 2 * count))
    samples = reshaped(cast(x, FLOAT64), (*x.dims[:-2], length * len(rows)))
    return reshaped(samples @ matrix, (*x.dims[:-2], count, 2))


@op("DFT")
def dft(
    x: TracedArray,
    dft_length: Numbers | None = None,
    axis: Numbers | None = None,
    *,
    inverse: int = 0,
    onesided: int = 0,
    opset: int,
) -> TracedArray:
    if inverse and not onesided:
        raise NotImplementedError("an inverse transform must be onesided")
    d = as_axis((1 if opset < 20 else -2) if axis is None else number_in(axis), x.ndim)
    signal = moveaxis(x, d, -2)
    period = 2 * x.dims[d] - 2 if inverse else x.dims[d]
    period = period if dft_length is None else lengths_in(dft_length)[0]
    half, zeros = period // 2 + 1, (0,) * x.ndim
    missing = (half if inverse else period) - x.dims[d]
    signal = padded(signal, zeros, replaced(zeros, x.ndim - 2, missing))
    if inverse:  # All but the first and the middle frequency stand for two.
        k = positions((half, 1))
        signal = select((k == 0) | (2 * k == length_value(period)), signal, signal + signal)
    y = _transformed(
        signal, period, half if onesided and not inverse else period, 1 if inverse else -1
    )
    y = y / length_value(period, FLOAT64) if inverse else y
    return cast(moveaxis(y[..., :1] if inverse else y, -2, d), x.dtype)


@op("STFT")
def stft(
    signal: TracedArray,
    frame_step: Numbers,
    window: TracedArray | None = None,
    frame_length: Numbers | None = None,
    *,
    onesided: int = 1,
) -> TracedArray:
    x = signal if signal.ndim == 3 else signal[..., None]
    length = x.dims[1] if window is None else window.dims[0]
    length = length if frame_length is None else lengths_in(frame_length)[0]
    step = number_in(frame_step)
    frames = emit("windows", x, axes=[1], window=[length], stride=[step], dilation=[1])
    frames = (frames if window is None else frames * window).mT
    return cast(_transformed(frames, length, length // 2 + 1 if onesided else length, -1), x.dtype)


@op("MelWeightMatrix")
def mel_weight_matrix(
    bands: TracedArray,
    dft_length: TracedArray,
    sample_rate: TracedArray,
    lowest: TracedArray,
    highest: TracedArray,
    *,
    output_datatype: int = 1,
) -> TracedArray:
    """Each band is a triangle over whole bins, from the peak before its own to the one after."""
    (count,), (length,) = lengths_in(bands), lengths_in(dft_length)
    low, high = (emit("log", 1 + cast(reshaped(x, ()), FLOAT64) / 700) for x in (lowest, highest))
    mels = low + positions((count + 2,)) * (high - low) / length_value(count + 2)
    hertz = 700 * (emit("exp", mels) - 1)
    peaks = emit("floor", length_value(length + 1) * hertz / reshaped(sample_rate, ()))
    before, own, after = (conformed(sliced(peaks, 0, i, count + i), (count,)) for i in range(3))
    bins = positions((length // 2 + 1, 1))
    slopes = select(bins < own, (bins - before) / (own - before), (after - bins) / (after - own))
    is_inside = (bins > before) & (bins < after)
    return cast(masked(masked(slopes, is_inside, 0), bins != own, 1), dtype_of(output_datatype))
