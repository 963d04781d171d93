"""`ufunc.at` and `ufunc.reduceat`, which work at the positions that an index gives."""

from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Operand, TracedArray
from cinn._trace.dtypes import INT64, promoted
from cinn._trace.functions.indexing import Selection
from cinn._trace.functions.keys import parse_key
from cinn._trace.functions.slicing import basic_view, checked_position
from cinn._trace.functions.ufunc_calls import apply
from cinn._trace.functions.ufunc_reduce import reduce, total_dtype
from cinn._trace.functions.views import moveaxis
from cinn._trace.implements import Gives, Out, as_destination, implements, store
from cinn._trace.lengths import Length, greatest, replaced
from cinn._trace.operands import as_axis, as_index_array, as_traced, check_casting
from cinn._trace.primitives import (
    cast,
    copied,
    filled,
    joined,
    length_value,
    require,
    reshaped,
    sliced,
    taken,
)
from cinn._trace.regions import Arrays, for_loop, picked, size_of, updated

_SCATTERS: dict[np.ufunc, str] = {
    np.add: "scatter_add",
    np.subtract: "scatter_add",
    np.multiply: "scatter_mul",
    np.maximum: "scatter_max",
    np.minimum: "scatter_min",
}


def _one_by_one(ufunc: np.ufunc, selection: Selection, values: list[TracedArray]) -> None:
    """For a ufunc that no scatter knows. An element that is named twice is changed twice."""
    rows, updates, index = selection.as_rows(values[0] if values else filled(0, INT64))
    rows, updates = (moveaxis(x, selection.place, 0) for x in (rows, updates))
    index = checked_position(index, rows.dims[0])

    def step(i: Length, carried: Arrays) -> Arrays:
        place = size_of(picked(index, i), rows.dims[0] - 1)
        new = apply(ufunc, picked(carried[0], place), *[picked(updates, i)][: len(values)])
        return [updated(carried[0], [place], cast(new, rows.dtype))]

    changed = taken(for_loop(index.dims[0], step, [rows])[0], index, 0)
    selection.scatter(
        "scatter_assign", reshaped(moveaxis(changed, 0, selection.place), selection.dims)
    )


@implements(np.ufunc.at, gives=Gives.ITS_OWN)
def at(ufunc: np.ufunc, a: Operand, indices: Any, b: Operand = None) -> None:
    if ufunc.signature is not None:
        raise TypeError("expected an elementwise ufunc")
    if ufunc.nout != 1 or ufunc.nin != 1 + (b is not None):
        raise ValueError(f"expected one result and {ufunc.nin} operands, got {1 + (b is not None)}")
    array = as_destination(a)
    key = parse_key(indices, array.dims)
    values = [] if b is None else [as_traced(b)]
    if ufunc in _SCATTERS:
        if not np.can_cast(dtype := promoted(array, b), array.dtype, "same_kind"):
            raise refusals.unsupported(
                f"{ufunc.__name__}.at of {values[0].dtype} into {array.dtype}"
            )
        # Sums and products wrap alike in any width. An extreme would not, so its number must fit.
        values = [
            as_traced(b, dtype) if ufunc in (np.maximum, np.minimum) else cast(values[0], dtype)
        ]
    if key.is_basic:
        destination = basic_view(array, key.items)
        ufunc(destination, *values, out=destination, casting="unsafe")
    elif ufunc in _SCATTERS:
        Selection(array, key).scatter(
            _SCATTERS[ufunc], -values[0] if ufunc is np.subtract else values[0]
        )
    else:
        _one_by_one(ufunc, Selection(array, key), values)


@implements(np.ufunc.reduceat, gives=Gives.ITS_OWN, keeps_order=False)
def reduceat(
    ufunc: np.ufunc,
    array: TracedArray,
    indices: Operand,
    axis: int = 0,
    dtype: Any = None,
    out: Out = None,
) -> TracedArray:
    if array.ndim == 0:
        raise TypeError("expected an array with an axis, got a 0-D one")
    d, starts = as_axis(axis, array.ndim), as_index_array(indices)
    if starts.ndim != 1:
        raise ValueError(f"expected 1-D indices, got {starts.dims}")
    check_casting(starts.dtype, INT64, "safe")
    x, starts = (
        moveaxis(cast(array, total_dtype(ufunc, array, dtype, out)), d, 0),
        cast(starts, INT64),
    )
    length, count = x.dims[0], starts.dims[0]
    require(
        (starts >= 0) & (starts < length_value(length)), "an index is out of bounds", IndexError
    )
    bounds = joined([starts, length_value(length)[None]], 0)

    def step(i: Length, carried: Arrays) -> Arrays:
        start, stop = (size_of(picked(bounds, i + k), length) for k in (0, 1))
        # A segment that would be empty has its first element alone.
        part = sliced(x, 0, start, greatest(stop, start + 1))
        return [updated(carried[0], [i], reduce(ufunc, part, 0, x.dtype, initial=None))]

    results = for_loop(count, step, [filled(0, x.dtype, replaced(x.dims, 0, count))])[0]
    result = copied(moveaxis(results, 0, d))
    return result if out is None else store(result, out)
