"""Finds all that a model needs and cinn lacks, so that one error can list it."""

from collections.abc import Iterator, Sequence

from cinn._errors import CinnValueError
from cinn._model.refusals import refuse_all
from cinn.onnx._graph import Graph, Node, Unsupported
from cinn.onnx._model import Model
from cinn.onnx._ops import TABLE
from cinn.onnx._tensors import dtype_name, is_supported

_DEEPEST_CALL = 64
_DTYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")


def check_support(model: Model) -> None:
    refuse_all(_lacking_in_graph(model, model.graph, ()))


def _lacking_in_graph(
    model: Model, graph: Graph, callers: tuple[Node, ...]
) -> Iterator[tuple[str, str]]:
    yield from _lacking_in_nodes(model, graph.nodes, callers)
    for value in (*graph.inputs, *graph.outputs):
        code = value._dtype_code
        if code is None or (code and not is_supported(code)):
            yield f"the type {value.type}", value.name
    for name, weight in graph.weights.items():
        if isinstance(weight, Unsupported):
            yield f"the type tensor({weight.dtype})", name


def _lacking_in_nodes(
    model: Model, nodes: Sequence[Node], callers: tuple[Node, ...]
) -> Iterator[tuple[str, str]]:
    if len(callers) > _DEEPEST_CALL:
        raise CinnValueError(f"the function {callers[-1].full_op} calls itself, or nests too deep")
    for node in nodes:
        label = "/".join(each.label for each in (*callers, node))
        if node.call is None:
            for what in _lacking_in_op(node):
                yield what, label
        elif body := model.body_of(node, None):
            yield from _lacking_in_nodes(model, body.nodes, (*callers, node))
        else:
            yield node.full_op, label
        for graph in node.subgraphs():
            yield from _lacking_in_graph(model, graph, callers)


def _lacking_in_op(node: Node) -> Iterator[str]:
    for name, value in node.attributes.items():
        if not TABLE[node.op].takes(name):
            yield f"{node.op} with the attribute {name!r}"
        elif isinstance(value, Unsupported):
            yield f"the type tensor({value.dtype})"
        elif name in _DTYPE_ATTRIBUTES and value and not is_supported(value):
            yield f"the type tensor({dtype_name(value)})"
