"""A jitted function raises when the plain one does, and only then."""

import contextlib
import math

import numpy as np
import pytest

import cinn
from support.plain_python import K, X, Y, agrees, assert_agree, failure, refusal, scenario


class DivergedError(Exception):
    def __init__(self, step, value):
        super().__init__(f"step {step}: {value:.2f}")


@scenario
def test_writes_stores_and_prints_before_a_raise_are_kept(jit):
    done, log = 0, []

    @jit
    def f(x):
        nonlocal done
        for i in range(40):
            if x[i] < -2.9:
                log.append(i)
                print("stopping")
                raise DivergedError(i, x[i])
            x[i] = 0
            done += 1

    for x in [Y.copy(), X.copy(), -X]:
        yield failure(f, x), x, done, log


@scenario
def test_an_assert_in_a_helper_raises_for_the_calls_that_break_it(jit):
    def checked(x):
        assert (x > 0).all(), "not positive"
        return x

    @jit
    def f(x):
        x[0] += 10
        x[:] = np.log(checked(x))

    for x in [Y.copy(), X.copy(), Y.copy()]:
        error = failure(f, x)
        yield error and (error[0], "not positive" in error[1][0]), x


@scenario
def test_a_raise_after_a_loop_is_skipped_by_a_return(jit):
    @jit
    def root(a):
        x = 1.0
        for _ in range(30):
            x -= (x * x - a) / (2 * x)
            if abs(x * x - a) < 1e-9:
                return x
        raise RuntimeError("no convergence")

    yield root(2.0), failure(root, -2.0), root(9.0)


@agrees(Y, X, raising=True)
def test_a_wrong_shape_is_an_error_only_in_a_branch_that_is_taken(x):
    return x + np.ones(3) if x.min() < 0 else x


@agrees(Y, X, raising=True)
def test_a_wrong_index_is_an_error_only_in_a_branch_that_is_taken(x):
    return x[100] if x.min() < 0 else x[0]


@agrees((X, 40), (X, 41), (X, 0), raising=True)
def test_a_loop_that_runs_past_the_end_raises(x, n):
    total = x[0]
    for i in range(n):
        total += x[i]
    return total


@agrees(2.0, 0.0)
def test_a_guarded_division_does_not_raise(s):
    return 1 / s if s else 0.0


NUMBERS = {
    "1 / s": (lambda s: 1 / s, [2.0, 0.0, 3, 4, 0, np.float64(0)]),
    "7 // s": (lambda s: (7 // s, 7 % s), [2, -2, 0, -2.5, 0.0]),
    "s ** -1": (lambda s: s**-1, [2.0, 0.0, 2, 4, 0]),
    "s ** 400": (lambda s: s**400, [2.0, 10.0]),
    "int(s)": (lambda s: int(s), [-2.7, np.nan, np.inf]),
    "round(s)": (lambda s: round(s), [2.5, 3.5, -0.5, np.nan]),
    "1 << s": (lambda s: 1 << s, [3, 4, -1, 62]),
    "uint8 + s": (lambda s: K.astype("uint8") + s, [3, 4, 255, 256, -1]),
    "range step": (lambda s: sum(range(0, 50, s)), [1, 2, 0]),
}


@pytest.mark.parametrize("name", NUMBERS)
def test_numbers_give_pythons_values_and_errors(name):
    function, values = NUMBERS[name]
    jitted = cinn.jit(function)
    for value in values:
        assert_agree(jitted, function, value)


def factorial(n):
    product = 1
    for i in range(1, n % 50 + 1):
        product *= i
    return product


@pytest.mark.parametrize(
    "function",
    [
        lambda n: n + n,
        lambda n: n * n % 1000003,
        lambda n: (-n, abs(n), n // -1),
        lambda n: n << 2,
        lambda n: n**3,
        factorial,
    ],
)
def test_an_int_near_64_bits_never_wraps(function):
    jitted = cinn.jit(function)
    for n in [3, 20, 21, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), 2**63, 2**70]:
        with contextlib.suppress(OverflowError):
            assert jitted(n) == function(n)
    assert jitted(20) == function(20)


@agrees(3, 20, 2**53 + 1)
def test_an_int_is_compared_exactly_with_a_float(n):
    return n > 2.0**53, n == float(n)


def test_a_raise_that_would_skip_a_finally_is_refused():
    def f(x):
        try:
            if x.min() < 0:
                raise ValueError("negative")
        finally:
            x[0] = 7

    assert "around the jitted function" in refusal(cinn.jit(f), X.copy())[0]


def test_a_raise_that_would_skip_a_context_managers_exit_is_refused():
    class Depth:
        level = 0

        def __enter__(self):
            self.level += 1

        def __exit__(self, *error):
            self.level -= 1

    def f(x):
        with depth:
            if x.min() < 0:
                raise ValueError("negative")

    depth = Depth()
    assert "with" in refusal(cinn.jit(f), X)[0]
    assert depth.level == 0


@agrees(Y, X, raising=True)
def test_a_raise_may_leave_an_errstate(x):
    with np.errstate(divide="ignore"):
        if x.min() < 0:
            raise ValueError("negative")
        return 1 / x


@pytest.mark.parametrize(
    ("risky", "good", "bad"),
    [
        (lambda s: 1 / s, 2.0, 0.0),
        (lambda s: math.sqrt(s), 2.0, -1.0),
        (lambda k: float(X[k]), np.int64(3), np.int64(50)),
        (lambda a: float(np.linalg.cholesky(a).sum()), np.eye(20), -np.eye(20)),
    ],
)
def test_an_except_clause_is_never_skipped(risky, good, bad):
    def f(value):
        try:
            return risky(value)
        except (ArithmeticError, IndexError, ValueError):
            return 0.0

    jitted = cinn.jit(f)
    for value in [good, bad]:
        with contextlib.suppress(NotImplementedError):
            assert_agree(jitted, f, value)
