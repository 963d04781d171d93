"""A program that grows by random steps, with its values in NumPy and a bound on their errors."""

import contextlib
import functools
from dataclasses import dataclass

import numpy as np

from cinn.frontend import NetBuilder
from support.compare import assert_same, assert_within
from support.dtypes import epsilon, is_float, sample, widen
from support.model import Model
from support.programs import compile_program


@dataclass(eq=False)
class Value:
    variable: object
    arrays: list  # One for each binding of the symbols.
    error: float  # How far a right result may be from the arrays. 0 means the same bits.
    function: object = None  # Makes it from a builder and the operands. None for an input.
    operands: tuple = ()

    @property
    def shape(self):
        return list(self.variable.shape())

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def dtype(self):
        return self.arrays[0].dtype.name

    @property
    def magnitude(self):
        return magnitude(self.arrays) + self.error

    def check(self, got, binding):
        assert got.dtype == self.dtype
        if self.error:
            assert_within(got, self.arrays[binding], self.error)
        else:
            assert_same(got, self.arrays[binding], signed_zeros=False)


def magnitude(arrays):
    """That of the largest finite element."""
    sizes = [np.abs(widen(x).astype("float64")) for x in arrays]
    return max(float(size.max(initial=0, where=np.isfinite(size))) for size in sizes)


class UnsuitableError(Exception):
    """The step does not apply to the values that it drew."""


def require(condition):
    if not condition:
        raise UnsuitableError


class RandomProgram:
    lengths = (1, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 17, 31, 33, 64, 100, 257)
    largest_size = 400_000
    largest_value = 1e4  # Clear of overflow in float16. None also admits what is not finite.
    most_steps = 24

    def __init__(self, seed, symbolic):
        self.rng = np.random.default_rng(seed)
        self.builder = NetBuilder(f"random_{seed}")
        self.symbols = ["m", "n"] if symbolic else []
        lengths = [1, 2, 3, 7, 16, 19, 33]
        self.bindings = [
            {s: self.pick(lengths) for s in self.symbols} for _ in range(3 if symbolic else 1)
        ]
        self.inputs, self.values, self.read = [], [], set()
        self.leaves = []  # Outputs that no step may read.

    def sample(self, shape, dtype):
        return sample(self.rng, shape, dtype)

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def integer(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def recent(self, suits=lambda value: True):
        """A value that suits, most often one of the latest, so that chains grow long."""
        suitable = [value for value in self.values if suits(value)]
        require(suitable)
        return suitable[-min(int(self.rng.geometric(0.45)), len(suitable))]

    def add_input(self, shape, dtype, below=None):
        """`below` makes it an index: from -below to below - 1."""
        require(all(isinstance(length, int) or length in self.bindings[0] for length in shape))
        shapes = [[binding.get(length, length) for length in shape] for binding in self.bindings]
        require(max(np.prod(s) for s in shapes) <= self.largest_size)
        if below is None:
            arrays = [self.sample(s, dtype) for s in shapes]
        else:
            arrays = [np.asarray(self.rng.integers(-below, below, s, dtype)) for s in shapes]
        value = Value(self.builder.create_input(dtype, shape, f"x{len(self.inputs)}"), arrays, 0)
        self.inputs.append(value)
        self.values.append(value)
        return value

    def add_constant(self, function, array=None):
        """Appends `function(builder)`, which has no operands."""
        array = function(Model()) if array is None else array
        value = Value(function(self.builder), [array] * len(self.bindings), 0, function)
        self.values.append(value)
        return value

    def apply(self, function, *operands, error=0.0, inexact=False, model=None):
        """Appends `function(builder, *operands)`, which passes `error` on from its operands.

        `inexact` says that two right implementations of it may differ by a few roundings. `model`
        computes it from arrays, if Model cannot.
        """
        arrays = self.modelled(model or functools.partial(function, Model()), operands)
        if not is_float(arrays[0].dtype):
            require(error == 0)
        elif self.largest_value:
            size = magnitude(arrays)
            require(size < self.largest_value and all(np.isfinite(x).all() for x in arrays))
            if error or inexact:
                rounding = epsilon(arrays[0].dtype) + 4 * inexact * epsilon(widen(arrays[0]).dtype)
                error += rounding * max(size, 1e-4)
                require(error < 0.05 * size)  # Or comparing would show nothing.
        value = Value(self.built(function, operands), arrays, float(error), function, operands)
        self.values.append(value)
        return value

    def modelled(self, model, operands):
        with np.errstate(all="ignore"):
            arrays = [
                np.asarray(model(*xs)) for xs in zip(*[v.arrays for v in operands], strict=True)
            ]
        require(all(0 < x.size <= self.largest_size and x.ndim <= 5 for x in arrays))
        return arrays

    def built(self, function, operands):
        self.read.update(operands)
        return function(self.builder, *[value.variable for value in operands])

    def grow(self, first_step, steps):
        count = self.integer(3, self.most_steps)
        # A program may come to a point at which few steps suit it.
        for _ in range(50 * count):
            if len(self.values) + len(self.leaves) - len(self.inputs) >= count:
                break
            with contextlib.suppress(UnsuitableError):
                (self.pick(steps) if self.values else first_step)(self)
        return self

    def outputs(self):
        """What nothing reads, and a few values that are read as well."""
        computed = [value for value in self.values if value not in self.inputs]
        return [v for v in computed if v not in self.read or self.chance(0.12)] + self.leaves

    def check(self, *pipelines):
        """Compiles the program with each list of passes, and compares its results with NumPy's."""
        outputs = self.outputs()
        program = self.builder.build()
        # pytest shows what a test printed only if it fails.
        print(program, "\nfetched:", *[value.variable for value in outputs])
        for passes in pipelines:
            executable = compile_program(program, [value.variable for value in outputs], passes)
            for i, binding in enumerate(self.bindings):
                print("passes:", passes, "symbols:", binding)
                results = executable(*[value.arrays[i] for value in self.inputs])
                for got, value in zip(results, outputs, strict=True):
                    try:
                        value.check(got, i)
                    except AssertionError:
                        print(f"{value.variable} is wrong in\n{executable.explain()}")
                        raise
