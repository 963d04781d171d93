"""Functions that take another way once their arrays are large, or lie in another order."""

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.numpy_cases import arguments, parameters
from support.numpy_code import assert_nearly, check, function_of

EXACT = [
    "m.any(), m.all(), m.argmax(), m.argmin(), np.count_nonzero(m), m.sum(dtype='int8')",
    "m.any(1), m.all(0), m.argmax(1), m.argmin(0, keepdims=True), m.sum(1, keepdims=True)",
    "m[1:].argmax(), m[::-1].argmax(), m.T.argmin(), m.reshape(2, -1).any(1), m[:, ::-1].argmax(1)",
    "m[0] = False; m[1] = True; m.any(1), m.all(1), m.argmax(1), m.argmin()",
    "np.any(m, where=~m), np.sum(m, initial=3), np.logical_or.reduce(m, 1)",
    "np.isin(i, i[0] % 7 - 9), np.isin(i * 10**8, i[1] * 10**8, invert=True), np.isin(u, u[2])",
    "np.isin(n, n[1]), np.isin(h, h[1]), np.isin(m, m[0] | True), np.isin(u, i[0])",
    "np.isin(i.astype('uint64') + 2**62, i[0].astype('int64') % 3 + 2**62)",
    "np.searchsorted(np.sort(n[1]), n), np.searchsorted(np.sort(u[0]), i, 'right')",
    "np.searchsorted(np.sort(h[0]), h), np.searchsorted(np.sort(m[0]), m), np.digitize(x, [0, 1])",
    "np.median(x), np.median(i, 1), np.median(n, 1), np.nanmedian(n), np.nanmedian(n[1:], 1)",
    "np.quantile(d, [0, f, 1], 1, method='lower'), np.nanpercentile(n, 80, method='higher')",
    "np.partition(x, [3, -2])[:, [3, -2]], np.partition(d, p, None)[p], np.unique(n)",
    "np.take_along_axis(d, np.argpartition(d, -9), 1)[:, -9]",
    "np.delete(x, [0, 5], 1), np.delete(x, slice(3, 9)), np.insert(x, -2, 7, 0), np.resize(v, 999)",
    "np.ediff1d(x), np.delete(x, 3), np.insert(x, 3, 1), np.flatnonzero(m), x[m]",
    "np.fft.rfft(t, 9, 1), np.fft.ifft2(t), np.fft.irfftn(t, (4, 6), (2, 0)), np.fft.rfftn(x)",
    "np.sort(t, 0), np.argsort(t, 1, kind='stable'), np.cumsum(i, 0), np.maximum.accumulate(t, 2)",
    "np.prod(t, 1), np.prod(d, 0, keepdims=True), np.fmax.reduce(n, 1), np.fmin.reduce(i, 0)",
    "np.putmask(x, m, v[:7]); np.putmask(d, m, y); x, d",
]
NEAR = [
    "np.linalg.multi_dot([c, x, y.T, x[:, :2]]), np.linalg.multi_dot([x[:2], y.T, y, v])",
    "r = d.ravel(); np.convolve(r, v[:4]), np.convolve(r, v[:2], 'same'), np.correlate(r, v[:1])",
    "np.interp(np.sort(d[0]), np.sort(v), v), np.interp(d, np.sort(v), v)",
]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("source", EXACT + NEAR)
@pytest.mark.sampled(20)
def test_like_numpy(source, order, target, rng):
    given = arguments(rng, 30, 70)
    values = [given[name] for name in parameters(source)]
    values = [x.copy(order) if np.ndim(x) else x for x in values]
    compare = assert_nearly if source in NEAR else assert_same
    check(function_of(source, parameters(source)), *values, compare=compare)


def test_bools_of_a_dynamic_shape(rng):
    def function(m):
        return m.any(1), m.all(), m.sum(1), m.argmax(1)

    jitted = cinn.jit(function, dynamic={"m": {0: "rows", 1: "columns"}})
    for shape in (3, 1), (0, 4), (2, 3000):
        check(function, rng.random(shape) < 0.01, jitted=jitted)
    with pytest.raises(ValueError, match="expected an element"):
        jitted(np.empty((3, 0), bool))


def test_the_first_extreme_of_a_long_row(rng):
    def function(x):
        return x.argmax(1), x.argmin(1, keepdims=True), x.argmax()

    jitted = cinn.jit(function)
    for places in [0], [1023, 1024], [5000, 69_000], [69_500, 69_999], [69_999]:
        for value in 9, -9, np.nan:
            x = rng.random((2, 70_000))
            x[1, places] = value
            check(function, x, jitted=jitted)


def test_order_and_searches_in_a_loop_and_under_vmap(rng):
    def of_row(row, edges):
        places = np.searchsorted(edges, row) + np.searchsorted(np.sort(row), edges[:1])
        return np.median(row) + np.quantile(row, abs(row[0]) % 1) + places.sum() + row[row > 0][-1]

    def by_loop(rows, edges):
        results = np.zeros(len(rows))
        for i in range(len(rows)):
            results[i] = of_row(rows[i], edges)
        return results

    rows, edges = rng.standard_normal((40, 90)), np.linspace(-2, 2, 20)
    check(by_loop, rows, edges, compare=assert_nearly)
    assert_nearly(cinn.vmap(of_row, (0, None))(rows, edges), by_loop(rows, edges))


def test_a_view_in_the_same_dtype_is_no_copy():
    x = np.zeros((3, 4))
    assert np.shares_memory(cinn.jit(lambda a: a.view(a.dtype))(x), x)


def test_a_chain_of_products_takes_its_cheapest_order():
    """From the left, the first product overflows."""
    large, small = np.full((9, 9), 1e200), np.full((9, 2), 1e-200)
    check(lambda *xs: np.linalg.multi_dot(xs), large, large, small, compare=assert_nearly)


@pytest.mark.parametrize("source", ["a = d[:, :200]; a.T @ a", "np.cov(d[:130])", "d @ d[0]"])
def test_a_large_product(source, rng):
    check(function_of(source, "d"), rng.standard_normal((803, 700)), compare=assert_nearly)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_power_whose_exponent_is_an_argument(dtype, rng):
    x = np.r_[0, -0.0, np.inf, -np.inf, np.nan, -2, rng.random(99)].astype(dtype)
    jitted = cinn.jit(lambda x, p: x**p)
    for exponent in 2.0, 1.0, 0.5, -1.0, 0.0, 2.5, -3.0:
        with np.errstate(all="ignore"):
            want = x ** np.full_like(x, exponent)
        np.testing.assert_allclose(jitted(x, exponent), want, rtol=4 * np.finfo(dtype).eps)


def test_a_large_matrix_of_integers_is_inverted():
    check(lambda a: np.linalg.inv(a), np.tri(9, dtype="int32"), compare=assert_nearly)
