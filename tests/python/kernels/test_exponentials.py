"""The cheaper forms of `exp` are chosen only where they are right, and keep its bits."""

import numpy as np
import pytest

import cinn
from support.compare import assert_same

# What makes the argument, and what uses the result.
USES = {
    "softmax": (lambda x: x - x.max(-1, keepdims=True), lambda e: e),
    "magnitude": (lambda x: -abs(x), lambda e: e),
    "gaussian": (lambda x: -0.001 * x * x, lambda e: e),
    "distance": (lambda x: -np.sqrt(x * x + 1) / 2, lambda e: e),
    "sigmoid": (lambda x: -x, lambda e: 1 + e),
    "elu": (lambda x: x, lambda e: e + -1),
    # These need the whole range.
    "also_used_alone": (lambda x: x, lambda e: e / (1 + e)),
    "beside_a_tiny_number": (lambda x: x, lambda e: e + 1e-36),
    "other_maximum": (lambda x: x - (x / 2).max(-1, keepdims=True), lambda e: e),
    "minimum": (lambda x: x - x.min(-1, keepdims=True), lambda e: e),
    "negative_divisor": (lambda x: -abs(x) / -2, lambda e: e),
    "divisor_of_either_zero": (lambda x: -1 / np.sqrt(x), lambda e: e),
}


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", USES)
def test_the_bits_are_those_of_exp_alone(name, dtype, rng):
    before, after = USES[name]
    limits = np.finfo(dtype)
    reach = 1.2 * -np.log(limits.smallest_subnormal)
    x = np.linspace(-reach, reach, 40_000).astype(dtype).reshape(-1, 4)
    x[::2] = rng.permuted(x)[::2]
    x[:2] = [[np.inf, -0.0, 0, limits.max], [-np.inf, limits.tiny, limits.min, 1]]
    x[2, 0] = np.nan
    exp = cinn.jit(lambda x: np.exp(x))  # test_math.py checks this one.
    with np.errstate(all="ignore"):
        assert_same(cinn.jit(lambda x: after(np.exp(before(x))))(x), after(exp(before(x))))


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_log1p_of_an_exponential_has_the_bits_of_log1p_alone(dtype):
    # Its reduction changes where 1 + exp(x) passes the root of 2.
    change = np.log(np.sqrt(2) - 1) * (1 + np.arange(-20, 20) * np.finfo(dtype).eps)
    special = [np.inf, -np.inf, np.nan, 0]
    x = np.concatenate([np.linspace(-800, 800, 9001), np.linspace(-4, 4, 9001), change, special])
    x = x.astype(dtype)
    exp, log1p = cinn.jit(lambda x: np.exp(x)), cinn.jit(lambda x: np.log1p(x))
    assert_same(cinn.jit(lambda x: np.log1p(np.exp(x)))(x), log1p(exp(x)))
    assert_same(cinn.jit(lambda x: np.log1p(np.exp(-abs(x))))(x), log1p(exp(-abs(x))))
