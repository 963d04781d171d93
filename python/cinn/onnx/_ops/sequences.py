"""Sequences within a graph, as lists. Exporters make them for `unbind` and `split`."""

from cinn._model import indexing, shapes
from cinn._model.values import fixed_now, lengths_in, number_in
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.operands import as_axis
from cinn._trace.primitives import filled, joined, stacked
from cinn.onnx._ops.table import op

Tensors = list[TracedArray]

op("SequenceEmpty", ignoring={"dtype": "No op can ask an empty sequence for it."})(lambda: [[]])
op("SequenceConstruct")(lambda *tensors: [list(tensors)])
op("SequenceAt")(lambda sequence, position: sequence[number_in(position)])
op("SequenceLength")(lambda sequence: filled(len(sequence), INT64))


@op("SequenceInsert")
def insert(sequence: Tensors, x: TracedArray, position: TracedArray | None = None) -> list[Tensors]:
    at = len(sequence) if position is None else number_in(position)
    if abs(at) > len(sequence):
        raise IndexError(f"the position {at} is outside a sequence of {len(sequence)}")
    return [[*sequence[:at], x, *sequence[at:]]]


@op("SplitToSequence")
def split_to_sequence(
    x: TracedArray, split: TracedArray | None = None, *, axis: int = 0, keepdims: int = 1
) -> list[Tensors]:
    d = as_axis(axis, x.ndim)
    if split is not None and split.ndim:
        return [indexing.pieces(x, d, lengths_in(split))]
    (each,) = [1] if split is None else lengths_in(split)
    count = fixed_now((x.dims[d] + each - 1) // each)
    parts = indexing.pieces(x, d, [*[each] * (count - 1), x.dims[d] - each * (count - 1)][:count])
    return [parts if keepdims or split is not None else [shapes.squeeze(p, [d]) for p in parts]]


@op("ConcatFromSequence")
def concat_from_sequence(sequence: Tensors, *, axis: int, new_axis: int = 0) -> TracedArray:
    return (stacked if new_axis else joined)(sequence, as_axis(axis, sequence[0].ndim + new_axis))
