"""One run of the function on stand-ins, from the dispatcher's view of a call to a program."""

import functools
from typing import Any, NamedTuple

from cinn import _core
from cinn._core import Fetch, Tag
from cinn._errors import Error
from cinn._jit import context, hooks
from cinn._jit.arguments import Part, TracedArguments
from cinn._jit.calls.routing import Router
from cinn._jit.context import Choices, Context
from cinn._jit.flow import twins
from cinn._jit.flow.forms import contents_of
from cinn._jit.inputs import Input, Inputs, TracedInput
from cinn._jit.outside.effects import Effects, no_outside
from cinn._jit.outside.reads import Read, Reads
from cinn._jit.outside.state import Outside
from cinn._jit.outside.values import History, Mode, Values
from cinn._jit.parameters import Parameters
from cinn._jit.results import Delivery, Node, TracedResult
from cinn._trace import Trace

_ANY_SIZE = -1


class Call(NamedTuple):
    tree: list[Node]
    objects: list[Any]
    inputs: list[Input]
    mode: Mode


class Pattern(NamedTuple):
    """What a later call's input must be like."""

    shape: list[int]
    is_contiguous: bool | None  # None for either.
    same_as: int
    strides: list[int]


class Traced(NamedTuple):
    program: _core.Program
    outputs: list[_core.Variable]
    patterns: list[Pattern]
    written: list[int]  # The inputs that the last outputs are stored to.
    reads: list[Read]
    result: list[Node]
    effects: list[list[Node]]
    is_plain: bool  # Whether it takes and gives contiguous arrays of their own, and does no more.


class ChangesContainer(BaseException):
    """The function changes a list or a dict in the parameter that this names."""


class Attempt:
    def __init__(
        self, name: str, parameters: Parameters, call: Call, choices: Choices, history: History
    ) -> None:
        self._name, self._parameters, self._call = name, parameters, call
        self._trace = Trace(name)
        self._trace.recording.is_for_cpu = not choices.on_gpu
        self._delivery = Delivery.ON_GPU if choices.on_gpu else Delivery.ON_HOST
        if call.mode is Mode.COMPILED:
            self._delivery = Delivery.NEW
        self.context = Context(self._trace.recording, choices, hooks)
        reads = Reads(list(call.objects))
        inputs = Inputs(name, self._trace, uses_strides=self._delivery is Delivery.ON_HOST)
        signature = tuple(node[:2] for node in call.tree), tuple(x.shape for x in call.inputs)
        self.values = Values(reads, inputs, history, call.mode, signature)
        self.outside = self.context.outside = Outside(reads, inputs, self.values, parameters)
        self.context.effects = Effects(call.mode is not Mode.COMPILED, not choices.on_gpu)
        self.parts: list[Part] = []

    def run(self) -> Traced:
        recording, outer = self._trace.recording, context.thread.context
        context.thread.context = self.context
        try:
            with self._trace:
                recording.router, recording.on_need = Router(), self.values.on_need
                recording.names_lines = True
                return self._finish(self._call_function())
        finally:
            context.thread.context = outer
            # The stand-ins form cycles, which would keep the caller's objects until a collection.
            self.outside.reads.objects.clear()

    def _call_function(self) -> object:
        call = self._call
        arguments = TracedArguments(
            self._name, self.outside, self._parameters, call.tree, call.inputs
        )
        self.parts = arguments.parts
        containers = [
            (p, contents_of(p.value)) for p in self.parts if p.tag in (Tag.LIST, Tag.DICT)
        ]
        for part, _ in containers:
            self.context.given_containers[id(part.value)] = functools.partial(self._changes, part)
        function = self.outside.get(0, Fetch.PARENT, None, self._name)
        result = None
        try:
            result = hooks.callee(function)(*arguments.args, **arguments.kwargs)
        except Exception as error:
            self._note_changes(containers)
            # What comes before an error of the user's own still happens in each call.
            is_ours = (
                isinstance(error, Error | RecursionError | MemoryError)
                or self._trace.recording.refusal
            )
            if is_ours or self.values.promoted_integers or not self._has_done_something():
                raise
            twins.settle(self.context.twins[0])
            self.context.effects.raise_later(error)
        self._note_changes(containers)
        return result

    def _note_changes(self, containers: list[tuple[Part, Any]]) -> None:
        for part, before in containers:
            after: Any = contents_of(part.value)
            if (before.label, list(map(id, before.items))) != (
                after.label,
                list(map(id, after.items)),
            ):
                self._changes(part)

    def _changes(self, part: Part) -> None:
        if self._call.mode is Mode.COMPILED:
            raise no_outside(f"a change to the items of {part.path}")
        raise ChangesContainer(part.parameter)

    def _has_done_something(self) -> bool:
        outside = self.outside
        has_stores = any(outside.stores()) or outside.inputs.written()
        return self._call.mode is not Mode.COMPILED and bool(
            has_stores or self.context.effects.trees
        )

    def _finish(self, value: object) -> Traced:
        outside, effects, trace = self.outside, self.context.effects, self._trace
        twins.settle(self.context.twins[0])
        stores = list(outside.stores())
        if stores and self._call.mode is Mode.COMPILED:
            raise no_outside("a store to an attribute, an item or a global")
        result = TracedResult(self._delivery, hooks.unrouted(value), stores)
        for check in self.context.final_checks:
            check()
        for array in outside.input_arrays():
            array.storage.check_readable()  # The caller would miss a write that is in doubt.
        outside.keep_stores_apart()
        written = {
            i: x.storage.memory.final().variable
            for i, x in outside.inputs.written().items()
            if x.storage.memory
        }
        patterns = [_pattern(trace, traced) for traced in outside.inputs]
        has_more = (
            stores
            or effects.trees
            or len(patterns) > len(self._call.inputs)
            or self.values.has_constant_arrays
            or result.is_tagged
        )
        is_plain = not (result.has_aliases or has_more or any(p.strides for p in patterns))
        outside.inputs.finish()
        outputs = [*result.outputs, *written.values()]
        return Traced(
            trace.build(),
            outputs,
            patterns,
            list(written),
            list(outside.reads),
            result.tree,
            effects.trees,
            is_plain,
        )


def _pattern(trace: Trace, traced: TracedInput) -> Pattern:
    return Pattern(
        [_ANY_SIZE if isinstance(size, str) else size for size in traced.shape],
        traced.given.is_contiguous if trace.relies_on_layout(traced.array) else None,
        traced.given.same_as,
        traced.strided.pattern if traced.strided else [],
    )
