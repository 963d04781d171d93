"""A case as an ONNX model of one node."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import cinn.onnx
from benchmarks.engines import Call, with_onnxruntime
from benchmarks.op_tables.cases import Case
from benchmarks.workloads import Array

arrays_in = list
onnxruntime.set_default_logger_severity(3)  # Its warnings would break the rows of the table.


class Stored(NamedTuple):
    """An array that is a part of the model, as weights are."""

    array: Array


def model_of(case: Case) -> tuple[onnx.ModelProto, dict[str, Array]]:
    """Gives also the feed, which has the arrays. All other operands are stored in the model."""
    operands, attributes = case.evaluated(W=Stored, graph=onnx.parser.parse_graph)
    inputs = ["" if value is None else f"x{i}" for i, value in enumerate(operands)]
    feed, constants = {}, []
    for name, value in zip(inputs, operands, strict=True):
        if isinstance(value, np.ndarray):
            feed[name] = np.ascontiguousarray(value)
        elif value is not None:
            array = np.asarray(value.array if isinstance(value, Stored) else value)
            array = array.astype("float32") if array.dtype == "float64" else array
            constants.append(numpy_helper.from_array(array, name))
    outputs = [f"y{i}" for i in range(attributes.pop("outputs", 1))]
    versions = {"": attributes.pop("version", 21), "com.microsoft": 1}
    domain, op = ("com.microsoft", case.op[3:]) if case.op.startswith("ms.") else ("", case.op)
    node = helper.make_node(op, inputs, outputs, domain=domain, **attributes)
    graph = with_onnxruntime.graph_of([node], constants, feed, outputs)
    imports = [helper.make_opsetid(*pair) for pair in versions.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), feed


def prepare(case: Case, compiled: bool) -> Call:
    model, feed = model_of(case)
    if not compiled:
        return with_onnxruntime.prepare_model(model.SerializeToString(), feed)
    session: Any = cinn.onnx.InferenceSession(model)
    return partial(session.run, [output.name for output in model.graph.output], feed)
