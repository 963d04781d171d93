"""Functions that take elements out of an array, or put some in."""

from typing import Any

import numpy as np

from cinn._trace.array import TracedArray
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import BOOL, INT64, is_integer
from cinn._trace.functions.indexing import as_position
from cinn._trace.implements import Gives, implements, layout_from
from cinn._trace.lengths import greatest
from cinn._trace.masks import compacted
from cinn._trace.operands import along, as_index_array, as_traced, holds_traced
from cinn._trace.primitives import (
    cast,
    conformed,
    copied,
    filled,
    length_value,
    positions,
    require,
    reshaped,
    taken,
)
from cinn._trace.storage import Layout


def _is_traced(obj: Any) -> bool:
    return holds_traced((obj.start, obj.stop, obj.step) if isinstance(obj, slice) else obj)


@implements(np.delete, gives=Gives.ITS_OWN)
def delete(arr: TracedArray, obj: Any, axis: int | None = None) -> TracedArray:
    x, d = along(arr, axis, takes_0d=False)
    # Along a later axis, the order in NumPy's memory depends on `obj`.
    return copied(_without(x, obj, d), Layout.UNKNOWN if d else layout_from([x]))


def _without(x: TracedArray, obj: Any, d: int) -> TracedArray:
    length = x.dims[d]
    if isinstance(length, int) and not _is_traced(obj):
        return taken(x, as_traced(np.delete(np.arange(length), obj)), d)
    index = obj if isinstance(obj, slice) else as_index_array(obj)
    if not isinstance(index, slice) and index.dtype == BOOL:
        problem = f"expected a mask of shape ({length},), got {index.dims}"
        if index.ndim != 1:
            raise ValueError(problem)
        require_equal(index.dims[0], length, problem)
        return compacted(x, ~conformed(index, (length,)), d)
    if not isinstance(index, slice) and is_integer(index.dtype) and set(index.dims) <= {1}:
        place, size = as_position(reshaped(index, ())), length_value(length)
        require((place >= -size) & (place < size), "the index is out of bounds", IndexError)
        others = positions((greatest(length - 1, 0),))
        return taken(x, others + cast(others >= place % size, INT64), d)
    kept = copied(filled(True, BOOL, (length,)))
    kept[index] = False
    return compacted(x, kept, d)
