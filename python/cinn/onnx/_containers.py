"""Sequences, optional values and 4-bit tensors as inputs and outputs. Code sees only arrays.

A sequence comes packed, so that one compile serves every length. Where that code cannot serve a
call, as when ranks differ or a length of 1 broadcasts, each tensor is an input of its own.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from cinn import _core, _dlpack
from cinn._errors import CinnTypeError, unexpected
from cinn._model import sequences
from cinn._model.carrying import (
    Form,
    ListForm,
    Maybe,
    MaybeForm,
    PackedForm,
    TensorForm,
    Value,
    arrays_of,
    form_of,
)
from cinn._trace import TracedArray
from cinn._trace.dtypes import BOOL
from cinn._trace.lengths import fixed
from cinn._trace.primitives import filled
from cinn._typing import Array
from cinn.onnx._feeds import checked_array
from cinn.onnx._four_bit import Computed, FourBit
from cinn.onnx._graph import NodeArg
from cinn.onnx._package import TensorProto, package
from cinn.onnx._tensors import code_of, dtype_of

FlatFeed: TypeAlias = list[tuple[NodeArg, Any]]
"""Inputs that are tensors, each with its array."""


def _part(whole: NodeArg, name: object, code: int | None, lengths: Any) -> NodeArg:
    return NodeArg(f"{whole.name}[{name}]", whole.type, code, lengths)


def _packed_parts(declared: NodeArg, code: int | None, rank: int | None) -> list[NodeArg]:
    places = None if rank is None else [None, 1 + rank]
    return [
        _part(declared, "elements", code, [None]),
        _part(declared, "places", TensorProto.INT64, places),
    ]


def _byte_part(declared: NodeArg) -> NodeArg:
    """NumPy gives each element of 4 bits a byte, of which it uses the low half."""
    return _part(declared, "bytes", TensorProto.UINT8, declared._lengths)


def _as_bytes(declared: NodeArg, given: Any) -> FlatFeed:
    dtype = package().helper.tensor_dtype_to_np_dtype(declared._dtype_code)
    if not (isinstance(given, np.ndarray) and given.dtype == dtype):
        raise unexpected(f"run: the input {declared.name!r}", f"a NumPy array of {dtype}", given)
    return [(_byte_part(declared), checked_array(_byte_part(declared), given.view(np.uint8)))]


def declared_parts(inputs: Sequence[NodeArg]) -> list[NodeArg]:
    """The tensors that stand for these inputs, in a call that leaves none of them empty."""
    parts = []
    for x in inputs:
        rank = None if x._lengths is None else len(x._lengths)
        if x._is_sequence:
            parts += _packed_parts(x, x._dtype_code, rank)
        else:
            parts.append(_byte_part(x) if x._is_four_bit else x)
    return parts


def _listed(declared: NodeArg, given: object) -> FlatFeed:
    if not isinstance(given, list | tuple):
        raise unexpected(f"run: the input {declared.name!r}", "a list of arrays", given)
    # As in ONNX Runtime, the declared shape does not bind the tensors of a sequence.
    items = [_part(declared, i, declared._dtype_code, None) for i in range(len(given))]
    arrays = [_core.host_copy(x) if _dlpack.is_on_gpu(x) else x for x in given]
    listed = [(x, checked_array(x, array)) for x, array in zip(items, arrays, strict=True)]
    if len(dtypes := {str(array.dtype) for _, array in listed}) > 1:
        raise CinnTypeError.here(
            f"run: the input {declared.name!r}: expected one dtype, got {sorted(dtypes)}"
        )
    return listed


def _fits(shape: tuple[int, ...], declared: NodeArg) -> bool:
    wanted = declared._lengths
    return wanted is None or (
        len(wanted) == len(shape)
        and all(n == size for n, size in zip(wanted, shape, strict=True) if isinstance(n, int))
    )


def _packed(declared: NodeArg, listed: FlatFeed) -> FlatFeed:
    """It stays listed unless its tensors have one rank, and the lengths that are declared."""
    arrays = [array for _, array in listed]
    ranks = {x.ndim for x in arrays} | {len(n) for n in [declared._lengths] if n is not None}
    if len(ranks) != 1 or not all(_fits(x.shape, declared) for x in arrays):
        return listed
    (rank,), code = ranks, declared._dtype_code
    code = code or code_of(arrays[0].dtype if arrays else np.dtype("f"))
    places = np.zeros((len(arrays), 1 + rank), np.int64)
    places[1:, 0] = np.cumsum([x.size for x in arrays[:-1]])
    places[:, 1:] = np.reshape([x.shape for x in arrays], (len(arrays), rank))
    elements = np.concatenate([np.empty(0, dtype_of(code)), *(x.ravel() for x in arrays)])
    return list(zip(_packed_parts(declared, code, rank), [elements, places], strict=True))


def flat_feeds(inputs: Sequence[NodeArg], feed: Mapping[str, Any]) -> list[FlatFeed]:
    """The ways to pass `feed` as arrays, from the one whose code serves the most calls on."""
    packed: FlatFeed = []
    listed: FlatFeed = []
    for x in inputs:
        if x._is_optional and feed.get(x.name) is None:
            continue
        if x._is_sequence:
            tensors = _listed(x, feed[x.name])
            # An optional sequence that is empty must differ from none.
            tensors = tensors or [(_part(x, "empty", TensorProto.BOOL, [0]), np.empty(0, bool))]
            packed += _packed(x, tensors if feed[x.name] else []) or tensors
        else:
            given = feed[x.name]
            tensors = _as_bytes(x, given) if x._is_four_bit else [(x, checked_array(x, given))]
            packed += tensors
        listed += tensors
    is_same = [x for x, _ in packed] == [x for x, _ in listed]
    return [packed] if is_same else [packed, listed]


def _traced_sequence(declared: NodeArg, parts: Mapping[str, TracedArray]) -> Value | None:
    def part(name: object) -> TracedArray | None:
        return parts.get(_part(declared, name, None, None).name)

    if (elements := part("elements")) is not None and (places := part("places")) is not None:
        lengths = declared._lengths or [None] * (fixed(places.dims[1], "a rank") - 1)
        shared = tuple(n if isinstance(n, int) else None for n in lengths)
        return sequences.full(elements, places, shared)
    tensors: list[TracedArray] = []
    while (x := part(len(tensors))) is not None:
        tensors.append(x)
    return tensors if tensors or part("empty") is not None else None


def traced_inputs(inputs: Sequence[NodeArg], parts: Mapping[str, TracedArray]) -> dict[str, Value]:
    """The values of the inputs that are fed, by name."""
    values: dict[str, Value] = {}
    for x in inputs:
        value: Any = _traced_sequence(x, parts) if x._is_sequence else parts.get(x.name)
        if x._is_four_bit and (held := parts.get(_byte_part(x).name)) is not None:
            value = Computed.cast_from(held, x._dtype_code == TensorProto.INT4)
        if x._is_optional:
            values[x.name] = Maybe(filled(value is not None, BOOL), value)
        elif value is not None:
            values[x.name] = value
    return values


def flat_outputs(values: Sequence[Any]) -> tuple[list[TracedArray], list[Form] | None]:
    """The arrays that stand for them, and their forms unless each is just its array."""
    arrays: list[TracedArray] = []
    forms: list[Form] = []
    for value in values:
        if isinstance(value, FourBit):
            code = TensorProto.INT4 if value.is_signed else TensorProto.UINT4
            forms.append(TensorForm(package().helper.tensor_dtype_to_np_dtype(code), ()))
            arrays.append(value.numbers() & 15)
        else:
            forms.append(form_of(value))
            arrays += arrays_of(value, forms[-1])
    return arrays, None if all(isinstance(value, TracedArray) for value in values) else forms


def _unpacked(elements: Array, start: int, *lengths: int) -> Array:
    shape = [n for n in lengths if n != sequences.NO_AXIS]
    return elements[start : start + math.prod(shape)].reshape(shape).copy()


def _result(arrays: Iterator[Array], form: Form) -> Any:
    if isinstance(form, MaybeForm):
        is_present = next(arrays)
        content = None if form.content is None else _result(arrays, form.content)
        return content if is_present else None
    if isinstance(form, PackedForm):
        elements, places, count, _ = (next(arrays) for _ in range(4))
        return [_unpacked(elements, *row) for row in places[: int(count)].tolist()]
    return (
        [next(arrays) for _ in form.items]
        if isinstance(form, ListForm)
        else next(arrays).view(form.dtype)
    )


def results_of(arrays: Sequence[Array], forms: Sequence[Form]) -> list[Any]:
    """As ONNX Runtime gives them: a sequence is a list, and an empty optional value is None."""
    rest = iter(arrays)
    return [_result(rest, form) for form in forms]
