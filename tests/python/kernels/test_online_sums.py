"""Softmax and variance over more data than the cache holds, which are summed block by block."""

import numpy as np
import pytest

import cinn

pytestmark = pytest.mark.usefixtures("cpu")


def softmax(x, axis):
    exp = np.exp(x - x.max(axis, keepdims=True))
    return exp / exp.sum(axis, keepdims=True)


def log_sum_exp(x, axis):
    largest = (x / 2).max(axis, keepdims=True)
    return np.log(np.exp(x / 2 - largest).sum(axis, keepdims=True)) + largest


def moments(x, axis):
    return np.stack([x.mean(axis), x.var(axis), x.min(axis), x.max(axis)])


def standardize(x, axis):
    return (x - x.mean(axis, keepdims=True)) / x.std(axis, keepdims=True)


LONG = 7_000_003


@pytest.mark.sampled(10)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((LONG,), 0),
        ((3, 1 << 22), 1),
        ((600_001, 13), 0),
        ((35_001, 200), 0),
        ((23, 7, 211, 211), (0, 2, 3)),
        ((2, 50_001, 70), 1),
    ],
)
@pytest.mark.parametrize("function", [softmax, log_sum_exp, moments, standardize])
def test_against_float64(function, shape, axis, dtype, rng):
    trend = np.linspace(0, 9, np.prod(shape)).reshape(shape)  # So that the blocks differ.
    x = (rng.standard_normal(shape) + trend).astype(dtype)
    got = cinn.jit(lambda x: function(x, axis))(x)
    tolerance = 3e-6 if dtype == "float32" else 1e-11
    absolute = tolerance if function is standardize else 0
    np.testing.assert_allclose(got, function(x.astype("float64"), axis), tolerance, absolute)


@pytest.mark.parametrize("function", [log_sum_exp, moments])
def test_no_sweep_spans_the_whole_axis(function):
    compiled = cinn.jit(lambda x: function(x, 0)).compile(np.empty(LONG, "float32"))
    assert not any(f"<{LONG}" in kernel.schedule for kernel in compiled.kernels)


def test_a_large_mean_does_not_cancel(rng):
    x = rng.standard_normal(LONG, "float32") + np.float32(30_000)
    variance = cinn.jit(lambda x: x.var())
    np.testing.assert_allclose(variance(x), x.astype("float64").var(), 1e-5)
    assert 0 <= variance(np.full(LONG, 0.1, "float32")) < 1e-15


@pytest.mark.parametrize(
    ("where", "value"),
    [
        (slice(100_000), -np.inf),
        (slice(3, None), -np.inf),
        (slice(None), -np.inf),
        (slice(50_000), np.finfo("float32").min),
        (slice(None), 1e38),
        (12_345, 1e30),
        (12_345, np.inf),
        (12_345, np.nan),
        (-1, np.inf),
    ],
)
def test_extreme_values(where, value, rng):
    x = rng.standard_normal(LONG, "float32")
    x[where] = value
    with np.errstate(all="ignore"):
        want = softmax(x, 0), x.var()
    np.testing.assert_allclose(cinn.jit(lambda x: softmax(x, 0))(x), want[0], 1e-5)
    np.testing.assert_allclose(cinn.jit(lambda x: x.var())(x), want[1], 1e-5)


@pytest.mark.parametrize("value", [3, 2.0**100])
def test_equal_values_have_no_variance_in_blocks_of_any_length(value):
    x = np.full((400, 8, 49, 49), value, "float32")
    assert not cinn.jit(lambda x: x.var((0, 2, 3)))(x).any()


def test_squares_about_what_is_not_the_mean():
    x = np.zeros(LONG, "float32")
    x[5] = np.inf
    assert cinn.jit(lambda x: ((x - np.clip(x.mean(), -1, 1)) ** 2).sum())(x) == np.inf
