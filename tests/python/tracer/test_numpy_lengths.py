"""A dynamic length is a Python int: it never wraps, and dividing by zero raises."""

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.numpy_code import check, function_of
from support.numpy_outcomes import assert_outcome, outcome

LENGTHS = [0, 1, 3, 70, 300, 70_000]


def jitted(source):
    function = function_of(f"n = x.shape[0]; {source}", "x")
    return function, cinn.jit(function, dynamic={"x": {0: "n"}})


@pytest.mark.parametrize(
    "source",
    [
        "x[:2] / n**4",
        "x[:2] * (n * n * n * n * n)",
        "x[:2] + (n**4 - n**4 + 1)",
        "x[:2] * -(n**5), x[:2] * abs(1 - n**5)",
        "x[:2] * (n * 2**62), x[:2] * (n << 70)",
        "x[:2].astype(float) / 2**n",
        "n**4 / 3, n**4 * 0.5, n**4 + 0.5",
        "x[:2] > n**4",
        "1 / n",
        "7 // n",
        "7 % (n - 1)",
        "divmod(-7, n - 2)",
        "n**-0.5",
        "n**-1",
        "n >> 1, 1 << n % 9, n & 5, ~n",
        "1 >> n - 1",
        "x[:2].astype('uint8') + n",
        "x[:2].astype('int16') * -n",
        "x[:2].astype('uint64') + (n - 1)",
        "np.full_like(x[:2], n, 'int8')",
        "x[:2].astype('int32') ** (n % 5 - 1)",
    ],
)
def test_as_python_computes_it(source):
    function, ours = jitted(source)
    for length in LENGTHS:
        x = np.ones(length, "float32")
        assert_outcome(outcome(ours, x), outcome(function, x), assert_to_float32)


def assert_to_float32(got, want):
    np.testing.assert_allclose(got, want, rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    "source",
    [
        "n**4",
        "n * n * n * n // 3",
        "n**4 % 7",
        "n**4 > 0",
        "2**n",
        "n << 50",
        "(n > 2) * n * 2**50",
        "x[:1].astype('int64') + n**4",
        "x[: n**4].sum()",
    ],
)
def test_an_integer_beyond_64_bits_is_right_or_raises(source):
    function, ours = jitted(source)
    check(function, np.ones(3), jitted=ours)
    x = np.ones(70_000)
    if not isinstance(got := outcome(ours, x), OverflowError):
        assert_outcome(got, outcome(function, x), assert_same)


def test_a_check_of_lengths_costs_no_kernel():
    x = np.ones(3, "uint8")
    _, ours = jitted("x * n + x // (7 // n)")
    assert len(ours.explain(x).kernels) == 1


@pytest.mark.parametrize(
    "source",
    [
        "np.diagonal(window(x, 3))",
        "np.diagonal(window(x, 3), 1), np.diagonal(window(x, 3).T)",
        "np.trace(window(x, 3))",
        "np.diagonal(window(x[:, None] - x, (2, 3)), 0, 1, 3)",
    ],
)
def test_the_diagonal_of_a_sliding_window(source):
    function, ours = jitted(source)
    for length in (3, 4, 9):
        check(function, np.arange(length), jitted=ours)
