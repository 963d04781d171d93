"""A call that the dispatcher has no code for: the function is traced and compiled."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cinn import _core
from cinn._jit.arguments import Input, Node, TracedArguments, TracedInput
from cinn._jit.escapes import Snapshot
from cinn._jit.parameters import Parameters
from cinn._jit.recompiles import RecompileWatch
from cinn._jit.results import Form, TracedResult
from cinn._trace import Trace, is_tracing

_ANY_SIZE = -1


class Pattern(NamedTuple):
    """What a later call's input must be like."""

    shape: list[int]
    is_contiguous: bool | None  # None for either.
    same_as: int
    strides: list[int]


class Specialization(NamedTuple):
    executable: _core.Executable
    on_gpu: bool | None  # Whether some argument must be on a GPU, or none may. None for either.
    patterns: list[Pattern]
    written: list[int]  # The inputs that the last outputs are stored to.
    result: list[Node]
    serves_calls: bool
    serves_as_executable: bool  # Whether it takes and gives contiguous arrays of their own.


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
        self, tree: list[Node], inputs: list[tuple[Any, ...]], on_gpu: bool, as_executable: bool
    ) -> Specialization | None:
        """None within another trace, which the call is then part of."""
        if is_tracing():
            return None
        target = self._target or ("cuda" if on_gpu else "cpu")
        on_host = not on_gpu and not _is_gpu(target)
        form = Form.NEW if as_executable else Form.ON_HOST if on_host else Form.ON_GPU
        given = [Input(*fields) for fields in inputs]
        with Trace(self._name) as trace:
            arguments = TracedArguments(
                self._name, trace, self._parameters, tree, given, form is Form.ON_HOST
            )
            result = TracedResult(self._name, trace, self._call(arguments), arguments.inputs, form)
            written = {
                position: memory.final().variable
                for position, traced in enumerate(arguments.inputs)
                if (memory := traced.array.storage.memory) and traced.array.storage.version
            }
            patterns = [_pattern(trace, traced) for traced in arguments.inputs]
            program = trace.build()
        executable = _core.compile(program, [*result.outputs, *written.values()], target, ())
        self._watch.note(arguments)
        is_plain = not result.has_aliases and not any(pattern.strides for pattern in patterns)
        return Specialization(
            executable,
            on_gpu if self._target is None else None,
            patterns,
            list(written),
            result.tree,
            serves_calls=is_plain or not as_executable,
            serves_as_executable=is_plain or as_executable,
        )

    def _call(self, arguments: TracedArguments) -> object:
        snapshot = Snapshot(self._name, arguments.parts)
        try:
            result = self._function(*arguments.args, **arguments.kwargs)
        except BaseException:
            snapshot.restore_attributes()
            raise
        snapshot.expect_unchanged()
        return result


def _is_gpu(target: _core.Target | str) -> bool:
    return target == "cuda" if isinstance(target, str) else target.arch == _core.Target.Arch.NVGPU


def _pattern(trace: Trace, traced: TracedInput) -> Pattern:
    return Pattern(
        [_ANY_SIZE if isinstance(size, str) else size for size in traced.shape],
        traced.given.is_contiguous if trace.relies_on_layout(traced.array) else None,
        traced.given.same_as,
        traced.strided.pattern if traced.strided else [],
    )
