"""Ops on each element. They work in the result's dtype, or for 16-bit floats in float32."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from cinn._model import activations
from cinn._model.dtypes import widen
from cinn._model.values import known_number
from cinn._torch.ops.table import Result, op, operand
from cinn._torch.tensors import dtype_of
from cinn._trace import TracedArray
from cinn._trace.dtypes import BOOL, INT64, is_float, widened
from cinn._trace.primitives import cast, elementwise, emit, require, rounded, select, stretched

_SAME_NAME = (
    "abs acos acosh asin asinh atan atanh cos cosh erf exp exp2 expm1 log log10 log1p log2 "
    "reciprocal relu rsqrt sigmoid sin sinh sqrt tan tanh bitwise_not atan2 hypot"
)
_OPS = {name: name for name in _SAME_NAME.split()} | {
    "neg": "negative",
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


def _promoted(x: Any, result: Result, is_exact: bool = False) -> TracedArray:
    """An operand is rounded to a 16-bit result's dtype first, unless `is_exact` spares a scalar."""
    is_spared = is_exact and not (isinstance(x, TracedArray) and set(x.dims) - {1})
    wide = widened(result.dtype)
    return operand(x if is_spared else operand(x, result.dtype), wide)


def pointwise(names: str) -> Callable[[Callable[..., Any]], None]:
    def enter(function: Callable[..., Any]) -> None:
        @op(names)
        def promoting(*operands: Any, result: Result, **options: Any) -> Any:
            return function(
                *(x if x is None else _promoted(x, result) for x in operands), **options
            )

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
pointwise("prims.fma")(lambda x, y, z: x * y + z)  # Eager mode, too, rounds the product.
pointwise("fmax")(lambda x, y: np.fmax(x, y))
pointwise("fmin")(lambda x, y: np.fmin(x, y))
pointwise("clamp clamp.Tensor")(lambda x, min=None, max=None: activations.clamped(x, min, max))
op("gelu")(activations.gelu)
op("silu")(activations.silu)
op("leaky_relu")(activations.leaky_relu)


def _times(x: TracedArray, factor: Any) -> TracedArray:
    return x if type(factor) is int and factor == 1 else x * operand(factor, x.dtype)


def _sum(
    name: str, x: Any, y: Any, factor: Any = None, *, alpha: Any = 1, result: Result
) -> TracedArray:
    factor, is_exact = alpha if factor is None else factor, not result.is_on_cpu
    x, y = _promoted(x, result, is_exact), _promoted(y, result, is_exact)
    is_plain = type(factor) is int and factor == 1
    return elementwise(name, x, y if is_plain else y * _promoted(factor, result, is_exact))


op("add.Tensor add.Scalar")(partial(_sum, "elementwise_add"))
op("sub.Tensor sub.Scalar")(partial(_sum, "subtract"))


@op("mul.Tensor mul.Scalar")
def multiply(x: Any, y: Any, *, result: Result) -> TracedArray:
    return _promoted(x, result, not result.is_on_cpu) * _promoted(y, result, is_exact=True)


def _may_be_zero(divisor: TracedArray, result: Result) -> bool:
    """PyTorch knows that most lengths are not, and a check would cost a kernel."""
    fake = getattr(result.node.args[1], "meta", {}).get("val")
    if isinstance(fake, torch.SymInt) and result.dtype == INT64:
        return not statically_known_true(fake > 0)
    return known_number(divisor) in (None, 0)


def _divided(name: str, x: Any, y: Any, *, result: Result, is_exact: bool = False) -> TracedArray:
    dividend, divisor = _promoted(x, result), _promoted(y, result, is_exact)
    if not is_float(result.dtype) and result.is_on_cpu and _may_be_zero(divisor, result):
        nonzero = stretched(divisor != 0, result.shape)
        require(nonzero.all(), "ZeroDivisionError", RuntimeError)
    return elementwise(name, dividend, divisor)


op("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor")(partial(_divided, "mod"))
op("fmod.Tensor fmod.Scalar")(partial(_divided, "fmod"))
op("floor_divide")(partial(_divided, "floor_divide", is_exact=True))


@op("div.Tensor div.Scalar true_divide.Tensor div.Tensor_mode div.Scalar_mode")
def divide(x: Any, y: Any, *, rounding_mode: str | None = None, result: Result) -> TracedArray:
    name = "floor_divide" if rounding_mode == "floor" else "divide"
    quotient = _divided(name, x, y, result=result, is_exact=True)
    if rounding_mode != "trunc":
        return quotient
    is_by_scalar = not (isinstance(y, TracedArray) and set(y.dims) - {1})
    return rounded("trunc", quotient if is_by_scalar else cast(quotient, result.dtype))


@op("pow.Tensor_Scalar")
def power(x: TracedArray, exponent: Any, *, result: Result) -> TracedArray:
    x = _promoted(x, result)
    if is_float(x.dtype) and type(exponent) in (int, float):
        return activations.power(x, float(known_number(operand(exponent, result.dtype))))
    if not is_float(x.dtype) and type(exponent) not in (bool, int):
        message = "Integers to negative integer powers are not allowed."
        require(operand(exponent, INT64) >= 0, message, RuntimeError)
    return elementwise("pow", x, _promoted(exponent, result))


@op("round.decimals")
def round_to(x: TracedArray, *, decimals: int) -> TracedArray:
    x = widen(x)
    factor = operand(10.0 ** abs(decimals), x.dtype)
    return emit("rint", x / factor) * factor if decimals < 0 else emit("rint", x * factor) / factor


@op("sign")
def sign(x: TracedArray) -> TracedArray:
    """That of NaN is 0."""
    return x if x.dtype == BOOL else cast(x > 0, x.dtype) - cast(x < 0, x.dtype)


@op("elu")
def elu(x: TracedArray, alpha: Any = 1, scale: Any = 1, input_scale: Any = 1) -> TracedArray:
    x = widen(x)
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
