"""The gradient of each NumPy function that the tracer has, against differences of NumPy's own.

A function that is written as a formula may have kinks of its own, so whole numbers are tried too.
"""

import re

import numpy as np
import pytest
import scipy.linalg

import cinn
from benchmarks.table.cases import variants
from support.differences import STEP

CASES = {
    v.code: v
    for of_function in variants().values()
    for v in of_function
    if (v.size, v.dtype, v.order) == ("tiny", "float64", "C") and v.compared == "result"
}

WITHOUT_RULES = re.compile(r"\.(cond|eig|eigvals|qr|pinv|svd|lstsq|polyfit|i?hfft)\(")
SYMMETRIC = re.compile(r"cholesky|eigh|eigvalsh")
# Differences from the two sides agree at their jumps or kinks.
BROKEN_AT_WHOLE_NUMBERS = re.compile(r"cbrt|sign\(|modf|interp")


def is_inexact(x):
    return isinstance(x, np.ndarray | np.generic | float) and np.asarray(x).dtype.kind in "fc"


def total(result):
    if isinstance(result, tuple | list):
        return sum([total(item) for item in result], 0.0)
    if not is_inexact(result):
        return 0.0
    flat = np.ravel(result)
    return (flat.real + 0.5 * flat.imag) @ np.cos(np.arange(flat.size))


@pytest.mark.sampled(60)
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("code", CASES)
def test_function(code, whole):
    function, given = CASES[code].function(), CASES[code].arguments()
    floats = {name: np.round(x) if whole else x for name, x in given.items() if is_inexact(x)}
    rng = np.random.default_rng(0)
    directions = {name: rng.normal(size=np.shape(x)) for name, x in floats.items()}

    if SYMMETRIC.search(code):
        directions = {name: x + x.mT for name, x in directions.items()}

    def loss(floats):
        return total(function(**{**given, **floats}))

    def at(step):
        return loss({name: x + step * directions[name] for name, x in floats.items()})

    if WITHOUT_RULES.search(code):
        with pytest.raises(cinn.Error, match="has no gradient"):
            cinn.grad(loss)(floats)
        return
    left, right = (at(0) - at(-STEP)) / STEP, (at(STEP) - at(0)) / STEP
    if not abs(left - right) < 1e-3 or (whole and BROKEN_AT_WHOLE_NUMBERS.search(code)):
        pytest.skip("it has no derivative there")
    gradients = cinn.grad(loss)(floats)
    slope = sum((gradients[name].real * directions[name]).sum() for name in floats)
    assert slope == pytest.approx((left + right) / 2, rel=1e-5, abs=1e-5)


def test_a_sample_point_has_the_slope_that_follows_it():
    points, values = np.arange(4.0), np.array([0.0, 2.0, 5.0, 4.0])
    gradient = cinn.grad(lambda x: np.interp(x, points, values).sum())(points)
    assert gradient.tolist() == [2, 3, -1, 0]


def assert_has_the_slopes_of_numpy(loss, x):
    steps = STEP * np.eye(x.size).reshape(-1, *x.shape)
    slopes = [(loss(x + step) - loss(x - step)) / (2 * STEP) for step in steps]
    np.testing.assert_allclose(cinn.grad(loss)(x).ravel(), slopes, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("columns", [3, slice(3, 5)])
@pytest.mark.parametrize(
    "options",
    [
        {"assume_a": "pos"},
        {"assume_a": "sym", "lower": True},
        {"assume_a": "gen", "transposed": True},
        {"overwrite_a": True, "overwrite_b": True},
    ],
    ids=str,
)
def test_the_options_of_scipys_solve(options, columns):
    def loss(x):
        return total(scipy.linalg.solve(x[:, :3] + 4 * np.eye(3), x[:, columns] + 1, **options))

    assert_has_the_slopes_of_numpy(loss, np.random.default_rng(0).normal(size=(3, 5)))


def test_a_structure_without_a_rule_is_refused():
    with pytest.raises(cinn.Error, match="has no gradient"):
        cinn.grad(lambda a: scipy.linalg.solve(a, a[0], assume_a="diagonal").sum())(np.eye(3))


def test_states_that_cannot_be_reached_yet_leave_the_gradient_finite():
    def log_likelihood(scores):
        paths = np.full(4, -np.inf)
        paths[0] = 0
        for row in scores:
            paths[1:] = np.logaddexp(paths[1:], paths[:-1])
            paths += row
        return paths[-1]

    assert_has_the_slopes_of_numpy(log_likelihood, np.random.default_rng(0).normal(size=(6, 4)))
