"""Pairs the leaves of nested containers with the axes that `in_axes` and `out_axes` give them."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from cinn._errors import CinnAxisError, CinnValueError, unexpected
from cinn._jit.flow.forms import contents_of
from cinn._jit.stand_ins import Contents, Deferred, is_a


def _parts(value: Any) -> Contents | None:
    return None if is_a(value, Deferred) else contents_of(value)


def _keys(container: Contents) -> Sequence[Any]:
    has_names = type(container.label) is tuple
    return container.label[1] if has_names else range(len(container.items))


def with_axes(
    option: str, axes: Any, value: Any, path: str, change: Callable[[Any, int | None, str], Any]
) -> Any:
    """`value`, with each leaf replaced by `change(leaf, axis, path)`. None is no leaf.

    An axis stands for all the leaves below it. A container in which none changes stays that object.
    """
    if axes is None and option == "in_axes":
        return value
    parts, spread = _parts(value), _parts(axes)
    if spread is None and axes is not None:
        if axes.__class__ is bool or not hasattr(axes.__class__, "__index__"):
            raise unexpected(f"vmap: {option}", "an int, None or a container of those", axes)
        axes = operator.index(axes)
    if spread and (parts is None or set(_keys(spread)) != set(_keys(parts))):
        got = f"has the keys {list(_keys(parts))}" if parts else "is no container"
        raise CinnValueError.here(
            f"vmap: {option} has axes for the keys {list(_keys(spread))} of {path}, which {got}"
        )
    if parts is None:
        return None if value is None else change(value, axes, path)
    by_key = dict(zip(_keys(spread), spread.items, strict=True)) if spread else {}
    items = [
        with_axes(option, by_key.get(key, axes), item, f"{path}[{key!r}]", change)
        for key, item in zip(_keys(parts), parts.items, strict=True)
    ]
    return value if all(map(operator.is_, items, parts.items)) else parts.make(parts.label, items)


def checked_axis(option: str, axis: int, rank: int, path: str) -> int:
    """`axis`, counted from the first of `rank`."""
    if not -rank <= axis < rank:
        raise CinnAxisError.here(
            f"vmap: {option} names axis {axis} of {path}, which has {rank} dimensions"
        )
    return axis % rank
