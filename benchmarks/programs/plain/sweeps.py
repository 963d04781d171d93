"""Implicit schemes and relaxation, where each point waits for the one before."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def thomas(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Solves a tridiagonal system with subdiagonal a, diagonal b and superdiagonal c."""
    n = len(d)
    cp = np.zeros(n)
    dp = np.zeros(n)
    cp[0] = c[0] / b[0]
    dp[0] = d[0] / b[0]
    for i in range(1, n):
        denom = b[i] - a[i] * cp[i - 1]
        cp[i] = c[i] / denom
        dp[i] = (d[i] - a[i] * dp[i - 1]) / denom

    x = np.zeros(n)
    x[-1] = dp[-1]
    for i in range(n - 2, -1, -1):
        x[i] = dp[i] - cp[i] * x[i + 1]
    return x


def soil_temperature(initial: Array, surface: Array, kappa: float, dz: float, dt: float) -> Array:
    """Steps a soil column by Crank-Nicolson through a record of surface temperatures."""
    nz = initial.size
    r = kappa * dt / (2 * dz * dz)
    lower = np.full(nz, -r)
    diag = np.full(nz, 1 + 2 * r)
    upper = np.full(nz, -r)
    # The top follows the air, and no heat crosses the bottom.
    diag[0], upper[0] = 1.0, 0.0
    lower[-1], diag[-1] = -1.0, 1.0

    T = initial
    rhs = np.empty(nz)
    for T_air in surface:
        rhs[1:-1] = r * T[:-2] + (1 - 2 * r) * T[1:-1] + r * T[2:]
        rhs[0] = T_air
        rhs[-1] = 0.0
        T = thomas(lower, diag, upper, rhs)
    return T


def implicit_half_step(u: Array, r: float) -> Array:
    """Is implicit along the first axis and explicit along the second, with zero edges."""
    n = u.shape[0]
    rhs = u[:, 1:-1] + r * (u[:, 2:] - 2 * u[:, 1:-1] + u[:, :-2])
    gamma = np.zeros(n)
    out = np.zeros(u.shape)
    for i in range(1, n - 1):
        beta = 1 + 2 * r - r * gamma[i - 1]
        gamma[i] = r / beta
        out[i, 1:-1] = (rhs[i] + r * out[i - 1, 1:-1]) / beta
    for i in range(n - 3, 0, -1):
        out[i, 1:-1] += gamma[i] * out[i + 1, 1:-1]
    return out


def adi_diffusion(u: Array, D: float, h: float, dt: float, nsteps: int) -> Array:
    """Diffuses u by the alternating directions of Peaceman and Rachford."""
    r = 0.5 * D * dt / h**2
    for _ in range(nsteps):
        u = implicit_half_step(u, r)
        u = implicit_half_step(u.T, r).T
    return u


def sor_poisson(
    phi: Array, rho: Array, h: float, omega: float = 1.7, tol: float = 1e-5, max_sweeps: int = 500
) -> int:
    """Relaxes the potential in place by Gauss-Seidel sweeps, and returns how many it took."""
    ny, nx = phi.shape
    for sweep in range(1, max_sweeps + 1):
        biggest = 0.0
        for j in range(1, ny - 1):
            for i in range(1, nx - 1):
                around = phi[j, i - 1] + phi[j, i + 1] + phi[j - 1, i] + phi[j + 1, i]
                change = omega * (0.25 * (around + h * h * rho[j, i]) - phi[j, i])
                phi[j, i] += change
                biggest = max(biggest, abs(change))
        if biggest < tol:
            return sweep
    return max_sweeps
