"""Where NumPy raises for an argument or a value, its `except` clause catches what cinn raises."""

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.literals import INF, NAN, f32, i32
from support.numpy_code import function_of
from support.numpy_outcomes import assert_outcome, outcome

ONES = np.ones((2, 3))

WRONG = [
    ("np.clip(x, 0, 2.5, out=y)", [f32(1, 3), i32(0, 0)]),
    ("np.reshape(x.T, -1, copy=False)", [ONES]),
    ("np.reshape(x, -1, copy=False)", [ONES.T]),
    ("np.asarray(x, 'int8', copy=False, like=x)", [ONES]),
    ("np.dot(x.T, x, out=y.T)", [ONES, np.ones((3, 3))]),
    ("np.partition(x, 7)", [f32(3, 1, 2)]),
    ("np.argpartition(x, y[0])", [f32(3, 1, 2), i32(-4)]),
    ("np.linalg.cholesky(x)", [-np.eye(2)]),
    ("np.linalg.inv(x)", [np.ones((2, 2))]),
    ("np.linalg.det(x)", [ONES]),
    ("x**y", [i32(2, 2), i32(1, -1)]),
    ("2**x", [i32(-1)]),
    ("np.power(x, y, where=y != 1, out=x)", [i32(2, 2), i32(1, -1)]),
    ("y[0] = x[0]; y", [f32(NAN), i32(0)]),
    ("y[0] = x[0]; y", [f32(3e9), i32(0)]),
    ("y[:] = x; y", [INF, i32(0)]),
    ("np.average(x, weights=y)", [f32(1, 2), f32(1, -1)]),
    ("np.searchsorted(x, 1, sorter=y)", [f32(1, 2), i32(0, -1)]),
]
# Only a call can tell that these are wrong, if the first axis of x is dynamic.
WRONG_LENGTHS = [
    ("np.partition(x, 7)", [f32(3, 1, 2)]),
    ("np.pad(x, (0, 2 - x.shape[0]))", [f32(1, 2, 3)]),
    ("x[np.array([True, False])]", [f32(1, 2, 3)]),
    ("x[y > 0] = 0; x", [f32(1, 2, 3), f32(1, 2)]),
    ("x[0]", [f32()]),
    ("np.einsum('ii', x)", [ONES]),
    ("np.linalg.cholesky(x)", [ONES]),
    ("np.gradient(x)", [f32(1)]),
    ("np.quantile(x, 0.5)", [f32()]),
    ("np.convolve(x, [1, 2])", [f32()]),
    ("np.average(x, weights=y)", [f32(1, 2, 3), f32(1)]),
]


def check_error(source, arguments, **options):
    function = function_of(source, "xy"[: len(arguments)])
    want, got = outcome(function, *arguments), outcome(cinn.jit(function, **options), *arguments)
    assert isinstance(want, Exception)
    assert isinstance(got, cinn.Error)
    assert_outcome(got, want)


@pytest.mark.parametrize(("source", "arguments"), WRONG + WRONG_LENGTHS)
def test_with_fixed_shapes(source, arguments):
    check_error(source, arguments)


@pytest.mark.parametrize(("source", "arguments"), WRONG_LENGTHS)
def test_with_a_dynamic_axis(source, arguments):
    check_error(source, arguments, dynamic={"x": {0: "n"}})


def test_a_call_that_is_right_does_not_hide_a_later_one_that_is_wrong():
    flatten = cinn.jit(lambda x: x.reshape(-1, copy=False))
    square = np.arange(4.0).reshape(2, 2)
    assert_same(flatten(square), np.arange(4.0))
    with pytest.raises(ValueError, match="copy=False"):
        flatten(square.T)


def test_a_negative_exponent_that_is_not_used_is_no_error():
    power = cinn.jit(lambda x, y: np.power(x, y, where=y > 0, out=x))
    assert_same(power(i32(2, 2), i32(3, -1)), i32(8, 2))
    assert_same(cinn.jit(lambda x, y: x**y)(i32(), i32(-1)), i32())
