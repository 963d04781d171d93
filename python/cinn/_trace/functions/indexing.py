"""`x[key]` and `x[key] = value`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cinn._trace.array import Operand, TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import BOOL, INT64, is_float
from cinn._trace.functions.keys import WHOLE, Indices, Item, Key, Mask, Pick, parse_key
from cinn._trace.functions.masking import ELEMENTS_PER_SCATTER, Masked
from cinn._trace.functions.searching import searchsorted
from cinn._trace.functions.slicing import basic_view, checked_position
from cinn._trace.functions.taking import as_indices, by_mode
from cinn._trace.functions.views import moveaxis
from cinn._trace.implements import Gives, as_destination, implements
from cinn._trace.lengths import (
    Length,
    Shape,
    broadcast_shape,
    greatest,
    is_run_time,
    least,
    product,
    replaced,
)
from cinn._trace.masks import coordinates_of, selector_with, unraveled
from cinn._trace.memory import Memory, Path
from cinn._trace.operands import (
    as_element,
    as_index_array,
    as_order,
    as_shape,
    as_traced,
    flattened,
)
from cinn._trace.primitives import (
    cast,
    copied,
    emit,
    filled,
    length_value,
    positions,
    require,
    reshaped,
    stacked,
    stretched,
    taken,
)
from cinn._trace.refusals import active_recording

_USUAL_COUNT = 1000  # A guess at the length of an index on a dynamic axis.


def as_position(index: TracedArray) -> TracedArray:
    """As int64. One that is too large for that stays out of range."""
    is_wide = index.dtype == np.uint64
    return cast(emit("min", index, filled(2**63 - 1, index.dtype)) if is_wide else index, INT64)


def flat_offsets(coordinates: Sequence[TracedArray], shape: Sequence[Length]) -> TracedArray:
    offsets = filled(0, INT64)
    for position, length in zip(coordinates, shape, strict=True):
        offsets = offsets * length_value(length) + checked_position(position, length)
    return offsets


class Selection:
    """The elements that index arrays name, after the rest of the key has made a view."""

    def __init__(self, x: TracedArray, key: Key) -> None:
        basic: list[Item] = []
        indices: dict[int, TracedArray] = {}
        for item in key.items:
            for covering, index in self._spelled_out(item):
                if index is not None:
                    indices[len(basic)] = index
                basic.append(covering)
        self.axes = list(indices)
        self.view = basic_view(x, basic)
        try:
            self.shape = broadcast_shape(*(index.dims for index in indices.values()))
        except ValueError as error:
            raise IndexError(error) from None
        self.indices = [stretched(index, self.shape) for index in indices.values()]
        # Where the axes of the indices stand among those of the result.
        self.place = self.axes[0] if key.is_adjacent else 0
        self.others = tuple(n for d, n in enumerate(self.view.dims) if d not in indices)

    @staticmethod
    def _spelled_out(item: Item) -> list[tuple[Item, TracedArray | None]]:
        """For each axis, the basic item that keeps it, and the index array along it."""
        if isinstance(item, Pick):
            return [(WHOLE, as_traced(item.position))]
        if isinstance(item, Indices):
            return [(WHOLE, item.array)]
        if not isinstance(item, Mask):
            return [(item, None)]
        covering = WHOLE if item.array.ndim else None
        if isinstance(item.array, TracedArray):
            return [(covering, index) for index in coordinates_of(item.array)]
        return [(covering, as_traced(index)) for index in np.atleast_1d(item.array).nonzero()]

    def _with(self, *lengths: Length) -> Shape:
        return (*self.others[: self.place], *lengths, *self.others[self.place :])

    def _gathered_at(self, place: int) -> TracedArray:
        return moveaxis(self.view, self.axes, range(place, place + len(self.axes)))

    def _picks_from_each_row(self) -> bool:
        """As `x[np.arange(len(x)), labels]` does. Its gradient then fuses."""
        if not (self.axes == [0, 1] and self.view.ndim == 2 and self.shape == self.view.dims[:1]):
            return False
        producer = active_recording().builder.producer(self.indices[0].variable)
        return producer is not None and producer.op_type() == "iota"

    def read(self) -> TracedArray:
        if len(self.axes) == 1:
            return taken(self.view, self.indices[0], self.axes[0])
        rank = len(self.shape)
        if self._picks_from_each_row():
            columns = reshaped(self.indices[1], (*self.shape, 1))
            return reshaped(emit("take_along_axis", self.view, columns, axis=1), self.shape)
        coordinates = stacked([cast(index, INT64) for index in self.indices], rank)
        picked = emit("gather_nd", self._gathered_at(0), coordinates)
        return moveaxis(picked, range(rank), range(self.place, self.place + rank))

    @property
    def dims(self) -> Shape:
        return self._with(*self.shape)

    def as_rows(self, value: TracedArray) -> tuple[TracedArray, TracedArray, TracedArray]:
        """The array, `value` and the index, with one axis at `place` for those that are indexed."""
        lengths = [self.view.dims[d] for d in self.axes]
        offsets = flat_offsets(self.indices, lengths) if len(self.axes) > 1 else self.indices[0]
        rows = reshaped(self._gathered_at(self.place), self._with(product(lengths)))
        updates = reshaped(_fitted(value, self.dims), self._with(product(self.shape)))
        return rows, updates, as_position(flattened(offsets))

    def scatter(self, op: str, value: TracedArray) -> None:
        destination, (rows, updates, index) = self._gathered_at(self.place), self.as_rows(value)
        rows, memory = cast(rows, value.dtype), destination.storage.memory
        root, _, is_writable = Path.to(destination)
        if not memory and root.storage.recording.journals:  # A loop must not copy it each time.
            memory = Memory(TracedArray(root.variable), lambda block: block)
        if not (memory and is_writable) or destination.dtype != root.dtype:
            result = emit(op, rows, updates, index, axis=self.place)
            destination.assign(cast(reshaped(result, destination.dims), destination.dtype))
            return
        mode = op.removeprefix("scatter_")
        if mode != "assign" and not (value.dtype == root.dtype and root.dtype.itemsize >= 4):
            mode, updates = (
                "assign",
                cast(_combined(op, rows, updates, index, self.place), root.dtype),
            )
        if memory.is_all_in_order(destination):
            memory.scatter_rows(root, rows.dims, self.place, mode, updates, index)
        else:
            memory.scatter(
                destination,
                mode,
                updates,
                lambda x: taken(reshaped(x, rows.dims), index, self.place),
            )


def _combined(
    op: str, rows: TracedArray, updates: TracedArray, index: TracedArray, axis: int
) -> TracedArray:
    """What the scatter `op` leaves at each position of `index`, which may name one many times."""
    length, count = rows.dims[axis], index.dims[0]
    usual_count = count if isinstance(count, int) else _USUAL_COUNT
    if not isinstance(length, int) or length > usual_count * ELEMENTS_PER_SCATTER:
        # Only the named rows are read. They are sorted, and the first of equal ones is updated.
        places = checked_position(index, length)
        ordered = emit("sort", places, axis=0)
        rows, index = taken(rows, ordered, axis), searchsorted(ordered, places)
    return taken(emit(op, rows, updates, index, axis=axis), index, axis)


def _fitted(value: TracedArray, shape: Shape) -> TracedArray:
    """An assigned value broadcasts, and may have more leading axes of length 1."""
    extra = max(value.ndim - len(shape), 0)
    if all(n == 1 for n in value.dims[:extra]):
        value = reshaped(value, value.dims[extra:])
    for d, (own, wanted) in enumerate(zip(value.dims[::-1], shape[::-1], strict=False), 1):
        if own != wanted and is_run_time(own) and selector_with(own):
            value = _one_or_each(value, value.ndim - d, wanted)
    return stretched(value, shape)


def _one_or_each(value: TracedArray, axis: int, wanted: Length) -> TracedArray:
    """A selection that turns out to have one element is assigned to all."""
    own = value.dims[axis]
    problem = "expected one value, or as many as there are places to assign to"
    require_at_most(
        least(greatest(own - 1, 1 - own), greatest(own - wanted, wanted - own)), 0, problem
    )
    padded = emit("pad", value, before=[0] * value.ndim, after=replaced((0,) * value.ndim, axis, 1))
    return taken(padded, positions((wanted,)) * length_value(least(greatest(own - 1, 0), 1)), axis)


def _is_one_mask(key: Key) -> bool:
    return len(key.items) == 1 and isinstance(key.items[0], Mask) and not key.has_ellipsis


@implements(np.ndarray.__getitem__, gives=Gives.ITS_OWN, keeps_order=False)
def getitem(x: TracedArray, index: Any) -> TracedArray:
    key = parse_key(index, x.dims)
    if not key.is_basic:
        masked = Masked.by(x, key)
        selection = masked if masked and masked.is_traced else Selection(x, key)
        return copied(selection.read(), scalar=True)
    result = basic_view(x, key.items)
    if result.view_of is None or not (result.ndim or key.has_ellipsis):
        return copied(result, scalar=not key.has_ellipsis)
    result.view_of = result.view_of._replace(indexed=(x, index))
    return result


@implements(np.ndarray.__setitem__, gives=Gives.ITS_OWN)
def setitem(x: Operand, index: Any, value: Operand) -> None:
    array = as_destination(x)
    key = parse_key(index, array.dims)
    new = (as_element if key.is_basic else as_traced)(value, array.dtype)
    indexed = new.view_of and new.view_of.indexed
    if indexed and indexed[0] is array and indexed[1] is index:
        return  # `x[key] += y` has written through its view, and now assigns that to itself.
    if key.is_basic:
        destination = basic_view(array, key.items)
        destination.assign(_fitted(new, destination.dims))
    elif new.ndim > 1 and _is_one_mask(key):
        raise TypeError(f"expected a 0-D or 1-D value for the elements of a mask, got {new.dims}")
    elif not ((masked := Masked.by(array, key)) and masked.write(new)):
        Selection(array, key).scatter("scatter_assign", new)


@implements(np.ix_)
def open_mesh(*sequences: Operand) -> list[TracedArray]:
    args = list(map(as_index_array, sequences))
    if any(index.ndim != 1 for index in args):
        raise ValueError(f"expected 1-D indices, got {[index.dims for index in args]}")
    args = [coordinates_of(index)[0] if index.dtype == BOOL else index for index in args]
    ones = (1,) * len(args)
    return [reshaped(index, replaced(ones, d, *index.dims)) for d, index in enumerate(args)]


@implements(np.unravel_index)
def unravel_index(indices: TracedArray, shape: Any, order: str = "C") -> list[TracedArray]:
    if (order := as_order(order, "C")) not in ("C", "F"):
        raise ValueError(f"expected the order 'C' or 'F', got {order!r}")
    if is_float(indices.dtype):
        raise TypeError(f"expected indices of integers, got {indices.dtype}")
    lengths, flat = as_shape(shape), cast(indices, INT64)
    require((flat >= 0) & (flat < length_value(product(lengths))), "an index is out of bounds")
    if not lengths and flat.ndim:
        raise ValueError(f"expected one index into a 0-D shape, got {flat.dims}")
    return unraveled(flat, lengths) if order == "C" else unraveled(flat, lengths[::-1])[::-1]


@implements(np.ravel_multi_index)
def ravel_multi_index(
    multi_index: list[TracedArray], dims: Any, mode: Any = "raise", order: str = "C"
) -> TracedArray:
    lengths = as_shape(dims)
    modes = list(mode) if isinstance(mode, list | tuple) else [mode] * len(lengths)
    if (order := as_order(order, "C")) not in ("C", "F"):
        raise ValueError(f"expected the order 'C' or 'F', got {order!r}")
    if not len(multi_index) == len(modes) == len(lengths):
        raise ValueError(f"expected an index and a mode for each of {len(lengths)} axes")
    offsets = filled(0, INT64)
    axes = list(zip(multi_index, lengths, modes, strict=True))
    for index, length, own in axes if order == "C" else axes[::-1]:
        position, size = cast(by_mode(as_indices(index), length, own), INT64), length_value(length)
        require((position >= 0) & (position < size), "invalid entry in coordinates array")
        offsets = offsets * size + position
    return offsets
