"""Pooling of images whose channels come first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cinn._model.dtypes import in_float32
from cinn._model.windows import Window
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT32, INT64, limits
from cinn._trace.lengths import Shape, product
from cinn._trace.primitives import cast, conformed, emit, filled, masked, positions, reshaped


@dataclass(frozen=True)
class Sliding:
    windows: Sequence[Window]
    rounds_up: bool = False

    def counts_in(self, x: TracedArray) -> Shape:
        if x.ndim != len(self.windows) + 2:
            raise ValueError(f"expected an array of {len(self.windows) + 2} axes, got {x.dims}")
        pairs = zip(self.windows, x.dims[2:], strict=True)
        return tuple(window.count_in(length, self.rounds_up) for window, length in pairs)

    def attributes(self) -> dict[str, Any] | None:
        """For the op `pool2d`, if it can do this. It can have its channels last."""
        windows = self.windows
        if len(windows) > 3 or not all(w.dilation == 1 and w.has_plain_padding for w in windows):
            return None
        return {
            "kernel_size": [w.size for w in windows],
            "stride_size": [w.stride for w in windows],
            "padding_size": [w.before for w in windows] + [w.after for w in windows],
            "ceil_mode": self.rounds_up,
        }

    def cells(self, x: TracedArray, fill: float) -> TracedArray:
        """A view of `x` with further axes, within each window."""
        windows = self.windows
        after = [
            (count - 1) * w.stride + w.span - w.before - length
            for w, count, length in zip(windows, self.counts_in(x), x.dims[2:], strict=True)
        ]
        before = [w.before for w in windows]
        cells = emit(
            "windows",
            emit("pad", x, before=[0, 0, *before], after=[0, 0, *after], value=fill),
            axes=list(range(2, x.ndim)),
            window=[w.size for w in windows],
            stride=[w.stride for w in windows],
            dilation=[w.dilation for w in windows],
        )
        return conformed(cells, (*x.dims[:2], *self.counts_in(x), *cells.dims[x.ndim :]))


@dataclass(frozen=True)
class Adaptive:
    counts: Shape

    def counts_in(self, x: TracedArray) -> Shape:
        return self.counts

    def attributes(self) -> dict[str, Any] | None:
        is_fixed = all(isinstance(count, int) for count in self.counts)
        return {"kernel_size": self.counts, "adaptive": True} if is_fixed else None

    def cells(self, x: TracedArray, fill: float) -> TracedArray:
        for axis, count in enumerate(self.counts, 2):
            bins = [count, x.dims[axis], 0, x.dims[axis] + count - 1, count]
            x = emit("bins", x, axis=axis, bins=bins, value=fill)
        return x


def resized(x: TracedArray, lengths: Shape) -> TracedArray:
    """Cuts or pads with zeros the end of each spatial axis."""
    after = [wanted - own for wanted, own in zip(lengths, x.dims[2:], strict=True)]
    return emit("pad", x, before=[0] * x.ndim, after=[0, 0, *after]) if any(after) else x


def _reduced(op: str, cells: TracedArray, rank: int) -> TracedArray:
    return emit(op, cells, dim=list(range(rank, cells.ndim)))


def max_pool(x: TracedArray, how: Sliding | Adaptive) -> TracedArray:
    counts = how.counts_in(x)
    if (attributes := how.attributes()) is not None:
        return resized(emit("pool2d", x, pool_type="max", **attributes), counts)
    return _reduced("reduce_max", how.cells(x, limits(x.dtype)[0]), x.ndim)


def _positions_of_cells(x: TracedArray, how: Sliding | Adaptive) -> tuple[TracedArray, int]:
    """Where each is in the flattened channel, and the number that padding has in its place."""
    count = product(x.dims[2:])
    # Narrower numbers fill a vector with more lanes.
    dtype = INT32 if isinstance(count, int) and count < limits(INT32)[1] else INT64
    plane = reshaped(cast(positions((count,)), dtype), (1, 1, *x.dims[2:]))
    return how.cells(plane, limits(dtype)[1]), limits(dtype)[1]


def _for_each_cell(y: TracedArray) -> TracedArray:
    return reshaped(y, y.dims + (1,) * (y.ndim - 2))


def positions_of_maxima(
    x: TracedArray, maxima: TracedArray, how: Sliding | Adaptive
) -> TracedArray:
    """For each window, where its first maximum is in the flattened channel."""
    cells, (places, nowhere) = how.cells(x, 0), _positions_of_cells(x, how)
    is_maximum = (cells == _for_each_cell(maxima)) | emit("isnan", cells)
    return cast(_reduced("reduce_min", masked(places, is_maximum, nowhere), x.ndim), INT64)


def chosen_cells(x: TracedArray, chosen: TracedArray, how: Sliding | Adaptive) -> TracedArray:
    """The cell of each window at a position in the flattened channel.

    Unlike a gather, it has a gradient that scatters nothing, and so fuses.
    """
    places = _positions_of_cells(x, how)[0]
    is_chosen = places == _for_each_cell(cast(chosen, places.dtype))
    return _reduced("reduce_sum", masked(how.cells(x, 0), is_chosen, 0), x.ndim)


def sum_pool(x: TracedArray, how: Sliding | Adaptive) -> TracedArray:
    return _reduced("reduce_sum", how.cells(x, 0), x.ndim)


@in_float32
def average_pool(
    x: TracedArray, how: Sliding | Adaptive, counts_padding: bool = False
) -> TracedArray:
    """What rounding up adds to the padding never counts."""
    counts = how.counts_in(x)
    if (attributes := how.attributes()) is not None:
        y = emit("pool2d", x, pool_type="avg", exclusive=not counts_padding, **attributes)
        return resized(y, counts)
    lengths, counted = x.dims[2:], how
    if counts_padding and isinstance(how, Sliding):
        lengths = tuple(w.before + n + w.after for w, n in zip(how.windows, lengths, strict=True))
        counted = Sliding([w._replace(before=0, after=0) for w in how.windows], how.rounds_up)
    sizes = sum_pool(filled(1, x.dtype, (1, 1, *lengths)), counted)
    return sum_pool(x, how) / resized(sizes, counts)
