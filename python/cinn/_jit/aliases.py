"""Where a returned view lies in the array that owns its memory, and whether two views may meet."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from cinn._trace import TracedArray
from cinn._trace.lengths import Length, Shape, greatest, least, provably_at_most
from cinn._trace.memory import Path
from cinn._trace.refusals import active_recording

# More views than this are taken to overlap, since each pair needs a proof.
_MOST_COMPARED = 16


class Location(NamedTuple):
    """A start or a step has a number for each axis of the root, or one if that counts as flat."""

    is_flat: bool
    start: list[Length]
    steps: list[list[Length]]
    lengths: Shape

    @classmethod
    def of(cls, array: TracedArray, may_be_flat: bool) -> "Location | None":
        """None unless the elements of `array` lie at even steps."""
        path = Path.to(array, locating=True)
        found = active_recording().builder.steps(
            path.follow(path.root).variable, path.root.variable
        )
        return cls(*found, array.dims) if found and (may_be_flat or not found[0]) else None

    @property
    def numbers(self) -> list[Length]:
        """What the dispatcher builds the view from."""
        return [*self.lengths, *self.start, *itertools.chain(*self.steps)]

    def ends_before(self, other: "Location") -> bool:
        """Whether that is certain along some axis of the root."""
        return self.is_flat == other.is_flat and any(
            provably_at_most(self._ends(axis)[1] + 1, other._ends(axis)[0])
            for axis in range(len(self.start))
        )

    def _ends(self, axis: int) -> tuple[Length, Length]:
        lowest = highest = self.start[axis]
        for step, length in zip(self.steps, self.lengths, strict=True):
            lowest += least(step[axis], 0) * (length - 1)
            highest += greatest(step[axis], 0) * (length - 1)
        return lowest, highest


def may_overlap(locations: Sequence[Location]) -> bool:
    pairs = itertools.combinations(locations, 2)
    return len(locations) > _MOST_COMPARED or not all(
        a.ends_before(b) or b.ends_before(a) for a, b in pairs
    )
