"""Tensor arrays, which is what a list becomes when a loop appends to it."""

from cinn._model import sequences
from cinn._model.sequences import Tensors
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.primitives import filled
from cinn.paddle._ops.table import op

op("create_array", ignoring={"dtype": "Its tensors have their own."})(list)
op("array_length")(sequences.length)
op("array_write")(sequences.written)
op("array_read slice_array_dense", decides_dtype=True)(sequences.at)


@op("array_pop", decides_dtype=True)
def pop(array: Tensors, *, index: int) -> tuple[Tensors, TracedArray]:
    position = filled(index, INT64)
    return sequences.erased(array, position), sequences.at(array, position)


@op("array_to_tensor", decides_dtype=True)
def to_tensor(array: Tensors, *, axis: int, use_stack: bool) -> TracedArray:
    return sequences.concatenated(array, axis, use_stack)
