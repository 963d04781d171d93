"""Simulation and sampling with a random generator."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def asian_call(
    rng: np.random.Generator,
    spot: float,
    strike: float,
    rate: float,
    vol: float,
    n_paths: int,
    n_steps: int,
    maturity: float = 1.0,
) -> tuple[float, float]:
    """Prices a call on the average price. Returns the estimate and its standard error."""
    dt = maturity / n_steps
    S = np.full(n_paths, spot)
    running = np.zeros(n_paths)
    for _ in range(n_steps):
        Z = rng.standard_normal(n_paths)
        S *= np.exp((rate - 0.5 * vol**2) * dt + vol * math.sqrt(dt) * Z)
        running += S
    payoff = math.exp(-rate * maturity) * np.maximum(running / n_steps - strike, 0.0)
    return payoff.mean(), payoff.std() / math.sqrt(n_paths)


def ising(rng: np.random.Generator, spins: Array, beta: float, sweeps: int) -> Array:
    """Flips spins by the Metropolis rule, and returns the magnetisation after each sweep."""
    L = spins.shape[0]
    magnetisation = np.zeros(sweeps)
    for sweep in range(sweeps):
        for _ in range(L * L):
            i = rng.integers(0, L)
            j = rng.integers(0, L)
            field = spins[(i + 1) % L, j] + spins[i - 1, j]
            field += spins[i, (j + 1) % L] + spins[i, j - 1]
            dE = 2 * spins[i, j] * field
            if dE <= 0 or rng.random() < math.exp(-beta * dE):
                spins[i, j] *= -1
        magnetisation[sweep] = spins.mean()
    return magnetisation


def bootstrap_correlation(
    rng: np.random.Generator, x: Array, y: Array, n_boot: int
) -> tuple[float, float]:
    """Returns a 95% percentile interval for Pearson's r."""
    n = len(x)
    r = np.empty(n_boot)
    for b in range(n_boot):
        idx = rng.integers(0, n, size=n)
        xs = x[idx] - x[idx].mean()
        ys = y[idx] - y[idx].mean()
        r[b] = (xs * ys).sum() / np.sqrt((xs**2).sum() * (ys**2).sum())
    low, high = np.percentile(r, [2.5, 97.5])
    return low, high


def neutron_slab(
    rng: np.random.Generator, n: int, thickness: float, sigma_s: float, sigma_a: float
) -> dict[str, float]:
    """Follows neutrons through a shield, and returns the fraction that meets each fate."""
    sigma_t = sigma_s + sigma_a
    reflected = absorbed = transmitted = 0
    for _ in range(n):
        x, mu = 0.0, 1.0
        while True:
            x += mu * rng.exponential(1 / sigma_t)
            if x < 0:
                reflected += 1
                break
            if x > thickness:
                transmitted += 1
                break
            if rng.random() < sigma_a / sigma_t:
                absorbed += 1
                break
            mu = rng.uniform(-1.0, 1.0)
    return {"reflected": reflected / n, "absorbed": absorbed / n, "transmitted": transmitted / n}
