"""Reads what stands between the brackets of `x[...]`."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from cinn._trace.array import Kind, TracedArray
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import BOOL, is_integer
from cinn._trace.lengths import Length, Shape
from cinn._trace.operands import as_integer, as_length, as_traced, holds_traced
from cinn._trace.primitives import copied, positions
from cinn._trace.sizes import Size
from cinn._typing import Array


@dataclass(frozen=True, eq=False)
class Pick:
    """One position, which drops its axis."""

    position: int | TracedArray


@dataclass(frozen=True, eq=False)
class Indices:
    """An array of positions along one axis."""

    array: TracedArray


@dataclass(frozen=True, eq=False)
class Mask:
    """An array of bool over as many axes as it has."""

    array: TracedArray | Array


Item: TypeAlias = Pick | Indices | Mask | slice | None
"""A slice's bounds are lengths, and None is a new axis."""
WHOLE = slice(None)


@dataclass(frozen=True)
class Key:
    items: list[Item]  # They cover every axis.
    has_ellipsis: bool
    # Whether nothing stands between the items that NumPy calls advanced.
    is_adjacent: bool

    @property
    def is_basic(self) -> bool:
        return not any(isinstance(item, Indices | Mask) for item in self.items)


def _bound(bound: Any) -> Length | None:
    return None if bound is None else as_integer(bound)


def _item(entry: Any) -> Item:
    if entry is None:
        return None
    if isinstance(entry, slice):
        step = None if entry.step is None else as_length(entry.step)
        return slice(_bound(entry.start), _bound(entry.stop), step)
    if type(entry) in (int, Size):
        return Pick(entry)
    if holds_traced(entry):
        array: Any = copied(as_traced(entry))
        is_scalar = isinstance(entry, TracedArray) and entry.kind is not Kind.ARRAY
    else:
        array = np.asarray(entry)
        is_scalar = array.ndim == 0 and not isinstance(entry, np.ndarray)
        if array.size == 0 and not isinstance(entry, np.ndarray):
            array = array.astype(np.intp)
    if array.dtype == BOOL:
        return Mask(array)
    if not is_integer(array.dtype):
        raise IndexError(f"expected an index of integers or bool, got {array.dtype}")
    if is_scalar:
        return Pick(array if isinstance(array, TracedArray) else int(array))
    if not isinstance(array, TracedArray) and np.array_equal(array, np.arange(array.size)):
        return Indices(positions(array.shape))  # Kernels then count, and load no index.
    return Indices(as_traced(array))


def axes_of(item: Item) -> int:
    """How many axes of the indexed array it covers."""
    return item.array.ndim if isinstance(item, Mask) else int(item is not None)


def parse_key(key: Any, shape: Shape) -> Key:
    entries = key if isinstance(key, tuple) else (key,)
    ellipses = [i for i, entry in enumerate(entries) if entry is Ellipsis]
    if len(ellipses) > 1:
        raise IndexError(f"expected one ellipsis at most, got {len(ellipses)}")
    items = [None if entry is Ellipsis else _item(entry) for entry in entries]
    spare = len(shape) - sum(map(axes_of, items))
    if spare < 0:
        raise IndexError(f"too many indices: {len(shape) - spare} for an array of shape {shape}")
    advanced = [i for i, item in enumerate(items) if isinstance(item, Pick | Indices | Mask)]
    is_adjacent = not advanced or advanced[-1] - advanced[0] == len(advanced) - 1
    place = ellipses[0] if ellipses else len(items)
    items[place : place + 1] = [WHOLE] * spare
    _check_lengths(items, shape)
    return Key(items, bool(ellipses), is_adjacent)


def _check_lengths(items: list[Item], shape: Shape) -> None:
    axis = 0
    for item in items:
        lengths = shape[axis : axis + axes_of(item)]
        if isinstance(item, Pick) and type(item.position) is int and type(lengths[0]) is int:
            if not -lengths[0] <= item.position < lengths[0]:
                raise IndexError(
                    f"index {item.position} is out of bounds for axis {axis} with size {lengths[0]}"
                )
        elif isinstance(item, Mask):
            own = item.array.dims if isinstance(item.array, TracedArray) else item.array.shape
            problem = f"expected a mask of shape {lengths} at axis {axis}, got {own}"
            for a, b in zip(own, lengths, strict=True):
                require_equal(a, b, problem, IndexError)
        axis += len(lengths)
