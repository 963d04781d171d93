"""Loading a model, and the functions that its nodes may call."""

import copy
import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from google.protobuf.message import DecodeError

from cinn._errors import CinnFileError, CinnNotImplementedError, CinnValueError, unexpected
from cinn._typing import Array
from cinn.onnx._graph import Node, NodeArg, Reader, domain_of, opsets_of
from cinn.onnx._package import KNOWN_OPSET, FunctionProto, ModelProto, is_message, package
from cinn.onnx._parsing import Parsed, parse
from cinn.onnx._tensors import entries_of, external_tensors, self_contained

# Before it, every initializer was listed among the inputs.
_FIRST_IR_WITH_DEFAULTS = 4
# What ONNX Runtime reports for a model that has no version.
_NO_VERSION = 2**63 - 1


class Body(NamedTuple):
    """A function's, for one call."""

    inputs: list[str]
    nodes: list[Node]
    outputs: list[str]


@dataclass
class Amendments:
    """What a session's options change in a model as it is read."""

    lengths_by_name: dict[str, int] = field(default_factory=dict)
    lengths_by_denotation: dict[str, int] = field(default_factory=dict)  # In lower case.
    initializers: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelMetadata:
    """What a model says about itself."""

    __module__ = "cinn.onnx"

    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def _metadata_of(proto: Any) -> ModelMetadata:
    return ModelMetadata(
        proto.producer_name,
        proto.graph.name,
        proto.graph.doc_string,
        proto.domain,
        proto.doc_string,
        proto.model_version if proto.HasField("model_version") else _NO_VERSION,
        {entry.key: entry.value for entry in proto.metadata_props},
    )


def _with_fixed_lengths(value: NodeArg, proto: Any, amendments: Amendments) -> NodeArg:
    if not (value._lengths and proto.type.HasField("tensor_type")):
        return value
    lengths = list(value._lengths)
    for axis, dim in enumerate(proto.type.tensor_type.shape.dim):
        denoted = amendments.lengths_by_denotation.get(dim.denotation.lower())
        for length in denoted, amendments.lengths_by_name.get(dim.dim_param):
            if length is None:
                continue
            if isinstance(lengths[axis], int) and lengths[axis] != length:
                raise CinnValueError.here(
                    f"the options fix axis {axis} of the input {value.name!r} at {length}, "
                    f"and its length is already {lengths[axis]}"
                )
            lengths[axis] = length
    return replace(value, _lengths=lengths)


def _parsed(stream: BinaryIO, subject: str) -> Parsed:
    try:
        return parse(stream)
    except DecodeError as error:
        raise CinnValueError(f"{subject} is cut off, or is no ONNX model: {error}") from None


def _parsed_file(path: str | os.PathLike[str]) -> Parsed:
    try:
        with Path(path).absolute().open("rb") as stream:
            whole = stream if stream.seekable() else io.BytesIO(stream.read())
            return _parsed(whole, os.fspath(path))
    except OSError as error:
        raise CinnFileError.like(error) from None


def external_files(path: str | os.PathLike[str]) -> list[Path]:
    """The files that the model at `path` names as its external data."""
    tensors = external_tensors(_parsed_file(path).proto)
    locations = {entries_of(tensor).get("location", "") for tensor in tensors}
    return [Path(path).parent / location for location in sorted(locations)]


def _bind_attributes(nodes: Iterable[Any], given: dict[str, Any]) -> None:
    """Replaces references to the attributes of a function by their values."""
    for node in nodes:
        for attribute in list(node.attribute):
            if attribute.ref_attr_name in given:
                name = attribute.name
                attribute.CopyFrom(given[attribute.ref_attr_name])
                attribute.name = name
            elif attribute.ref_attr_name:
                node.attribute.remove(attribute)
            elif attribute.HasField("g"):
                _bind_attributes(attribute.g.node, given)


def _newest(versions: Iterable[int], opset: int) -> int | None:
    """The version of a body for this opset. If all are newer, they still mean the same."""
    ordered = sorted(versions)
    return max((v for v in ordered if v <= opset), default=ordered[0] if ordered else None)


def _body_for_types(schema: Any, version: int, node: Node, types: Sequence[Any]) -> bytes:
    try:
        data: bytes = schema.get_context_dependent_function_with_opset_version(
            version, node.call.SerializeToString(), [t.SerializeToString() for t in types]
        )
    except (package().shape_inference.InferenceError, RuntimeError) as error:
        raise ValueError(str(error)) from None
    if not data:
        raise ValueError("its attributes or the types of its inputs are not valid")
    return data


def schema_of(node: Node) -> Any:
    defs = package().defs
    is_known = defs.has(node.op, node.opset, node.domain)
    return defs.get_schema(node.op, node.opset, node.domain) if is_known else None


class Model:
    """It reads all that it needs when it is made, so its source may then change or go."""

    def __init__(self, source: object, amendments: Amendments | None = None) -> None:
        amendments = amendments or Amendments()
        file, subject = None, "the model"
        if isinstance(source, str | os.PathLike):
            file, subject = Path(source).absolute(), os.fspath(source)
            proto, raw_data = _parsed_file(source)
        elif isinstance(source, bytes | bytearray | memoryview):
            proto, raw_data = _parsed(io.BytesIO(source), subject)
        elif is_message(source, ModelProto):
            proto, raw_data = source, {}
        else:
            raise unexpected("InferenceSession", "a path, bytes or a ModelProto", source)
        # They follow the graph in a file, so one that is cut after any field lacks them.
        self._opsets = opsets_of(proto)
        if not (self._opsets and proto.HasField("graph")):
            raise CinnValueError(f"{subject} is cut off, or is no ONNX model: it names no opset")
        opset = self._opsets.get("", 0)
        if opset > KNOWN_OPSET and opset > (latest := package().defs.onnx_opset_version()):
            raise CinnNotImplementedError(
                f"{subject} has opset {opset}, and the onnx package knows up to {latest}"
            )
        self.name = str(proto.graph.name)
        reader = Reader(self._opsets, file)
        graph = reader.graph(proto.graph, raw_data, amendments.initializers)
        inputs = zip(graph.inputs, proto.graph.input, strict=True)
        self.graph = replace(graph, inputs=[_with_fixed_lengths(*x, amendments) for x in inputs])
        self.metadata = _metadata_of(proto)
        self.weights = reader.weights
        self.lets_feeds_replace_weights = proto.ir_version >= _FIRST_IR_WITH_DEFAULTS
        self._functions = {
            (domain_of(function), function.name, function.overload): self_contained(function, file)
            for function in proto.functions
        }

    def local_function(self, node: Node) -> Any:
        return self._functions.get((node.domain, node.op, node.call.overload))

    def has_body(self, node: Node) -> bool:
        schema = schema_of(node)
        is_function = schema and (schema.has_function or schema.has_context_dependent_function)
        return bool(self.local_function(node) or is_function)

    def body_of(self, node: Node, types: Sequence[Any] | None) -> Body | None:
        """That of the function that `node` calls, given a TypeProto for each input.

        Without `types`, a body that depends on them is empty.
        """
        defaults: list[Any] = []
        if function := self.local_function(node):
            function = copy.deepcopy(function)
        elif schema := schema_of(node):
            defaults = [a.default_value for a in schema.attributes.values() if a.default_value.type]
            if version := _newest(schema.function_opset_versions, node.opset):
                data = schema.get_function_with_opset_version(version)
            elif version := _newest(schema.context_dependent_function_opset_versions, node.opset):
                if types is None:
                    return Body([], [], [])
                data = _body_for_types(schema, version, node, types)
            else:
                return None
            function = FunctionProto.FromString(data)
        else:
            return None
        given = [*defaults, *function.attribute_proto, *node.call.attribute]
        _bind_attributes(function.node, {attribute.name: attribute for attribute in given})
        nodes = Reader({**self._opsets, **opsets_of(function)}, None).nodes(function.node)
        return Body(list(function.input), nodes, list(function.output))
