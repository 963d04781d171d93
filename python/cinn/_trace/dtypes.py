"""The dtypes that can be traced, and NumPy's promotion of them."""

from functools import cache
from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Dtype, Operand, TracedArray, is_python_number

BOOL = np.dtype(np.bool_)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)


@cache
def _checked(dtype: Dtype) -> Dtype:
    if not (dtype.kind in "biu" or dtype.char in "efdFD" or dtype.name == "bfloat16"):
        raise refusals.unsupported_dtype(dtype)
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def as_dtype(dtype: Any, default: Dtype = FLOAT64) -> Dtype:
    return _checked(default if dtype is None else np.dtype(dtype))


def is_float(dtype: Dtype) -> bool:
    """Whether it is made of floats, as a complex dtype also is."""
    return dtype.kind not in "biu"


def is_complex(dtype: Dtype) -> bool:
    return dtype.kind == "c"


def part_dtype(dtype: Dtype) -> Dtype:
    """The dtype of a real part."""
    return np.dtype(dtype.char.lower()) if is_complex(dtype) else dtype


def is_integer(dtype: Dtype) -> bool:
    return dtype.kind in "iu"


def inexact(dtype: Dtype) -> Dtype:
    """The dtype of a mean."""
    return dtype if is_float(dtype) else FLOAT64


def widened(dtype: Dtype) -> Dtype:
    """The dtype that a composite function works in."""
    return FLOAT32 if is_float(dtype) and dtype.itemsize == 2 else dtype


def limits(dtype: Dtype) -> tuple[Any, Any]:
    if is_integer(dtype):
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (-np.inf, np.inf) if is_float(dtype) else (False, True)


def stand_in(operand: Operand) -> Any:
    """What promotes as `operand` does: a dtype, or a Python number."""
    if isinstance(operand, TracedArray):
        return operand.dtype.type().item() if is_python_number(operand) else operand.dtype
    return operand if is_python_number(operand) else np.asarray(operand).dtype


def promoted(*operands: Operand) -> Dtype:
    return as_dtype(np.result_type(*map(stand_in, operands)))
