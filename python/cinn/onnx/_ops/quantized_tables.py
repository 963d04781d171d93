"""ONNX Runtime's Gather from a table that is quantised in blocks. It decodes only what it reads."""

from cinn._trace import TracedArray
from cinn._trace.lengths import fixed, replaced
from cinn._trace.operands import as_axis
from cinn._trace.primitives import filled, length_value, select, sliced, taken
from cinn.onnx._four_bit import SIGNED_OFFSET, UINT8, FourBit, Stored, unpacked
from cinn.onnx._ops.four_bit import expect_alike
from cinn.onnx._ops.narrow_weights import expect_block_size, unpacked_bits
from cinn.onnx._ops.operands import expect_shape
from cinn.onnx._ops.quantization import dequantize
from cinn.onnx._ops.table import expect_one_of, op


def _rows_of(table: FourBit, index: TracedArray, axis: int) -> TracedArray:
    """Their codes. A constant is held with its pairs along another axis than that of the rows."""
    if not isinstance(table, Stored):
        return taken(table.codes(), index, axis)
    paired = max(d for d in range(len(table.dims)) if d != axis)
    rows = taken(table.packed(paired), index, axis)
    return unpacked(rows, _moved(paired, axis, index), table.shape[paired])


def _moved(axis: int, gathered: int, index: TracedArray) -> int:
    """The place of another axis of the table in the result."""
    return axis if axis < gathered else axis + index.ndim - 1


@op("com.microsoft.GatherBlockQuantized")
def gather_blocks(
    data: TracedArray | FourBit,
    index: TracedArray,
    scales: TracedArray,
    zeros: TracedArray | FourBit | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> TracedArray:
    """Data and zero points of uint8 hold several elements in each byte, along their last axis."""
    expect_block_size(block_size)
    expect_alike(data, zeros)
    if (rank := len(data.dims)) < 2:
        raise ValueError(f"expected data of 2 axes or more, got the shape {list(data.dims)}")
    along, blocked = as_axis(gather_axis, rank), as_axis(quantize_axis, rank)
    expect_one_of("bits", bits, *([4] if isinstance(data, FourBit) else [2, 4, 8]))
    shape = data.dims
    if isinstance(data, TracedArray):
        if data.dtype != UINT8:
            raise TypeError(f"expected data of int4, uint4 or uint8, got {data.dtype}")
        expect_one_of("gather_axis for uint8", along, 0)
        if bits < 8 and (blocked != rank - 1 or blocked == along):
            raise ValueError("expected packed uint8 to be quantised along a last axis of its own")
        shape = replaced(shape, rank - 1, shape[-1] * 8 // bits)
    blocks = replaced(shape, blocked, (shape[blocked] + block_size - 1) // block_size)
    scales = expect_shape("scales", scales, blocks)

    of_blocks = index
    if along == blocked:
        of_blocks = select(index < 0, index + length_value(shape[along], index.dtype), index)
        of_blocks = of_blocks // block_size
    scale = taken(scales, of_blocks, along)
    if isinstance(data, FourBit):
        codes, middle = _rows_of(data, index, along), SIGNED_OFFSET * data.is_signed
    else:
        codes, middle = unpacked_bits(taken(data, index, along), bits), 2 ** (bits - 1)
    if isinstance(zeros, FourBit):
        expect_shape("zero points", zeros.codes(), blocks)
        zero = _rows_of(zeros, of_blocks, along)
    elif zeros is not None:
        count = fixed(blocks[-1], "the number of blocks")
        zeros = expect_shape("zero points", zeros, (*blocks[:-1], -(-count * bits // 8)))
        zero = taken(zeros, of_blocks, along)
        zero = zero if bits == 8 else sliced(unpacked_bits(zero, bits), zero.ndim - 1, 0, count)
    else:
        zero = filled(middle, UINT8, scale.dims)
    if along == blocked:  # Each element has its own scale by now.
        return dequantize(codes[None], scale[None], zero[None], axis=0, block_size=1)[0]
    axis = _moved(blocked, along, index)
    return dequantize(codes, scale, zero, axis=axis, block_size=block_size)
