"""Reductions, argmax and argmin, softmax and batch norm, in each dtype, against NumPy."""

import numpy as np
import pytest

from support.compare import assert_close, assert_same
from support.dtypes import DTYPES, FLOATS, edge_values, is_float, sample, widen
from support.programs import check, check_close, compiled, expect_same, modelled, run

pytestmark = pytest.mark.usefixtures("target")

SHAPE = (5, 3, 71)
AXES = [[], [0], [1], [-1], [0, 2], [2, 1]]


def over_each_choice_of_axes(name):
    return lambda b, x: [getattr(b, name)(x, axes, len(axes) == 2) for axes in AXES]


@pytest.mark.parametrize("dtype", DTYPES)
def test_sum(dtype, rng):
    x = sample(rng, SHAPE, dtype)
    results = check_close(
        over_each_choice_of_axes("reduce_sum"), np.abs(x) if is_float(dtype) else x
    )(x)
    assert {result.dtype.name for result in results} == {dtype}


@pytest.mark.parametrize("dtype", DTYPES)
def test_product(dtype, rng):
    if is_float(dtype):
        # Powers of two multiply exactly in any order.
        x = rng.choice([1, -1, 2, 0.5], SHAPE, p=[0.48, 0.48, 0.02, 0.02]).astype(dtype)
    else:
        x = rng.random(SHAPE) < 0.99 if dtype == "bool" else sample(rng, SHAPE, dtype) | 1
    check(over_each_choice_of_axes("reduce_prod"), x)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["reduce_max", "reduce_min"])
def test_extremum(name, dtype, rng):
    function = over_each_choice_of_axes(name)
    executable = check(function, sample(rng, SHAPE, dtype))
    for value in edge_values(dtype):
        expect_same(executable, function, np.full(SHAPE, value), signed_zeros=False)
        x = sample(rng, SHAPE, dtype)
        x.flat[rng.integers(x.size, size=4)] = value
        expect_same(executable, function, x, signed_zeros=False)


@pytest.mark.parametrize("name", ["reduce_all", "reduce_any"])
def test_all_and_any(name, cpu, rng):
    function = over_each_choice_of_axes(name)
    executable = compiled(function, sample(rng, SHAPE, "bool"))
    for share in (0, 0.01, 0.5, 0.99, 1):
        expect_same(executable, function, rng.random(SHAPE) < share)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_position_of_the_extremum(name, dtype, rng):
    def function(b, x):
        return [getattr(b, name)(x, axis, axis == 1) for axis in (0, 1, -1)]

    executable = check(function, sample(rng, SHAPE, dtype))
    expect_same(executable, function, rng.integers(0, 3, SHAPE).astype(dtype))  # Many ties.
    expect_same(executable, function, rng.choice(edge_values(dtype), SHAPE))


def test_full_reductions_have_one_element(rng):
    vector, scalar = sample(rng, 7, "int32"), sample(rng, (), "int32")
    results = run(
        lambda b, v, s: [b.reduce_sum(v), b.argmax(v, 0), b.reduce_max(s)], vector, scalar
    )
    for got, want in zip(
        results, [vector.sum(dtype="int32"), vector.argmax(), scalar], strict=True
    ):
        assert_same(got, np.array([want], "int32"))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mode", ["fast", "accurate", "log"])
def test_softmax(mode, dtype, rng):
    x = sample(rng, SHAPE, dtype)
    results = check_close(lambda b, x: [b.softmax(x, axes, mode) for axes in AXES[1:]], x)(x)
    assert {result.dtype.name for result in results} == {dtype}


@pytest.mark.parametrize("dtype", FLOATS)
def test_softmax_of_extreme_rows(dtype, rng):
    x = sample(rng, (6, 37), dtype)
    x[0] += 3000
    x[1, ::2] = -np.inf
    x[2] = -np.inf
    x[3, 36] = np.inf
    x[4, 20] = np.nan
    check_close(lambda b, x: b.softmax(x), x)
    check_close(lambda b, x: b.softmax(x, [0]), x.T.copy())


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("is_test", [True, False])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_batch_norm(layout, is_test, dtype, rng):
    x = (sample(rng, (4, 19, 5, 19)) * 2 + 1).astype(dtype)
    scale, bias, mean, variance = sample(rng, (4, 19), widen(x).dtype.name)
    arrays = [x, scale, bias, mean, np.abs(variance)]

    def function(b, *xs):
        return b.batchnorm(*xs, epsilon=1e-3, momentum=0.75, data_layout=layout, is_test=is_test)

    results = run(function, *arrays)
    assert len(results) == (1 if is_test else 5)
    for got, want in zip(results, modelled(function, *arrays), strict=True):
        assert got.dtype == want.dtype
        assert_close(got, want)


@pytest.mark.parametrize("passes", [[], ["OpFusionPass"]])
def test_a_sum_of_negative_zero_is_zero(passes):
    x = np.full([3, 1], -0.0, "float32")

    def function(b, x):
        return [b.reduce_sum(x, [1]), b.reduce_sum(x, [0]), b.matmul(x, b.abs(x), False, True)]

    wanted = [x.sum(1), x.sum(0), x @ abs(x).T]
    for got, want in zip(run(function, x, passes=passes), wanted, strict=True):
        assert_same(got, want)
