"""The order in which NumPy would store the axes of an array that comes from a permuted argument.

It changes no value. A result that keeps the order of its operands is written without transposing.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from cinn._trace.array import Order, TracedArray
from cinn._trace.lengths import Shape


def as_kept(axes: Iterable[int], shape: Shape) -> Order:
    """The `Order` of these axes, from the outermost on. Where those of length 1 go is moot."""
    long = [d for d in axes if shape[d] != 1]
    return () if long == sorted(long) else tuple(long)


def as_stored(x: TracedArray, axes: Iterable[int]) -> tuple[int, ...]:
    """These axes, from the outermost in memory on. Merging them in this order moves no element."""
    return tuple(sorted(axes, key=lambda d: x.order.index(d) if d in x.order else -1))


def order_of_reshape(x: TracedArray, shape: Shape) -> Order:
    """It is lost unless the reshape only adds or drops axes of length 1."""
    if not x.order or [n for n in x.dims if n != 1] != [n for n in shape if n != 1]:
        return ()
    moved = dict(zip(_long_axes(x.dims), _long_axes(shape), strict=True))
    return as_kept((moved[d] for d in x.order), shape)


def shared_order(arguments: Iterable[object], shape: Shape) -> Order:
    """For a new array: the order of the arguments that have its rank, unless one contradicts it."""
    operands = [
        (x.order, x.dims) if isinstance(x, TracedArray) else ((), x.shape)
        for x in _arrays_in(arguments)
        if x.ndim == len(shape)
    ]
    if not (order := max((own for own, _ in operands), key=len, default=())):
        return ()
    for own, dims in operands:
        axes = list(own) or _long_axes(dims)
        if len(axes) > 1 and axes != [d for d in order if d in axes]:
            return ()
    return as_kept(order, shape) if set(_long_axes(shape)) <= set(order) else ()


def stacked_order(arguments: Iterable[object], shape: Shape) -> Order:
    """If `shape` stacks the arrays of the first argument, they keep their order."""
    pieces = next(iter(arguments), None)
    if not (isinstance(pieces, list) and pieces and isinstance(pieces[0], TracedArray)):
        return ()
    dims = pieces[0].dims
    for axis in reversed(range(len(shape))):
        if shape == (*dims[:axis], len(pieces), *dims[axis:]):
            order = [d + (d >= axis) for d in shared_order(pieces, dims)]
            return as_kept([*order[:axis], axis, *order[axis:]], shape) if order else ()
    return ()


def _long_axes(shape: Sequence[object]) -> list[int]:
    return [d for d, n in enumerate(shape) if n != 1]


def _arrays_in(arguments: Iterable[object]) -> Iterator[Any]:
    for value in arguments:
        items = value if isinstance(value, list | tuple) else [value]
        yield from (x for x in items if issubclass(type(x), TracedArray | np.ndarray))
