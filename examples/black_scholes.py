"""Prices a million European options by the Black-Scholes formula."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

import cinn

Array = NDArray[Any]


def normal_cdf(x: Array) -> Any:
    return 0.5 * (1 + erf(x / math.sqrt(2)))


@cinn.jit
def black_scholes(
    spot: Array, strike: Array, years: Array, rate: float, volatility: float
) -> tuple[Array, Array]:
    """The prices of the calls and of the puts."""
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    discounted = strike * np.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - spot + discounted


def inputs(options: int = 1_000_000) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    spot, strike = rng.uniform(50, 150, (2, options))
    return spot, strike, rng.uniform(0.25, 5, options), 0.03, 0.25


if __name__ == "__main__":
    from race import race

    race(black_scholes, *inputs())
