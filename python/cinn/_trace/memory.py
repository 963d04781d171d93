"""The memory of an argument, where a write must touch only the elements that it names.

A small or masked write is made there at once. A large one first only replaces the array's variable,
as on any other array, so that a series of them fuses. Its region is stored later.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from cinn._trace.array import TracedArray, View
from cinn._trace.lengths import Formula, Shape, product
from cinn._trace.operands import flattened
from cinn._trace.primitives import emit, positions, reshaped, select, stretched
from cinn._trace.refusals import active_recording

Read: TypeAlias = Callable[[TracedArray], TracedArray]


class Path(NamedTuple):
    """How a view follows from the array that owns its storage."""

    root: TracedArray
    reads: list[Read]
    is_writable: bool

    @classmethod
    def to(cls, array: TracedArray, locating: bool = False) -> "Path":
        """It leaves out the views as another dtype, which move no element.

        With `locating`, a traced position becomes a run-time size, which a placement can hold.
        """
        reads, is_writable = [], True
        while view := array.view_of:
            read = view.locate if locating and view.locate else view.read
            reads += [read] * (view.base.dtype == array.dtype)
            is_writable &= view.write is not None
            array = view.base
        return cls(array, reads[::-1], is_writable)

    def follow(self, array: TracedArray) -> TracedArray:
        for read in self.reads:
            array = read(array)
        return array


def placement_in(base: TracedArray, view: TracedArray) -> dict[str, Any] | None:
    """The attributes of an `update` of `view`, if its elements lie at even steps in `base`."""
    return active_recording().builder.placement(view.variable, base.variable)


class Memory:
    def __init__(self, block: TracedArray, read: Read) -> None:
        """`block` is the program's input, and `read` gives the argument from it."""
        self._block = self._shown = block
        self._read = read
        self._unstored: dict[str, Path] = {}

    def write(self, destination: TracedArray, value: TracedArray) -> bool:
        """Whether it has made the write. If not, the caller replaces the variables."""
        is_in_region = bool(active_recording().journals)
        path = Path.to(destination, locating=is_in_region)
        if not path.is_writable or 0 in destination.dims:
            return False
        mask, value = _apart_from_mask(destination, value)
        may_wait = (
            mask is None and not is_in_region and _is_most_of(destination.dims, path.root.dims)
        )
        if may_wait and (placement := self._placement(path)):
            self._unstored[repr((destination.dims, placement))] = path
            return False
        self._store_all()
        if value.dtype != self._block.dtype:
            value = _converted_back(destination, value, path.follow(self._read(self._block)))
        self._store(path, value, mask)
        self._show(path.root)
        return True

    def scatter(
        self, destination: TracedArray, mode: str, updates: TracedArray, pick: Read
    ) -> None:
        """Combines `updates` with the elements that `pick` takes from `destination`."""
        path = Path.to(destination)
        self._store_all()
        self._scatter(mode, updates, pick(self._offsets(path)))
        self._show(path.root)

    def scatter_rows(
        self, root: TracedArray, seen_as: Shape, axis: int, mode: str, *operands: TracedArray
    ) -> None:
        """The same for a contiguous argument in that shape, with updates and an index."""
        self._store_all()
        self._block = emit("scatter", self._block, *operands, axis=axis, mode=mode, seen_as=seen_as)
        self._show(root)

    def is_all_in_order(self, view: TracedArray) -> bool:
        """Whether `view` is the whole block, with its elements as they lie."""
        path = Path.to(view)
        rows = range(self._block.ndim)
        whole = {
            "starts": [0] * len(rows),
            "axes": [*rows],
            "steps": [1] * len(rows),
            "seen_as": [],
        }
        return view.dims == self._block.dims and self._placement(path) == whole

    def final(self) -> TracedArray:
        self._store_all()
        return self._block

    def settle(self, root: TracedArray) -> None:
        """Stores all, since a region carries the block and not the array."""
        if self._unstored:
            self.reset(root, self.final())

    def reset(self, root: TracedArray, block: TracedArray) -> None:
        self._block = block
        self._show(root)

    def restorer(self) -> Callable[[], None]:
        """What it gives undoes all writes since the memory was last shown."""
        shown = self._shown

        def restore() -> None:
            self._block = self._shown = shown
            self._unstored.clear()

        return restore

    def _placement(self, path: Path) -> dict[str, Any] | None:
        return placement_in(self._block, path.follow(self._read(self._block)))

    def _offsets(self, path: Path) -> TracedArray:
        every = reshaped(positions((product(self._block.dims),)), self._block.dims)
        return path.follow(self._read(every))

    def _scatter(self, mode: str, updates: TracedArray, offsets: TracedArray) -> None:
        operands = self._block, flattened(updates), flattened(offsets)
        self._block = emit("scatter", *operands, mode=mode, seen_as=[product(self._block.dims)])

    def _store(self, path: Path, value: TracedArray, mask: TracedArray | None = None) -> None:
        if placement := self._placement(path):
            masks = [] if mask is None else [stretched(mask, value.dims)]
            self._block = emit("update", self._block, value, *masks, **placement)
            return
        if mask is not None:
            value = select(mask, value, path.follow(self._read(self._block)))
        self._scatter("assign", value, self._offsets(path))

    def _store_all(self) -> None:
        for path in self._unstored.values():
            self._store(path, path.follow(TracedArray(path.root.variable)))
        self._unstored.clear()

    def _show(self, root: TracedArray) -> None:
        block = self._block
        root.replace(self._read(block))
        self._shown = block


def conversions_to(array: TracedArray) -> list[View]:
    """The views that `Path` leaves out, from the root on: other dtypes, and complex parts."""
    views = []
    while view := array.view_of:
        views += [view] * (view.base.dtype != array.dtype)
        array = view.base
    return views[::-1]


def _converted_back(destination: TracedArray, value: TracedArray, old: TracedArray) -> TracedArray:
    """What `old`, the elements of the root under `destination`, are once that holds `value`."""
    views, bases = conversions_to(destination), [old]
    for view in views[:-1]:
        bases.append(view.read(bases[-1]))
    for view, base in zip(views[::-1], bases[::-1], strict=True):
        value = view.write(base, value) if view.write else base
    return value


def _apart_from_mask(
    destination: TracedArray, value: TracedArray
) -> tuple[TracedArray | None, TracedArray]:
    """A value that is the old one wherever a condition fails need not be written there."""
    op = active_recording().builder.producer(value.variable)
    if op is None or op.op_type() != "select" or op.inputs()[2] != destination.variable:
        return None, value
    mask, new = map(TracedArray, op.inputs()[:2])
    return mask, stretched(new, value.dims)


def _is_most_of(part: Shape, whole: Shape) -> bool:
    """A guess, for which each dynamic length counts as long."""

    def weight(shape: Sequence[int | Formula]) -> int:
        return math.prod(n if isinstance(n, int) else 1000 for n in shape)

    return 2 * weight(part) >= weight(whole)
