"""Products of matrices and tensors."""

import numpy as np

from cinn._model.dtypes import widen
from cinn._model.products import linear
from cinn._trace import TracedArray
from cinn._trace.functions.products import matmul
from cinn._trace.primitives import cast, stretchable
from cinn.onnx._ops.table import op

op("MatMul")(matmul)
op("Einsum")(lambda *operands, equation: np.einsum(equation, *operands))
op("Det")(lambda x: cast(np.linalg.det(widen(x)), x.dtype))


@op("Gemm")
def gemm(
    a: TracedArray,
    b: TracedArray,
    c: TracedArray | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> TracedArray:
    y = linear(a.mT if transA and a.ndim > 1 else a, b.T if transB else b)
    y = y if alpha == 1 else y * alpha
    if c is not None and beta != 0:
        y = y + stretchable(widen(c) if beta == 1 else widen(c) * beta, y.dims)
    return cast(y, a.dtype)
