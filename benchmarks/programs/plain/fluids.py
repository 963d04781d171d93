"""Incompressible, lattice Boltzmann, shallow water and gas flows."""

# mypy: disable-error-code="no-any-return"

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

GRAVITY = 9.81
GAMMA = 1.4

# These are the velocities, weights and opposite directions of the D2Q9 lattice.
CX = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
CY = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]


def ddx(f: Array, h: float) -> Array:
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)


def ddy(f: Array, h: float) -> Array:
    return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)


def neighbour_sum(f: Array) -> Array:
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


def cavity_flow(
    u: Array, v: Array, p: Array, nu: float, dt: float, nt: int, nit: int = 20, lid: float = 1.0
) -> None:
    """Advances a lid-driven cavity on the unit square by Chorin's projection."""
    h = 1.0 / (u.shape[0] - 1)
    for _ in range(nt):
        u[-1, :] = lid
        uc, vc = u[1:-1, 1:-1], v[1:-1, 1:-1]
        du = nu * (neighbour_sum(u) - 4 * uc) / h**2 - uc * ddx(u, h) - vc * ddy(u, h)
        dv = nu * (neighbour_sum(v) - 4 * vc) / h**2 - uc * ddx(v, h) - vc * ddy(v, h)
        uc += dt * du
        vc += dt * dv

        source = (ddx(u, h) + ddy(v, h)) / dt
        for _ in range(nit):
            p[1:-1, 1:-1] = 0.25 * (neighbour_sum(p) - h**2 * source)
            p[:, 0] = p[:, 1]
            p[:, -1] = p[:, -2]
            p[0, :] = p[1, :]
            p[-1, :] = 0.0

        uc -= dt * ddx(p, h)
        vc -= dt * ddy(p, h)


def equilibrium(rho: Array, ux: Array, uy: Array) -> Array:
    feq = np.empty((9, *rho.shape))
    usq = ux**2 + uy**2
    for q in range(9):
        cu = CX[q] * ux + CY[q] * uy
        feq[q] = WEIGHTS[q] * rho * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * usq)
    return feq


def lattice_boltzmann(f: Array, solid: Array, tau: float, steps: int) -> Array:
    """Streams and collides f in a periodic channel with an obstacle, and returns the speed."""
    for _ in range(steps):
        rho = f.sum(axis=0)
        ux = (f * CX[:, None, None]).sum(axis=0) / rho
        uy = (f * CY[:, None, None]).sum(axis=0) / rho
        post = f - (f - equilibrium(rho, ux, uy)) / tau
        for q in range(9):
            post[q, solid] = f[OPPOSITE[q], solid]
        for q in range(9):
            f[q] = np.roll(post[q], (CY[q], CX[q]), axis=(0, 1))
    speed: Array = np.hypot(ux, uy)
    speed[solid] = 0.0
    return speed


def shallow_water(
    eta: Array, depth: Array, dx: float, dt: float, nsteps: int, drag: float = 1e-4
) -> tuple[Array, Array]:
    """Spreads a wave over a closed basin on a C grid. Returns the surface and its high mark."""
    ny, nx = eta.shape
    u = np.zeros((ny, nx + 1))
    v = np.zeros((ny + 1, nx))
    flux_x = np.zeros_like(u)
    flux_y = np.zeros_like(v)
    highest = eta.copy()

    for _ in range(nsteps):
        u[:, 1:-1] -= dt * (GRAVITY * np.diff(eta, axis=1) / dx + drag * u[:, 1:-1])
        v[1:-1, :] -= dt * (GRAVITY * np.diff(eta, axis=0) / dx + drag * v[1:-1, :])
        # Each face carries the water column that is upwind of it.
        h = depth + eta
        flux_x[:, 1:-1] = u[:, 1:-1] * np.where(u[:, 1:-1] > 0, h[:, :-1], h[:, 1:])
        flux_y[1:-1, :] = v[1:-1, :] * np.where(v[1:-1, :] > 0, h[:-1, :], h[1:, :])
        eta = eta - dt / dx * (np.diff(flux_x, axis=1) + np.diff(flux_y, axis=0))
        np.maximum(highest, eta, out=highest)

    return eta, highest


def primitives(U: Array) -> tuple[Array, Array, Array]:
    rho, momentum, energy = U
    vel = momentum / rho
    return rho, vel, (GAMMA - 1) * (energy - 0.5 * rho * vel**2)


def shock_tube(U: Array, dx: float, t_end: float, cfl: float = 0.8) -> tuple[Array, Array, Array]:
    """Solves the Euler equations with Rusanov fluxes, each step as long as the CFL limit."""
    t = 0.0
    while t < t_end:
        rho, vel, p = primitives(U)
        wave = np.abs(vel) + np.sqrt(GAMMA * p / rho)
        dt = min(cfl * dx / wave.max(), t_end - t)

        F = np.array([rho * vel, rho * vel**2 + p, (U[2] + p) * vel])
        s = np.maximum(wave[:-1], wave[1:])
        flux = 0.5 * (F[:, :-1] + F[:, 1:]) - 0.5 * s * (U[:, 1:] - U[:, :-1])
        U[:, 1:-1] -= dt / dx * (flux[:, 1:] - flux[:, :-1])
        U[:, 0] = U[:, 1]
        U[:, -1] = U[:, -2]
        t += dt
    return primitives(U)
