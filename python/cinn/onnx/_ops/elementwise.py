"""Ops on each element, activations among them."""

import functools
from collections.abc import Callable

import numpy as np

from cinn._model import activations
from cinn._model.dtypes import in_float32
from cinn._model.values import known_number
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT64, is_float
from cinn._trace.primitives import as_float, cast, elementwise, emit, masked, reshaped, select
from cinn.onnx._ops.table import op
from cinn.onnx._tensors import dtype_of

_SAME_NAME = (
    "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Exp Expm1 Floor IsNaN Log Log1p Reciprocal "
    "Relu Sigmoid Sign Sin Sinh Sqrt Tan Tanh"
)
_UNARY = {name: name.lower() for name in _SAME_NAME.split()} | {
    "BitwiseNot": "bitwise_not",
    "Neg": "negative",
    "Not": "logical_not",
    "Round": "rint",
}
_BINARY = {
    "Add": "elementwise_add",
    "Sub": "subtract",
    "Mul": "elementwise_mul",
    "Div": "divide",
    "And": "logical_and",
    "Or": "logical_or",
    "Xor": "logical_xor",
    "BitwiseAnd": "bitwise_and",
    "BitwiseOr": "bitwise_or",
    "BitwiseXor": "bitwise_xor",
    "Equal": "equal",
    "Greater": "greater_than",
    "GreaterOrEqual": "greater_equal",
    "Less": "less_than",
    "LessOrEqual": "less_equal",
}
_ACTIVATIONS: dict[str, Callable[..., TracedArray]] = {
    "Celu": activations.celu,
    "Elu": activations.elu,
    "Gelu": activations.gelu,
    "HardSigmoid": activations.hard_sigmoid,
    "HardSwish": activations.hard_swish,
    "LeakyRelu": activations.leaky_relu,
    "Mish": activations.mish,
    "PRelu": activations.leaky_relu,
    "Selu": activations.selu,
    "Softplus": activations.softplus,
    "Softsign": activations.softsign,
    "Swish": activations.silu,
}


def _unary(name: str, x: TracedArray, /) -> TracedArray:
    return emit(name, x)


def _binary(name: str, x: TracedArray, y: TracedArray, /) -> TracedArray:
    return elementwise(name, x, y)


def _variadic(name: str, x: TracedArray, /, *others: TracedArray) -> TracedArray:
    return functools.reduce(functools.partial(elementwise, name), others, x)


for _theirs, _ours in _UNARY.items():
    op(_theirs)(functools.partial(_unary, _ours))
for _theirs, _ours in _BINARY.items():
    op(_theirs)(functools.partial(_binary, _ours))
for _theirs, _function in _ACTIVATIONS.items():
    op(_theirs)(_function)
op("Max")(functools.partial(_variadic, "max"))
op("Min")(functools.partial(_variadic, "min"))
op("Sum")(in_float32(functools.partial(_variadic, "elementwise_add")))
op("Where")(select)


@op("Mean")
@in_float32
def mean(*operands: TracedArray) -> TracedArray:
    return _variadic("elementwise_add", *operands) / len(operands)


@op("Identity", "OptionalGetElement")
def identity(x: TracedArray) -> list[TracedArray]:
    return [x]  # It may be a sequence.


@op("Erf")
def erf(x: TracedArray) -> TracedArray:
    return cast(emit("erf", as_float(x)), x.dtype)


@op("Pow")
def power(x: TracedArray, y: TracedArray) -> TracedArray:
    if is_float(x.dtype) and y.ndim <= x.ndim and (exponent := known_number(y)) is not None:
        return activations.power(x, exponent)
    dtype = FLOAT64 if is_float(y.dtype) and not is_float(x.dtype) else x.dtype
    return cast(elementwise("pow", cast(x, dtype), cast(y, dtype)), x.dtype)


@op("Mod")
def mod(x: TracedArray, y: TracedArray, *, fmod: int = 0) -> TracedArray:
    return elementwise("fmod" if fmod else "mod", x, y)


@op("BitShift")
def bit_shift(x: TracedArray, y: TracedArray, *, direction: str) -> TracedArray:
    return elementwise(f"{direction.lower()}_shift", x, y)


@op("IsInf")
def is_inf(x: TracedArray, *, detect_negative: int = 1, detect_positive: int = 1) -> TracedArray:
    return ((x == -np.inf) & bool(detect_negative)) | ((x == np.inf) & bool(detect_positive))


@op("Clip")
def clip(
    x: TracedArray, min: TracedArray | float | None = None, max: TracedArray | float | None = None
) -> TracedArray:
    bounds = (reshaped(b, ()) if isinstance(b, TracedArray) else b for b in (min, max))
    return activations.clamped(x, *bounds)


@op("ThresholdedRelu")
def thresholded_relu(x: TracedArray, *, alpha: float = 1.0) -> TracedArray:
    return masked(x, x > alpha, 0)


# `saturate` and `round_mode` are for floats of 8 bits.


@op("Cast")
def cast_to(x: TracedArray, *, to: int, saturate: int = 1, round_mode: str = "up") -> TracedArray:
    return cast(x, dtype_of(to))


@op("CastLike")
def cast_like(
    x: TracedArray, like: TracedArray, *, saturate: int = 1, round_mode: str = "up"
) -> TracedArray:
    return cast(x, like.dtype)


@op("BitCast")
def bit_cast(x: TracedArray, *, to: int) -> TracedArray:
    if dtype_of(to).itemsize != x.dtype.itemsize:
        raise ValueError(f"expected a dtype as wide as {x.dtype}, got {dtype_of(to)}")
    return emit("bitcast_convert", x, dtype=dtype_of(to))
