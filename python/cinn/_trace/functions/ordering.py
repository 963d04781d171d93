"""Sorts and partitions."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cinn._trace.array import Operand, TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import INT64
from cinn._trace.implements import Gives, as_destination, implements
from cinn._trace.lengths import least, product, provably_at_most
from cinn._trace.operands import along, as_traced, flattened, holds_traced
from cinn._trace.permuted import emit_along
from cinn._trace.primitives import cast, length_value, require

# A row of this length is sorted as fast as it is partitioned, and in a loop a sort may be inlined.
_LONGEST_SORTED = 64


def _check_options(kind: Any, order: Any, stable: bool | None) -> None:
    """NumPy checks them. A stable sort serves for every kind, and no traced dtype has fields."""
    np.empty(0).sort(kind=kind, order=order, stable=stable)


@implements(np.sort)
def sort(
    a: TracedArray,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> TracedArray:
    _check_options(kind, order, stable)
    x, d = along(a, axis, takes_0d=False)
    return emit_along("sort", x, axis=d, is_ascend=not descending)


def partitioned(x: TracedArray, places: TracedArray, axis: int = -1) -> TracedArray:
    """With the values of a sort at `places`, none larger before them and none smaller after."""
    if provably_at_most(x.dims[axis], _LONGEST_SORTED):
        return sort(x, axis)
    return emit_along("partition", x, flattened(cast(places, INT64)), axis=axis)


def _partition_order(x: TracedArray, places: TracedArray, axis: int) -> TracedArray:
    return emit_along("argpartition", x, flattened(cast(places, INT64)), axis=axis)


@implements(np.argsort, np.ndarray.argsort, keeps_order=False)
def argsort(
    a: TracedArray,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> TracedArray:
    _check_options(kind, order, stable)
    x, d = along(a, axis)
    return cast(emit_along("argsort", x, axis=d, is_ascend=not descending), INT64)


@implements(np.ndarray.sort, gives=Gives.ITS_OWN)
def sort_in_place(
    a: Operand,
    axis: int = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
) -> None:
    as_destination(a).assign(sort(a, operator.index(axis), kind, order, stable=stable))


def _as_places(a: TracedArray, kth: Any, axis: int, kind: Any, order: Any) -> TracedArray:
    places = as_traced(kth) if holds_traced(kth) else np.asarray(kth)
    np.empty(1).partition(np.zeros((1,) * places.ndim, places.dtype), kind=kind, order=order)
    # NumPy does not check the places in an empty array.
    problem, length, count = "kth is out of bounds", a.dims[axis], product(a.dims)
    if isinstance(places, TracedArray):
        is_inside = (places >= -length_value(length)) & (places < length_value(length))
        require(is_inside | (length_value(count) == 0), problem)
    elif places.size:
        needed = max(int(places.max()) + 1, -int(places.min()))
        require_at_most(least(count, 1) * needed, length, problem)
    return as_traced(places)


def _enter_partition(arrange: Callable[..., TracedArray], *functions: object) -> None:
    @implements(*functions, keeps_order=arrange is partitioned)
    def partition(
        a: TracedArray,
        kth: Any,
        axis: int | None = -1,
        kind: str = "introselect",
        order: Any = None,
    ) -> TracedArray:
        x, d = along(a, axis, takes_0d=arrange is not partitioned)
        return arrange(x, _as_places(x, kth, d, kind, order), d)


_enter_partition(partitioned, np.partition)
_enter_partition(_partition_order, np.argpartition, np.ndarray.argpartition)
