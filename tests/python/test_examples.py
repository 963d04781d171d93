"""The jitted examples give NumPy's answers at small, odd sizes, and the others learn."""

import numpy as np
import pytest
from scipy.optimize import minimize

from benchmarks.examples.engines import EXAMPLES, load
from examples import likelihood, pendulum
from examples.race import race

SIZES = {
    "black_scholes": [1001],
    "k_means": [501, 5, 3],
    "heat": [37],
    "n_body": [45],
    "gpt2": [9, 24, 2],
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_it_agrees_with_numpy(example, capsys):
    module = load(example)
    race(getattr(module, example), *module.inputs(*SIZES[example]))
    assert f"{example} agrees with NumPy" in capsys.readouterr().out


def test_the_likelihood_has_the_optimum_that_finite_differences_find():
    data = likelihood.study(2001)
    result = likelihood.fit(*data)
    plain = minimize(likelihood.negative_log_likelihood, likelihood.TRUTH, args=data)
    assert result.success
    np.testing.assert_allclose(result.x, plain.x, atol=1e-4)


def test_the_pendulum_is_recovered():
    assert pendulum.recover(pendulum.observe()) == pytest.approx(pendulum.TRUTH, rel=0.02)
