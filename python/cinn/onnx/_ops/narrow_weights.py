"""ONNX Runtime's product with weights of a few bits, which are quantised in blocks."""

import math

import numpy as np

from cinn._model.dtypes import widen
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT32, INT32
from cinn._trace.functions.joining import stack
from cinn._trace.functions.products import matmul
from cinn._trace.lengths import Length
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    filled,
    masked,
    reshaped,
    saturated,
    sliced,
    transposed,
)
from cinn.onnx._ops.quantization import converted
from cinn.onnx._ops.table import expect_one_of, op

_INT8, _UINT8 = np.dtype(np.int8), np.dtype(np.uint8)
_INT8_ACCURACY = 4
_LONGEST_INTEGER_BLOCK = 256  # That the matrix product's tiles take.


def _shaped(role: str, x: TracedArray, *shape: Length) -> TracedArray:
    """Files have these operands flat too, so only the number of elements counts."""
    if math.prod(x.dims) != math.prod(shape):
        raise ValueError(f"expected {role} of the shape {list(shape)}, got {list(x.dims)}")
    return reshaped(x, shape)


def expect_block_size(block_size: int) -> None:
    if block_size < 16 or block_size.bit_count() != 1:
        raise ValueError(f"expected a power of two from 16 on as block_size, got {block_size}")


def unpacked_bits(packed: TracedArray, bits: int) -> TracedArray:
    """The last axis gets an element for each `bits` of its bytes, from the lowest on."""
    codes = packed if bits == 8 else emit("nibbles", packed)
    if bits == 2:
        codes = stack([codes & 3, codes >> 2], -1)
    return reshaped(codes, (*packed.dims[:-1], packed.dims[-1] * 8 // bits))


def _zero_points(given: TracedArray | None, bits: int, columns: int, blocks: int) -> TracedArray:
    if given is None:
        return filled(2 ** (bits - 1), _UINT8, (columns, blocks))
    if given.dtype != _UINT8:
        return _shaped("zero points", given, columns, blocks)
    packed = _shaped("packed zero points", given, columns, -(-blocks * bits // 8))
    return sliced(unpacked_bits(packed, bits), 1, 0, blocks)


def _product_in_bytes(
    x: TracedArray, codes: TracedArray, scales: TracedArray, zeros: TracedArray | int
) -> TracedArray:
    """Quantises each block of `x`, which is [rows, blocks, block size], to int8."""
    rows, blocks, size = x.dims
    largest = abs(x).max(2, keepdims=True)
    if codes.dims[2] != size:
        x = reshaped(transposed(reshaped(x, (rows, blocks, size // 2, 2)), (0, 1, 3, 2)), x.dims)
    steps = saturated(emit("rint", x * masked(127 / largest, largest > 0, 0)), _INT8)
    sums = emit("reduce_sum", cast(steps, INT32), dim=[2])
    if isinstance(zeros, int):  # One zero point for all is applied once for each row.
        sums, zeros = sums * zeros, filled(1, _UINT8, scales.dims)
    x_scales = reshaped(largest / 127, (rows, blocks))
    return emit("blocked_matmul", steps, x_scales, sums, codes, scales, zeros)


@op("com.microsoft.MatMulNBits")
def matmul_n_bits(
    a: TracedArray,
    b: TracedArray,
    scales: TracedArray,
    zero_points: TracedArray | None = None,
    g_idx: TracedArray | None = None,
    bias: TracedArray | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
    weight_prepacked: int = 0,
) -> TracedArray:
    expect_one_of("bits", bits, 2, 4, 8)
    expect_one_of("accuracy_level", accuracy_level, *range(5))
    expect_one_of("weight_prepacked", weight_prepacked, 0)
    expect_block_size(block_size)
    if b.dtype != _UINT8:
        raise TypeError(f"expected packed weights of uint8, got {b.dtype}")
    lead, blocks = a.dims[:-1], -(-K // block_size)
    x = reshaped(widen(conformed(a, (*lead, K))), (math.prod(lead), K))
    if 0 in b.dims:  # That stands for a projection which is left out.
        y = filled(0, FLOAT32, (x.dims[0], N))
    else:
        packed = _shaped("packed weights", b, N, blocks, block_size * bits // 8)
        scales = _shaped("scales", scales, N, blocks)
        zeros = _zero_points(zero_points, bits, N, blocks)
        if K % block_size:
            x = emit("pad", x, before=[0, 0], after=[0, -K % block_size])
        may_use_bytes = accuracy_level == _INT8_ACCURACY and block_size <= _LONGEST_INTEGER_BLOCK
        if may_use_bytes and zeros.dtype == _UINT8 and g_idx is None:
            y = _product_in_bytes(
                reshaped(x, (x.dims[0], blocks, block_size)),
                packed if bits == 4 else unpacked_bits(packed, bits),
                scales,
                2 ** (bits - 1) if zero_points is None else zeros,
            )
        else:
            y = matmul(
                x, transposed(_weights(unpacked_bits(packed, bits), scales, zeros, g_idx), (1, 0))
            )
    if bias is not None:
        y = y + widen(_shaped("a bias", bias, N))
    return cast(reshaped(y, (*lead, N)), a.dtype)


def _weights(
    codes: TracedArray, scales: TracedArray, zeros: TracedArray, blocks_of: TracedArray | None
) -> TracedArray:
    """As [columns, depth]. `blocks_of` may say whose parameters each step of the depth takes."""
    columns, blocks, size = codes.dims

    def for_each_step(parameter: TracedArray) -> TracedArray:
        wide = converted(parameter, FLOAT32)
        if wide.ndim == 0:
            return wide
        if blocks_of is None:
            return reshaped(wide, (columns, blocks, 1))
        padded = emit("pad", blocks_of, before=[0], after=[-blocks_of.dims[0] % size])
        return reshaped(wide[:, _shaped("g_idx", padded, blocks * size)], codes.dims)

    values = (cast(codes, FLOAT32) - for_each_step(zeros)) * for_each_step(scales)
    return reshaped(values, (columns, blocks * size))
