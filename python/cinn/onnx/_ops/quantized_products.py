"""ONNX Runtime's products of bytes, and those that first quantise their input by its range."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cinn._model.activations import clamped
from cinn._model.dtypes import widen
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT32
from cinn._trace.primitives import cast, conformed, emit, masked, reshaped, saturated, stretchable
from cinn.onnx._ops.quantization import matmul_integer, quantize
from cinn.onnx._ops.quantized_layers import single
from cinn.onnx._ops.recurrent import Product, lstm
from cinn.onnx._ops.table import op

_UINT8 = np.dtype(np.uint8)


@op("DynamicQuantizeLinear")
def quantize_by_range(x: TracedArray) -> tuple[TracedArray, TracedArray, TracedArray]:
    """The bytes, the scale and the zero point that cover all of `x`, and 0."""
    low, high = x.min(initial=0), x.max(initial=0)
    scale = masked((high - low) / 255, high != low, 1)
    zero = saturated(emit("rint", clamped(-low / scale, 0, 255)), _UINT8)
    return quantize(x, scale, zero), scale, zero


def _over(factor: TracedArray, y: TracedArray) -> TracedArray:
    factor = widen(factor)
    return reshaped(factor, ()) if set(factor.dims) <= {1} else stretchable(factor, y.dims)


@op("com.microsoft.MatMulIntegerToFloat")
def matmul_to_float(
    a: TracedArray,
    b: TracedArray,
    a_scale: TracedArray,
    b_scale: TracedArray,
    a_zero: TracedArray | None = None,
    b_zero: TracedArray | None = None,
    bias: TracedArray | None = None,
) -> TracedArray:
    """It stands for a MatMulInteger and a Mul, so both scales broadcast to the result."""
    sums = cast(matmul_integer(a, b, a_zero, b_zero), FLOAT32)
    y = sums * (_over(a_scale, sums) * _over(b_scale, sums))
    return cast(y if bias is None else y + _over(bias, y), b_scale.dtype)


@op("com.microsoft.DynamicQuantizeMatMul")
def dynamic_matmul(
    x: TracedArray,
    b: TracedArray,
    b_scale: TracedArray,
    b_zero: TracedArray | None = None,
    bias: TracedArray | None = None,
) -> TracedArray:
    a, a_scale, a_zero = quantize_by_range(x)
    return matmul_to_float(a, b, a_scale, b_scale, a_zero, b_zero, bias)


@op("com.microsoft.QGemm")
def quantized_gemm(
    a: TracedArray,
    a_scale: TracedArray,
    a_zero: TracedArray,
    b: TracedArray,
    b_scale: TracedArray,
    b_zero: TracedArray,
    c: TracedArray | None = None,
    y_scale: TracedArray | None = None,
    y_zero: TracedArray | None = None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> TracedArray:
    """`c` has the scale of the integer product, `alpha` included."""
    sums = matmul_integer(a.T if transA else a, b.T if transB else b, single(a_zero), b_zero)
    sums = sums if c is None else sums + stretchable(c, sums.dims)
    y = cast(sums, FLOAT32) * (single(a_scale) * alpha * _over(b_scale, sums))
    if y_scale is None and y_zero is None:
        return y
    if y_scale is None or y_zero is None:
        raise ValueError("expected both y_scale and y_zero_point, or neither")
    return quantize(y, single(y_scale), single(y_zero))


def _product_with(
    weights: TracedArray, scale: TracedArray, zero: TracedArray, direction: int
) -> Product:
    shape = (weights.dims[0], weights.dims[2])[: max(scale.ndim, 1)]
    b_scale, b_zero = (conformed(x, shape)[direction] for x in (scale, zero))
    return partial(dynamic_matmul, b=weights[direction], b_scale=b_scale, b_zero=b_zero)


@op("com.microsoft.DynamicQuantizeLSTM")
def dynamic_lstm(
    x: TracedArray,
    w: TracedArray,
    r: TracedArray,
    bias: TracedArray | None,
    lengths: TracedArray | None,
    initial_h: TracedArray | None,
    initial_c: TracedArray | None,
    peepholes: TracedArray | None,
    w_scale: TracedArray,
    w_zero: TracedArray,
    r_scale: TracedArray,
    r_zero: TracedArray,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    input_forget: int = 0,
) -> Sequence[TracedArray]:
    """The input is quantised once, and the state of the whole batch in each step."""

    def products(d: int) -> tuple[Product, Product]:
        return _product_with(w, w_scale, w_zero, d), _product_with(r, r_scale, r_zero, d)

    return lstm(
        *(x, w.mT, r.mT, bias, lengths, initial_h, initial_c, peepholes),
        activation_alpha=activation_alpha,
        activation_beta=activation_beta,
        activations=activations,
        clip=clip,
        direction=direction,
        hidden_size=hidden_size,
        input_forget=input_forget,
        products=products,
    )
