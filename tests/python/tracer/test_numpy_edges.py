"""NumPy's result or error at awkward values and shapes: numpy_cases/edges.txt has the code."""

import platform

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.numpy_cases import cases
from support.numpy_code import assert_nearly, function_of
from support.numpy_edges import awkward_values
from support.numpy_outcomes import assert_outcome, is_refusal, outcome

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="NumPy turns floats to integers otherwise"
)

DTYPES = ["bool", "int8", "uint8", "int64", "uint64", "float16", "float32", "float64"]
SHAPES = [(), (0,), (1,), (3,), (0, 3), (3, 0), (3, 7)]
DRAWS = 8


def check(line, dtype, shapes, rng, **options):
    source = line.removeprefix("~ ")
    function, is_exact = function_of(source, "ab"), source == line
    jitted = cinn.jit(function, **options)
    for shape in shapes:
        for _ in range(DRAWS):
            # A few values at a time, since among all of them a NaN would hide most results.
            values = rng.choice(awkward_values(dtype, can_overflow=is_exact), rng.integers(1, 6))
            a, b = (np.array(rng.choice(values, shape)) for _ in range(2))
            got, want = outcome(jitted, a, b), outcome(function, a, b)
            if is_refusal(got) and (options or isinstance(want, Exception)):
                break  # It needs a fixed length, or NumPy does not take it either.
            print(f"{a=}, {b=}")
            assert_outcome(got, want, assert_same if is_exact else assert_nearly)


@pytest.mark.sampled(700)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("line", cases("edges"))
def test_fixed_shapes(line, dtype, rng):
    check(line, dtype, SHAPES, rng)


@pytest.mark.sampled(300)
@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("line", cases("edges"))
def test_dynamic_shapes(line, dtype, rank, rng):
    axes = {d: f"n{d}" for d in range(rank)}
    shapes = [shape for shape in [*SHAPES, (2,), (1, 1)] if len(shape) == rank]
    check(line, dtype, shapes, rng, dynamic={"a": axes, "b": axes})
