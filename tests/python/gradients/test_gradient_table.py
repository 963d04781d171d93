"""Each op from floats to floats has first and second derivatives that differences confirm."""

import numpy as np
import pytest

import cinn
from cinn import _core
from ops.test_op_table import CASES
from support.differences import assert_near, differences
from support.programs import build, compiled

# They read one triangle, and their gradient is that for a symmetric matrix.
SYMMETRIC = ("cholesky", "upper_cholesky")
ONLY_FLOAT32 = ("blocked_matmul",)


def floats_among(values):
    return [
        i for i, x in enumerate(values) if "float" in str(getattr(x, "dtype", None) or x.type())
    ]


def is_differentiable(name):
    function, operands, _ = CASES[name]
    return floats_among(operands) and floats_among(build(function, *operands)[1])


def squares(b, values):
    """A loss that weighs each element differently, and whose second derivative is not 0."""
    terms = []
    for y in (b.cast(values[i], "float64") for i in floats_among(values)):
        position = b._op("iota", shape=b.reshape(y, [-1]).shape(), dtype="float64")
        terms.append(b.reduce_sum(b.multiply(b.reshape(b.multiply(y, y), [-1]), b.cos(position))))
    return b.sum(terms)


def loss_of(name):
    def loss(b, *xs):
        if name in SYMMETRIC:
            xs = [b.add(xs[0], b.transpose(xs[0], [1, 0]))]
        if name == "pool2d_grad":  # It finds the maxima by their values.
            xs = [xs[0], b.pool2d(xs[0], "max", [2], [2]), xs[2]]
        if name == "one_hot":  # Differences need more digits than its default dtype has.
            return squares(b, [b.one_hot(*xs, 2, dtype="float64")])
        results = CASES[name][0](b, *xs)
        return squares(b, results if isinstance(results, list) else [results])

    return loss


def gradients_of(loss):
    return lambda b, *xs: b.gradients(loss(b, *xs), [xs[i] for i in floats_among(xs)])


def moved_off_kinks(name):
    rng = np.random.default_rng(0)
    operands = list(CASES[name][1])
    for i in floats_among(operands):
        operands[i] = np.nan_to_num(operands[i], neginf=-1) + rng.uniform(
            0.01, 0.05, operands[i].shape
        )
    return [abs(operands[0])] if "sqrt" in name else operands


def check(loss, operands):
    run = compiled(loss, *operands)
    gradients = compiled(gradients_of(loss), *operands)(*operands)
    for i, gradient in zip(floats_among(operands), gradients, strict=True):
        assert_near(gradient, differences(lambda *xs: run(*xs)[0], operands, i))


NAMES = sorted(set().union(*_core.op_tables()) - {"call_packed", *ONLY_FLOAT32})
DIFFERENTIABLE = [name for name in NAMES if name not in CASES or is_differentiable(name)]


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradient(name, target):
    check(loss_of(name), moved_off_kinks(name))


@pytest.mark.sampled(30)
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_second_derivative(name):
    gradients = gradients_of(loss_of(name))
    check(lambda b, *xs: squares(b, gradients(b, *xs)), moved_off_kinks(name))


def test_a_blocked_product_is_linear_in_its_scales():
    function, operands, product = CASES["blocked_matmul"]
    gradients = gradients_of(lambda b, *xs: b.reduce_sum(function(b, *xs)[0]))
    for_rows, for_columns = compiled(gradients, *operands)(*operands)
    assert_near(for_rows * operands[1], product.sum(1, keepdims=True))
    assert_near(for_columns * operands[4], product.sum(0)[:, None])


def test_a_packed_call_has_no_gradient():
    function, operands, _ = CASES["call_packed"]
    with pytest.raises(
        cinn.Error, match=r"host step .*test_op_table.py:\d+, which has no gradient"
    ):
        build(gradients_of(lambda b, x: squares(b, function(b, x))), *operands)
