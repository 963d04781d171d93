"""Floats become integers as they do in NumPy on x86-64, on every machine."""

import math
import platform

import numpy as np
import pytest

import cinn
from cinn._trace import Trace
from cinn._trace.operands import as_traced
from cinn._trace.refusals import active_recording
from support.compare import assert_same
from support.literals import INF, NAN, f32
from support.numpy_code import assert_trees, plainly

FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
EDGES = [2.0**bits + step for bits in (7, 8, 15, 16, 31, 32, 63, 64) for step in (-1, -0.5, 0)]
SIZES = [0, 0.9, 1, 1.5, 300, 7e4, 3e9, 2**40 + 2**20, 1e19, 2e19, 1e30, INF, *EDGES]


def reals(dtype):
    return plainly(np.array([*SIZES, NAN, *(-size for size in SIZES)]).astype, dtype)


def on_x86(real, dtype):
    """What cvttsd2si leaves, after the sequence that C compilers put round it."""
    bits = 32 if np.can_cast(dtype, "int32") else 64
    if dtype == "uint64" and real >= 2**63:
        return int(real) if real < 2**64 else 0
    fits = math.isfinite(real) and -(2 ** (bits - 1)) <= int(real) < 2 ** (bits - 1)
    return (int(real) if fits else 2 ** (bits - 1)) % 2**64


def converted(x, dtype):
    return np.array([on_x86(float(real), dtype) for real in x], "uint64").astype(dtype)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="NumPy differs on other processors")
@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
@pytest.mark.parametrize("dtype", INTEGERS)
def test_the_expected_values_are_those_of_numpy(source, dtype):
    x = reals(source)  # One at a time, since NumPy's vector loop for uint32 differs from its tail.
    assert_same(converted(x, dtype), np.array([plainly(real.astype, dtype) for real in x]))


@pytest.mark.parametrize("source", FLOATS)
def test_inputs_and_constants(source, target):
    x = reals(source)

    def function(x, plain):
        return [y.astype(dtype) for y in (x, np.asarray(plain(), like=x)) for dtype in INTEGERS]

    if target == "cuda":  # Constants are folded on the CPU, which that build may lack.
        got = cinn.jit(lambda x: [x.astype(dtype) for dtype in INTEGERS], target=target)(x) * 2
    else:
        got = cinn.jit(function)(x, x.copy)
    assert_trees(got, [converted(x, dtype) for dtype in INTEGERS] * 2, assert_same)


@pytest.mark.parametrize("source", FLOATS)
@pytest.mark.parametrize("dtype", INTEGERS)
def test_small_arrays_that_are_evaluated_while_tracing(source, dtype):
    for x in np.array_split(reals(source), 2):
        with Trace(""):
            known = active_recording().known.find(as_traced(x).astype(dtype).variable)
        assert_same(known, converted(x, dtype))


def test_every_way_to_convert():
    def function(x):
        outs = [np.zeros_like(x, "uint8") for _ in range(4)]
        outs[0][...] = x
        outs[1][[0, 1, 2]] = x
        np.add(x, 0, out=outs[2], casting="unsafe")
        np.copyto(outs[3], x, "unsafe")
        joined = np.concatenate([x], dtype="uint8", casting="unsafe")
        return *outs, joined, np.full_like(outs[0], x), x[None].sum(0, "uint8"), x.astype("uint8")

    for result in cinn.jit(function)(f32(-1, 256, 300)):
        assert_same(result, np.array([255, 0, 44], "uint8"))
