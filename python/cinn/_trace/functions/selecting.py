"""Functions that find or keep the elements at which a condition holds."""

import numpy as np

from cinn._trace.array import TracedArray
from cinn._trace.dtypes import BOOL, INT64
from cinn._trace.implements import Gives, Out, dtype_of_out, implements
from cinn._trace.lengths import least, provably_at_most
from cinn._trace.masks import compacted, coordinates_of, selector_of
from cinn._trace.operands import along, check_casting, flattened
from cinn._trace.primitives import cast, conformed, copied, filled, require, sliced, stacked


@implements(np.nonzero, np.ndarray.nonzero, keeps_order=False)
def nonzero(a: TracedArray) -> list[TracedArray]:
    if a.ndim == 0:
        raise ValueError("expected an array with an axis, got a 0-D one")
    return coordinates_of(a)


@implements(np.flatnonzero, keeps_order=False)
def flatnonzero(a: TracedArray) -> TracedArray:
    return selector_of(a).offsets


@implements(np.argwhere, gives=Gives.ITS_OWN, keeps_order=False)
def argwhere(a: TracedArray) -> TracedArray:
    if a.ndim == 0:
        return filled(0, INT64, (selector_of(a).count, 0))
    return copied(stacked(coordinates_of(a), 1))


@implements(np.compress, keeps_order=False)
def compress(
    condition: TracedArray, a: TracedArray, axis: int | None = None, out: Out = None
) -> TracedArray:
    if condition.ndim != 1:
        raise ValueError(f"expected a 1-D condition, got {condition.dims}")
    if (dtype := dtype_of_out(out)) is not None:
        check_casting(dtype, a.dtype, "safe")
    (x, d), kept = along(a, axis), cast(condition, BOOL)
    if kept.dims[0] != x.dims[d]:
        if not provably_at_most(kept.dims[0], x.dims[d]):
            beyond = sliced(kept, 0, x.dims[d], None)
            require(~beyond, "the condition holds beyond the array's end", IndexError)
        common = least(kept.dims[0], x.dims[d])
        kept, x = conformed(sliced(kept, 0, None, common), (common,)), sliced(x, d, None, common)
    return compacted(x, kept, d)


@implements(np.ndarray.compress, keeps_order=False)
def compress_method(
    a: TracedArray, condition: TracedArray, axis: int | None = None, out: Out = None
) -> TracedArray:
    return compress(condition, a, axis, out)


@implements(np.extract, keeps_order=False)
def extract(condition: TracedArray, arr: TracedArray) -> TracedArray:
    return compress(flattened(condition), arr)
