"""Finds all that a model needs and cinn lacks, so that one error can list it."""

import functools
from collections.abc import Iterator, Sequence

from cinn._errors import CinnValueError
from cinn._model.refusals import refuse_all
from cinn.onnx._bodies import CHOICES
from cinn.onnx._graph import Graph, Node, Unsupported
from cinn.onnx._model import Model, schema_of
from cinn.onnx._ops import TABLE
from cinn.onnx._package import package
from cinn.onnx._tensors import FOUR_BIT_TYPES, dtype_name, is_supported

OLDEST_OPSET = 7
"""Before it, ops broadcast by other rules, and norms and dropout were in training mode."""
_DEEPEST_CALL = 64
_DTYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")
_OF_CONVOLUTION = ("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides")
_WITH_AXES = ("Squeeze", "Unsqueeze", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum")
USUAL_ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "Cast": ("saturate",),
    "Clip": ("min", "max"),
    "QuantizeLinear": ("saturate",),
    "Split": ("split",),
    **dict.fromkeys(["ConvInteger", "QLinearConv"], _OF_CONVOLUTION),
    **dict.fromkeys(_WITH_AXES, ("axes",)),
}
"""Those that an op's signature does not show to be attributes. The schemas would cost 20 MB."""


def check_support(model: Model) -> None:
    refuse_all(_lacking(model))


def draws_numbers(model: Model) -> bool:
    nodes = (part for part, _ in _parts_of_graph(model, model.graph, ()) if isinstance(part, Node))
    return any("draws" in TABLE[node.full_op].parameters for node in nodes if node.call is None)


def _parts_of_graph(
    model: Model, graph: Graph, callers: tuple[Node, ...]
) -> Iterator[tuple[Graph | Node, str]]:
    """Each node and graph with its label, also those within nodes and the functions they call."""
    yield from _parts_of_nodes(model, graph.nodes, callers)
    yield graph, ""


def _parts_of_nodes(
    model: Model, nodes: Sequence[Node], callers: tuple[Node, ...]
) -> Iterator[tuple[Graph | Node, str]]:
    if len(callers) > _DEEPEST_CALL:
        raise CinnValueError(f"the function {callers[-1].full_op} calls itself, or nests too deep")
    for node in nodes:
        yield node, "/".join(each.label for each in (*callers, node))
        if node.call is not None and (body := model.body_of(node, None)):
            yield from _parts_of_nodes(model, body.nodes, (*callers, node))
        for graph in node.subgraphs():
            yield from _parts_of_graph(model, graph, callers)


def _lacking(model: Model) -> Iterator[tuple[str, str]]:
    for part, label in _parts_of_graph(model, model.graph, ()):
        if isinstance(part, Graph):
            yield from _lacking_types(part)
        elif part.call is not None and not model.has_body(part):
            yield part.full_op, label
        elif part.call is None or not model.local_function(part):
            yield from ((what, label) for what in _lacking_in_op(part))


def _lacking_types(graph: Graph) -> Iterator[tuple[str, str]]:
    for value in (*graph.inputs, *graph.outputs):
        code = value._dtype_code
        if code is None or (code and not (is_supported(code) or value._is_four_bit)):
            yield f"the type {value.type}", value.name
    for name, weight in graph.weights.items():
        if isinstance(weight, Unsupported):
            yield f"the type tensor({weight.dtype})", name


def _lacking_in_op(node: Node) -> Iterator[str]:
    if not node.domain and node.opset < OLDEST_OPSET:
        schema = schema_of(node)
        if not schema or schema.since_version != _first_version(node.op):
            yield f"{node.op} of opset {node.opset}"
            return
    for name, value in node.attributes.items():
        if not _is_taken(node, name):
            yield f"{node.op} with the attribute {name!r}"
        elif (choices := CHOICES.get((node.op, name))) and value not in choices:
            yield f"{node.op} with {name} = {value!r}"
        elif isinstance(value, Unsupported):
            yield f"the type tensor({value.dtype})"
        elif (
            name in _DTYPE_ATTRIBUTES
            and value
            and not (is_supported(value) or value in FOUR_BIT_TYPES)
        ):
            yield f"the type tensor({dtype_name(value)})"


def _is_taken(node: Node, attribute: str) -> bool:
    entry = TABLE[node.full_op] if node.call is None else None
    if entry and not entry.takes(attribute):
        return False
    is_usual = attribute in USUAL_ATTRIBUTES.get(node.full_op, ())
    if entry and (is_usual or entry.is_only_an_attribute(attribute)):
        return True
    # ONNX Runtime's own ops have no schema here, so the table alone says what they take.
    defined = _attributes_of(node.op, node.domain)
    return defined is None or attribute in defined


def _first_version(op: str) -> int | None:
    """That of the op in the oldest opset that cinn takes. An older opset may have the same."""
    defs = package().defs
    is_known = defs.has(op, OLDEST_OPSET)
    return defs.get_schema(op, OLDEST_OPSET).since_version if is_known else None


@functools.cache
def _attributes_of(op: str, domain: str) -> frozenset[str] | None:
    """Those of any of its versions, or None if ONNX does not define the op."""
    defs = package().defs
    names, opset = set[str](), defs.onnx_opset_version()
    if not defs.has(op, opset, domain):
        return None
    while defs.has(op, opset, domain):
        schema = defs.get_schema(op, opset, domain)
        names.update(schema.attributes)
        opset = schema.since_version - 1
    return frozenset(names)
