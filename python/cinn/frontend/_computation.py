"""`Computation`."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from cinn import _core, _dlpack
from cinn._core import Variable
from cinn._errors import CinnValueError, expect
from cinn._typing import TargetLike
from cinn.framework import Tensor, _device_for
from cinn.frontend._net_builder import NetBuilder
from cinn.frontend._passes import get_default_graph_pass, get_default_program_pass
from cinn.frontend._program import Program


@dataclass
class CompileOptions:
    """Which passes a `Computation` runs."""

    use_decomposer: bool = False  # The default passes include it.
    do_prerun: bool = True  # Whether the default passes compute constants at compile time.
    use_default_passes: bool = True
    passes: list[str] = field(default_factory=list)  # After those of their kind among the others.

    def _pass_names(self) -> list[str]:
        names = ["Decomposer"] if self.use_decomposer else []
        if self.use_default_passes:
            names = get_default_program_pass() + get_default_graph_pass()
            if not self.do_prerun:
                names.remove("ConstPropagate")
        # An empty list would mean the default one.
        return [*names, *self.passes] or ["BuildNonFusedGroupsPass"]


class Computation:
    """A compiled program with a tensor for each value, which `execute` reads and writes in place.

    It computes the values that no instruction reads. Asking for another one compiles again.
    """

    CompileOptions: TypeAlias = CompileOptions

    def __init__(
        self, target: TargetLike, program: Program, options: CompileOptions | None = None
    ) -> None:
        self._target = _core.as_target("Computation: target", target)
        self._program = expect("Computation: program", program, Program)._native
        options = CompileOptions() if options is None else options
        self._passes = expect("Computation: options", options, CompileOptions)._pass_names()
        self._inputs = [variable.id() for variable in program.get_inputs()]
        self._variables = {variable.id(): variable for variable in program.get_inputs()}
        self._variables |= {y.id(): y for op in program for y in op.get_outputs()}
        self._tensors: dict[str, Tensor] = {}
        self._has_run = False
        for name in self._inputs:
            _constant_shape(self._variables[name])
        others = {x.id() for op in program for x in op.get_inputs()}.union(self._inputs)
        self._compile([name for name in self._variables if name not in others])

    @staticmethod
    def default_compile_options() -> CompileOptions:
        return CompileOptions()

    @staticmethod
    def compile(
        target: TargetLike, program: Program, options: CompileOptions | None = None
    ) -> "Computation":
        """Leaves `program` as it is."""
        return Computation(target, program, options)

    @staticmethod
    def build_and_compile(
        target: TargetLike, builder: NetBuilder, options: CompileOptions | None = None
    ) -> "Computation":
        """Empties `builder`."""
        program = expect("build_and_compile: builder", builder, NetBuilder).build()
        return Computation(target, program, options)

    def get_all_tensor_names(self) -> list[str]:
        return list(self._variables)

    def get_tensor(self, name: str | Variable) -> Tensor:
        """The tensor of the value with this id. It holds zeros until it is written."""
        name = str(name)
        if name not in self._variables:
            raise CinnValueError.here(
                f"get_tensor: expected one of {self.get_all_tensor_names()}, got {name!r}"
            )
        if name not in self._inputs and name not in self._outputs:
            self._compile([*self._outputs, name])
            if self._has_run:
                self._run(written=[name])
        return self._tensor(name)

    def execute(self) -> None:
        self._run(written=self._outputs)
        self._has_run = True

    def _compile(self, outputs: list[str]) -> None:
        self._executable = _core.compile(self._program, outputs, self._target, self._passes)
        self._outputs = outputs

    def _run(self, written: list[str]) -> None:
        tensors = {name: self._tensor(name) for name in written}
        out = [tensors.get(name) for name in self._outputs]
        self._executable(*map(self._tensor, self._inputs), out=out)

    def _tensor(self, name: str) -> Tensor:
        """Made at its first use, so that compiling for a GPU needs none."""
        if name not in self._tensors:
            variable = self._variables[name]
            zeros = np.zeros(_constant_shape(variable), variable.type())
            self._tensors[name] = Tensor._wrap(zeros, _device_for(self._target, _dlpack.HOST))
        return self._tensors[name]


def _constant_shape(variable: Variable) -> list[int]:
    shape = [length for length in variable.shape() if isinstance(length, int)]
    if shape != variable.shape():
        raise CinnValueError.here(
            f"Computation: expected constant shapes, got {variable!r}; cinn.compile takes symbols"
        )
    return shape
