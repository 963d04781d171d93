"""The built-in functions and classes that look at a value's class, length or number."""

import dataclasses
import functools
import itertools
import math
import operator
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from cinn._jit.calls import folding, members, numbers, ordering
from cinn._jit.calls.routing import call_numpy, checked_errstate
from cinn._jit.context import current
from cinn._jit.flow import iterating
from cinn._jit.flow.branches import Flag, compared, distribute, either, negated, truth
from cinn._jit.flow.lists import GrowingList, Queue
from cinn._jit.flow.twins import twin_flag
from cinn._jit.outside.instances import Instance, attributes_of
from cinn._jit.stand_ins import Either, StandIn, is_a, is_run_time, length_of
from cinn._trace import Kind, TracedArray, refusals


def _by_option(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that looks at its first argument, and not into it."""

    def call(value: Any, /, *others: Any, **options: Any) -> Any:
        if type(value) is not Either:
            return function(value, *others, **options)
        return distribute(lambda option: function(option, *others, **options), value)

    return call


def _is_instance(value: Any, kinds: Any) -> bool:
    if is_a(value, TracedArray | StandIn):
        return issubclass(value.__class__, current().hooks.unrouted(kinds))
    return isinstance(value, current().hooks.unrouted(kinds))


def _type_of(value: Any, *rest: Any) -> Any:
    return (
        type(value, *rest)
        if rest
        else value.__class__
        if is_a(value, TracedArray | StandIn)
        else type(value)
    )


def _has_attribute(value: Any, name: str) -> bool:
    if is_a(value, TracedArray | StandIn) and not is_a(value, Instance):
        return hasattr(value.__class__, name)
    return hasattr(members.owner(value), name)


def _get_attribute(value: Any, name: str, *default: Any) -> Any:
    if default and not _has_attribute(value, name):
        return default[0]
    return getattr(members.owner(value), name)


def _converting(kind: type, traced: Callable[..., Any]) -> Callable[..., Any]:
    def convert(*args: Any, **kwargs: Any) -> Any:
        if (
            args
            and is_a(args[0], Instance)
            and (own := getattr(type(args[0]), f"__{kind.__name__}__", None))
        ):
            return own(args[0])
        return (traced if is_run_time((args, kwargs)) else kind)(*args, **kwargs)

    return functools.partial(distribute, convert)


def _range(*bounds: Any) -> Any:
    return iterating.Range(*bounds) if is_run_time(bounds) and len(bounds) <= 3 else range(*bounds)


def _index(value: Any) -> Any:
    is_traced = is_a(value, TracedArray) and value.known is None and value.dtype.kind in "iu"
    return numbers.to_int(value) if is_traced else operator.index(value)


def _next(iterator: Any, *default: Any) -> Any:
    if type(iterator) is folding.Stream:
        return folding.first(iterator, *default)
    return next(iterating.checked_iterator(iterator), *default)


def _replace(instance: Any, /, **changes: Any) -> Any:
    kind = instance.__class__
    kept = {
        f.name: getattr(instance, f.name)
        for f in dataclasses.fields(kind)
        if f.init and f.name not in changes
    }
    return current().hooks.callee(kind)(**kept, **changes)


def _as_dict(value: Any) -> Any:
    if dataclasses.is_dataclass(value.__class__):
        return {
            f.name: _as_dict(getattr(value, f.name)) for f in dataclasses.fields(value.__class__)
        }
    return value.copy() if is_a(value, TracedArray) and value.kind is Kind.ARRAY else value


def _variables(*value: Any) -> Any:
    if not value or not is_a(value[0], Instance):
        raise refusals.refuse("vars() of anything but an instance", "Name the variables.")
    return attributes_of(value[0])


def _new_array(shape: Any, dtype: Any = float, *, order: Any = "C") -> Any:
    return call_numpy(np.empty, shape, dtype, order or "C")


def _refuse_nditer(*_: object, **__: object) -> None:
    raise refusals.refuse("np.nditer", "Write: for index in np.ndindex(x.shape), and use x[index].")


def _indices_in(*shape: Any) -> Any:
    lengths = shape[0] if len(shape) == 1 and shape[0].__class__ is tuple else shape
    return iterating.crossed(*map(_range, lengths))


def _enumerate_elements(array: Any) -> Any:
    indices = _indices_in(array.shape).take()
    return iterating.Cursor(indices.count, lambda i: (at := indices.at(i), array[at]), array)


def _vectorized(pyfunc: Any, otypes: Any = None) -> Callable[..., Any]:
    """As in NumPy, the first result decides the dtype if none is given."""

    def call(*args: Any) -> Any:
        arrays = call_numpy(np.broadcast_arrays, *args)
        flat = [x.reshape(-1) for x in arrays]

        def result_at(i: Any) -> Any:
            return current().hooks.callee(pyfunc)(*(x[i].item() for x in flat))

        dtype = otypes[0] if otypes else call_numpy(np.asarray, _with_one_class(result_at(0))).dtype
        out = call_numpy(np.zeros, flat[0].shape, dtype)
        folding.for_each(
            _range(flat[0].shape[0]), lambda i: out.__setitem__(i, result_at(i)), (pyfunc, out)
        )
        return out.reshape(arrays[0].shape)

    return call


def _with_one_class(number: Any) -> Any:
    if is_a(number, TracedArray) and number.storage in current().classes:
        raise refusals.refuse(
            "np.vectorize of a function whose result's class varies", "Give otypes."
        )
    return number


def is_same(left: Any, right: Any) -> Flag:
    """`left is right`."""
    if type(left) is Either or type(right) is Either:
        one, other = (left, right) if type(left) is Either else (right, left)
        return distribute(lambda option: is_same(option, other), one)  # type: ignore[no-any-return]
    for one, other in (left, right), (right, left):
        if type(other) is bool and is_a(one, TracedArray) and one.__class__ is bool:
            return one if other else negated(one)
    if (
        is_a(left, TracedArray)
        and is_a(right, TracedArray)
        and (flag := twin_flag(left, right)) is not None
    ):
        return TracedArray(flag.variable, Kind.NUMBER)
    return left is right


def is_in(item: Any, items: Any) -> Flag:
    """`item in items`."""
    if type(item) is Either or type(items) is Either:
        return distribute(is_in, item, items)  # type: ignore[no-any-return]
    if is_a(items, TracedArray):
        return truth((items == item).any())
    if items.__class__ is range and is_run_time((item, items)):
        offset, steps = item - items.start, (item - items.start) // items.step
        return truth((offset % items.step == 0) & (steps >= 0) & (steps < length_of(items)))
    is_searched = items.__class__ in (list, tuple, set, frozenset, deque)
    if is_searched and (
        is_run_time(item) or type(items) is GrowingList or is_run_time(list(items))
    ):
        sink = folding.Sink(
            lambda _, x: either(is_same(x, item), lambda: truth(compared(operator.eq, x, item))),
            False,
            is_final=truth,
        )
        folding.feed(sink, items, sink)
        return sink.state["value"]  # type: ignore[no-any-return]
    return item in items


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    len: _by_option(length_of),
    isinstance: _by_option(_is_instance),
    type: _by_option(_type_of),
    hasattr: _by_option(_has_attribute),
    getattr: _by_option(_get_attribute),
    setattr: _by_option(lambda value, name, new: setattr(members.owner(value), name, new)),
    ord: _by_option(ord),
    vars: _variables,
    bool: lambda value=False: truth(value),
    int: _converting(int, numbers.to_int),
    float: _converting(float, numbers.to_float),
    complex: _converting(complex, numbers.to_complex),
    range: functools.partial(distribute, _range),
    list: folding.as_list,
    sorted: ordering.in_order,
    next: _next,
    deque: lambda items=(), maxlen=None: Queue(items) if maxlen is None else deque(items, maxlen),
    enumerate: iterating.enumerated,
    zip: iterating.zipped,
    reversed: iterating.reversed_items,
    itertools.count: iterating.counted,
    itertools.product: iterating.crossed,
    math.prod: folding.product,
    operator.index: _index,
    dataclasses.replace: _replace,
    dataclasses.asdict: _as_dict,
    dataclasses.astuple: lambda value: tuple(_as_dict(value).values()),
    dataclasses.is_dataclass: lambda value: dataclasses.is_dataclass(
        value if is_a(value, type) else value.__class__
    ),
    np.ndarray: _new_array,
    np.nditer: _refuse_nditer,
    np.ndindex: _indices_in,
    np.ndenumerate: _enumerate_elements,
    np.vectorize: _vectorized,
    np.errstate: checked_errstate,
    **folding.FUNCTIONS,
}
