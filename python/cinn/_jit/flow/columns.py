"""Many values of one form as columns: an array for each leaf, with a row for each value."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from cinn._jit.context import DEAD
from cinn._jit.flow.classifying import form_of
from cinn._jit.flow.forms import NOTHING, Array, Fixed, Form, Group, Leaves, Union, join
from cinn._jit.flow.numbers import PYTHON_NUMBERS, Number, as_class
from cinn._jit.stand_ins import is_run_time
from cinn._trace import TracedArray, lengths
from cinn._trace.operands import as_traced
from cinn._trace.primitives import filled, stacked
from cinn._typing import Array as Plain


def common_form(values: Iterable[Any], start: Form = NOTHING) -> Form:
    return functools.reduce(join, (form_of(value).opened() for value in values), start)


def fits_columns(form: Form, may_have_arrays: bool = True) -> bool:
    """Whether values of that form have nothing of the trace's that a call would need."""
    if isinstance(form, Group | Union):
        inner = form.items if isinstance(form, Group) else form.options
        is_plain = isinstance(form, Union) or form.make.__name__ in ("_sequence", "_mapping")
        return is_plain and all(fits_columns(item, may_have_arrays) for item in inner)
    if isinstance(form, Array):
        formulas = (n for n in form.dims if not isinstance(n, int))
        return may_have_arrays and not any(map(lengths.is_run_time, formulas))
    if isinstance(form, Fixed):
        return type(form.value) in (*PYTHON_NUMBERS, str, type(None))
    return form is NOTHING or isinstance(form, Number)


def as_columns(form: Form, values: Sequence[Any]) -> Leaves:
    if not values:
        return [filled(0, x.dtype, (0, *x.dims)) for x in form.leaves(DEAD)]
    if isinstance(form, Number) and not is_run_time(values):
        tags = [form.classes.index(type(value)) for value in values]
        columns = np.array(values, form.dtype), np.array(tags, np.int64)
        return list(map(as_traced, columns[: 1 + (len(form.classes) > 1)]))
    return [stacked(column, 0) for column in zip(*map(form.leaves, values), strict=True)]


def as_table(values: Sequence[Any]) -> Callable[[Any], Any] | None:
    """What indexes numbers, or tuples of numbers, by a run-time value."""
    form = common_form(values)
    if form is NOTHING or not _is_immutable(form) or not fits_columns(form, may_have_arrays=False):
        return None
    columns = as_columns(form, values)
    return (lambda index: form.built(x[index] for x in columns)) if columns else None


def _is_immutable(form: Form) -> bool:
    if isinstance(form, Group):
        is_tuple = isinstance(form.label, type) and issubclass(form.label, tuple)
        return is_tuple and all(map(_is_immutable, form.items))
    return all(map(_is_immutable, getattr(form, "options", ())))


def as_one_array(form: Form, columns: Iterator[TracedArray]) -> TracedArray | None:
    """As `np.array` of the values gives it, if they are numbers, arrays or sequences of those."""
    if isinstance(form, Number | Array):
        first, *_ = [next(columns) for _ in form.leaves(DEAD)]
        return first
    if not (isinstance(form, Group) and form.label in (tuple, list) and form.items):
        return None
    parts: list[Any] = [as_one_array(item, columns) for item in form.items]
    if any(part is None for part in parts):
        return None
    dtype = np.result_type(*(part.dtype for part in parts))
    return stacked([as_traced(part, dtype) for part in parts], 1)


def decoded(form: Form, count: int, *columns: Plain) -> list[Any]:
    """The real values, from the columns that a call has given."""
    remaining = iter(columns)

    def values(form: Form) -> list[Any]:
        if isinstance(form, Array):
            return [row.copy() for row in next(remaining)]
        if isinstance(form, Number):
            numbers: Any = next(remaining)
            if len(form.classes) == 1:
                return list(numbers.tolist() if form.classes[0] in PYTHON_NUMBERS else numbers)
            return list(map(functools.partial(as_class, form.classes), next(remaining), numbers))
        if isinstance(form, Union):
            selectors, options = next(remaining), list(map(values, form.options))
            return [options[selector][i] for i, selector in enumerate(selectors)]
        if isinstance(form, Group):
            parts = list(map(values, form.items))
            return [form.make(form.label, [part[i] for part in parts]) for i in range(count)]
        return [getattr(form, "value", None)] * count

    return values(form)
