"""Traces a call of a function under `cinn.vmap`, as a `map` over its examples."""

import contextlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cinn._core import Operation, Variable
from cinn._errors import CinnTraceError, CinnValueError, Error, assertion_message, unexpected
from cinn._jit import hooks
from cinn._jit.context import current
from cinn._jit.flow import twins
from cinn._jit.flow.numbers import is_number
from cinn._jit.flow.scopes import Scope
from cinn._jit.outside.effects import in_vmap
from cinn._jit.stand_ins import Either, is_a
from cinn._trace import TracedArray, refusals
from cinn._trace.lengths import Length, common_length, is_run_time
from cinn._trace.operands import as_traced
from cinn._trace.primitives import copied, emit, stretched, transposed
from cinn._trace.recording import now
from cinn._trace.regions import picked
from cinn._trace.storage import Layout
from cinn._transforms.axes import checked_axis, with_axes

_CHANGE = "a change to an array or an object that the examples share"


@dataclass
class _Mapped:
    """An array among the arguments or the results, which has or gets an axis of examples."""

    array: TracedArray
    axis: int | None
    path: str


def _moved(x: TracedArray, source: int, destination: int) -> TracedArray:
    order = [d for d in range(x.ndim) if d != source]
    order.insert(destination, source)
    return transposed(x, order)


def _as_array(value: Any, subject: str) -> TracedArray:
    if type(value) is Either:
        raise refusals.needs_unrolling(
            f"{subject} under cinn.vmap, whose class depends on the way that a call takes",
            "Give it the same dtype and rank on every way.",
        )
    if not (is_a(value, TracedArray | np.ndarray) or is_number(value)):
        raise unexpected(f"vmap: {subject}", "an array or a number", value)
    return as_traced(value)


def _count_of(arguments: list[_Mapped]) -> Length:
    if not arguments:
        raise CinnValueError.here("vmap: expected in_axes to map at least one array, got none")
    lengths = [x.array.dims[x.axis or 0] for x in arguments]
    if (count := common_length(lengths)) is None:
        raise CinnValueError.here(_mismatch(arguments))
    return count


def _mismatch(arguments: list[_Mapped]) -> str:
    listed = (f"{x.array.dims[x.axis or 0]} along axis {x.axis} of {x.path}" for x in arguments)
    return f"vmap: expected mapped axes of one length, got {', '.join(listed)}"


@contextlib.contextmanager
def _without_effects(scope: Scope) -> Iterator[None]:
    """Enters `scope`, and refuses all that the block does to what is older than it."""
    effects, recording = scope.context.effects, scope.context.recording
    refused: dict[Hashable, Error] = {}

    def note_line(identity: Hashable) -> None:
        refused[identity] = refusals.prepared(*in_vmap(_CHANGE), CinnTraceError)

    outer = effects.is_mapping, recording.on_change
    effects.is_mapping, recording.on_change = True, note_line
    try:
        with scope.entered() as made:
            yield
            twins.settle(made)
            changes, written = scope.outcome()
    finally:
        effects.is_mapping, recording.on_change = outer
    for identity in [*written, *(change.place.identity for change in changes)]:
        if identity in refused:
            recording.refusal = recording.refusal or refused[identity]
            raise refused[identity]
    if changes or written:
        raise refusals.refuse(
            *in_vmap(f"a store to {changes[0].place.name}" if changes else _CHANGE)
        )


class _Call:
    def __init__(self, fn: Any, in_axes: Any, out_axes: Any, args: Any, kwargs: Any) -> None:
        self._fn, self._out_axes = fn, out_axes
        self._given = {"args": args, "kwargs": kwargs}
        self._in_axes = {"args": in_axes, "kwargs": 0}
        self._arguments: list[_Mapped] = []
        self._results: list[_Mapped] = []
        self._written: list[tuple[TracedArray, _Mapped]] = []  # Arguments, and their examples.
        self._result: Any = None

    def run(self) -> Any:
        self._with_arguments(self._note_argument)
        count = _count_of(self._arguments)
        variables = self._appended(self._map(count))
        mapped = [*self._results, *(example for _, example in self._written)]
        arrays = iter([_delivered(x, y, count) for x, y in zip(mapped, variables, strict=True)])
        result = self._with_results(lambda *_: next(arrays))
        for argument, _ in self._written:
            argument[...] = next(arrays)
        return result

    def _map(self, count: Length) -> Operation:
        """The op, which is not yet in the program."""
        scope = Scope([self._fn, self._given])
        body = partial(self._body, scope, [self._stack_of(x, count) for x in self._arguments])
        return scope.context.recording.builder.map_over(count, body)

    def _appended(self, op: Operation) -> list[Variable]:
        recording = current().recording
        # Only the batched form shows whether a result, or its length, is the same for all examples.
        if not any(x.axis is None or any(map(is_run_time, x.array.dims)) for x in self._results):
            # A gradient needs the values within the map, and would compute them again.
            if recording.differentiates:
                return recording.builder.expand_map(op, False)
            return recording.builder.append_map(op)
        try:
            return recording.builder.expand_map(op, True)
        except ValueError as error:
            if not str(error).startswith("map: expected results of one shape"):
                raise
            raise refusals.needs_unrolling(
                "a result under cinn.vmap whose length may differ between the examples",
                "Give it one length for all examples, as np.where(mask, x, 0) does for x[mask].",
            ) from None

    def _with_arguments(self, change: Any) -> list[Any]:
        pairs = self._given.items()
        return [with_axes("in_axes", self._in_axes[name], x, name, change) for name, x in pairs]

    def _with_results(self, change: Any) -> Any:
        return with_axes("out_axes", self._out_axes, self._result, "result", change)

    def _note_argument(self, value: Any, axis: int, path: str) -> Any:
        array = _as_array(value, f"{path}, which in_axes maps")
        self._arguments.append(
            _Mapped(array, checked_axis("in_axes", axis, array.ndim, path), path)
        )
        return value

    def _note_result(self, value: Any, axis: int | None, path: str) -> Any:
        array = _as_array(value, path)
        if axis is not None:
            axis = checked_axis("out_axes", axis, array.ndim + 1, path)
        self._results.append(_Mapped(array, axis, path))
        return value

    def _stack_of(self, argument: _Mapped, count: Length) -> TracedArray:
        stack = _moved(TracedArray(argument.array.variable), argument.axis or 0, 0)
        if stack.dims[0] == count:
            return stack
        message = assertion_message(ValueError, _mismatch(self._arguments))
        return emit("ensure_shape", stack, shape=(count, *stack.dims[1:]), message=message)

    def _body(self, scope: Scope, stacks: list[TracedArray], index: Length) -> list[Variable]:
        with _without_effects(scope):
            start = now()
            examples = [copied(picked(x, index), Layout.CONTIGUOUS, scalar=True) for x in stacks]
            left = iter(examples)
            args, kwargs = self._with_arguments(lambda *_: next(left))
            self._result = hooks.unrouted(hooks.callee(self._fn)(*args, **kwargs))
            self._with_results(self._note_result)
            outputs = [x.array.variable for x in self._results]
            for argument, example in zip(self._arguments, examples, strict=True):
                if example.storage.version:
                    self._check_alone(argument, start)
                    self._written.append((argument.array, replace(argument, array=example)))
                    outputs.append(example.variable)
            return outputs

    def _check_alone(self, argument: _Mapped, start: int) -> None:
        storage = argument.array.storage
        if storage.last_use > start or sum(x.array.storage is storage for x in self._arguments) > 1:
            raise refusals.refuse(
                *in_vmap(f"a write to {argument.path}, which is also read by another name,")
            )


def _delivered(result: _Mapped, variable: Variable, count: Length) -> TracedArray:
    array, one = TracedArray(variable), result.array
    if result.axis is not None:
        stack = _moved(stretched(array, (count, *one.dims)), 0, result.axis)
        return copied(stack, Layout.CONTIGUOUS)
    if array.ndim > one.ndim:
        raise CinnValueError.here(
            f"vmap: out_axes is None for {result.path}, which may differ between the examples"
        )
    return copied(array, Layout.CONTIGUOUS, scalar=True)


def call_mapped(fn: Any, in_axes: Any, out_axes: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _Call(fn, in_axes, out_axes, args, kwargs).run()
