"""ONNX Runtime's layers from bytes to bytes. Each dequantises, works in floats and quantises."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from cinn._model import activations, pooling
from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.functions.views import moveaxis
from cinn._trace.primitives import elementwise, emit, filled, reshaped, select
from cinn.onnx._ops.quantization import dequantize, quantize
from cinn.onnx._ops.shapes import concat
from cinn.onnx._ops.spatial import Ints, global_average_pool, sliding
from cinn.onnx._ops.table import TABLE, op


def single(parameter: TracedArray) -> TracedArray:
    """A scale or a zero point that is for a whole tensor."""
    if any(isinstance(n, int) and n != 1 for n in parameter.dims):
        raise ValueError(f"expected one scale and one zero point, got the shape {parameter.dims}")
    return reshaped(parameter, ())


def _floats(x: TracedArray, scale: TracedArray, zero: TracedArray | None) -> TracedArray:
    return dequantize(x, single(scale), None if zero is None else single(zero))


def _bytes(
    y: TracedArray, scale: TracedArray, zero: TracedArray | None, dtype: Dtype
) -> TracedArray:
    return quantize(y, single(scale), filled(0, dtype) if zero is None else single(zero))


@op("com.microsoft.QuantizeLinear")
def quantize_linear(
    x: TracedArray, scale: TracedArray, zero: TracedArray | None = None, *, axis: int = 1
) -> TracedArray:
    return quantize(x, scale, zero, axis=axis)


@op("com.microsoft.DequantizeLinear")
def dequantize_linear(
    x: TracedArray, scale: TracedArray, zero: TracedArray | None = None, *, axis: int = 1
) -> TracedArray:
    return dequantize(x, scale, zero, axis=axis)


def _binary(
    name: str,
    /,
    a: TracedArray,
    a_scale: TracedArray,
    a_zero: TracedArray | None,
    b: TracedArray,
    b_scale: TracedArray,
    b_zero: TracedArray | None,
    y_scale: TracedArray,
    y_zero: TracedArray | None = None,
) -> TracedArray:
    y = elementwise(name, _floats(a, a_scale, a_zero), _floats(b, b_scale, b_zero))
    return _bytes(y, y_scale, y_zero, a.dtype)


op("com.microsoft.QLinearAdd")(partial(_binary, "elementwise_add"))
op("com.microsoft.QLinearMul")(partial(_binary, "elementwise_mul"))


def _unary(
    layer: Callable[[TracedArray], TracedArray],
    /,
    x: TracedArray,
    x_scale: TracedArray,
    x_zero: TracedArray | None,
    y_scale: TracedArray,
    y_zero: TracedArray | None = None,
) -> TracedArray:
    return _bytes(layer(_floats(x, x_scale, x_zero)), y_scale, y_zero, x.dtype)


op("com.microsoft.QLinearSigmoid")(partial(_unary, partial(emit, "sigmoid")))


@op("com.microsoft.QLinearLeakyRelu")
def leaky_relu(*operands: TracedArray, alpha: float = 0.01) -> TracedArray:
    return _unary(partial(activations.leaky_relu, alpha=alpha), *operands)


@op("com.microsoft.QLinearSoftmax")
def softmax(*operands: TracedArray, axis: int = -1, opset: int) -> TracedArray:
    """Its attribute `opset` is that of the Softmax that it stands for."""
    return _unary(lambda x: TABLE["Softmax"]([x], {"axis": axis}, opset=opset)[0], *operands)


def _pooled(
    pool: Callable[[TracedArray], TracedArray], channels_last: int, *operands: TracedArray
) -> TracedArray:
    if channels_last:
        return _unary(lambda x: moveaxis(pool(moveaxis(x, -1, 1)), 1, -1), *operands)
    return _unary(pool, *operands)


@op("com.microsoft.QLinearGlobalAveragePool")
def global_average(*operands: TracedArray, channels_last: int = 0) -> TracedArray:
    return _pooled(global_average_pool, channels_last, *operands)


@op("com.microsoft.QLinearAveragePool")
def average(
    *operands: TracedArray,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    channels_last: int = 0,
    count_include_pad: int = 0,
    pads: Ints = None,
    strides: Ints = None,
) -> TracedArray:
    """Unlike AveragePool, with count_include_pad it also counts the cells that ceil_mode adds."""

    def pool(x: TracedArray) -> TracedArray:
        how = sliding(x, kernel_shape, auto_pad, ceil_mode, pads, strides, None)
        if count_include_pad:
            return pooling.sum_pool(x, how) / math.prod(kernel_shape)
        return pooling.average_pool(x, how, False)

    return _pooled(pool, channels_last, *operands)


def _each_as_floats(operands: Sequence[TracedArray]) -> list[TracedArray]:
    if not operands or len(operands) % 3:
        raise ValueError(
            f"expected each tensor with its scale and its zero point, got {len(operands)} inputs"
        )
    return [_floats(*operands[i : i + 3]) for i in range(0, len(operands), 3)]


@op("com.microsoft.QLinearConcat")
def concatenate(
    y_scale: TracedArray, y_zero: TracedArray, *pieces: TracedArray, axis: int
) -> TracedArray:
    requantized = (_bytes(x, y_scale, y_zero, y_zero.dtype) for x in _each_as_floats(pieces))
    return concat(*requantized, axis=axis)


@op("com.microsoft.QLinearWhere")
def where(condition: TracedArray, *operands: TracedArray) -> TracedArray:
    *choices, y_scale, y_zero = operands
    return _bytes(select(condition, *_each_as_floats(choices)), y_scale, y_zero, y_zero.dtype)
