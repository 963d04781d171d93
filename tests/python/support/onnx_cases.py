"""The lines of ../model_cases/onnx.txt, as models of one node at each opset that they fit."""

import re
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import cinn
from support.model_cases import cases
from support.onnx_models import onnx

_LINE = re.compile(r"(\w+)(?:\[(\d*):(\d*)\])?(\(.*?\))(?: -> (.*))?")
_SHAPES = {"v": (4,), "m": (3, 4), "x": (2, 3, 4), "g": (2, 4, 7, 6), "w": (4, 4, 3, 2)}


class Law(NamedTuple):
    """Stands for a result that is drawn at random."""

    distribution: Any
    dtype: str


def _floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, "float32")


def _integers(low, high, *shape, dtype="int64"):
    return np.random.default_rng(shape).integers(low, high, shape, dtype)


def _sparse(values, indices, shape):
    parts = (onnx.numpy_helper.from_array(np.asarray(x)) for x in (values, indices))
    return onnx.helper.make_sparse_tensor(*parts, shape)


_NAMES = {name: _floats(*shape) for name, shape in _SHAPES.items()} | {
    "np": np,
    "stats": stats,
    "f": np.float32,
    "floats": _floats,
    "integers": _integers,
    "ids": lambda high, *shape: _integers(0, high, *shape, dtype="int32"),
    "u8": lambda *shape: _integers(0, 256, *shape, dtype="uint8"),
    "s8": lambda *shape: _integers(-128, 128, *shape, dtype="int8"),
    "s7": lambda *shape: _integers(-64, 64, *shape, dtype="int8"),
    "scales": lambda *shape: np.exp(_floats(*shape) / 4) / 200,
    "u": np.uint8,
    "s": np.int8,
    "float_type": onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None),
    "sparse": _sparse,
    "graph": onnx.parser.parse_graph,
    "softmax": lambda x, axis: np.exp(x) / np.exp(x).sum(axis, keepdims=True),
    "call": lambda *operands, outputs=1, **keywords: (list(operands), keywords, outputs),
    "Law": Law,
    "refused": NotImplementedError,
    "invalid": ValueError,
}


class Case(NamedTuple):
    line: str
    op: str
    opsets: range
    operands: list
    keywords: dict
    outputs: int
    expected: Any  # None if ONNX's reference is to say.

    def fits(self, schema):
        names = {*schema.attributes, *(formal.name for formal in schema.inputs)}
        opset = max(schema.since_version, 7)
        return self.op == schema.name and opset in self.opsets and names >= set(self.keywords)

    def model_for(self, schema, without=None):
        """Gives also the feed. Lists, and inputs that are given by name, are initializers."""
        inputs, feed, weights, attributes = [], {}, [], {}
        formals = [formal.name for formal in schema.inputs]
        operands = dict(enumerate(self.operands))
        for name, value in self.keywords.items():
            if name not in schema.attributes:
                operands[formals.index(name)] = value
            elif name != without:
                is_array = isinstance(value, np.ndarray)
                attributes[name] = onnx.numpy_helper.from_array(value) if is_array else value
        for i in range(max(operands, default=-1) + 1):
            value = operands.get(i)
            inputs.append("" if value is None else f"x{i}")
            if isinstance(value, np.ndarray) and i < len(self.operands):
                feed[inputs[i]] = value
            elif value is not None:
                array = np.asarray(value)
                array = array.astype("float32") if array.dtype == "float64" else array
                weights.append(onnx.numpy_helper.from_array(array, inputs[i]))
        outputs = [f"y{i}" for i in range(self.outputs)]
        node = onnx.helper.make_node(self.op, inputs, outputs, domain=schema.domain, **attributes)
        return _model_of(_without_sequences(node), feed, weights, schema), feed


def _without_sequences(node):
    """The node, and those that make and join its sequences, so that a case has only arrays."""
    nodes, make = [node], onnx.helper.make_node
    if node.op_type in ("ConcatFromSequence", "SequenceMap"):
        nodes.insert(0, make("SplitToSequence", [node.input[0]], ["parts"]))
        node.input[0] = "parts"
    if node.op_type in ("SplitToSequence", "SequenceMap"):
        nodes.append(make("ConcatFromSequence", ["results"], ["y0"], axis=0, new_axis=1))
        node.output[0] = "results"
    if node.op_type == "SequenceEmpty":
        nodes.append(make("SequenceLength", ["results"], ["y0"]))
        node.output[0] = "results"
    return nodes


def _model_of(nodes, feed, weights, schema):
    helper = onnx.helper
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feed.items()
    ]
    outputs = list(map(helper.make_empty_tensor_value_info, nodes[-1].output))
    graph = helper.make_graph(nodes, "case", inputs, outputs, weights)
    opsets = {"": 21, schema.domain: 1} if schema.domain else {"": max(schema.since_version, 7)}
    imports = [helper.make_opsetid(*pair) for pair in opsets.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def _cases_in(line):
    names, rest = re.match(r"([\w ]+)(.*)", line).groups()
    for op in names.split():
        _, first, end, arguments, expected = _LINE.fullmatch(op + rest).groups()
        opsets = range(int(first or 0), int(end or 1000))
        call = eval(f"call{arguments}", _NAMES)
        yield Case(op + rest, op, opsets, *call, expected and eval(expected, _NAMES))


def cases_of(name):
    return [case for line in cases(name) for case in _cases_in(line)]


def outcome_of(model, feed, providers=None):
    try:
        return cinn.onnx.InferenceSession(model, providers=providers).run(None, feed)
    except cinn.Error as error:
        return error


def summary_of(outcome):
    if isinstance(outcome, Exception):
        return "an error"
    return [(y.dtype, y.shape, y.tobytes()) for y in outcome]


CASES = cases_of("onnx")
