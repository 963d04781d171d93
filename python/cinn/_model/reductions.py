"""Reductions that more than one kind of model has."""

from collections.abc import Sequence

from cinn._model.dtypes import in_float32
from cinn._model.normalization import mean
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64, is_float
from cinn._trace.lengths import product
from cinn._trace.primitives import cast, emit, length_value


@in_float32
def average(x: TracedArray, axes: Sequence[int]) -> TracedArray:
    """It keeps the axes. That of integers is rounded toward zero, and no sum in it overflows."""
    if is_float(x.dtype) or not axes:
        return mean(x, axes)
    if x.dtype.itemsize < INT64.itemsize:
        return cast(mean(cast(x, INT64), axes), x.dtype)
    count = length_value(product(x.dims[d] for d in axes), x.dtype)
    whole, rest = (emit("reduce_sum", y, dim=axes, keep_dim=True) for y in (x // count, x % count))
    below = whole + rest // count
    return below + cast((below < 0) & (rest % count != 0), x.dtype)
