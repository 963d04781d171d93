"""Loops, branches and run-time positions on traced arrays. A body must write to no outer array."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from cinn._core import Variable
from cinn._trace.array import Dtype, TracedArray
from cinn._trace.lengths import Length, Shape
from cinn._trace.refusals import active_recording

Arrays: TypeAlias = Sequence[TracedArray]

_SIGNS = {"elementwise_add": 1, "subtract": -1}


def _variables(arrays: Arrays) -> list[Variable]:
    return [x.variable for x in arrays]


def _arrays(variables: Sequence[Variable]) -> list[TracedArray]:
    return list(map(TracedArray, variables))


def _as_region(body: Callable[..., Arrays]) -> Callable[..., list[Variable]]:
    def traced(*arguments: Any) -> list[Variable]:
        with active_recording().known.in_region():
            return _variables(body(*(_arrays(x) if isinstance(x, list) else x for x in arguments)))

    return traced


def for_loop(
    count: Length, body: Callable[[Length, list[TracedArray]], Arrays], initial: Arrays
) -> list[TracedArray]:
    builder = active_recording().builder
    return _arrays(builder.for_loop(0, count, 1, _as_region(body), _variables(initial)))


def while_loop(
    test: Callable[[list[TracedArray]], TracedArray],
    body: Callable[[list[TracedArray]], Arrays],
    initial: Arrays,
) -> list[TracedArray]:
    builder, tested = active_recording().builder, _as_region(lambda carried: [test(carried)])
    return _arrays(builder.while_loop(tested, _as_region(body), _variables(initial)))


def cond(
    predicate: TracedArray, if_true: Callable[[], Arrays], if_false: Callable[[], Arrays]
) -> list[TracedArray]:
    builder = active_recording().builder
    return _arrays(builder.cond(predicate.variable, _as_region(if_true), _as_region(if_false)))


class _Rehearsed(Exception):
    """Leaves a region, which drops its ops."""


def rehearse(
    count: Length, body: Callable[[Length, Arrays], Arrays], initial: Arrays
) -> list[tuple[Shape, Dtype]]:
    """The types that `body` gives as that of a loop from `initial` on. It adds no op."""
    types: list[tuple[Shape, Dtype]] = []

    def once(index: Length, carried: Arrays) -> Arrays:
        types.extend((y.dims, y.dtype) for y in body(index, carried))
        raise _Rehearsed

    with contextlib.suppress(_Rehearsed):
        for_loop(count, once, initial)
    return types


def size_of(x: TracedArray, most: Length | None = None) -> Length:
    """The one integer of `x`. The call fails if it is negative or above `most`."""
    return active_recording().builder.size_of(x.variable, most)


def formula_of(integer: Variable) -> Length:
    """A 0-D integer as a formula. Sums stay sums, so that `k + 3` is known to be 3 above `k`."""
    recording = active_recording()
    if (name := integer.id()) not in recording.integers:
        op = recording.builder.producer(integer)
        terms = op.inputs() if op and op.op_type() in _SIGNS and integer.type() == "int64" else []
        if (
            op
            and terms
            and any(_is_formula(term) for term in terms)
            and not any(term.shape() for term in terms)
        ):
            first, second = map(formula_of, terms)
            recording.integers[name] = first + _SIGNS[op.op_type()] * second
        else:
            recording.integers[name] = recording.builder.integer_of(integer)
        for journal in recording.journals[-1:]:
            journal.forgetters.append(partial(recording.integers.pop, name))
    return recording.integers[name]


def _is_formula(integer: Variable) -> bool:
    op = active_recording().builder.producer(integer)
    return op is not None and op.op_type() in ("fill_constant", "element_count")


def picked(x: TracedArray, *index: Length) -> TracedArray:
    return TracedArray(active_recording().builder.pick(x.variable, index))


def updated(x: TracedArray, starts: Sequence[Length], values: TracedArray) -> TracedArray:
    return TracedArray(active_recording().builder.update(x.variable, starts, values.variable))


def with_room(x: TracedArray, needed: TracedArray) -> TracedArray:
    """If it has fewer rows than that, it more than doubles."""
    return TracedArray(active_recording().builder.with_room(x.variable, needed.variable))


def nonzero(x: TracedArray) -> TracedArray:
    """A row of positions for each axis."""
    return TracedArray(active_recording().builder.nonzero(x.variable))
