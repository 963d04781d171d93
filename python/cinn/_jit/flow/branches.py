"""`if`, `and`, `or`, `not` and conditional expressions on run-time values."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from cinn._jit.context import UNBOUND, current
from cinn._jit.flow.classifying import form_of
from cinn._jit.flow.forms import join
from cinn._jit.flow.numbers import is_number
from cinn._jit.flow.scopes import Run, Scope
from cinn._jit.flow.slots import Slots
from cinn._jit.stand_ins import Either, StandIn, is_a, leaves_of, length_of, mapped
from cinn._trace import Kind, TracedArray, regions
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import BOOL
from cinn._trace.lengths import product
from cinn._trace.primitives import cast, emit, reshaped, select

Flag: TypeAlias = bool | TracedArray
Block: TypeAlias = Callable[[], Any]


def truth(value: Any) -> Flag:
    """`bool(value)`, which only a call may know."""
    if is_a(value, TracedArray) and value.known is None:
        if value.kind is Kind.NUMBER:
            return value if value.dtype == BOOL else value != 0  # type: ignore[no-any-return]
        problem = f"the truth value of an array of shape {value.dims} is ambiguous: use any or all"
        require_equal(product(value.dims), 1, problem)
        return TracedArray(cast(reshaped(value, ()), BOOL).variable, Kind.NUMBER)
    if type(value) is Either:
        return distribute(truth, value)  # type: ignore[no-any-return]
    if is_a(value, StandIn) and (method := getattr(type(value), "__bool__", None)):
        return truth(method(value))
    if is_a(value, StandIn) and hasattr(type(value), "__len__"):
        return truth(length_of(value))
    return bool(value)


def negated(flag: Flag) -> Flag:
    if type(flag) is bool:
        return not flag
    return TracedArray(emit("logical_not", flag).variable, Kind.NUMBER)


def choose(
    test: Any, if_true: Block, if_false: Block, ignored: Iterable[str] = (), roots: object = ()
) -> Any:
    """Gives what the block gives. `roots` leads to the state of blocks that are not the user's."""
    if type(test) is bool:
        return if_true() if test else if_false()
    scope = Scope([if_true, if_false, roots], ignored)
    # What follows a block that raises need not be in a region, so its values stay as they are.
    if (first := scope.record(if_true, defers_errors=True)).error:
        _raise_if(test, first)
        return if_false()
    if (second := scope.record(if_false, defers_errors=True)).error:
        _raise_if(negated(test), second)
        scope.replay(first)
        return scope.take_result()
    slots = Slots(scope)
    slots.cover([first.outcome, second.outcome], is_loop=False)

    def replayed(run: Run) -> regions.Arrays:
        with scope.entered():
            scope.replay(run)
            return [TracedArray(leaf.variable) for leaf in slots.leaves()]

    results = regions.cond(test, *(functools.partial(replayed, run) for run in (first, second)))
    slots.assign(results, getattr(if_true, "__code__", None))
    return scope.take_result()


def _raise_if(test: Any, run: Run) -> None:
    def failure() -> regions.Arrays:
        for instruction in run.instructions:
            current().recording.builder.append_instruction(instruction)
        return []

    regions.cond(test, failure, list)


def picked(test: Flag, if_true: Any, if_false: Any) -> Any:
    """For values that exist already. Numbers then need no region."""
    if type(test) is bool or not (is_number(if_true) and is_number(if_false)):
        return choose(test, lambda: if_true, lambda: if_false, roots=(if_true, if_false))
    form = join(form_of(if_true), form_of(if_false))
    pairs = zip(form.leaves(if_true), form.leaves(if_false), strict=True)
    return form.built(select(test, *pair) for pair in pairs)


def compared(relation: Any, a: Any, b: Any) -> Any:
    """`relation(a, b)`. Tuples compare by their first items that differ."""
    if not (is_a(a, tuple) and is_a(b, tuple)):
        return relation(a, b)
    if not a or not b:
        return relation(len(a), len(b))
    is_tie = a[0] is b[0] or truth(compared(operator.eq, a[0], b[0]))
    rest = functools.partial(compared, relation, a[1:], b[1:])
    if relation in (operator.eq, operator.ne):
        return choose(is_tie, rest, lambda: relation is operator.ne)
    return choose(is_tie, rest, lambda: truth(compared(relation, a[0], b[0])))


def both(first: Any, second: Block) -> Any:
    is_flag = first.__class__ is bool
    return choose(truth(first), second, lambda: False if is_flag else first, roots=first)


def either(first: Any, second: Block) -> Any:
    is_flag = first.__class__ is bool
    return choose(truth(first), lambda: True if is_flag else first, second, roots=first)


def distribute(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls `function` with each option of each `Either` among the arguments, in a branch each."""
    found = next((x for x in leaves_of((args, kwargs)) if type(x) is Either), None)
    if found is None:
        return function(*args, **kwargs)

    def with_option(option: Any) -> Any:
        if option is UNBOUND:
            raise UnboundLocalError("a variable or attribute has no value on this way through")
        new_args, new_kwargs = mapped((args, kwargs), lambda x: option if x is found else x)
        return distribute(function, *new_args, **new_kwargs)

    def starting_at(position: int) -> Any:
        this = functools.partial(with_option, found.options[position])
        if position == len(found.options) - 1:
            return this()
        rest = functools.partial(starting_at, position + 1)
        return choose(truth(found.selector == position), this, rest, roots=(function, args, kwargs))

    return starting_at(0)
