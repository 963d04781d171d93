"""Products with weights."""

from cinn._trace import TracedArray
from cinn._trace.dtypes import widened
from cinn._trace.functions.products import contracted, matmul
from cinn._trace.operands import as_traced
from cinn._trace.primitives import cast, filled, masked, stretched


def linear(x: TracedArray, weights: TracedArray) -> TracedArray:
    """`x @ weights`. For 16-bit floats it is float32, so that a bias is added before rounding."""
    if widened(x.dtype) == x.dtype:
        return matmul(x, weights)
    rows = range(x.ndim - 1)
    return contracted(x, [*rows, "in"], weights, ["in", "out"], [*rows, "out"])


def addmm(
    bias: TracedArray,
    x: TracedArray,
    weights: TracedArray,
    alpha: TracedArray | float,
    beta: TracedArray | float,
) -> TracedArray:
    """`alpha * x @ weights + beta * bias`, in float32 for 16-bit floats.

    As in BLAS, a term whose factor is 0 is not read, so its NaN and infinities do not count.
    """
    product = linear(x, weights)

    def term(y: TracedArray, factor: TracedArray | float) -> TracedArray | None:
        if isinstance(factor, TracedArray):
            return masked(y * factor, factor != 0, 0)
        return None if factor == 0 else y if factor == 1 else y * as_traced(factor, y.dtype)

    terms = term(product, alpha), term(cast(bias, product.dtype), beta)
    first, *rest = [y for y in terms if y is not None] or [filled(0, product.dtype)]
    return stretched(sum(rest, first), product.dims)
