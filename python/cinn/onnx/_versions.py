"""The compiled versions of a model: one for each signature, and for each value that was fixed."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from cinn import _core
from cinn._errors import CinnNotImplementedError, CinnValueError, user_stack_level
from cinn._locks import Lock
from cinn._model.carrying import Form
from cinn._model.compiling import compile_model
from cinn._trace import Trace
from cinn._typing import Array
from cinn.onnx._containers import flat_outputs
from cinn.onnx._feeds import Signature
from cinn.onnx._model import Model
from cinn.onnx._ops.operands import MustBeFixed
from cinn.onnx._tracing import GraphTracer
from cinn.onnx._weights import set_aside

_VERSIONS_BEFORE_WARNING = 8
_MOST_VERSIONS = 256


class NeedsFeed(Exception):
    """The code depends on values that only a call can give."""


@dataclass(frozen=True)
class Version:
    code: _core.Executable
    forms: list[Form] | None  # Those of the outputs, unless all are tensors.


@dataclass(frozen=True)
class _Choice:
    """What follows depends on a value that `probe` computes from a call's arrays."""

    probe: _core.Executable
    branches: "_Branches" = field(default_factory=dict)

    def answer(self, arrays: Sequence[Any]) -> tuple[Array, Hashable]:
        value = _core.host_copy(self.probe(*arrays)[0])
        return value, (value.shape, value.tobytes())


@dataclass(frozen=True)
class _Failure:
    """Tracing failed. It is kept, so that each call need not trace to find that out."""

    kind: type[Exception]
    message: str


_Root: TypeAlias = tuple[Signature, bool]
_Branches: TypeAlias = dict[Hashable, _Choice | Version | _Failure]


class Versions:
    def __init__(self, model: Model, target: str, has_one_signature: bool) -> None:
        self._target = target
        self._roots: _Branches = {}
        self.has_run_time_sizes = False  # Whether data decides a size in some version.
        self._count = 0
        self._compiling = Lock()
        self._model = model
        self._has_one_signature = has_one_signature

    def find(
        self, signature: Signature, arrays: Sequence[Any] | None, fixes_sizes: bool = False
    ) -> Version:
        """Compiles if need be. With `fixes_sizes`, a size from data gets code for each value."""
        root = signature, fixes_sizes
        found = self._look_up(root, arrays)
        if found is None:
            with self._compiling:
                found = self._look_up(root, arrays) or self._add(root, arrays, {})
        if isinstance(found, _Failure):
            raise found.kind(found.message)
        return found

    def _look_up(self, root: _Root, arrays: Sequence[Any] | None) -> Version | _Failure | None:
        found = self._roots.get(root)
        while isinstance(found, _Choice):
            found = found.branches.get(found.answer(arrays or ())[1])
        return found

    def _add(self, root: _Root, arrays: Sequence[Any] | None, fixed: dict[str, int]) -> Version:
        """`fixed` has the symbols of the signature that an op allows only one value."""
        if not fixed:
            self._count_version()
        branches = self._roots
        key: Hashable = root
        signature, fixes_sizes = root

        def probe(variable: _core.Variable) -> Array:
            nonlocal branches, key
            if arrays is None:
                self._count -= 1  # Nothing has been compiled.
                raise NeedsFeed
            # An earlier trace that got the same answers so far asked the same question.
            if not isinstance(choice := branches.get(key), _Choice):
                choice = _Choice(compile_model(trace.so_far(), [variable], self._target))
                branches[key] = choice
            value, answer = choice.answer(arrays)
            branches, key = choice.branches, answer
            return value

        trace = Trace(self._model.name, probe, fixes_sizes)
        try:
            with trace:
                inputs = {
                    name: trace.input(name, dtype, [fixed.get(str(n), n) for n in shape])
                    for name, dtype, shape in signature
                }
                results, forms = flat_outputs(GraphTracer(self._model, trace, inputs).outputs())
                outputs = [y.variable for y in results]
                program = trace.build()
        except MustBeFixed as need:
            return self._add(root, arrays, fixed | {need.symbol: need.value})
        except (CinnNotImplementedError, CinnValueError) as error:
            branches.setdefault(key, _Failure(type(error), str(error)))
            raise
        finally:
            self.has_run_time_sizes |= trace.has_run_time_sizes
        # The compile frees each weight that it has packed, if only the program holds that.
        if self._has_one_signature and arrays is None and not self.has_run_time_sizes:
            del self._model  # Nothing was probed, so no other version can follow.
        else:
            set_aside(self._model.weights)
        version = branches[key] = Version(compile_model(program, outputs, self._target), forms)
        return version

    def _count_version(self) -> None:
        self._count += 1
        if self._count == _VERSIONS_BEFORE_WARNING + 1:
            warnings.warn(
                f"the model has been compiled {_VERSIONS_BEFORE_WARNING} times: each value that "
                "decides a rank, an axis or an attribute gets code of its own.",
                stacklevel=user_stack_level(),
            )
        if self._count % _MOST_VERSIONS == 0:
            self._roots = {}
