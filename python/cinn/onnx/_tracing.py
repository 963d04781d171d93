"""Runs a graph's nodes on traced arrays."""

from collections import ChainMap
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from cinn._model.carrying import Value
from cinn._model.refusals import blaming
from cinn._model.values import constant
from cinn._trace import Trace, TracedArray
from cinn.onnx._bodies import as_its_body_needs
from cinn.onnx._containers import traced_inputs
from cinn.onnx._four_bit import FourBitWeight, Stored
from cinn.onnx._graph import Graph, Node
from cinn.onnx._keys import KEYS
from cinn.onnx._model import Model
from cinn.onnx._ops import TABLE, four_bit
from cinn.onnx._ops.draws import Draws
from cinn.onnx._ops.operands import Place
from cinn.onnx._package import TypeProto, package
from cinn.onnx._tensors import code_of
from cinn.onnx._weights import Weight

# A weight is a `Weight` until it is read, and what is left out is None.
_Scope: TypeAlias = ChainMap[str, Any]


class GraphTracer:
    def __init__(self, model: Model, trace: Trace, inputs: dict[str, TracedArray]) -> None:
        self._model = model
        self._trace = trace
        self._inputs = inputs
        self._draws = Draws(inputs.get(KEYS.name))
        self._symbols = frozenset(repr(n) for x in inputs.values() for n in x.dims)

    def outputs(self) -> list[Value]:
        graph = self._model.graph
        scope = ChainMap({**graph.weights, **traced_inputs(graph.inputs, self._inputs)})
        for node in graph.nodes:
            self._trace.set_origin(node.label)
            with np.errstate(all="ignore"):  # An attribute may round to infinity in float16.
                self._run([node], scope)
        with blaming("the graph's outputs"):
            return [_read(scope, output.name) for output in graph.outputs]

    def _run(self, nodes: Sequence[Node], scope: _Scope) -> None:
        for node in nodes:
            with blaming(node.subject):
                operands = [_read(scope, name) if name else None for name in node.inputs]
                results = (self._call if node.call else self._apply)(node, operands, scope)
                if any(node.outputs[len(results) :]):
                    raise NotImplementedError(f"gives {len(results)} outputs, not {node.outputs}")
                scope.update(zip(node.outputs, results, strict=False))

    def _apply(self, node: Node, operands: list[Any], scope: _Scope) -> Sequence[Any]:
        if node.full_op == "NonZero" and len(operands) == 1:
            return _positions(operands[0], scope)
        attributes = {name: self._attribute(x, scope) for name, x in node.attributes.items()}
        place = Place(node.subject, scope, frozenset() if scope.maps[1:] else self._symbols)
        context: dict[str, Any] = {"opset": node.opset, "outputs": len(node.outputs)}
        plain = partial(TABLE[node.full_op], place=place, draws=self._draws, **context)
        return four_bit.applied(node.full_op, plain, operands, attributes)

    def _attribute(self, value: object, scope: _Scope) -> object:
        if isinstance(value, Graph):
            return partial(self._subgraph, value, scope)
        if isinstance(value, FourBitWeight):
            return Stored(value)
        return value.values() if isinstance(value, Weight) else value

    def _subgraph(self, graph: Graph, outer: _Scope, *operands: TracedArray) -> list[TracedArray]:
        inputs = dict(zip((value.name for value in graph.inputs), operands, strict=True))
        scope = outer.new_child({**graph.weights, **inputs})
        self._run(graph.nodes, scope)
        return [_read(scope, output.name) for output in graph.outputs]

    def _call(self, node: Node, operands: list[Any], _: _Scope) -> Sequence[Any]:
        body = self._model.body_of(as_its_body_needs(node, operands), list(map(_type_of, operands)))
        if body is None:
            raise NotImplementedError("cinn does not support this op")
        given = dict(zip(body.inputs, operands, strict=False))
        scope = ChainMap(dict.fromkeys(body.inputs) | given)
        self._run(body.nodes, scope)
        wanted = zip(body.outputs, node.outputs, strict=False)
        return [_read(scope, name) if is_wanted else None for name, is_wanted in wanted]


def _positions(mask: TracedArray, scope: _Scope) -> Sequence[Any]:
    """Exporters write a NonZero for each `x[mask]`. As one op, they give one run-time size."""
    key = f"<positions in {mask.variable.id()}>"
    if key not in scope:
        scope[key] = TABLE["NonZero"]([mask], {})
    return list(scope[key])


def _read(scope: _Scope, name: str) -> Any:
    values = next((values for values in scope.maps if name in values), None)
    if values is None:
        raise ValueError(f"no input, initializer or earlier node gives {name!r}")
    if isinstance(values[name], FourBitWeight):
        values[name] = Stored(values[name])
    if not isinstance(values[name], Weight):
        return values[name]
    array = values[name].values()
    if array.size <= 1:  # It becomes a fill, which a region keeps to itself.
        return constant(array)
    values[name] = constant(array)
    return values[name]


def _type_of(x: object) -> Any:
    if not isinstance(x, TracedArray):
        return TypeProto()
    shape = [n if isinstance(n, int) else repr(n) for n in x.dims]
    return package().helper.make_tensor_type_proto(code_of(x.dtype), shape)
