"""Small ONNX models, from ONNX's text form."""

import numpy as np
import pytest

import cinn

onnx = pytest.importorskip("onnx")


def parsed(text, opset=21, **weights):
    """`text` is a graph and any functions, whose domain is "local"."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(header + text)
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def session_of(text, opset=21, **weights):
    return cinn.onnx.InferenceSession(parsed(text, opset, **weights))


def executable_of(text, target="cpu", **weights):
    """One for all lengths of the inputs' free axes."""
    model = parsed(text, **weights)
    feed = {}
    for x in model.graph.input:
        shape = [axis.dim_value or 2 for axis in x.type.tensor_type.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type)
        feed[x.name] = np.zeros(shape, dtype)
    providers = [f"{target.upper()}ExecutionProvider"]
    return cinn.onnx.InferenceSession(model, providers=providers).compile(feed)


def result_of(executable, *arguments):
    return cinn._core.host_copy(executable(*arguments)[0])


def perceptron(rng):
    """The model, with a free batch axis, and its function in NumPy."""
    w, b = rng.standard_normal((24, 40), "float32"), rng.standard_normal(40, "float32")
    text = """
        perceptron (float[batch, 24] x) => (float[batch, 40] y, float[batch] total) {
            [dense] h = Gemm(x, w, b)
            [activation] y = Relu(h)
            axes = Constant<value_ints = [1]>()
            total = ReduceSum<keepdims = 0>(y, axes)
        }"""
    return parsed(text, w=w, b=b), lambda x: np.maximum(x.astype("float64") @ w + b, 0)
