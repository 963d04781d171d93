"""A call that the dispatcher has no code for: the function is traced and compiled."""

import contextlib
from typing import Any, NamedTuple

from cinn import _core
from cinn._errors import CinnTraceError, CinnUnknownValueError
from cinn._jit.attempt import Attempt, Call, ChangesContainer, Pattern, Traced
from cinn._jit.context import Choices, Restart
from cinn._jit.inputs import Input
from cinn._jit.outside.reads import Read
from cinn._jit.outside.values import History, Mode
from cinn._jit.parameters import Parameters
from cinn._jit.recompiles import RecompileWatch
from cinn._jit.results import Node
from cinn._trace import is_tracing


class Specialization(NamedTuple):
    """cpp/bindings/jit/specialization.cc reads it."""

    executable: _core.Executable
    on_gpu: bool | None  # Whether some input must be on a GPU, or none may. None for either.
    patterns: list[Pattern]
    written: list[int]
    reads: list[Read]
    outside: list[str]
    result: list[Node]
    effects: list[list[Node]]
    caught: tuple[Any, ...]  # The errors that an `except` or a `finally` in the function waits for.
    can_repeat: (
        bool  # Whether a call that fails has changed nothing, so the plain function can run.
    )
    serves_calls: bool
    serves_as_executable: bool


class Specializer:
    def __init__(
        self, name: str, parameters: Parameters, target: _core.Target | None, freezes: bool
    ) -> None:
        self._name = name
        self._parameters = parameters
        self._target = target
        self._mode = Mode.FROZEN if freezes else Mode.LIVE
        self._history = History()
        self._watch = RecompileWatch(name)

    def specialize(
        self, tree: list[Node], objects: list[Any], inputs: list[Any], as_executable: bool
    ) -> Specialization | Parameters | None:
        """None within another trace, which the call is then part of."""
        if is_tracing():
            return None
        given = [Input(*fields) for fields in inputs]
        call = Call(tree, objects, given, Mode.COMPILED if as_executable else self._mode)
        is_gpu = self._target is not None and self._target.arch == _core.Target.Arch.NVGPU
        choices = Choices(on_gpu=is_gpu or any(x.is_on_gpu for x in given))
        try:
            attempt, traced = self._trace(call, choices)
        except ChangesContainer as change:
            self._parameters = self._parameters.changing(change.args[0])
            return self._parameters
        finally:
            objects.clear()
        target = self._target or ("cuda" if choices.on_gpu else "cpu")
        executable = _core.compile(traced.program, traced.outputs, target, ())
        self._watch.note(attempt.parts, attempt.outside.inputs, attempt.values.constants)
        has_acted = traced.written or attempt.context.effects.acts
        can_repeat = self._parameters.runs_plainly and not (has_acted or choices.on_gpu)
        # An int that was a constant may fail as a run-time value, as in a broadcast or a power.
        caught = [
            *attempt.context.caught,
            *[ValueError] * (can_repeat and bool(attempt.values.promoted_integers)),
        ]
        return Specialization(
            executable,
            choices.on_gpu if self._target is None else None,
            traced.patterns,
            traced.written,
            traced.reads,
            [f"{name}: {what}" for name, what in attempt.outside.names.items()],
            traced.result,
            traced.effects,
            caught=tuple(caught),
            can_repeat=can_repeat,
            serves_calls=traced.is_plain or not as_executable,
            serves_as_executable=traced.is_plain or as_executable,
        )

    def _trace(self, call: Call, choices: Choices) -> tuple[Attempt, Traced]:
        """Tracing has no effect, so it can try again with fewer values left to run time."""
        first: CinnTraceError | None = None
        while True:
            attempt = Attempt(self._name, self._parameters, call, choices, self._history)
            try:
                with contextlib.suppress(Restart):
                    return attempt, attempt.run()
            except Exception as error:
                needs_value = isinstance(error, CinnUnknownValueError)
                if self._gives_up_run_time_values(attempt, choices, needs_value):
                    first = first or (error if needs_value else None)  # type: ignore[assignment]
                elif first and (needs_value or attempt.context.is_out_of_steps):
                    raise first from None
                else:
                    raise

    def _gives_up_run_time_values(
        self, attempt: Attempt, choices: Choices, needs_value: bool
    ) -> bool:
        context, values = attempt.context, attempt.values
        if values.is_hopeless:
            return False
        if needs_value and (
            suspects := [s for s in context.suspects if s[1] not in choices.unrolled]
        ):
            choices.unrolled.add(min(suspects, key=lambda suspect: suspect[0])[1])
        elif values.promoted_integers:
            self._history.pinned |= values.promoted_integers
            choices.unrolled.clear()
        elif needs_value and not choices.unrolls_all:
            choices.streamed.clear()
            choices.unrolls_all = True
        else:
            return False
        return True
