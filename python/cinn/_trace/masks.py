"""What a traced mask selects: how many elements, and where they are."""

from typing import NamedTuple

from cinn._trace.array import TracedArray
from cinn._trace.dtypes import BOOL, INT64
from cinn._trace.lengths import Length, Shape, is_run_time, product
from cinn._trace.numbering import number_of, recall, remember
from cinn._trace.operands import flattened
from cinn._trace.primitives import cast, emit, length_value, reshaped, taken
from cinn._trace.regions import nonzero


class Selector(NamedTuple):
    """Its ops are dropped with the dead code, unless a compacted array is needed after all."""

    kept: TracedArray  # The mask, flattened.
    offsets: TracedArray  # The positions at which that is true.

    @property
    def count(self) -> Length:  # type: ignore[override]
        return self.offsets.dims[0]

    @property
    def whole(self) -> Length:
        return self.kept.dims[0]


def selector_of(mask: TracedArray) -> Selector:
    """Masks that are computed alike give one selector, and so one run-time length."""
    kept = cast(flattened(mask), BOOL)
    offsets = remember(("offsets", number_of(kept)), lambda: flattened(nonzero(kept)))
    count = offsets.dims[0]
    remember(("offsets of", count), lambda: offsets)
    # A mask that is an input or is carried by a loop has no op that would show it to be in scope.
    return Selector(remember(("mask of", count), lambda: emit("identity", kept)), offsets)


def selector_with(count: Length) -> Selector | None:
    """The one that selects `count` elements."""
    if not is_run_time(count):
        return None
    kept, offsets = recall(("mask of", count)), recall(("offsets of", count))
    return None if kept is None or offsets is None else Selector(kept, offsets)


def compacted(x: TracedArray, mask: TracedArray, axis: int) -> TracedArray:
    """What `mask` selects from the axes of `x` that it covers, from `axis` on."""
    selector = selector_of(mask)
    merged = (*x.dims[:axis], selector.whole, *x.dims[axis + mask.ndim :])
    return taken(reshaped(x, merged), selector.offsets, axis)


def unraveled(offsets: TracedArray, shape: Shape) -> list[TracedArray]:
    """The position along each axis, for offsets that are in range."""
    coordinates = []
    for d, length in enumerate(shape):
        stride = product(shape[d + 1 :])
        position = offsets if stride == 1 else offsets // length_value(stride, INT64)
        coordinates.append(position % length_value(length) if d else position)
    return coordinates


def coordinates_of(mask: TracedArray) -> list[TracedArray]:
    """`np.nonzero`. A 0-D mask counts as one of one element."""
    return unraveled(selector_of(mask).offsets, mask.dims or (1,))
