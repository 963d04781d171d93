"""Runs a routine or a library step on a permuted array without transposing its memory."""

import operator
from collections.abc import Callable
from typing import TypeAlias

from cinn._trace.array import TracedArray
from cinn._trace.operands import as_axis
from cinn._trace.orders import as_stored
from cinn._trace.primitives import copied, emit, inverse_permutation, transposed

PlaceOfAxis: TypeAlias = Callable[[int], int]
"""An axis that has moved counts from the end, as a library step's must under `cinn.vmap`."""


def where_it_lies(
    a: TracedArray, step: Callable[[TracedArray, PlaceOfAxis], TracedArray]
) -> TracedArray:
    """`step` gets `a` with its axes in the order of memory, and must keep their number."""
    if not a.order:
        return step(a, operator.index)
    order = as_stored(a, range(a.ndim))
    result = step(transposed(a, order), lambda axis: order.index(as_axis(axis, a.ndim)) - a.ndim)
    return copied(transposed(result, inverse_permutation(order)))


def emit_along(
    op: str, x: TracedArray, *others: TracedArray, axis: int, **options: object
) -> TracedArray:
    """For an op that works along an axis of its first operand."""
    return where_it_lies(
        x, lambda y, place_of: emit(op, y, *others, axis=place_of(axis), **options)
    )
