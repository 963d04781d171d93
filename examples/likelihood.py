"""Fits a Weibull survival model by maximum likelihood, with SciPy's optimiser and cinn's gradient.

Some subjects outlive the study, so only a lower bound on their lifetime is known.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

import cinn

Array = NDArray[Any]
TRUTH = np.array([0.4, 1.0, 0.5, -0.3, 0.2])  # The logarithm of the shape, then the coefficients.
STUDY_LENGTH = 4.0


def negative_log_likelihood(theta: Array, traits: Array, times: Array, has_died: Array) -> Any:
    log_shape, coefficients = theta[0], theta[1:]
    z = np.exp(log_shape) * (np.log(times) - traits @ coefficients)
    log_hazard = log_shape + z - np.log(times)
    return np.mean(np.exp(z) - np.where(has_died, log_hazard, 0))


def study(subjects: int = 100_000) -> tuple[Array, Array, Array]:
    rng = np.random.default_rng(0)
    traits = np.column_stack([np.ones(subjects), rng.standard_normal((subjects, 3))])
    lifetimes = np.exp(traits @ TRUTH[1:]) * rng.weibull(np.exp(TRUTH[0]), subjects)
    return traits, np.minimum(lifetimes, STUDY_LENGTH), lifetimes < STUDY_LENGTH


def fit(*data: Array) -> Any:
    """With `jac=True`, SciPy takes the value and the gradient from one call."""
    objective = cinn.value_and_grad(negative_log_likelihood)
    return minimize(objective, np.zeros(len(TRUTH)), args=data, jac=True)


if __name__ == "__main__":
    result = fit(*study())
    print(f"{result.message} It took {result.nfev} calls.")
    print(f"fitted: {result.x.round(3)}\ntruth:  {TRUTH}")
