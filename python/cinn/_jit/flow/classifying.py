"""Finds the form of a value."""

import functools
from collections.abc import Callable
from typing import Any

from cinn._jit.context import DEAD
from cinn._jit.flow.forms import NOTHING, Array, Fixed, Form, Group, contents_of, join
from cinn._jit.flow.numbers import Number, is_number
from cinn._jit.stand_ins import Contents, Deferred, Either, is_a
from cinn._trace import TracedArray


def form_of(value: Any, is_older: Callable[[object], bool] = lambda value: False) -> Form:
    """`is_older` tells the values that outlive the region, and so can keep their identity."""

    def group(found: Contents, *originals: object) -> Form:
        items = tuple(form_of(item, is_older) for item in found.items)
        return Group(found.make, found.label, items, originals)

    if value is DEAD:
        return NOTHING
    if is_number(value) and not is_a(value, TracedArray):
        return Fixed(value, lambda: Number.of(value))
    if is_a(value, TracedArray):
        own = (
            Number.of(value)
            if is_number(value)
            else Array(value.dtype, value.ndim, value.layout, value.dims)
        )
        return Fixed(value, lambda: own) if is_older(value) else own
    if type(value) is Either:
        return functools.reduce(join, (form_of(option, is_older) for option in value.options))

    def by_contents(*originals: object) -> Form:
        if own_form := getattr(type(value), "_form", None):
            return own_form(value, originals)  # type: ignore[no-any-return]
        return group(found, *originals) if (found := contents_of(value)) else Fixed(value)

    if not is_a(value, tuple | Deferred) and is_older(value):
        return Fixed(value, lambda: by_contents(value))
    return by_contents()
