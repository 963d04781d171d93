"""The functions of scipy.special that are generated."""

import mpmath
import numpy as np
import pytest
import scipy.special

import cinn
from cinn._trace.functions import special
from support.numpy_code import assert_nearly, assert_trees, check, plainly

EXACT = {"erfc": mpmath.erfc, "ndtr": mpmath.ncdf, "gammaln": mpmath.loggamma}
RANGES = {
    "erfc": [(-6, 1), (0, 5), (5, 27)],
    "ndtr": [(-38, -5), (-5, 0), (-1, 9)],
    "gammaln": [(0, 3), (0.999, 1.001), (1.999, 2.001), (3, 12), (12, 1e6), (-0.9, 0)],
}
SPECIAL = [0, -0.0, 1, 2, -1, -2, -2.5, -7.25, -170.5, 1e-30, -1e-30, 50, -50, 1e30, -1e30]
SPECIAL += [np.inf, -np.inf, np.nan]


def ulps(name, x):
    got = cinn.jit(lambda x: getattr(scipy.special, name)(x))(x)
    assert got.dtype == x.dtype
    with mpmath.workprec(100):
        exact = [mpmath.re(EXACT[name](mpmath.mpf(float(one)))) for one in x]
        errors = [
            abs(float(y) - e) / float(np.spacing(x.dtype.type(abs(e))))
            for y, e in zip(got, exact, strict=True)
        ]
    return float(max(errors))


@pytest.mark.parametrize(("dtype", "limit"), [("float32", 1), ("float64", 6)])
@pytest.mark.parametrize("name", EXACT)
def test_accuracy(name, dtype, limit, rng):
    x = np.concatenate([rng.uniform(*ends, 200) for ends in RANGES[name]]).astype(dtype)
    assert ulps(name, x) <= limit


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_values(dtype):
    def function(x):
        return [getattr(scipy.special, name)(x) for name in EXACT], scipy.special.xlogy(
            x[:, None], x
        )

    def compare(got, want):
        np.testing.assert_allclose(got, want, rtol=50 * np.finfo(dtype).eps, strict=True)

    check(function, np.array(SPECIAL, dtype), compare=compare)


def test_they_fuse():
    def function(x):
        return scipy.special.ndtr(x) + scipy.special.gammaln(x) * scipy.special.xlogy(x, x)

    assert len(cinn.jit(function).explain(np.ones(99)).kernels) == 1


ROWS = np.array(
    [[1, 2, 3], [-np.inf] * 3, [np.inf, 0, 1], [np.nan, 0, 1], [0, -50, -60], [900, 900, 1]]
)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"axis": 1},
        {"axis": (0,), "keepdims": True},
        {"axis": -1, "return_sign": True},
        {"axis": 1, "b": 2.0},
        {"axis": 1, "b": [0, 1, -3]},
        {"axis": 1, "b": [1, 1, -3], "return_sign": True},
    ],
)
def test_logsumexp(options):
    jitted = cinn.jit(lambda x: scipy.special.logsumexp(x, **options))
    for x in ROWS, ROWS.astype("float32"), np.arange(6).reshape(2, 3), ROWS[:1] * 1j:
        want = plainly(lambda x: scipy.special.logsumexp(x, **options), x)
        assert_trees(
            jitted(x), want, lambda a, b: np.testing.assert_allclose(a, b, 1e-6, strict=True)
        )


@pytest.mark.parametrize("axis", [None, 1])
@pytest.mark.parametrize("function", [scipy.special.softmax, scipy.special.log_softmax])
def test_softmax(function, axis):
    jitted = cinn.jit(lambda x: function(x, axis=axis))
    for x in ROWS, ROWS[:1].astype("float32"), np.arange(6).reshape(2, 3):
        assert_nearly(jitted(x), plainly(function, x, axis))
    assert special.generated(scipy.special.erf) is special.generated(np.exp) is None
