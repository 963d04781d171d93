"""A model as plain Python objects. They share nothing with its protobuf, so that can be freed."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from cinn._errors import CinnValueError
from cinn._typing import Array
from cinn.onnx._four_bit import FourBitWeight
from cinn.onnx._ops import TABLE
from cinn.onnx._package import AttributeProto, TensorProto, package
from cinn.onnx._tensors import (
    FOUR_BIT_TYPES,
    array_of,
    dense_array_of,
    dtype_name,
    dtype_of,
    is_supported,
    self_contained,
)
from cinn.onnx._weights import Weight

Opsets: TypeAlias = Mapping[str, int]
"""By domain. ONNX's own is ""."""
_GATHERS = ("Gather", "GatherBlockQuantized")


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as ONNX Runtime describes it."""

    name: str
    type: str  # Such as "tensor(float)".
    _dtype_code: int | None  # Of its tensors. It is 0 if undeclared, and None for a map.
    _lengths: list[int | str | None] | None  # Of its tensors, or None if the rank is undeclared.
    _is_sequence: bool = False
    _is_optional: bool = False

    @property
    def shape(self) -> list[int | str | None]:
        """A string names a free length, and None is one without a name."""
        return [] if self._is_sequence else list(self._lengths or ())

    @property
    def _is_four_bit(self) -> bool:
        is_tensor = not (self._is_sequence or self._is_optional)
        return is_tensor and self._dtype_code in FOUR_BIT_TYPES

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


@dataclass(frozen=True)
class Unsupported:
    """In the place of a tensor of a dtype that cinn lacks."""

    dtype: str


def _full_name(domain: str, op: str) -> str:
    return f"{domain}.{op}" if domain else op


@dataclass(frozen=True)
class Node:
    name: str
    domain: str
    op: str
    opset: int
    inputs: list[str]  # One that is left out is "".
    outputs: list[str]
    attributes: dict[str, Any]
    call: Any  # Its NodeProto, if the table lacks the op, which may then be a function.

    @property
    def full_op(self) -> str:
        return _full_name(self.domain, self.op)

    @property
    def label(self) -> str:
        """Nodes need not have names, but results must."""
        return self.name or next(filter(None, self.outputs), self.op)

    @property
    def subject(self) -> str:
        """The start of a message about it."""
        return f"{self.full_op} node {self.label!r}"

    def subgraphs(self) -> Iterator["Graph"]:
        return (value for value in self.attributes.values() if isinstance(value, Graph))


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    inputs: list[NodeArg]
    outputs: list[NodeArg]
    weights: dict[str, Weight | Unsupported]


def domain_of(proto: Any) -> str:
    return "" if proto.domain == "ai.onnx" else str(proto.domain)


def opsets_of(proto: Any) -> dict[str, int]:
    return {domain_of(entry): entry.version for entry in proto.opset_import}


def _described(value: Any) -> NodeArg:
    inner, text = value.type, "{}"
    if is_optional := inner.HasField("optional_type"):
        inner, text = inner.optional_type.elem_type, "optional({})"
    if is_sequence := inner.HasField("sequence_type"):
        inner, text = inner.sequence_type.elem_type, text.format("seq({})")
    kind = inner.WhichOneof("value")
    if kind not in ("tensor_type", None):
        return NodeArg(value.name, text.format(kind.removesuffix("_type")), None, None)
    tensor = inner.tensor_type
    lengths = [
        d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else d.dim_param or None
        for d in tensor.shape.dim
    ]
    shape = lengths if tensor.HasField("shape") else None
    text = text.format(f"tensor({dtype_name(tensor.elem_type)})")
    return NodeArg(value.name, text, tensor.elem_type, shape, is_sequence, is_optional)


@dataclass(frozen=True)
class Reader:
    opsets: Opsets
    model_file: Path | None
    weights: list[Weight] = field(default_factory=list)  # All that it has read.

    def graph(
        self, proto: Any, raw_data: Mapping[int, bytes], given: Mapping[str, Array] = {}
    ) -> Graph:
        """`raw_data` is that of the initializers from which it was taken, by their position.

        The arrays in `given` replace initializers, which are then not read.
        """
        tables = {node.input[0] for node in proto.node if node.op_type in _GATHERS and node.input}
        weights = {
            x.name: self._replaced(x, given[x.name])
            if x.name in given
            else self._tensor(x, raw_data.get(position), x.name in tables)
            for position, x in enumerate(proto.initializer)
        }
        for sparse in proto.sparse_initializer:
            weights[sparse.values.name] = self._sparse_tensor(sparse)
        inputs, outputs = (list(map(_described, part)) for part in (proto.input, proto.output))
        return Graph(self.nodes(proto.node), inputs, outputs, weights)

    def nodes(self, protos: Sequence[Any]) -> list[Node]:
        return list(map(self._node, protos))

    def _node(self, proto: Any) -> Node:
        domain = domain_of(proto)
        is_in_table = _full_name(domain, proto.op_type) in TABLE
        return Node(
            proto.name,
            domain,
            proto.op_type,
            self.opsets.get(domain, 0),
            list(proto.input),
            list(proto.output),
            {attribute.name: self._attribute(attribute) for attribute in proto.attribute},
            None if is_in_table else self_contained(proto, self.model_file),
        )

    def _tensor(
        self, tensor: Any, raw_data: bytes | None = None, is_table: bool = False
    ) -> Weight | Unsupported:
        code = tensor.data_type
        if not (is_supported(code) or code in FOUR_BIT_TYPES):
            return Unsupported(dtype_name(code))
        array = array_of(tensor, self.model_file, raw_data, is_table)
        if code in FOUR_BIT_TYPES:
            self.weights.append(FourBitWeight(array, tuple(tensor.dims), code == TensorProto.INT4))
        else:
            self.weights.append(Weight(array))
        return self.weights[-1]

    def _replaced(self, tensor: Any, array: Array) -> Weight:
        dtype, shape = dtype_of(tensor.data_type), list(tensor.dims)
        if (array.dtype, list(array.shape)) != (dtype, shape):
            raise CinnValueError.here(
                f"the options replace the initializer {tensor.name!r}: "
                f"expected {dtype}{shape}, got {array.dtype}{list(array.shape)}"
            )
        self.weights.append(Weight(array))
        return self.weights[-1]

    def _sparse_tensor(self, sparse: Any) -> Weight:
        self.weights.append(Weight(dense_array_of(sparse, self.model_file)))
        return self.weights[-1]

    def _attribute(self, attribute: Any) -> Any:
        match attribute.type:
            case AttributeProto.TENSOR:
                return self._tensor(attribute.t)
            case AttributeProto.SPARSE_TENSOR:
                return self._sparse_tensor(attribute.sparse_tensor)
            case AttributeProto.GRAPH:
                return self.graph(attribute.g, {})
            case AttributeProto.STRING:
                return attribute.s.decode(errors="replace")
            case AttributeProto.STRINGS:
                return [text.decode(errors="replace") for text in attribute.strings]
            case AttributeProto.INT if not attribute.ref_attr_name:
                return attribute.i
            case AttributeProto.FLOAT if not attribute.ref_attr_name:
                return attribute.f
            case AttributeProto.INTS | AttributeProto.FLOATS if not attribute.ref_attr_name:
                return [*attribute.ints, *attribute.floats]
        return copy.deepcopy(package().helper.get_attribute_value(attribute))
