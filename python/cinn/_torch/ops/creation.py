"""Ops that make tensors."""

from typing import Any

from cinn._torch.ops.table import Result, op, operand, scalar
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT64, INT64, is_float
from cinn._trace.primitives import cast, filled, positions, stretched


@op("empty.memory_format empty_permuted empty_strided _efficientzerotensor")
def empty(*shape_and_strides: Any, result: Result) -> TracedArray:
    return filled(0, result.dtype, result.shape)


@op("full full_like fill.Scalar scalar_tensor")
def full(*arguments: Any, result: Result) -> TracedArray:
    """The value comes last."""
    value = arguments[-1]
    if type(value) in (bool, int, float):
        return filled(value, result.dtype, result.shape)
    return stretched(scalar(value, result.dtype), result.shape)


@op("arange.start_step")
def arange(start: Any, end: Any, step: Any = 1, *, result: Result) -> TracedArray:
    dtype = FLOAT64 if is_float(result.dtype) else INT64
    return cast(positions(result.shape), dtype) * operand(step, dtype) + operand(start, dtype)


@op("prims.iota")
def iota(length: Any, *, start: Any, step: Any, result: Result) -> TracedArray:
    return arange(start, None, step, result=result)
