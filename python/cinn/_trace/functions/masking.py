"""`x[key]` and `x[key] = value`, where the only array in the key is a mask."""

from typing import NamedTuple

import numpy as np

from cinn._trace.array import TracedArray
from cinn._trace.dense import twins
from cinn._trace.functions.keys import WHOLE, Indices, Key, Mask, Pick
from cinn._trace.functions.slicing import basic_view
from cinn._trace.functions.views import moveaxis
from cinn._trace.lengths import Shape
from cinn._trace.masks import compacted, selector_of
from cinn._trace.operands import as_traced
from cinn._trace.primitives import conformed, reshaped, select, stretchable, stretched

# A masked write passes over about this many elements in the time that scattering one takes.
ELEMENTS_PER_SCATTER = 32


class Masked(NamedTuple):
    view: TracedArray  # What the rest of the key gives.
    mask: Mask
    axis: int  # The first axis of `view` that the mask covers.
    place: int  # Where the selected axis stands in the result.

    @classmethod
    def by(cls, x: TracedArray, key: Key) -> "Masked | None":
        arrays = [(i, item) for i, item in enumerate(key.items) if isinstance(item, Indices | Mask)]
        i, mask = arrays[0]
        if len(arrays) > 1 or not isinstance(mask, Mask):
            return None
        view = basic_view(x, [*key.items[:i], *[WHOLE] * mask.array.ndim, *key.items[i + 1 :]])
        axis = sum(not isinstance(item, Pick) for item in key.items[:i])
        return cls(view, mask, axis, axis if key.is_adjacent else 0)

    @property
    def is_traced(self) -> bool:
        return isinstance(self.mask.array, TracedArray)

    @property
    def _after(self) -> Shape:
        return self.view.dims[self.axis + self.mask.array.ndim :]

    def _kept(self) -> TracedArray:
        return as_traced(self.mask.array)

    def read(self) -> TracedArray:
        kept = self._kept()
        x = conformed(self.view, (*self.view.dims[: self.axis], *kept.dims, *self._after))
        return moveaxis(compacted(x, kept, self.axis), self.axis, self.place)

    def write(self, value: TracedArray) -> bool:
        """Whether it has made the write, which it does only if that needs no compaction."""
        if self.view.storage.memory and self._is_known_to_be_sparse():
            return False
        leading = value.dims[: max(value.ndim - len(self._after), 0)]
        if all(n == 1 for n in leading):  # All that the mask selects get the same.
            dense: TracedArray | None = reshaped(value, value.dims[len(leading) :])
        else:
            dense = self._twin_of(value) if self.is_traced else None
        if dense is None:
            return False
        kept, shape = self._kept(), self.view.dims
        kept = stretchable(reshaped(kept, kept.dims + (1,) * len(self._after)), shape)
        self.view.assign(select(kept, stretchable(dense, shape), self.view))
        return True

    def _is_known_to_be_sparse(self) -> bool:
        """Whether to write to an argument at the mask's positions, and not scan all of it."""
        array = self.mask.array
        if isinstance(array, TracedArray):
            return False
        return 0 < int(np.count_nonzero(array)) * ELEMENTS_PER_SCATTER <= array.size

    def _twin_of(self, value: TracedArray) -> TracedArray | None:
        kept, before = self._kept(), self.view.dims[: self.axis]
        others, count = before + self._after, selector_of(kept).count
        shape = (*others[: self.place], count, *others[self.place :])
        own = self.place - len(shape)
        if not -own <= value.ndim <= len(shape) or value.dims[own] not in (1, count):
            return None
        if (found := twins(self.place, stretched(value, shape))) is None:
            return None
        twin = moveaxis(found[1][0], self.place, self.axis)
        return reshaped(twin, (*before, *kept.dims, *self._after))
