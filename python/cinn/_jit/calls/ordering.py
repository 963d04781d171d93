"""Python's ways to order and to search run-time values."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cinn._jit.calls import folding
from cinn._jit.calls.routing import call_numpy
from cinn._jit.context import current
from cinn._jit.flow.branches import Flag, choose, compared, truth
from cinn._jit.flow.iterating import enumerated
from cinn._jit.flow.lists import GrowingList, as_growing
from cinn._jit.stand_ins import is_run_time
from cinn._trace import refusals


def in_order(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    """`sorted`, as a stable sort of the keys."""
    items = folding.as_list(iterable)
    keys = items if key is None else folding.mapped_list(current().hooks.callee(key), items)
    if not is_run_time(keys):
        order = sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)
        return [items[i] for i in order]
    growing, columns = as_growing(items), as_growing(keys)
    if growing is None or columns is None:
        raise refusals.needs_unrolling(
            "a sort of these items by run-time keys", "Order their positions with np.argsort."
        )
    table = columns.as_array()
    table = (table[:, None] if table.ndim == 1 else table)[:: -1 if reverse else 1]
    order = call_numpy(np.arange, table.shape[0])
    for column in reversed(range(table.shape[1])):
        order = order[np.argsort(table[order, column], stable=True)]
    # Sorting the reverse and reversing that keeps equal items in their order.
    result = growing.rearranged((table.shape[0] - 1 - order)[::-1] if reverse else order)
    return result if type(items) is GrowingList else [result[i] for i in range(len(items))]


def sort(items: Any, /, **options: Any) -> None:
    if type(items) is GrowingList:
        items.take_over(in_order(items, **options))
    else:
        items[:] = in_order(items, **options)


def _equal(a: Any, b: Any) -> Flag:
    return a is b or truth(compared(operator.eq, a, b))


def position_of(items: Any, wanted: Any, /) -> Any:
    def search(sink: folding.Sink) -> None:
        def test(pair: tuple[Any, Any]) -> None:
            choose(_equal(pair[1], wanted), lambda: sink(pair[0]), lambda: None, roots=sink)

        folding.feed(sink, enumerated(items), test)

    return folding.first(folding.Stream(search), missing=ValueError("the value is not in the list"))


def count_of(items: Any, wanted: Any, /) -> Any:
    return folding.folded(items, folding.Sink(lambda n, item: n + _equal(item, wanted), 0))


METHODS: dict[str, Callable[..., Any]] = {"sort": sort, "index": position_of, "count": count_of}
