"""Integers that stand for floats, by a scale and a zero point."""

from collections.abc import Sequence

import numpy as np

from cinn._model.dtypes import widen
from cinn._model.indexing import corner
from cinn._model.normalization import along_channels
from cinn._model.values import repeated_number
from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.dtypes import FLOAT32
from cinn._trace.functions.products import matmul
from cinn._trace.lengths import replaced
from cinn._trace.operands import as_axis
from cinn._trace.primitives import (
    as_float,
    cast,
    emit,
    filled,
    masked,
    reshaped,
    saturated,
    stretchable,
    stretched,
)
from cinn.onnx._ops.elementwise import FOR_NARROW_FLOATS
from cinn.onnx._ops.operands import expect_shape
from cinn.onnx._ops.spatial import conv
from cinn.onnx._ops.table import op
from cinn.onnx._tensors import dtype_of

_INT32 = np.dtype(np.int32)


def _by_block(parameter: TracedArray, x: TracedArray, axis: int, block_size: int) -> TracedArray:
    """It is a broadcast between reshapes, through which a product's kernel can read weights."""
    if block_size < 0:
        raise ValueError(f"expected a positive block_size, got {block_size}")
    d = as_axis(axis, x.ndim)
    count = (x.dims[d] + block_size - 1) // block_size
    role = f"scales and zero points, for blocks of {block_size} along axis {d},"
    parameter = expect_shape(role, parameter, replaced(x.dims, d, count))
    size = x.dims[d] if count == 1 else block_size
    blocks = reshaped(parameter, replaced(x.dims, d, count, 1))
    blocks = stretched(blocks, replaced(x.dims, d, count, size))
    return corner(reshaped(blocks, replaced(x.dims, d, count * size)), x.dims)


def _spread(parameter: TracedArray, x: TracedArray, axis: int, block_size: int = 0) -> TracedArray:
    """One for all of `x`, for each position along `axis`, or for each block along it."""
    if block_size:
        return _by_block(parameter, x, axis, block_size)
    if set(parameter.dims) <= {1}:
        return reshaped(parameter, ())
    if parameter.ndim > 1:
        return stretchable(parameter, x.dims)
    d = as_axis(axis, x.ndim)
    role = f"one scale and zero point, or along axis {d} those"
    return along_channels(expect_shape(role, parameter, (x.dims[d],)), x.ndim, d)


def converted(parameter: TracedArray, dtype: Dtype) -> TracedArray:
    """One that repeats a number gives a 0-D fill, which each reader's kernel has to itself.

    Weights of one shape would share its cast, and so be decoded together, before their products.
    """
    number = repeated_number(parameter)
    return cast(parameter, dtype) if number is None else filled(number, dtype)


def _centred(
    x: TracedArray, zero: TracedArray | None, axis: int, block_size: int = 0
) -> TracedArray:
    wide = cast(x, _INT32)
    return wide if zero is None else wide - converted(_spread(zero, x, axis, block_size), _INT32)


def _rounded(steps: TracedArray, zero: TracedArray) -> TracedArray:
    """NaN gives the lowest integer, as in ONNX Runtime and the reference."""
    whole = emit("rint", widen(steps))
    if repeated_number(zero) != 0:
        whole = whole + cast(zero, whole.dtype)
    if zero.dtype.kind != "u":  # The cast gives 0 for NaN.
        whole = masked(whole, whole > -np.inf, -np.inf)
    return saturated(whole, zero.dtype)


@op("QuantizeLinear", ignoring=FOR_NARROW_FLOATS)
def quantize(
    x: TracedArray,
    scale: TracedArray,
    zero: TracedArray | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
) -> TracedArray:
    if zero is None:
        zero = filled(0, dtype_of(output_dtype) if output_dtype else np.dtype(np.uint8), scale.dims)
    if output_dtype and dtype_of(output_dtype) != zero.dtype:
        raise TypeError(f"expected a zero point of {dtype_of(output_dtype)}, got {zero.dtype}")
    dtype = dtype_of(precision) if precision else as_float(scale).dtype
    steps = cast(x, dtype) / cast(_spread(scale, x, axis, block_size), dtype)
    return _rounded(steps, _spread(zero, x, axis, block_size))


@op("DequantizeLinear")
def dequantize(
    x: TracedArray,
    scale: TracedArray,
    zero: TracedArray | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> TracedArray:
    steps = cast(_centred(x, zero, axis, block_size), FLOAT32)
    y = steps * widen(_spread(scale, x, axis, block_size))
    return cast(y, dtype_of(output_dtype) if output_dtype else scale.dtype)


@op("MatMulInteger")
def matmul_integer(
    a: TracedArray,
    b: TracedArray,
    a_zero: TracedArray | None = None,
    b_zero: TracedArray | None = None,
) -> TracedArray:
    return matmul(_centred(a, a_zero, -2), _centred(b, b_zero, -1))


@op("QLinearMatMul")
def quantized_matmul(*operands: TracedArray) -> TracedArray:
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = operands
    sums = matmul_integer(a, b, a_zero, b_zero)
    scale = widen(_spread(a_scale, a, -2)) * widen(_spread(b_scale, b, -1))
    steps = cast(sums, FLOAT32) * (scale / widen(_spread(y_scale, sums, -2)))
    return _rounded(steps, _spread(y_zero, sums, -2))


@op("ConvInteger")
def conv_integer(
    x: TracedArray,
    w: TracedArray,
    x_zero: TracedArray | None = None,
    w_zero: TracedArray | None = None,
    **attributes: str | int | Sequence[int],
) -> TracedArray:
    return conv(_centred(x, x_zero, 1), _centred(w, w_zero, 0), **attributes)  # type: ignore[arg-type]


@op("QLinearConv")
def quantized_conv(*operands: TracedArray, **attributes: str | int | Sequence[int]) -> TracedArray:
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *bias = operands
    sums = conv_integer(x, w, x_zero, w_zero, **attributes)
    sums = sums + along_channels(bias[0], x.ndim) if bias else sums
    scale = reshaped(x_scale, ()) * _spread(w_scale, sums, 1) / reshaped(y_scale, ())
    return _rounded(cast(sums, FLOAT32) * scale, reshaped(y_zero, ()))
