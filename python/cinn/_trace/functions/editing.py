"""Functions that take elements out of an array, or put some in."""

from typing import Any

import numpy as np

from cinn._trace.array import Operand, TracedArray
from cinn._trace.checks import require_at_most, require_equal
from cinn._trace.dtypes import BOOL, INT64, is_integer
from cinn._trace.functions.choosing import cycled, repeated_to
from cinn._trace.functions.indexing import as_position
from cinn._trace.functions.slicing import checked_position
from cinn._trace.functions.taking import as_indices, by_mode
from cinn._trace.functions.views import moveaxis
from cinn._trace.implements import Gives, as_destination, implements, layout_from
from cinn._trace.lengths import greatest, least, product, provably_at_most, replaced
from cinn._trace.masks import compacted, selector_of, unraveled
from cinn._trace.operands import (
    along,
    as_index_array,
    as_shape,
    as_traced,
    check_casting,
    flat_copy,
    flattened,
    holds_traced,
)
from cinn._trace.primitives import (
    cast,
    conformed,
    copied,
    emit,
    emit_all,
    filled,
    joined,
    length_value,
    positions,
    require,
    reshaped,
    select,
    sliced,
    stretched,
    taken,
)
from cinn._trace.storage import Layout

# So many runs of neighbours are copied as slices, and not gathered.
_MOST_RUNS = 3


def _is_traced(obj: Any) -> bool:
    return holds_traced((obj.start, obj.stop, obj.step) if isinstance(obj, slice) else obj)


@implements(np.delete, gives=Gives.ITS_OWN)
def delete(arr: TracedArray, obj: Any, axis: int | None = None) -> TracedArray:
    x, d = along(flat_copy(arr) if axis is None else arr, axis, takes_0d=False)
    # Along a later axis, the order in NumPy's memory depends on `obj`.
    return copied(_without(x, obj, d), Layout.UNKNOWN if d else layout_from([x]))


def _without(x: TracedArray, obj: Any, d: int) -> TracedArray:
    length = x.dims[d]
    if isinstance(length, int) and not _is_traced(obj):
        kept_places = np.delete(np.arange(length), obj)
        runs = np.split(kept_places, np.flatnonzero(np.diff(kept_places) > 1)[:_MOST_RUNS] + 1)
        if len(runs) > _MOST_RUNS or not kept_places.size:
            return taken(x, as_traced(kept_places), d)
        return joined([sliced(x, d, int(run[0]), int(run[-1]) + 1) for run in runs], d)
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


def _inserted_at_one(
    x: TracedArray, place: TracedArray | int, new: TracedArray, d: int
) -> TracedArray:
    new = stretched(new, replaced(x.dims, d, count := new.dims[d]))
    if type(place) is int:
        whole = joined([sliced(x, d, None, place), new, sliced(x, d, place, None)], d)
        return conformed(whole, replaced(x.dims, d, x.dims[d] + count))
    index, size = positions((x.dims[d] + count,)), length_value(x.dims[d])
    later = select(
        index < place + length_value(count), index - place + size, index - length_value(count)
    )
    return taken(joined([x, new], d), select(index < place, index, later), d)


@implements(np.insert)
def insert(arr: TracedArray, obj: Any, values: Operand, axis: int | None = None) -> TracedArray:
    x, d = along(flat_copy(arr) if axis is None else arr, axis, takes_0d=False)
    size, new = length_value(x.dims[d]), as_traced(values, x.dtype)
    places = positions((x.dims[d],))[obj] if isinstance(obj, slice) else as_index_array(obj)
    if places.ndim > 1 or (places.dtype == BOOL and not places.ndim):
        raise ValueError(f"expected one position or a 1-D array, got {places}")
    places = selector_of(places).offsets if places.dtype == BOOL else places
    if not is_integer(places.dtype):
        raise (IndexError if places.ndim else TypeError)(f"expected integers, got {places.dtype}")
    places = as_position(places)
    require((places >= -size) & (places <= size), "an index is out of bounds", IndexError)
    places = select(places < 0, places + size, places)
    if places.dims in ((), (1,)):
        new = reshaped(new, (1,) * (x.ndim - new.ndim) + new.dims)
        place = obj if type(obj) is int else places
        return _inserted_at_one(x, place, new if places.ndim else moveaxis(new, 0, d), d)
    count = places.dims[0]
    ranks = cast(emit_all("argsort", places, axis=0)[1], INT64)
    # Each place of the result names its element, among the old ones followed by the new.
    total = x.dims[d] + count
    chosen = emit(
        "scatter_assign", filled(-1, INT64, (total,)), positions((count,)) + size, places + ranks
    )
    old = emit("cumsum", cast(chosen < 0, INT64), axis=0, exclusive=True)
    both = joined([x, stretched(new, replaced(x.dims, d, count))], d)
    return taken(both, select(chosen < 0, old, chosen), d)


@implements(np.resize, gives=Gives.ARRAY, keeps_order=False)
def resize(a: TracedArray, new_shape: Any) -> TracedArray:
    shape = as_shape(new_shape)
    for length in shape:
        require_at_most(0, length, f"expected no negative length, got {shape}")
    count = product(shape)
    return reshaped(stretched(repeated_to(flattened(a), count), (count,)), shape)


@implements(np.put, np.ndarray.put, gives=Gives.ITS_OWN)
def put(a: Operand, indices: Operand, values: Operand, mode: str = "raise") -> None:
    x = as_destination(a)
    size, new = product(x.dims), flattened(as_traced(values, x.dtype))
    index = cast(by_mode(flattened(as_indices(indices)), size, mode), INT64)
    count = index.dims[0] * least(new.dims[0], 1)  # With no values, NumPy does nothing.
    index = checked_position(conformed(sliced(index, 0, 0, count), (count,)), size)
    x = x if x.ndim else x[None]
    x[tuple(unraveled(index, x.dims))] = repeated_to(new, count)


def _mask_for(x: TracedArray, mask: TracedArray) -> TracedArray:
    problem = f"expected a mask of the size of {x.dims}, got {mask.dims}"
    require_equal(product(mask.dims), size := product(x.dims), problem)
    return conformed(flattened(cast(mask, BOOL)), (size,))


def _fill_in_turn(
    x: TracedArray, kept: TracedArray, values: Operand, turn: TracedArray | None
) -> None:
    if isinstance(values, np.ndarray):
        check_casting(values.dtype, x.dtype, "safe")
    new = flattened(as_traced(values, x.dtype))
    kept = kept & (length_value(new.dims[0]) > 0)
    new = repeated_to(new, kept.dims[0]) if turn is None else cycled(new, turn)
    dense = reshaped(stretched(new, kept.dims), x.dims)
    x.assign(select(reshaped(kept, x.dims), dense, x))


@implements(np.putmask, gives=Gives.ITS_OWN)
def putmask(a: Operand, mask: TracedArray, values: Operand) -> None:
    kept = _mask_for(x := as_destination(a), mask)
    _fill_in_turn(x, kept, values, None)


@implements(np.place, gives=Gives.ITS_OWN)
def place(arr: Operand, mask: TracedArray, vals: Operand) -> None:
    kept = _mask_for(x := as_destination(arr), mask)
    if not provably_at_most(1, count := product(as_traced(vals).dims)):
        require(~kept | (length_value(count) > 0), "cannot insert from an empty array")
    _fill_in_turn(x, kept, vals, emit("cumsum", cast(kept, INT64), axis=0, exclusive=True))
