"""Ops on each element. They work in the result's dtype, or for 16-bit floats in float32."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from cinn._model import activations
from cinn._torch.ops.table import Result, op, operand
from cinn._torch.tensors import dtype_of
from cinn._trace import TracedArray
from cinn._trace.dtypes import BOOL, is_float, widened
from cinn._trace.primitives import cast, elementwise, emit, rounded, select, stretched

_SAME_NAME = (
    "abs acos acosh asin asinh atan atanh cos cosh erf exp exp2 expm1 log log10 log1p log2 "
    "reciprocal relu rsqrt sigmoid sin sinh sqrt tan tanh bitwise_not atan2 hypot"
)
_OPS = {name: name for name in _SAME_NAME.split()} | {
    "neg": "negative",
    "mul.Tensor mul.Scalar": "elementwise_mul",
    "div.Tensor div.Scalar true_divide.Tensor": "divide",
    "remainder.Tensor remainder.Scalar remainder.Scalar_Tensor": "mod",
    "fmod.Tensor fmod.Scalar": "fmod",
    "floor_divide": "floor_divide",
    "pow.Tensor_Tensor pow.Scalar": "pow",
    "copysign.Tensor copysign.Scalar": "copysign",
    "maximum": "max",
    "minimum": "min",
    "bitwise_and.Tensor bitwise_and.Scalar": "bitwise_and",
    "bitwise_or.Tensor bitwise_or.Scalar": "bitwise_or",
    "bitwise_xor.Tensor bitwise_xor.Scalar": "bitwise_xor",
    "bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar": "left_shift",
    "bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar": "right_shift",
    "__lshift__.Tensor __lshift__.Scalar": "left_shift",
    "__rshift__.Tensor __rshift__.Scalar": "right_shift",
}
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less_than",
    "le": "less_equal",
    "gt": "greater_than",
    "ge": "greater_equal",
}


def pointwise(names: str) -> Callable[[Callable[..., Any]], None]:
    def enter(function: Callable[..., Any]) -> None:
        @op(names)
        def promoting(*operands: Any, result: Result, **options: Any) -> Any:
            dtype = widened(result.dtype)
            return function(*(x if x is None else operand(x, dtype) for x in operands), **options)

    return enter


def _compared(name: str, x: Any, y: Any, *, result: Result) -> TracedArray:
    fakes = (getattr(a, "meta", {"val": a})["val"] for a in result.node.args)
    plain = (
        {torch.SymInt: 0, torch.SymFloat: 0.0, torch.SymBool: False}.get(type(a), a) for a in fakes
    )
    dtype = dtype_of(torch.result_type(*plain))
    return elementwise(name, operand(x, dtype), operand(y, dtype))


def _logical(name: str, *operands: TracedArray) -> TracedArray:
    return elementwise(name, *(cast(x, BOOL) for x in operands))


for _theirs, _ours in _OPS.items():
    pointwise(_theirs)(partial(elementwise, _ours))
for _theirs, _ours in {"ceil": "ceil", "floor": "floor", "trunc": "trunc", "round": "rint"}.items():
    op(_theirs)(partial(rounded, _ours))
for _theirs, _ours in _COMPARISONS.items():
    op(f"{_theirs}.Tensor {_theirs}.Scalar")(partial(_compared, _ours))
for _name in ("logical_not", "logical_and", "logical_or", "logical_xor"):
    op(_name)(partial(_logical, _name))
op("isnan")(lambda x: np.isnan(x))
op("isinf")(lambda x: np.isinf(x))
op("signbit")(lambda x: np.signbit(x))
pointwise("fmax")(lambda x, y: np.fmax(x, y))
pointwise("fmin")(lambda x, y: np.fmin(x, y))
pointwise("clamp clamp.Tensor")(lambda x, min=None, max=None: activations.clamped(x, min, max))
op("round.decimals")(lambda x, *, decimals: np.round(x, decimals))
op("gelu")(activations.gelu)
op("silu")(activations.silu)
op("leaky_relu")(activations.leaky_relu)


def _times(x: TracedArray, factor: Any) -> TracedArray:
    return x if type(factor) is int and factor == 1 else x * operand(factor, x.dtype)


@pointwise("add.Tensor add.Scalar")
def add(x: TracedArray, y: TracedArray, factor: Any = None, *, alpha: Any = 1) -> TracedArray:
    return x + _times(y, alpha if factor is None else factor)


@pointwise("sub.Tensor sub.Scalar")
def subtract(x: TracedArray, y: TracedArray, factor: Any = None, *, alpha: Any = 1) -> TracedArray:
    return x - _times(y, alpha if factor is None else factor)


@pointwise("div.Tensor_mode div.Scalar_mode")
def divide(x: TracedArray, y: TracedArray, *, rounding_mode: str | None) -> TracedArray:
    quotient = elementwise("floor_divide" if rounding_mode == "floor" else "divide", x, y)
    return rounded("trunc", quotient) if rounding_mode == "trunc" else quotient


@op("pow.Tensor_Scalar")
def power(x: TracedArray, exponent: Any, *, result: Result) -> TracedArray:
    x = cast(x, widened(result.dtype))
    if is_float(x.dtype) and type(exponent) in (int, float):
        return activations.power(x, exponent)
    return elementwise("pow", x, operand(exponent, x.dtype))


@op("sign")
def sign(x: TracedArray) -> TracedArray:
    """That of NaN is 0."""
    return x if x.dtype == BOOL else cast(x > 0, x.dtype) - cast(x < 0, x.dtype)


@pointwise("elu")
def elu(x: TracedArray, alpha: Any = 1, scale: Any = 1, input_scale: Any = 1) -> TracedArray:
    return _times(select(x > 0, x, _times(emit("expm1", _times(x, input_scale)), alpha)), scale)


@op("where.self")
def where(condition: TracedArray, x: TracedArray, y: TracedArray, *, result: Result) -> TracedArray:
    return select(cast(condition, BOOL), cast(x, result.dtype), cast(y, result.dtype))


@op("_to_copy clone alias detach lift_fresh lift_fresh_copy prims.convert_element_type")
def converted(x: TracedArray, dtype: object = None) -> TracedArray:
    return x


@op("copy")
def copy(old: TracedArray, new: TracedArray, non_blocking: bool = False) -> TracedArray:
    return stretched(new, old.dims)
