"""Ops on each element, activations among them."""

import functools
from collections.abc import Callable

import numpy as np

from cinn._model import activations
from cinn._model.dtypes import in_float32, widen
from cinn._model.values import known_number
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT32, FLOAT64, INT64, is_float, widened
from cinn._trace.primitives import as_float, cast, elementwise, emit, masked, reshaped, select
from cinn.onnx._ops.table import expect_one_of, op
from cinn.onnx._tensors import dtype_of

FOR_NARROW_FLOATS = dict.fromkeys(
    ["saturate", "round_mode"], "It is for floats of 8 bits, which are refused."
)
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


@op("Identity")
def identity(x: TracedArray) -> list[TracedArray]:
    return [x]  # It may be a sequence.


@op("Erf")
def erf(x: TracedArray) -> TracedArray:
    return cast(emit("erf", as_float(x)), x.dtype)


@op("Pow")
def power(x: TracedArray, y: TracedArray) -> TracedArray:
    """The exponent has a dtype of its own, and must not be rounded to that of the base."""
    exponent = known_number(y) if is_float(x.dtype) and y.ndim <= x.ndim else None
    with np.errstate(over="ignore"):
        if exponent is not None and widened(x.dtype).type(exponent).item() == exponent:
            return activations.power(x, exponent)
    if x.dtype == y.dtype:
        return elementwise("pow", x, y)
    wide = FLOAT64 if is_float(x.dtype) or is_float(y.dtype) else INT64
    result = elementwise("pow", cast(x, wide), cast(y, wide))
    if is_float(x.dtype) and not is_float(y.dtype):  # Above 2**53, an odd exponent turns even.
        result = select((y & 1) == 1, elementwise("copysign", result, cast(x, wide)), result)
    return cast(result, x.dtype)


@op("Mod")
def mod(x: TracedArray, y: TracedArray, *, fmod: int = 0) -> TracedArray:
    expect_one_of("fmod", fmod, 0, 1)
    return elementwise("fmod" if fmod else "mod", x, y)


@op("BitShift")
def bit_shift(x: TracedArray, y: TracedArray, *, direction: str) -> TracedArray:
    expect_one_of("direction", direction, "LEFT", "RIGHT")
    return elementwise(f"{direction.lower()}_shift", x, y)


@op("IsInf")
def is_inf(x: TracedArray, *, detect_negative: int = 1, detect_positive: int = 1) -> TracedArray:
    return ((x == -np.inf) & bool(detect_negative)) | ((x == np.inf) & bool(detect_positive))


@op("Clip")
def clip(
    x: TracedArray,
    min: TracedArray | float | None = None,
    max: TracedArray | float | None = None,
    *,
    opset: int,
) -> TracedArray:
    if opset < 11 and is_float(x.dtype):  # The bounds were attributes, with finite defaults.
        largest = float(np.finfo(FLOAT32).max)
        min, max = -largest if min is None else min, largest if max is None else max
    bounds = (reshaped(b, ()) if isinstance(b, TracedArray) else b for b in (min, max))
    return activations.clamped(x, *bounds)


@op("ThresholdedRelu")
def thresholded_relu(x: TracedArray, *, alpha: float = 1.0) -> TracedArray:
    return masked(x, x > alpha, 0)


@op("Shrink")
def shrink(x: TracedArray, *, bias: float = 0.0, lambd: float = 0.5) -> TracedArray:
    """Its function body casts `-lambd` to the dtype of `x`, which may have no sign."""
    wide = widen(x) if is_float(x.dtype) else cast(x, FLOAT64)
    shrunk = select(wide < -lambd, wide + bias, masked(wide - bias, wide > lambd, 0))
    return cast(shrunk, x.dtype)


@op("Cast", ignoring=FOR_NARROW_FLOATS)
def cast_to(x: TracedArray, *, to: int) -> TracedArray:
    return cast(x, dtype_of(to))


@op("CastLike", ignoring=FOR_NARROW_FLOATS)
def cast_like(x: TracedArray, like: TracedArray) -> TracedArray:
    return cast(x, like.dtype)


@op("BitCast")
def bit_cast(x: TracedArray, *, to: int) -> TracedArray:
    if dtype_of(to).itemsize != x.dtype.itemsize:
        raise ValueError(f"expected a dtype as wide as {x.dtype}, got {dtype_of(to)}")
    return emit("bitcast_convert", x, dtype=dtype_of(to))
