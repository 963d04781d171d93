"""ONNX Runtime, on graphs of the standard operators that an exporter would emit."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from benchmarks.engines import Call
from benchmarks.workloads import (
    ADAM_EPSILON,
    BETA1,
    BETA2,
    EARTH_DIAMETER_KM,
    EPSILON,
    MOMENTUM,
    STEP_SIZE,
    STRETCHED,
    WORKLOADS,
    Array,
)

VERSION = onnxruntime.__version__
OPSET = helper.make_opsetid("", 22)
Operand = str | float | list[int]


class OnnxForms:
    """A method for each workload. Any other attribute appends the operator of that name."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __getattr__(self, operator: str) -> Callable[..., str]:
        return lambda *operands, **attributes: self.node(operator, 1, *operands, **attributes)[0]

    def node(self, operator: str, results: int, *operands: Operand, **attributes: Any) -> list[str]:
        names = [f"v{len(self.nodes)}_{i}" for i in range(results)]
        self.nodes.append(
            helper.make_node(operator, [*map(self.name, operands)], names, **attributes)
        )
        return names

    def name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        value = np.array(operand, np.int64 if isinstance(operand, list) else self.dtype)
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def fan_out(self, a: str, b: str, *others: str) -> list[str]:
        g = self.Add(a, b)
        return [self.Add(g, other) for other in others]

    fan_out_tiny = fan_out

    def cast_broadcast_max(self, x: str) -> list[str]:
        stretched = self.Expand(self.Cast(x, to=onnx.TensorProto.FLOAT16), list(STRETCHED))
        return [self.ReduceMax(self.Cast(stretched, to=onnx.TensorProto.FLOAT), [3], keepdims=0)]

    def sibling_sums(self, a: str, b: str) -> list[str]:
        return [self.ReduceSum(x, [1], keepdims=0) for x in (a, b, self.Add(a, b))]

    def row_column_sums(self, a: str, b: str) -> list[str]:
        total = self.Add(a, b)
        return [self.ReduceSum(total, [axis], keepdims=0) for axis in (1, 0)]

    def batch_norm_f16(self, x: str, *parameters: str) -> list[str]:
        wide = self.Cast(x, to=onnx.TensorProto.FLOAT)
        y, *statistics = self.node(
            "BatchNormalization",
            3,
            wide,
            *parameters,
            epsilon=EPSILON,
            momentum=MOMENTUM,
            training_mode=1,
        )
        return [self.Cast(y, to=onnx.TensorProto.FLOAT16), *statistics]

    def meshgrid_trig(self, *axes: str) -> list[str]:
        shape = [x.shape[0] for x in WORKLOADS["meshgrid_trig"].inputs]
        grids = [self.Expand(self.Reshape(axes[i], [-1] + [1] * (3 - i)), shape) for i in range(3)]
        return [self.Tanh(grids[0]), self.Sin(grids[1]), self.Cos(grids[2])]

    def masked_softmax(self, x: str, mask: str) -> list[str]:
        return [self.Softmax(self.Add(self.Div(x, 8.0), mask), axis=-1)]

    def residual_layer_norm(self, x: str, residual: str, weight: str, bias: str) -> list[str]:
        return [self.LayerNormalization(self.Add(x, residual), weight, bias, epsilon=EPSILON)]

    def layer_norm_grad(self, dy: str, normalised: str, weight: str, inverse_std: str) -> list[str]:
        g = self.Mul(dy, weight)
        projection = self.ReduceMean(self.Mul(g, normalised), [1])
        centered = self.Sub(self.Sub(g, self.ReduceMean(g, [1])), self.Mul(normalised, projection))
        sums = [self.ReduceSum(x, [0], keepdims=0) for x in (self.Mul(dy, normalised), dy)]
        return [self.Mul(centered, inverse_std), *sums]

    def bias_gelu(self, x: str, bias: str) -> list[str]:
        return [self.Gelu(self.Add(x, bias), approximate="tanh")]

    def log_sum_exp(self, x: str) -> list[str]:
        return [self.ReduceLogSumExp(x, [1], keepdims=0)]

    def rope(self, x: str, cos: str, sin: str) -> list[str]:
        first, second = self.node("Split", 2, x, axis=-1, num_outputs=2)
        turned = self.Concat(self.Neg(second), first, axis=-1)
        return [self.Add(self.Mul(x, cos), self.Mul(turned, sin))]

    def adam(self, parameter: str, gradient: str, m: str, v: str) -> list[str]:
        m = self.Add(self.Mul(m, BETA1), self.Mul(gradient, 1 - BETA1))
        v = self.Add(self.Mul(v, BETA2), self.Mul(self.Mul(gradient, gradient), 1 - BETA2))
        step = self.Div(self.Mul(m, STEP_SIZE), self.Add(self.Sqrt(v), ADAM_EPSILON))
        return [self.Sub(parameter, step), m, v]

    def transpose_add(self, a: str, b: str) -> list[str]:
        return [self.Add(a, self.Transpose(b))]

    def haversine_f64(self, lat1: str, lon1: str, lat2: str, lon2: str) -> list[str]:
        def haversine(start: str, end: str) -> str:
            return self.Pow(self.Sin(self.Div(self.Sub(end, start), 2.0)), 2.0)

        east = self.Mul(self.Mul(self.Cos(lat1), self.Cos(lat2)), haversine(lon1, lon2))
        chord = self.Sqrt(self.Add(haversine(lat1, lat2), east))
        return [self.Mul(self.Asin(chord), EARTH_DIAMETER_KM)]


def prepare(workload: str, arrays: list[Array]) -> Call:
    feed = {f"x{i}": x for i, x in enumerate(arrays)}
    forms = OnnxForms(arrays[0].dtype)
    results = getattr(forms, workload)(*feed)
    return prepare_graph(forms.nodes, forms.constants, feed, results)


def graph_of(
    nodes: list[Any], constants: list[Any], feed: dict[str, Array], results: list[str]
) -> onnx.GraphProto:
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feed.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in results]
    return helper.make_graph(nodes, "benchmark", inputs, outputs, constants)


def prepare_graph(
    nodes: list[Any], constants: list[Any], feed: dict[str, Array], results: list[str]
) -> Call:
    graph = graph_of(nodes, constants, feed, results)
    model = helper.make_model_gen_version(graph, opset_imports=[OPSET])
    return prepare_model(model.SerializeToString(), feed)


def prepare_model(model: bytes, feed: dict[str, Array]) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    try:
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented as error:
        raise NotImplementedError(str(error)) from None
    return partial(session.run, [output.name for output in session.get_outputs()], feed)
