"""The table from an op's name to the function that traces it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from cinn._model.dtypes import dtype_named
from cinn._trace.array import Dtype

_Function = TypeVar("_Function", bound=Callable[..., Any])

_BOOKKEEPING = (
    "place stop_gradient persistable trainable need_clip is_parameter is_distributed struct_name "
    "op_callstack op_role chunk_id origin_id comp_op_name sym_shape_str execution_stream "
    "scheduling_priority exec_backend is_inplace"
)
BOOKKEEPING = frozenset(_BOOKKEEPING.split())
"""What any op may carry, about where it came from, where it runs and how it is trained."""
FOR_TRAINING = "Only training reads it."


class Op:
    """Its function takes the op's operands by position, and the attributes that it names.

    It gives an array, a list for a vector of tensors, or a tuple for several results. Arrays are
    cast to the dtypes that Paddle has inferred, which heeds a `dtype`. An op `decides_dtype` if
    Paddle's kernel gives another than Paddle infers. An attribute that the function does not take
    is refused, unless `ignored` has the reason why it cannot change a result.
    """

    def __init__(
        self, function: Callable[..., Any], ignored: Mapping[str, str], decides_dtype: bool
    ) -> None:
        self._function = function
        self.ignored = ignored
        self.decides_dtype = decides_dtype
        parameters = inspect.signature(function).parameters.values()
        # A parameter ends in "_" if its attribute is named like a keyword of Python.
        self._parameters = {
            p.name.removesuffix("_"): p.name for p in parameters if p.kind is p.KEYWORD_ONLY
        }

    def takes(self, attribute: str) -> bool:
        return attribute in {*self._parameters, *self.ignored, "dtype"} or attribute in BOOKKEEPING

    def __call__(self, operands: Sequence[Any], attributes: Mapping[str, Any]) -> tuple[Any, ...]:
        named = {own: attributes[key] for key, own in self._parameters.items() if key in attributes}
        result = self._function(*operands, **named)
        return result if isinstance(result, tuple) else (result,)


TABLE: dict[str, Op] = {}


def op(
    names: str, ignoring: Mapping[str, str] | None = None, decides_dtype: bool = False
) -> Callable[[_Function], _Function]:
    def enter(function: _Function) -> _Function:
        TABLE.update(dict.fromkeys(names.split(), Op(function, ignoring or {}, decides_dtype)))
        return function

    return enter


def dtype_of(dtype: Any) -> Dtype:
    return dtype_named(dtype.name.lower())
