"""A call that the dispatcher has no code for: the function is traced and compiled."""

from collections.abc import Callable
from typing import NamedTuple

from cinn import _core
from cinn._jit.arguments import Input, Node, TracedArguments, TracedInput
from cinn._jit.escapes import Snapshot
from cinn._jit.parameters import Parameters
from cinn._jit.recompiles import RecompileWatch
from cinn._jit.results import TracedResult
from cinn._trace import Trace, is_tracing

_ANY_SIZE = -1


class Pattern(NamedTuple):
    """What a later call's input must be like."""

    shape: list[int]
    is_contiguous: bool | None  # None for either.
    same_as: int


class Specialization(NamedTuple):
    executable: _core.Executable
    on_gpu: bool | None  # Whether some argument must be on a GPU, or none may. None for either.
    patterns: list[Pattern]
    written: list[int]  # The inputs that the last outputs are stored to.
    result: list[Node]


class Specializer:
    def __init__(
        self,
        function: Callable[..., object],
        name: str,
        parameters: Parameters,
        target: _core.Target | None,
    ) -> None:
        self._function = function
        self._name = name
        self._parameters = parameters
        self._target = target
        self._watch = RecompileWatch(name)

    def specialize(
        self, tree: list[Node], inputs: list[tuple[str, tuple[int, ...], bool, int]], on_gpu: bool
    ) -> Specialization | None:
        """None within another trace, which the call is then part of."""
        if is_tracing():
            return None
        with Trace(self._name) as trace:
            given = [Input(*fields) for fields in inputs]
            arguments = TracedArguments(self._name, trace, self._parameters, tree, given)
            result = TracedResult(self._name, trace, self._call(arguments))
            finals = [trace.written(traced.array) for traced in arguments.inputs]
            written = {i: final for i, final in enumerate(finals) if final is not None}
            patterns = [_pattern(trace, traced) for traced in arguments.inputs]
            program = trace.build()
        target = self._target or ("cuda" if on_gpu else "cpu")
        executable = _core.compile(program, [*result.outputs, *written.values()], target, ())
        self._watch.note(arguments)
        device = on_gpu if self._target is None else None
        return Specialization(executable, device, patterns, list(written), result.tree)

    def _call(self, arguments: TracedArguments) -> object:
        snapshot = Snapshot(self._name, arguments.parts)
        try:
            result = self._function(*arguments.args, **arguments.kwargs)
        except BaseException:
            snapshot.restore_attributes()
            raise
        snapshot.expect_unchanged()
        return result


def _pattern(trace: Trace, traced: TracedInput) -> Pattern:
    return Pattern(
        [_ANY_SIZE if isinstance(size, str) else size for size in traced.shape],
        traced.given.is_contiguous if trace.relies_on_layout(traced.array) else None,
        traced.given.same_as,
    )
