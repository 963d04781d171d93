"""Runs a function of a builder and some variables through cinn, and through the NumPy model."""

import numpy as np

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_close, assert_same
from support.dtypes import is_float
from support.model import Model

PIPELINES = {
    "default": [],
    "cautious": ["Decomposer", "OpFusionPass", "FusionMergePass"],
    "unfused": ["Decomposer", "BuildNonFusedGroupsPass"],
}


# The fixture of this name sets it.
target = "cpu"


class ReadBack:
    """An executable for the GPU whose results are copied to the host."""

    def __init__(self, executable):
        self.executable = executable

    def __call__(self, *arrays, **options):
        return [np.asarray(result) for result in self.executable(*arrays, **options)]

    def __getattr__(self, name):
        return getattr(self.executable, name)


def compile_program(program, outputs, passes=()):
    executable = cinn.compile(program, outputs, target, passes=list(passes))
    return ReadBack(executable) if target == "cuda" else executable


def _listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def build(function, *arrays, shapes=None):
    """The program and its outputs. `shapes`, which may hold symbols, replaces those of `arrays`."""
    builder = NetBuilder("test")
    shapes = shapes or [x.shape for x in arrays]
    inputs = [
        builder.create_input(x.dtype.name, list(shape), f"x{i}")
        for i, (x, shape) in enumerate(zip(arrays, shapes, strict=True))
    ]
    outputs = _listed(function(builder, *inputs))
    return builder.build(), outputs


def compiled(function, *arrays, shapes=None, passes=()):
    return compile_program(*build(function, *arrays, shapes=shapes), passes)


def run(function, *arrays, **options):
    return compiled(function, *arrays, **options)(*arrays)


def modelled(function, *arrays):
    with np.errstate(all="ignore"):
        return _listed(function(Model(), *arrays))


def modelled_in_float64(function, *arrays):
    return modelled(function, *[x.astype("float64") if is_float(x.dtype) else x for x in arrays])


def expect_same(executable, function, *arrays, signed_zeros=True):
    for got, want in zip(executable(*arrays), modelled(function, *arrays), strict=True):
        assert_same(got, want, arrays, signed_zeros)


def expect_close(executable, function, *arrays):
    for got, want in zip(executable(*arrays), modelled_in_float64(function, *arrays), strict=True):
        assert_close(got, want)


def check(function, *arrays, signed_zeros=True, **options):
    """Requires NumPy's bits. Returns the executable."""
    executable = compiled(function, *arrays, **options)
    expect_same(executable, function, *arrays, signed_zeros=signed_zeros)
    return executable


def check_close(function, *arrays, **options):
    """Requires nearly what NumPy gives in float64. Returns the executable."""
    executable = compiled(function, *arrays, **options)
    expect_close(executable, function, *arrays)
    return executable


def op_names(program):
    return [program[i].get_op_type() for i in range(program.size())]


def rewritten(passes, function, *arrays, on="cpu"):
    """The ops that program passes leave."""
    program, outputs = build(function, *arrays)
    program.apply_pass({str(value) for value in outputs}, on, passes)
    return op_names(program)


def kernel_ops(executable):
    return sorted(op for kernel in executable.kernels for op in kernel.ops)
