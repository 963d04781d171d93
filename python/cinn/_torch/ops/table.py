"""The table from an op's name to the function that traces it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from cinn._torch.tensors import tensors_in
from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.dtypes import INT64, is_float, is_integer, limits, widened
from cinn._trace.lengths import Formula, Shape
from cinn._trace.operands import as_traced
from cinn._trace.primitives import cast, length_value, require

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The result says all that these do.
_SETTLED = {
    "dtype",
    "layout",
    "device",
    "pin_memory",
    "memory_format",
    "non_blocking",
    "requires_grad",
}


class LeftQuietlyError(NotImplementedError):
    """PyTorch is to run the op, and the user loses nothing that is worth a warning."""


class Result(NamedTuple):
    """What PyTorch has inferred of an op's first result."""

    dtype: Dtype
    shape: Shape
    node: Any

    @property
    def is_on_cpu(self) -> bool:
        """PyTorch's CUDA kernels round fewer scalars, and raise for fewer values."""
        return bool(tensors_in(self.node.meta["val"])[0].is_cpu)


class Op:
    """Its function takes the op's arguments, with lengths for symbolic integers.

    One that wants it also gets the `result`. What it gives is cast to PyTorch's dtypes.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._wants_result = "result" in inspect.signature(function).parameters

    def __call__(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], result: Result | None
    ) -> Sequence[TracedArray | None]:
        keywords = {name: value for name, value in kwargs.items() if name not in _SETTLED}
        given = self._function(
            *args, **keywords, **{"result": result} if self._wants_result else {}
        )
        return [given] if isinstance(given, TracedArray) else list(given)


TABLE: dict[str, Op] = {}


def name_of(target: object) -> str:
    """Such as "add.Tensor", "relu" or "prims.iota"."""
    return str(target).removeprefix("aten.").removesuffix(".default")


def op_named(name: str) -> Any:
    """The inverse of `name_of` for ATen's ops. None if this PyTorch has no such op."""
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet, None), overload or "default", None)


def op(names: str) -> Callable[[_Function], _Function]:
    def enter(function: _Function) -> _Function:
        TABLE.update(dict.fromkeys(names.split(), Op(function)))
        return function

    return enter


def operand(value: Any, dtype: Dtype) -> TracedArray:
    """A tensor, a number or a length, converted to `dtype` as PyTorch converts."""
    if isinstance(value, Formula):
        value = length_value(value, widened(dtype) if is_float(dtype) else INT64)
    elif not isinstance(value, TracedArray):
        with np.errstate(over="ignore"):
            return as_traced(np.asarray(value).astype(widened(dtype)).astype(dtype))
    x = as_traced(value)
    if x.dtype == dtype:
        return x
    # A 16-bit float is reached through float32, and uint8 from a float through int64.
    between = INT64 if dtype == np.uint8 and is_float(x.dtype) else widened(dtype)
    return cast(cast(x, between), dtype)


def scalar(value: Any, dtype: Dtype) -> TracedArray:
    """`operand` for a number that `dtype` must hold. A rehearsal has checked a constant."""
    is_narrow = dtype == np.float16 or (is_integer(dtype) and dtype.itemsize < 8)
    is_other = isinstance(value, TracedArray) and value.dtype != dtype
    if is_narrow and (is_other or isinstance(value, Formula)):
        number = length_value(value) if isinstance(value, Formula) else as_traced(value)
        highest = float(np.finfo(dtype).max) if is_float(dtype) else limits(dtype)[1]
        lowest = limits(dtype)[0] if dtype.kind == "i" else -highest
        size = cast(number, np.dtype(float))
        fits = (size >= lowest) & (size <= highest)
        message = f"value cannot be converted to type {dtype} without overflow"
        require(fits | ~np.isfinite(size) if is_float(dtype) else fits, message, RuntimeError)
    return operand(value, dtype)
