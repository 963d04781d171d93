"""Products with weights."""

from cinn._trace import TracedArray
from cinn._trace.dtypes import widened
from cinn._trace.functions.products import contracted, matmul


def linear(x: TracedArray, weights: TracedArray) -> TracedArray:
    """`x @ weights`. For 16-bit floats it is float32, so that a bias is added before rounding."""
    if widened(x.dtype) == x.dtype:
        return matmul(x, weights)
    rows = range(x.ndim - 1)
    return contracted(x, [*rows, "in"], weights, ["in", "out"], [*rows, "out"])
