"""Random programs have PyTorch's gradients. `python -m fuzz --gradients` runs many more."""

import numpy as np
import pytest
from scipy.special import logsumexp, xlogy

import cinn

pytest.importorskip("torch")

from fuzz.gradients.case import Unsettled
from fuzz.gradients.search import drawn

X, Y = np.array([1.0, 2.0, -1.0]), np.array([1.0, 3.0, -2.0])


def check(seed, on):
    case = drawn(seed)
    try:
        case.check(on)
    except Unsettled as reason:
        pytest.skip(str(reason))
    except Exception as error:
        raise AssertionError(f"{case}\n{error}") from error


@pytest.mark.sampled(12)
@pytest.mark.parametrize("seed", range(100))
def test_a_random_program(seed):
    check(seed, "cpu")


@pytest.mark.sampled(2)
@pytest.mark.parametrize("seed", range(100, 130))
def test_a_random_program_on_the_gpu(seed, cuda):
    check(seed, "cuda")


@pytest.mark.parametrize(
    ("ufunc", "wanted"),
    [(np.fmax, [1, 0, 1]), (np.fmin, [1, 1, 0]), (np.logaddexp2, [1 / 2, 1 / 3, 2 / 3])],
)
def test_a_tie_between_two_operands(ufunc, wanted):
    of_x, of_y = cinn.grad(lambda x, y: ufunc(x, y).sum(), (0, 1))(X, Y)
    np.testing.assert_allclose([of_x, 1 - of_y], [wanted, wanted], atol=1e-15)


@pytest.mark.parametrize("total", [logsumexp, lambda x: np.logaddexp(x[0], x[1])])
def test_the_second_derivatives_of_a_sum_of_equal_exponentials(total):
    row = cinn.grad(lambda x: cinn.grad(total)(x)[0])(np.array([3.0, 3.0]))
    np.testing.assert_allclose(row, [0.25, -0.25])


def test_xlogy_has_a_slope_where_its_factor_is_zero():
    of_x, of_y = cinn.grad(lambda x, y: xlogy(x, y).sum(), (0, 1))(np.zeros(2), np.array([2.0, 0]))
    np.testing.assert_allclose([of_x, of_y], [[np.log(2), 0], [0, 0]], atol=1e-15)
