"""Changes of shape that more than one kind of model has."""

import functools
import operator
from collections.abc import Sequence

from cinn._model.values import fixed_now, known_number, lengths_in
from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import FLOAT64, INT64, is_integer
from cinn._trace.lengths import (
    Formula,
    Length,
    Shape,
    count_of_steps,
    greatest,
    is_run_time,
    least,
    product,
    provably_at_most,
)
from cinn._trace.operands import as_axes
from cinn._trace.primitives import (
    cast,
    emit,
    length_value,
    masked,
    positions,
    require,
    reshaped,
    saturated,
    select,
    transposed,
)
from cinn._trace.regions import size_of

_ZERO_STEP = "expected a step that is not zero, got 0"


def reshape(x: TracedArray, shape: Sequence[Length], zero_copies: bool = False) -> TracedArray:
    """One length may be -1. With `zero_copies`, a 0 stands for the length that `x` has there."""
    if any(is_run_time(n) and not provably_at_most(0, n) for n in shape):
        return reshaped(x, _resolved_in_each_call(x.dims, shape, zero_copies))
    if zero_copies:
        shape = [_copied_if_zero(n, x.dims, d) for d, n in enumerate(shape)]
    return reshaped(x, tuple(shape))


def _resolved_in_each_call(old: Shape, shape: Sequence[Length], zero_copies: bool) -> Shape:
    """Each length that data decides, and a -1 beside it, gets a new symbol for what it means."""
    lengths = []
    for d, n in enumerate(shape):
        length = length_value(n)
        copies = zero_copies and d < len(old)
        lengths.append(select(length == 0, length_value(old[d]), length) if copies else length)
    others = functools.reduce(operator.mul, (masked(n, n != -1, 1) for n in lengths))
    rest = length_value(product(old)) // masked(others, others > 0, 1)
    return tuple(
        size_of(select(length == -1, rest, length))
        if is_run_time(n) or n == -1
        else _copied_if_zero(n, old, d)
        if zero_copies
        else n
        for d, (n, length) in enumerate(zip(shape, lengths, strict=True))
    )


def _copied_if_zero(length: Length, old: Shape, axis: int) -> Length:
    """A formula stays as it is, and the code refuses a call in which it would stand for another.

    To choose in each call would make all later formulas longer, for the sake of empty arrays.
    """
    if isinstance(length, Formula) and axis < len(old) and length != old[axis]:
        message = "reshape: a length that is computed as 0 or less cannot stand for another"
        require_at_most(least(old[axis], 1), least(length, 1), message)
    return old[axis] if length == 0 else length


def squeeze(x: TracedArray, axes: Sequence[int] | None) -> TracedArray:
    """Without `axes`, all those that have length 1 in the call that is traced."""
    if axes is None:
        axes = [d for d, n in enumerate(x.dims) if fixed_now(_distance_from_one(n)) == 0]
    dropped = as_axes(axes, x.ndim)
    if any(isinstance(x.dims[d], int) and x.dims[d] != 1 for d in dropped):
        raise ValueError(f"expected length 1 along the axes {axes}, got {x.dims}")
    return reshaped(x, tuple(n for d, n in enumerate(x.dims) if d not in dropped))


def _distance_from_one(length: Length) -> Length:
    """0 or 1, so that all other lengths share their code."""
    return least(greatest(length - 1, 1 - length), 1)


def unsqueeze(x: TracedArray, axes: Sequence[int]) -> TracedArray:
    """The axes are those of the result."""
    rank = x.ndim + len(axes)
    added, lengths = as_axes(axes, rank), iter(x.dims)
    return reshaped(x, tuple(1 if d in added else next(lengths) for d in range(rank)))


def count_in_range(start: TracedArray, stop: TracedArray, step: TracedArray) -> Length:
    """The length of `np.arange` for these 0-D arrays."""
    if known_number(step) == 0:
        raise ValueError(_ZERO_STEP)
    if known_number(step) is None:
        require(step != 0, _ZERO_STEP)
    if is_integer(stop.dtype) and (stride := known_number(step)) is not None:
        return count_of_steps(lengths_in(start)[0], lengths_in(stop)[0], stride)
    if is_integer(stop.dtype):
        first, last, stride = (cast(x, INT64) for x in (start, stop, step))
        count = -((first - last) // masked(stride, stride != 0, 1))
        return size_of(masked(count, count > 0, 0))
    if (known_number(start), known_number(step)) == (0, 1):  # Its stop may be a length.
        count = saturated(emit("ceil", stop), INT64)
    else:
        first, last, stride = (cast(x, FLOAT64) for x in (start, stop, step))
        count = saturated(emit("ceil", masked((last - first) / stride, stride != 0, 0)), INT64)
    return greatest(lengths_in(count)[0], 0)


def arange(start: TracedArray, stop: TracedArray, step: TracedArray, dtype: Dtype) -> TracedArray:
    """Its elements are computed in `dtype`."""
    start, stop, step = (reshaped(x, ()) for x in (start, stop, step))
    steps = cast(positions((count_in_range(start, stop, step),)), dtype)
    steps = steps if known_number(step) == 1 else steps * cast(step, dtype)
    return steps if known_number(start) == 0 else steps + cast(start, dtype)


def depth_to_space(x: TracedArray, block: int, depth_first: bool) -> TracedArray:
    """With `depth_first`, a channel's number is its block's position and then its new channel."""
    batch, channels, height, width = x.dims
    depth = channels // (block * block)
    split: Shape = (block, block, depth) if depth_first else (depth, block, block)
    order = (0, 3, 4, 1, 5, 2) if depth_first else (0, 1, 4, 2, 5, 3)
    y = transposed(reshaped(x, (batch, *split, height, width)), order)
    return reshaped(y, (batch, depth, height * block, width * block))


def space_to_depth(x: TracedArray, block: int, depth_first: bool) -> TracedArray:
    batch, channels, height, width = x.dims
    y = reshaped(x, (batch, channels, height // block, block, width // block, block))
    y = transposed(y, (0, 3, 5, 1, 2, 4) if depth_first else (0, 1, 3, 5, 2, 4))
    return reshaped(y, (batch, channels * block * block, height // block, width // block))


def reversed_along(x: TracedArray, axes: Sequence[int]) -> TracedArray:
    return emit("reverse", x, axis=list(axes)) if axes and x.ndim else x
