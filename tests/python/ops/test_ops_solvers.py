"""cholesky and triangular_solve against NumPy in float64."""

import itertools

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_close, assert_same
from support.dtypes import FLOATS, sample
from support.programs import build, compiled, op_names, run

pytestmark = pytest.mark.usefixtures("target")

ANY = np.float64(0)  # Gives the dtype, where shapes are symbolic.


def positive_definite(rng, batch, order, dtype="float64"):
    """Its triangles are well conditioned too."""
    x = rng.standard_normal([*batch, order, order])
    return (x @ x.swapaxes(-1, -2) / max(order, 1) + 2 * np.eye(order)).astype(dtype)


def factor(x, upper=False):
    lower = np.linalg.cholesky(x.astype("float64"))
    return lower.swapaxes(-1, -2) if upper else lower


def solution(a, given, left_side=True, upper=False, transpose_a=False, unit_diagonal=False):
    a, given = (np.triu if upper else np.tril)(a.astype("float64")), given.astype("float64")
    if unit_diagonal:
        a = np.where(np.eye(a.shape[-1]), 1, a)
    inverse = np.linalg.inv(a.swapaxes(-1, -2) if transpose_a else a)
    return inverse @ given if left_side else given @ inverse


def with_nan_opposite(x, upper):
    """NaN in the triangle that must not be read."""
    return np.where((np.triu if upper else np.tril)(np.ones(x.shape[-2:])), x, np.nan)


@pytest.mark.sampled(14)
@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize(
    ("batch", "order"), [([], 1), ([], 37), ([5], 3), ([2, 1, 3], 16), ([0], 2), ([2], 0), ([], 70)]
)
def test_cholesky(rng, batch, order, upper):
    x = positive_definite(rng, batch, order)
    (got,) = run(lambda b, x: b.cholesky(x, upper), with_nan_opposite(x, upper))
    assert_close(got, factor(x, upper))
    assert_same(got, (np.triu if upper else np.tril)(got))


@pytest.mark.parametrize("flags", list(itertools.product([False, True], repeat=4)), ids=str)
def test_each_kind_of_triangular_system(rng, flags):
    a = positive_definite(rng, [2], 19)
    given = sample(rng, [2, 19, 5] if flags[0] else [2, 5, 19], "float64")
    (got,) = run(
        lambda b, *xs: b.triangular_solve(*xs, *flags), with_nan_opposite(a, flags[1]), given
    )
    assert_close(got, solution(a, given, *flags))


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("batch", "shape"),
    [([], [3, 4, 2]), ([3], [4, 1]), ([2, 1], [3, 4, 4]), ([4], [4, 1, 4, 2]), ([1], [0, 4, 2])],
)
def test_batches_broadcast(rng, batch, shape):
    a, given = positive_definite(rng, batch, 4), sample(rng, shape, "float64")
    assert_close(run(lambda b, *xs: b.triangular_solve(*xs), a, given)[0], solution(a, given))


def both(b, a, given):
    return [b.cholesky(a, upper=True), b.triangular_solve(a, given)]


def expect_both(executable, a, given):
    wanted = [factor(a, upper=True), solution(a, given)]
    for got, want in zip(executable(a, given), wanted, strict=True):
        assert got.dtype == a.dtype
        assert_close(got, want)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", FLOATS)
def test_each_dtype(rng, dtype):
    arrays = positive_definite(rng, [2], 20, dtype), sample(rng, [2, 20, 3], dtype)
    expect_both(compiled(both, *arrays), *arrays)


def test_symbolic_sizes(rng):
    executable = compiled(both, ANY, ANY, shapes=[["b", "n", "n"], ["b", "n", "m"]])
    for batch, order, columns in (2, 0, 3), (0, 2, 3), (3, 1, 0), (2, 21, 1), (1, 18, 70):
        a = positive_definite(rng, [batch], order)
        expect_both(executable, a, sample(rng, [batch, order, columns], "float64"))


@pytest.mark.cpu_only
def test_threads_share_a_large_matrix_and_change_nothing(rng, set_num_threads):
    arrays = positive_definite(rng, [], 301), sample(rng, [301, 259], "float64")
    executable = compiled(both, *arrays)
    set_num_threads(1)
    alone = executable(*arrays)
    set_num_threads(3)
    expect_both(executable, *arrays)
    for got, want in zip(executable(*arrays), alone, strict=True):
        assert_same(got, want)


def test_a_matrix_that_is_not_positive_definite_raises(rng):
    good = positive_definite(rng, [3], 20)
    executable = compiled(lambda b, x: b.cholesky(x, upper=True), good)
    for at, value, words in [
        ((0, 0, 0), 0, r"order 1 is not positive \("),
        ((2, 17, 17), -1, "order 18 is not positive, as number 2 of the batch"),
        ((1, 2, 4), np.nan, "order 5 is not positive, as number 1 of the batch"),
    ]:
        bad = good.copy()
        bad[at] = value
        with pytest.raises(ValueError, match=f"cholesky: expected a positive definite .* {words}"):
            executable(bad)
    assert_close(executable(good)[0], factor(good, upper=True))


@pytest.mark.cpu_only
def test_a_zero_on_the_diagonal_gives_what_division_gives():
    (got,) = run(lambda b, *xs: b.triangular_solve(*xs), np.diag([2.0, 0]), np.eye(2))
    assert_same(got, np.array([[0.5, 0], [np.nan, np.inf]]))


@pytest.mark.cpu_only
def test_the_plain_cases_are_just_the_routines():
    program, outputs = build(both, np.eye(2), np.eye(2))
    program.apply_pass({x.id() for x in outputs}, cinn.DefaultHostTarget(), ["Decomposer"])
    assert op_names(program) == ["upper_cholesky", "forward_substitution"]


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("op", "dtype", "shapes", "message"),
    [
        ("cholesky", "float32", [[3, 4]], r"square matrices, got float32\[3, 4\]"),
        ("cholesky", "float32", [[3]], "square matrices"),
        ("cholesky", "int32", [[3, 3]], "a floating-point dtype, got int32"),
        ("triangular_solve", "float32", [[3, 4], [3, 1]], "square matrices"),
        ("triangular_solve", "float32", [[3, 3], [4, 1]], "a right-hand side .* 3 rows"),
        ("triangular_solve", "float32", [[3, 3], [3]], "a right-hand side of matrices"),
        ("triangular_solve", "float32", [[2, 3, 3], [4, 3, 1]], "shapes that broadcast"),
        ("triangular_solve", "int64", [[3, 3], [3, 1]], "a floating-point dtype"),
    ],
)
def test_bad_arguments(op, dtype, shapes, message):
    builder = NetBuilder()
    with pytest.raises(cinn.Error, match=f"{op}: .*expected {message}"):
        getattr(builder, op)(*[builder.create_input(dtype, shape) for shape in shapes])
