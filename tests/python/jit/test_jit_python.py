"""Constructors, conversions, masks, `math` and libraries, as plain Python writes them."""

import cmath
import math

import numpy as np
import pytest

import cinn
from support.plain_python import A, K, X, Y, agrees, assert_agree, refusal

SQUARES = np.arange(11.0) ** 2
PRIMES = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31]


def check(function, *inputs):
    jitted = cinn.jit(function)
    for x in inputs:
        assert_agree(jitted, function, x)


def cases(table):
    return pytest.mark.parametrize("function", table.values(), ids=table)


@cases(
    {
        "zeros": lambda: np.zeros(40),
        "empty": lambda: np.empty((40, 2), np.float32),
        "ndarray": lambda: np.ndarray((40,), dtype=np.float64),
        "eye": lambda: np.eye(40),
        "arange": lambda: np.arange(40),
        "linspace": lambda: np.linspace(0, 1, 40),
        "mgrid": lambda: np.mgrid[0:40, 0:3][0],
        "array": lambda: np.array([0.5] * 40),
    }
)
def test_a_new_array_takes_run_time_values(function):
    def fill(x):
        out = function()
        for i in range(40):
            out[i] = x[i]
        return out

    check(fill, X, Y)


def test_a_constant_result_is_new_in_each_call():
    f = cinn.jit(lambda: np.zeros(3))
    f()[:] = 1
    assert not f().any()


@cases(
    {
        "array": lambda x: np.array([[x[0], 1], [-x[1], x.sum()]]),
        "asarray": lambda x: (np.asarray(x) is x, np.asarray([x, x], dtype="float32")),
        "scalar types": lambda x: (np.float32(x), np.int32(x[1]), np.float64(x[2])),
        "numbers": lambda x: (float(x[1]), int(x[1]), bool(x[0]), complex(x[1], 2), x[3].item()),
        "lists": lambda x: (x[:3].tolist(), list(x[:2]), len(x)),
        "rounding": lambda x: (round(x[1]), round(x[1], 2), divmod(x[1], 2), abs(x[2])),
        "weak float": lambda x: x.astype("float32") * float(x[1]),
        "linspace": lambda x: np.linspace(x.min(), x.max(), 7),
        "arange": lambda x: np.arange(int(x.max() * 5)),
        "zeros": lambda x: np.zeros(int(x.max() * 5)) + x[1],
        "full": lambda x: np.full((2, 3), x[1]),
        "r_": lambda x: np.r_[0, x[:3], x[-1]],
        "table": lambda x: SQUARES[(x * 3).astype(int)] + SQUARES[int(x[1])],
        "list as table": lambda x: PRIMES[int(x[1] * 3)],
        "mask": lambda x: (x[x > 1], len(x[x > 1]), x[x > 1].mean(), x[x > 9].sum()),
        "nonzero": lambda x: (np.nonzero(x > 1), np.where(x > 2)[0], np.argwhere(x < 1)),
        "unique": lambda x: np.unique(x.round(), return_inverse=True, return_counts=True),
        "bincount": lambda x: (np.bincount(np.abs(x).astype(int)), np.bincount(K, weights=x)),
        "histogram": lambda x: np.histogram(x, bins=5),
        "complex": lambda x: (np.exp(1j * x) * (x + 2j)).conj()[::2].sum(),
        "complex64": lambda x: np.abs(x.astype("complex64") ** 2 + 1j),
        "fft": lambda x: np.fft.irfft(np.fft.rfft(x) * np.fft.rfftfreq(40)),
    }
)
def test_an_expression_gives_numpys_classes_and_values(function):
    check(function, X, Y)


@agrees(X, Y)
def test_a_shape_is_assigned(x):
    y = x * 2
    same = y
    y.shape = 5, -1
    return same.sum(0)


@agrees(X, Y)
def test_masked_elements_are_written_back(x):
    mask = x > 1
    x[mask] = np.sqrt(x[mask])
    x[~mask] += 1
    x[x > 1.6] = np.arange((x > 1.6).sum())


@pytest.mark.parametrize(
    "name", ["sqrt", "log", "exp", "acos", "floor", "erf", "isfinite", "modf", "log1p"]
)
def test_math_gives_pythons_values_and_errors(name):
    function = getattr(math, name)
    check(lambda s: function(s), 0.5, -1.0, 0.0, 1e3, math.inf, math.nan)


def test_lgamma_of_either_infinity_is_positive():
    check(lambda s: math.lgamma(s), math.inf, -math.inf)


@agrees(0.5, 4.0, -1.0, 1e3, raising=True)
def test_the_gamma_function_takes_a_run_time_value(s):
    return math.gamma(s)


@agrees(K, K + 3)
def test_math_takes_several_arguments_and_integers(k):
    a, b = int(k[1]), int(k[2])
    return math.hypot(a, b), math.atan2(a, -b), math.log(a, 2), math.isclose(a, b)


@agrees(K, K + 3)
def test_maths_number_theory_takes_run_time_integers(k):
    a, b = int(k[1]), int(k[2])
    return math.gcd(a * 6, b * 4), math.isqrt(a), math.comb(a, 2)


@agrees((1.0, 2.0), (0.5, -3.0))
def test_a_function_with_a_pole_is_called_away_from_it(a, b):
    return cmath.atanh(complex(a, b))


@agrees(0.5, -2.0)
def test_cmath_takes_run_time_values(s):
    z = cmath.exp(1j * s) + cmath.sqrt(s)
    return z, z.real, abs(z), cmath.phase(z), cmath.polar(z), cmath.rect(2, s)


@cases(
    {
        "solve": lambda a: np.linalg.solve(a, a[0]),
        "eigh": lambda a: np.linalg.eigh(a + a.T).eigenvalues,
        "svd": lambda a: np.linalg.svd(a, compute_uv=False),
        "lstsq": lambda a: np.linalg.lstsq(a[:, :3], a[0], rcond=None)[0],
        "cholesky": lambda a: np.linalg.cholesky(a + a.T),
    }
)
def test_linalg_gives_numpys_results_and_errors(function):
    check(function, A, np.zeros_like(A), A + A.T)


@cases(
    {
        "ndtr": lambda sp, a: sp.special.ndtr(a) + sp.special.erfc(a) + sp.special.gammaln(a),
        "softmax": lambda sp, a: sp.special.softmax(a, axis=1) - sp.special.logsumexp(a, axis=0),
        "xlogy": lambda sp, a: sp.special.xlogy(a > 0, np.abs(a)),
        "j0": lambda sp, a: sp.special.j0(a),
        "lu": lambda sp, a: sp.linalg.lu_solve(sp.linalg.lu_factor(a), a[0]),
        "triangular": lambda sp, a: sp.linalg.solve_triangular(a, a[0], lower=True),
        "expm": lambda sp, a: sp.linalg.expm(a / 8),
        "dct": lambda sp, a: sp.fft.dct(a, norm="ortho"),
        "filter": lambda sp, a: sp.ndimage.gaussian_filter(a, 1.5),
    }
)
def test_scipy_is_called_as_it_is(function):
    scipy = pytest.importorskip("scipy")
    check(lambda a: function(scipy, a) * 2, A, A.T + 1)


@agrees(A, A.T)
def test_a_library_is_called_in_each_step_of_a_loop(a):
    v = np.ones(20)
    for _ in range(25):
        v = np.linalg.solve(a, v)
        v /= np.linalg.norm(v)
    return v


def test_eigenvalues_that_turn_complex_are_never_misread():
    rotation = np.array([[0.0, 1], [-1, 0]])
    f = cinn.jit(lambda a: np.linalg.eigvals(a))
    assert_agree(f, np.linalg.eigvals, np.eye(2))
    if np.isrealobj(np.linalg.eigvals(np.eye(2))):  # Later versions of NumPy always give complex.
        assert "astype(complex)" in refusal(f, rotation)[0]
    else:
        assert_agree(f, np.linalg.eigvals, rotation)
    assert_agree(f, np.linalg.eigvals, rotation.astype(complex))


def test_explain_shows_a_host_step():
    assert "svd" in str(cinn.jit(lambda a: np.linalg.svd(a * 2)[1]).explain(A))


def test_a_series_takes_factorials_beyond_64_bits():
    def exponential(x):
        return sum(x**k / math.factorial(k) for k in range(25))

    assert_agree(cinn.jit(exponential), exponential, X)


def test_the_code_of_a_letter_at_a_run_time_index():
    def weighted(x):
        total = 0.0
        for i in range(30):
            total += x[i] * ord("héllo wörld, this is a long string"[i])
        return total

    assert_agree(cinn.jit(weighted), weighted, X)


def test_a_star_multiplies_a_sparse_matrix_as_a_matrix():
    matrix = pytest.importorskip("scipy.sparse").csr_matrix(np.triu(np.outer(X, X)))
    assert_agree(cinn.jit(lambda x: matrix * x), matrix.dot, X)
