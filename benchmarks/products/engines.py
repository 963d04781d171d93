"""How each engine runs a case. An engine is imported only in the process that runs it."""

from functools import partial

import numpy as np

from benchmarks.engines import Call
from benchmarks.products.cases import Case, Convolution, Linear, Matmul
from benchmarks.workloads import Array


def with_cinn(case: Case, arrays: list[Array]) -> Call:
    import cinn

    b = cinn.frontend.NetBuilder()
    fed = arrays if isinstance(case, Matmul) else arrays[:1]
    operands: list[cinn.frontend.Variable] = [b.create_input("float32", x.shape) for x in fed]
    x, w, *bias = operands + [b.constant(array) for array in arrays[len(fed) :]]
    if isinstance(case, Convolution):
        y = b.conv2d(x, w, [case.stride], [case.padding])
    elif isinstance(case, Linear):
        y = b.gelu(b.add(b.matmul(x, w, transpose_y=True), bias[0]))
    else:
        y = b.matmul(x, w)
    return partial(cinn.compile(b.build(), [y]), *fed)


def with_numpy(case: Case, arrays: list[Array]) -> Call:
    x, y = arrays
    return lambda: [np.matmul(x, y)]


def with_eager(case: Case, arrays: list[Array]) -> Call:
    import torch
    from torch.nn import functional

    x, w, *bias = map(torch.tensor, arrays)
    if isinstance(case, Linear):
        return lambda: [functional.gelu(functional.linear(x, w, bias[0]))]
    return lambda: [torch.matmul(x, w)]


def with_onnxruntime(case: Case, arrays: list[Array]) -> Call:
    from onnx import helper, numpy_helper

    from benchmarks.engines.with_onnxruntime import prepare_graph

    assert isinstance(case, Convolution)
    x, w = arrays
    node = helper.make_node(
        "Conv", ["x", "w"], ["y"], strides=[case.stride] * 2, pads=[case.padding] * 4
    )
    return prepare_graph([node], [numpy_helper.from_array(w, "w")], {"x": x}, ["y"])


ENGINES = {
    "cinn": with_cinn,
    "numpy": with_numpy,
    "eager": with_eager,
    "onnxruntime": with_onnxruntime,
}
