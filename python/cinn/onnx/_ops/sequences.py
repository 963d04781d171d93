"""Sequences and optional values. An op gives a list of results, so a sequence comes within one."""

from collections.abc import Callable, Sequence
from typing import TypeGuard

from cinn._model import indexing, sequences, shapes
from cinn._model.carrying import Maybe, Value, as_sequence, collected
from cinn._model.sequences import Tensors
from cinn._model.values import known_number, lengths_in, repeated_number
from cinn._trace import TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import BOOL, INT64
from cinn._trace.lengths import Length, replaced
from cinn._trace.operands import as_axis
from cinn._trace.primitives import cast, conformed, emit, filled, length_value, require, sliced
from cinn._trace.regions import Arrays, picked, size_of
from cinn.onnx._ops.draws import in_iteration
from cinn.onnx._ops.table import op

# Up to this many parts are traced one by one, and so fuse with the ops around them.
_MOST_LISTED_PARTS = 256

op("SequenceEmpty", ignoring={"dtype": "No op can ask an empty sequence for it."})(lambda: [[]])
op("SequenceConstruct")(lambda *tensors: [list(tensors)])
op("SequenceAt")(lambda sequence, position: sequences.at(as_sequence(sequence), position))
op("SequenceLength")(lambda sequence: sequences.length(as_sequence(sequence)))


@op("SequenceInsert")
def insert(sequence: Value, x: TracedArray, position: TracedArray | None = None) -> list[Tensors]:
    if position is None:
        return [sequences.appended(as_sequence(sequence), x)]
    return [sequences.inserted(as_sequence(sequence), x, position)]


@op("SequenceErase")
def erase(sequence: Value, position: TracedArray | None = None) -> list[Tensors]:
    position = filled(-1, INT64) if position is None else position
    return [sequences.erased(as_sequence(sequence), position)]


@op("ConcatFromSequence")
def concat_from_sequence(sequence: Value, *, axis: int, new_axis: int = 0) -> TracedArray:
    return sequences.concatenated(as_sequence(sequence), axis, bool(new_axis))


def _is_few(count: Length) -> TypeGuard[int]:
    return isinstance(count, int) and count <= _MOST_LISTED_PARTS


def _parts_of_lengths(x: TracedArray, axis: int, lengths: TracedArray) -> Tensors:
    if _is_few(lengths.dims[0]):
        return indexing.pieces(x, axis, lengths_in(lengths))
    each, lengths = repeated_number(lengths), cast(lengths, INT64)
    total, ends = emit("reduce_sum", lengths), emit("cumsum", lengths, axis=0)
    require(total == length_value(x.dims[axis]), "expected parts that add up to the whole axis")

    def part(i: Length) -> Arrays:
        end = size_of(picked(ends, i))
        length = size_of(picked(lengths, i)) if each is None else int(each)
        return [conformed(sliced(x, axis, end - length, end), replaced(x.dims, axis, length))]

    return collected(lengths.dims[0], part, 1)[0]


@op("SplitToSequence")
def split_to_sequence(
    x: TracedArray, split: TracedArray | None = None, *, axis: int = 0, keepdims: int = 1
) -> list[Tensors]:
    d = as_axis(axis, x.ndim)
    if split is not None and split.ndim:
        return [_parts_of_lengths(x, d, split)]
    (each,) = [1] if split is None else lengths_in(split)
    require_at_most(1, each, "expected parts of length 1 or more")
    # PyTorch exports `unbind` with a split of 1, and ONNX Runtime heeds `keepdims` for that too.
    count, drops_axis = (x.dims[d] + each - 1) // each, each == 1 and not keepdims

    def part(i: Length) -> Arrays:
        y = sliced(x, d, i * each, (i + 1) * each)
        y = conformed(y, replaced(x.dims, d, each)) if x.dims[d] % each == 0 else y
        return [shapes.squeeze(y, [d]) if drops_axis else y]

    return [[part(i)[0] for i in range(count)]] if _is_few(count) else collected(count, part, 1)


@op("SequenceMap")
def map_sequences(
    first: Value, *more: Value, body: Callable[..., Arrays], outputs: int
) -> Sequence[Tensors]:
    """An operand that is a tensor goes whole to each call of `body`."""
    operands = [x if isinstance(x, TracedArray) else as_sequence(x) for x in (first, *more)]
    count = sequences.length(as_sequence(first))
    for x in operands[1:]:
        if not isinstance(x, TracedArray):
            require(sequences.length(x) == count, "expected sequences of one length")

    def results_at(i: Length) -> Arrays:
        place = length_value(i)
        with in_iteration(place):
            return body(
                *(x if isinstance(x, TracedArray) else sequences.at(x, place) for x in operands)
            )

    if not isinstance(first, list):
        return collected(size_of(count), results_at, outputs)
    rows = list(map(results_at, range(len(first))))
    return [[row[k] for row in rows] for k in range(outputs)]


@op("Optional", ignoring={"type": "No op can ask an empty value for it."})
def optional(x: TracedArray | Tensors | None = None) -> list[Maybe]:
    return [Maybe(filled(x is not None, BOOL), x)]


@op("OptionalHasElement")
def has_element(x: Value | None = None) -> TracedArray:
    return x.is_present if isinstance(x, Maybe) else filled(x is not None, BOOL)


@op("OptionalGetElement")
def get_element(x: Value) -> list[Value]:
    if not isinstance(x, Maybe):
        return [x]
    message = "expected an optional value with an element, got an empty one"
    if x.content is None:
        raise ValueError(message)
    if not known_number(x.is_present):
        require(x.is_present, message)
    return [x.content]
