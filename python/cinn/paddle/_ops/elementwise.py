"""Ops on each element, activations among them."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from cinn._model import activations
from cinn._model.dtypes import in_float32, widen
from cinn._model.normalization import along_channels
from cinn._model.values import known_number
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT32, FLOAT64, is_float, widened
from cinn._trace.primitives import (
    cast,
    elementwise,
    emit,
    filled,
    masked,
    reshaped,
    rounded,
    select,
)
from cinn.paddle._ops.checks import check
from cinn.paddle._ops.table import FOR_TRAINING, op

_OF_FLOATS = (
    "acos acosh asin asinh atan atanh cos cosh erf exp expm1 log log10 log1p log2 reciprocal rsqrt "
    "sigmoid sin sinh sqrt tan tanh"
)
_SAME_NAME = (
    "abs relu relu6 sign isnan isinf isfinite bitwise_not logical_not subtract "
    "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor equal "
    "not_equal greater_than greater_equal less_than less_equal"
)
_OPS = {name: name for name in _SAME_NAME.split()} | {
    "add": "elementwise_add",
    "multiply": "elementwise_mul",
    "maximum": "max",
    "minimum": "min",
    "where": "select",
}
_ACTIVATIONS: dict[str, Callable[..., TracedArray]] = {
    "celu": lambda x, *, alpha: activations.celu(x, alpha),
    "elu": lambda x, *, alpha: activations.elu(x, alpha),
    "gelu": lambda x, *, approximate: activations.gelu(x, "tanh" if approximate else "none"),
    "hardshrink": lambda x, *, threshold: masked(x, ~(abs(x) < threshold), 0),
    "hardsigmoid": lambda x, *, slope, offset: activations.hard_sigmoid(x, slope, offset),
    "hardswish": activations.hard_swish,
    "hardtanh": lambda x, *, t_min, t_max: activations.clamped(x, t_min, t_max),
    "leaky_relu": lambda x, *, negative_slope: activations.leaky_relu(x, negative_slope),
    "logsigmoid": lambda x: -activations.softplus(-x),
    "selu": lambda x, *, alpha, scale: activations.selu(x, alpha, scale),
    "silu swish": activations.silu,
    "softshrink": lambda x, *, threshold: x - activations.clamped(x, -threshold, threshold),
    "softsign": activations.softsign,
    "stanh": lambda x, *, scale_a, scale_b: emit("tanh", widen(x) * scale_a) * scale_b,
    "tanh_shrink": lambda x: widen(x) - emit("tanh", widen(x)),
    "thresholded_relu": lambda x, *, threshold, value=0.0: masked(x, x > threshold, value),
}


def _of_floats(name: str, x: TracedArray) -> TracedArray:
    return emit(name, x if is_float(x.dtype) else cast(x, FLOAT32))


def _divided(name: str, x: TracedArray, y: TracedArray) -> TracedArray:
    if not is_float(y.dtype):
        check(y != 0, "integer division by zero")
    return elementwise(name, x, y)


for _theirs, _ours in {
    "divide": "divide",
    "floor_divide": "floor_divide",
    "remainder": "mod",
}.items():
    op(_theirs)(functools.partial(_divided, _ours))
for _name in _OF_FLOATS.split():
    op(_name, decides_dtype=True)(functools.partial(_of_floats, _name))
for _name in ("ceil", "floor", "trunc"):
    op(_name)(functools.partial(rounded, _name))
for _theirs, _ours in _OPS.items():
    op(_theirs)(functools.partial(elementwise, _ours))
for _names, _function in _ACTIVATIONS.items():
    op(_names)(_function)
op("assign cast share_data")(lambda x: x)
op("memcpy", ignoring={"dst_place_type": "All tensors are on the target."})(lambda x: x)
op("assign_out")(lambda x, old: x)
op("square")(lambda x: x * x)
op("fmax")(lambda x, y: np.fmax(x, y))
op("fmin")(lambda x, y: np.fmin(x, y))
op("round")(lambda x, *, decimals=0: np.round(x, decimals) if is_float(x.dtype) else x)
op("atan2")(lambda x, y: np.arctan2(x, y))
op("add_n")(lambda terms: sum(map(widen, terms[1:]), widen(terms[0])))
op("lerp")(lambda x, y, weight: x + weight * (y - x))
op("masked_fill")(lambda x, mask, value: select(mask, cast(value, x.dtype), x))


def _scalar(value: TracedArray, like: TracedArray) -> TracedArray:
    return cast(reshaped(value, ()), like.dtype)


@op("copysign")
def copy_sign(x: TracedArray, y: TracedArray) -> TracedArray:
    return elementwise("copysign", x, y) if is_float(x.dtype) else select(y < 0, -abs(x), abs(x))


@op("scale")
def scale(
    x: TracedArray, factor: TracedArray, *, bias: float, bias_after_scale: bool
) -> TracedArray:
    x = cast(x, widened(x.dtype))
    shift = filled(bias, x.dtype)
    x = x + shift if bias and not bias_after_scale else x
    x = x if known_number(factor) == 1 else x * _scalar(factor, x)
    return x + shift if bias and bias_after_scale else x


@op("pow")
def power(x: TracedArray, *, y: float) -> TracedArray:
    return activations.power(x, y) if is_float(x.dtype) else emit("pow", x, filled(y, x.dtype))


@op("elementwise_pow")
def elementwise_power(x: TracedArray, y: TracedArray) -> TracedArray:
    exponent = known_number(y) if y.ndim <= x.ndim else None
    return elementwise("pow", x, y) if exponent is None else power(x, y=exponent)


@op("clip")
def clip(x: TracedArray, low: TracedArray, high: TracedArray) -> TracedArray:
    low, high = _scalar(low, x), _scalar(high, x)
    check(low <= high, "clip: expected min <= max")
    return activations.clamped(x, low, high)


@op("isclose")
def isclose(
    x: TracedArray, y: TracedArray, rtol: TracedArray, atol: TracedArray, *, equal_nan: bool
) -> Any:
    return np.isclose(cast(x, FLOAT64), y, reshaped(rtol, ()), reshaped(atol, ()), equal_nan)


@op("softplus")
@in_float32
def softplus(x: TracedArray, *, beta: float, threshold: float) -> TracedArray:
    return select(x * beta > threshold, x, activations.softplus(x * beta) / beta)


@op("mish")
@in_float32
def mish(x: TracedArray, *, lambda_: float) -> TracedArray:
    """Its softplus is `x` above the threshold `lambda`."""
    return x * emit("tanh", select(x > lambda_, x, activations.softplus(x)))


@op("prelu")
def prelu(x: TracedArray, slope: TracedArray, *, data_format: str, mode: str) -> TracedArray:
    if mode == "channel":
        slope = along_channels(slope, x.ndim, -1 if data_format.endswith("C") and x.ndim > 2 else 1)
    return activations.leaky_relu(x, reshaped(slope, ()) if mode == "all" else slope)


@op("dropout", ignoring=dict.fromkeys(["seed", "fix_seed"], FOR_TRAINING))
def dropout(
    x: TracedArray, seed: None, share: TracedArray, *, is_test: bool, mode: str
) -> TracedArray:
    if not is_test and known_number(share) != 0:
        raise NotImplementedError("dropout in training mode is not supported: call eval() first")
    return x if mode == "upscale_in_train" else x * (1 - _scalar(share, x))
