"""Joining, splitting, repeating and rolling."""

import itertools
import operator
from typing import Any

import numpy as np

from cinn._trace.array import Kind, TracedArray
from cinn._trace.dtypes import (
    INT64,
    as_dtype,
    promoted,
)
from cinn._trace.functions.views import with_rank
from cinn._trace.implements import (
    Gives,
    Out,
    dtype_of_out,
    implements,
)
from cinn._trace.lengths import Length, fixed, greatest, least, replaced
from cinn._trace.numbering import shared_size
from cinn._trace.operands import (
    along,
    as_axis,
    as_shape,
    as_traced,
    check_casting,
    flattened,
    holds_traced,
    is_sequence,
    key_along,
)
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    filled,
    joined,
    length_value,
    positions,
    require,
    reshaped,
    sliced,
    stretched,
    taken,
)
from cinn._trace.sizes import Size, as_size


@implements(np.concatenate)
def concatenate(
    arrays: list[TracedArray],
    axis: int | None = 0,
    out: Out = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> TracedArray:
    if not arrays:
        raise ValueError("expected an array to join, got none")
    if out is not None and dtype is not None:
        raise TypeError("expected out or dtype, got both")
    pieces = list(map(flattened, arrays)) if axis is None else arrays
    common = dtype_of_out(out) or (promoted(*pieces) if dtype is None else as_dtype(dtype))
    for piece in pieces:
        check_casting(piece.dtype, common, casting)
    return joined([cast(x, common) for x in pieces], as_axis(axis or 0, pieces[0].ndim))


@implements(np.stack)
def stack(
    arrays: list[TracedArray],
    axis: int = 0,
    out: Out = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> TracedArray:
    d = as_axis(axis, arrays[0].ndim + 1) if arrays else 0
    pieces = [reshaped(x, (*x.dims[:d], 1, *x.dims[d:])) for x in arrays]
    return concatenate(pieces, d, out, dtype=dtype, casting=casting)


def _enter_stacker(function: object, rank: int, axis: int) -> None:
    @implements(function)
    def stack_along(
        tup: list[TracedArray], *, dtype: Any = None, casting: Any = "same_kind"
    ) -> TracedArray:
        pieces = [with_rank(x, rank) for x in tup]
        d = min([axis, *(x.ndim - 1 for x in pieces[:1])])
        return concatenate(pieces, d, dtype=dtype, casting=casting)


_enter_stacker(np.hstack, rank=1, axis=1)
_enter_stacker(np.vstack, rank=2, axis=0)
_enter_stacker(np.dstack, rank=3, axis=2)


@implements(np.column_stack)
def column_stack(tup: list[TracedArray]) -> TracedArray:
    return concatenate([flattened(x)[:, None] if x.ndim < 2 else x for x in tup], 1)


@implements(np.append)
def append(arr: TracedArray, values: TracedArray, axis: int | None = None) -> TracedArray:
    return concatenate([arr, values], axis)


@implements(np.block, gives=Gives.ARRAY)
def block(arrays: Any) -> TracedArray:
    def leaves(nested: Any, depth: int) -> list[tuple[int, int]]:
        """The depth and the rank of each."""
        if isinstance(nested, tuple):
            raise TypeError("expected lists to arrange the blocks, got a tuple")
        if not isinstance(nested, list):
            return [(depth, as_traced(nested).ndim)]
        if not nested:
            raise ValueError("expected a block in each list, got an empty one")
        return [leaf for item in nested for leaf in leaves(item, depth + 1)]

    def assembled(nested: Any, axis: int) -> TracedArray:
        if isinstance(nested, list):
            return concatenate([assembled(item, axis + 1) for item in nested], axis)
        x = as_traced(nested)
        return reshaped(x, (1,) * (rank - x.ndim) + x.dims)

    depths, ranks = zip(*leaves(arrays, 0), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"expected blocks at one depth of lists, got {sorted(set(depths))}")
    rank = max(*depths, *ranks)
    return assembled(arrays, -depths[0])


@implements(np.array_split, gives=Gives.ITS_OWN)
def array_split(ary: TracedArray, indices_or_sections: Any, axis: int = 0) -> list[TracedArray]:
    d = as_axis(axis, ary.ndim)
    if np.iterable(indices_or_sections):
        cuts = list(indices_or_sections)
    elif (count := operator.index(indices_or_sections)) > 0:
        each, spare = ary.dims[d] // count, ary.dims[d] % count
        cuts = [as_size(each * i + least(spare, i)) for i in range(1, count)]
    else:
        raise ValueError(f"expected one section or more, got {count}")
    return [ary[key_along(d, slice(*ends))] for ends in itertools.pairwise([None, *cuts, None])]


@implements(np.split, gives=Gives.ITS_OWN)
def split(ary: TracedArray, indices_or_sections: Any, axis: int = 0) -> list[TracedArray]:
    if np.iterable(indices_or_sections) or (count := operator.index(indices_or_sections)) < 0:
        return array_split(ary, indices_or_sections, axis)
    d = as_axis(axis, ary.ndim)
    if count == 0:
        raise ZeroDivisionError("expected one section or more, got 0")
    if isinstance(length := ary.dims[d], int) and length % count:
        raise ValueError(f"expected a length that {count} divides, got {length}")
    parts = ary.reshape(*map(as_size, replaced(ary.dims, d, count, length // count)))
    return list(unstack(parts, axis=d))


def _enter_splitter(function: object, rank: int, axis: int) -> None:
    @implements(function, gives=Gives.ITS_OWN)
    def split_along(ary: TracedArray, indices_or_sections: Any) -> list[TracedArray]:
        if ary.ndim < rank:
            raise ValueError(f"expected an array of rank {rank} or more, got {ary.dims}")
        return split(ary, indices_or_sections, min(axis, ary.ndim - 1))


_enter_splitter(np.vsplit, rank=2, axis=0)
_enter_splitter(np.hsplit, rank=1, axis=1)
_enter_splitter(np.dsplit, rank=3, axis=2)


@implements(np.unstack, gives=Gives.ITS_OWN)
def unstack(x: TracedArray, *, axis: int = 0) -> tuple[TracedArray, ...]:
    d = as_axis(axis, x.ndim)
    return tuple(x[key_along(d, i)] for i in range(fixed(x.dims[d], "np.unstack")))


def _repeated(x: TracedArray, axis: int, count: Length, as_whole: bool) -> TracedArray:
    """Each element `count` times, or the whole axis."""
    length = x.dims[axis]
    order = 1 if as_whole else -1
    single, many = (replaced(x.dims, axis, *(n, length)[::order]) for n in (1, count))
    return reshaped(stretched(reshaped(x, single), many), replaced(x.dims, axis, length * count))


@implements(np.tile, gives=Gives.ARRAY, keeps_order=False)
def tile(A: TracedArray, reps: Any) -> TracedArray:
    counts = as_shape(reps)
    x = reshaped(A, (1,) * (len(counts) - A.ndim) + A.dims)
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        x = x if count == 1 else _repeated(x, axis, count, as_whole=True)
    return x


def _repeated_by(x: TracedArray, axis: int, counts: TracedArray) -> TracedArray:
    if counts.ndim > 1:
        raise ValueError(f"expected one count or a count for each element, got {counts.dims}")
    if counts.kind is Kind.ARRAY:
        check_casting(counts.dtype, INT64, "safe")
    counts = cast(counts, INT64)
    require(counts >= 0, "repeats may not contain negative values")
    if counts.dims in ((), (1,)):
        return _repeated(x, axis, shared_size(counts), as_whole=False)
    counts = conformed(counts, (x.dims[axis],))
    total = shared_size(emit("reduce_sum", counts))
    # A place of the result takes the element after all those whose copies have ended by then.
    ends, ones = emit("cumsum", counts, axis=0), filled(1, INT64, counts.dims)
    ending = emit("scatter_add", filled(0, INT64, (total + 1,)), ones, ends)
    return taken(x, conformed(sliced(emit("cumsum", ending, axis=0), 0, 0, total), (total,)), axis)


@implements(np.repeat, np.ndarray.repeat, keeps_order=False)
def repeat(a: TracedArray, repeats: Any, axis: int | None = None) -> TracedArray:
    x, d = along(a, axis)
    if holds_traced(repeats) and not isinstance(repeats, Size):
        return _repeated_by(x, d, as_traced(repeats))
    if len(counts := as_shape(repeats)) == 1:
        return _repeated(x, d, counts[0], as_whole=False)
    x = conformed(x, replaced(x.dims, d, len(counts)))
    return taken(x, as_traced(np.arange(len(counts)).repeat(repeats)), d)


@implements(np.roll, gives=Gives.ARRAY)
def roll(a: TracedArray, shift: Any, axis: Any = None) -> TracedArray:
    if axis is None:
        return reshaped(roll(flattened(a), shift, 0), a.dims)
    shifts = list(shift) if is_sequence(shift) else [shift]
    axes = [as_axis(d, a.ndim) for d in np.ravel(axis)]
    if 1 not in (len(shifts), len(axes)) and len(shifts) != len(axes):
        raise ValueError(f"expected a shift for each of the axes {axes}, got {len(shifts)}")
    for i in range(max(len(shifts), len(axes))):
        a = _rolled(a, axes[i % len(axes)], shifts[i % len(shifts)])
    return a


def _rolled(x: TracedArray, axis: int, shift: Any) -> TracedArray:
    length = x.dims[axis]
    if length == 0:
        return x
    if isinstance(shift, TracedArray):
        count = length_value(length)
        return taken(x, (positions((length,)) - shift % count) % count, axis)
    cut = -operator.index(shift) % greatest(length, 1)
    # By one, each piece is a slice whatever the length is.
    cut = -shift if abs(shift) <= 1 else cut
    pieces = [sliced(x, axis, cut, None), sliced(x, axis, None, cut)]
    return conformed(joined(pieces, axis), x.dims)
