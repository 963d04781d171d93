"""The views that slices and single positions give."""

import itertools
from collections.abc import Sequence
from typing import Any

from cinn._trace.array import TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.functions.keys import WHOLE, Item, Pick
from cinn._trace.functions.views import reshaped_view, view
from cinn._trace.lengths import (
    Formula,
    Length,
    greatest,
    is_run_time,
    least,
    provably_at_most,
    replaced,
)
from cinn._trace.operands import as_integer, as_traced
from cinn._trace.primitives import (
    emit,
    positions,
    reshaped,
    select,
    slice_attributes,
    taken,
)
from cinn._trace.regions import size_of
from cinn._trace.sizes import Size
from cinn._trace.storage import Layout


def checked_position(index: TracedArray, length: Length) -> TracedArray:
    """`index` counted from the start. If it is out of range, the call raises."""
    return taken(positions((length,)), index, 0)


def _moves(position: Length) -> bool:
    return isinstance(position, Formula) and is_run_time(position)


def _sliced_view(x: TracedArray, slices: dict[int, slice]) -> TracedArray:
    attributes = slice_attributes(slices.items())
    # Only the last sliced axis may keep more than one element, and those after it stay whole.
    last = max(slices)
    is_dense = slices[last].step in (None, 1) and all(
        n == 1 for n in emit("slice", x, **attributes).dims[:last]
    )
    return view(
        x,
        lambda a: emit("slice", a, **attributes),
        lambda a, new: emit("slice_assign", a, new, **attributes),
        Layout.CONTIGUOUS if is_dense else Layout.ORDERED,
        is_moving=any(map(_moves, [*attributes["starts"], *attributes["ends"]])),
    )


def _stepped_view(x: TracedArray, axis: int, part: slice) -> TracedArray:
    """For a step that is a formula. It must be negative in every call, or else positive."""
    sign = -1 if provably_at_most(part.step, 0) else 1
    require_at_most(1, sign * part.step, "expected a slice's step that is not 0, and has one sign")
    x = _sliced_view(x, {axis: slice(part.start, part.stop, sign)})
    step = greatest(sign * part.step, 1)
    shape = replaced(x.dims, axis, (x.dims[axis] + step - 1) // step)
    how = {
        "starts": [0] * x.ndim,
        "axes": [*range(x.ndim)],
        "steps": replaced((1,) * x.ndim, axis, step),
    }
    return view(
        x,
        lambda a: emit("strided_view", a, shape=shape, **how),
        lambda a, new: emit("update", a, new, **how),
        Layout.ORDERED,
        is_moving=True,
    )


def _picked_view(x: TracedArray, axis: int, position: Any) -> TracedArray:
    """A slice of one element, whose position or whose axis's length is known only at run time."""
    index, shape = as_traced(position), replaced(x.dims, axis, 1)
    is_traced = type(position) is not int or abs(position) > 2**60

    def slice_at(a: TracedArray, start: Length) -> TracedArray:
        starts = replaced((0,) * a.ndim, axis, start)
        how = {"axes": [*range(a.ndim)], "steps": [1] * a.ndim}
        return emit("strided_view", a, shape=shape, starts=starts, **how)

    def locate(a: TracedArray) -> TracedArray:
        return slice_at(a, size_of(checked_position(index, a.dims[axis])))

    def read(a: TracedArray) -> TracedArray:
        if is_traced:
            return reshaped(taken(a, index, axis), shape)
        length = a.dims[axis]
        problem = f"index {position} is out of bounds for axis {axis} with size {length}"
        require_at_most(max(position + 1, -position), length, problem, IndexError)
        return slice_at(a, position if position >= 0 else length + position)

    return view(
        x,
        read,
        lambda a, new: select(
            positions(a.dims, axis) == checked_position(index, a.dims[axis]), new, a
        ),
        Layout.CONTIGUOUS if axis == 0 else Layout.ORDERED,
        locate if is_traced else None,
        is_moving=is_traced,
    )


def _view_at(x: TracedArray, picks: dict[int, Length]) -> TracedArray:
    """Drops the axes of `picks`. As formulas, they let the compiler compare reads and writes."""
    starts = [picks.get(d, 0) for d in range(x.ndim)]
    starts = [at + n * least(greatest(-at, 0), 1) for at, n in zip(starts, x.dims, strict=True)]
    axes = [d for d in range(x.ndim) if d not in picks]
    how = {"starts": starts, "axes": axes, "steps": [1] * len(axes)}
    return view(
        x,
        lambda a: emit("strided_view", a, shape=[a.dims[d] for d in axes], **how),
        lambda a, new: emit("update", a, new, **how),
        Layout.CONTIGUOUS if max(picks) < len(picks) else Layout.ORDERED,
        is_moving=True,
    )


def _moving_picks(items: Sequence[Item]) -> dict[int, Length]:
    """The positions that are formulas, by axis, if a loop or data decide one of them."""
    picks = {
        axis: as_integer(item.position)
        for axis, item in enumerate(item for item in items if item is not None)
        if isinstance(item, Pick) and type(item.position) in (int, Size)
    }
    return picks if any(map(_moves, picks.values())) else {}


def basic_view(x: TracedArray, items: Sequence[Item]) -> TracedArray:
    """The view that slices, positions and new axes give."""
    if picks := _moving_picks(items):
        x, axes = _view_at(x, picks), itertools.count()
        items = [item for item in items if item is None or next(axes) not in picks]
        if all(item == WHOLE for item in items):
            return x
    slices = {}
    for axis, item in enumerate([item for item in items if item is not None]):
        if isinstance(item, slice) and isinstance(item.step, Formula):
            x = _stepped_view(x, axis, item)
        elif isinstance(item, slice) and item != WHOLE:
            slices[axis] = item
        elif isinstance(item, Pick):
            if type(item.position) is int and isinstance(x.dims[axis], int):
                slices[axis] = slice(item.position, item.position + 1 or None)
            else:
                x = _picked_view(x, axis, item.position)
    if slices:
        x = _sliced_view(x, slices)
    shape: list[Length] = []
    lengths = iter(x.dims)
    for entry in items:
        length = 1 if entry is None else next(lengths)
        if not isinstance(entry, Pick):
            shape.append(length)
    return reshaped_view(x, tuple(shape))
