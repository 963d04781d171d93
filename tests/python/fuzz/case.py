"""A random program with the settings that it runs under, and its check."""

import contextlib
import os
import pickle
import time
from dataclasses import dataclass, field
from unittest import mock

import numpy as np

import cinn
from cinn.frontend import NetBuilder, get_default_graph_pass, get_default_program_pass
from fuzz.extremes import EXTREME_STEPS, ExtremeProgram, float_input
from fuzz.long_axes import LONG_STEPS, HugeProgram, LongProgram, long_input
from support.compare import assert_same
from support.passes import PASSES
from support.random_families import FAMILIES, any_dtype
from support.random_layers import LAYERS
from support.random_steps import STEPS, large_input, new_input, random_program

# It raises where two right results differ, as when a sum that was reordered is rounded to a half.
USABLE_PASSES = [name for name in PASSES if name != "CheckFusionAccuracyPass"]
OLDER_CPUS = ["sse4.2"] if os.uname().machine == "x86_64" else []


def drawn_program(seed):
    """Of 100 seeds, 25 have extreme values, 18 a long axis and 2 an axis of millions."""
    kind = seed * 37 % 100
    if kind < 25:
        return ExtremeProgram(seed, seed % 3 == 0).grow(float_input, EXTREME_STEPS)
    if kind < 45:
        program = LongProgram if kind < 43 else HugeProgram
        return program(seed, seed % 3 != 0).grow(long_input, LONG_STEPS)
    first = [large_input, any_dtype, *[new_input] * 5][seed % 7]
    return random_program(seed, seed % 3 == 0, first, STEPS + LAYERS + FAMILIES)


@dataclass(frozen=True)
class Case:
    outputs: tuple
    bindings: tuple  # The positions in each value's `arrays` that are tried.
    cut: frozenset = frozenset()  # Values that are fed, where they would be computed.
    passes: tuple = ()
    threads: int = 1
    cpu_features: str = ""
    guard: str = ""
    is_saved: bool = False
    symbols: list = field(default_factory=list)  # Their values in each binding.

    @staticmethod
    def drawn(seed):
        p = drawn_program(seed)
        default = [*get_default_program_pass(), *get_default_graph_pass()]
        orders = [[], [], p.rng.permutation(default), p.rng.choice(USABLE_PASSES, p.integer(1, 14))]
        return Case(
            outputs=tuple(p.outputs()),
            bindings=tuple(range(len(p.bindings))),
            passes=tuple(map(str, p.pick(orders))),
            threads=p.integer(1, 8),
            cpu_features=p.pick(["", "", "", *OLDER_CPUS]),
            guard=p.pick(["", "after", "after", "before"]),
            is_saved=p.chance(0.5),
            symbols=p.bindings,
        )

    def operands_of(self, value):
        return () if value in self.cut else value.operands

    def values(self):
        """Those that the outputs need, each after its operands."""
        ordered = {}

        def visit(value):
            if value not in ordered:
                for operand in self.operands_of(value):
                    visit(operand)
                ordered[value] = None

        for output in self.outputs:
            visit(output)
        return list(ordered)

    def fed(self):
        return [value for value in self.values() if value.function is None or value in self.cut]

    def program(self):
        """With one binding, a fed value that was computed has its lengths in that binding."""
        b, variables = NetBuilder(), {}
        for value in self.fed():
            is_fixed = self.cut and len(self.bindings) == 1
            shape = value.arrays[self.bindings[0]].shape if is_fixed else value.shape
            variables[value] = b.create_input(value.dtype, list(shape), f"x{len(variables)}")
        for value in self.values():
            if value not in variables:
                variables[value] = value.function(b, *[variables[x] for x in value.operands])
        return b.build(), [variables[output] for output in self.outputs]

    def __str__(self):
        program, outputs = self.program()
        return (
            f"{program}fetched: {', '.join(map(str, outputs))}\n"
            f"symbols: {[self.symbols[i] for i in self.bindings]}, passes: {list(self.passes)}, "
            f"threads: {self.threads}, CPU: {self.cpu_features!r}, guard: {self.guard!r}, "
            f"saved: {self.is_saved}"
        )

    @contextlib.contextmanager
    def _settings(self):
        threads = cinn._core.num_threads()
        features = {"CINN_CPU_FEATURES": self.cpu_features} if self.cpu_features else {}
        with mock.patch.dict(os.environ, features):
            cinn.set_num_threads(self.threads)
            guard = cinn._core.guard_buffers(self.guard)
            try:
                yield
            finally:
                cinn._core.guard_buffers(guard)
                cinn.set_num_threads(threads)

    def check(self, compile_seconds=float("inf")):
        """The results are NumPy's, and have the same bits on one thread and after saving."""
        with self._settings():
            start = time.process_time()
            executable = cinn.compile(*self.program(), passes=self.passes)
            if (seconds := time.process_time() - start) > compile_seconds:
                raise TimeoutError(f"the compile took {seconds:.1f} s of processor time")
            again = pickle.loads(pickle.dumps(executable)) if self.is_saved else executable
            for i in self.bindings:
                arrays = [value.arrays[i] for value in self.fed()]
                cinn.set_num_threads(self.threads)
                results = executable(*arrays)
                cinn.set_num_threads(1)
                for value, got, same in zip(self.outputs, results, again(*arrays), strict=True):
                    value.check(got, i)
                    assert_same(same, got)
            for symbol in self.symbols[0] if not self.cut else ():
                self._call_with_none_of(symbol, executable)

    def _call_with_none_of(self, symbol, executable):
        """Some ops refuse an empty axis, but none may crash."""
        arrays = [
            value.arrays[0][(*[np.s_[:0] if n == symbol else np.s_[:] for n in value.shape], ...)]
            for value in self.fed()
        ]
        with contextlib.suppress(ValueError, IndexError):
            executable(*arrays)
