"""Explicit finite differences, stepped in time."""

# mypy: disable-error-code="no-any-return"

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

COURANT = 0.5

DIFFUSION_U = 0.16
DIFFUSION_V = 0.08


def heat_3d(T: Array, alpha: float, dx: float, dt: float, nsteps: int) -> None:
    """Conducts heat through a block whose faces are held at their initial temperature."""
    r = alpha * dt / dx**2
    assert r <= 1 / 6, "time step is too long for stability"
    for _ in range(nsteps):
        T[1:-1, 1:-1, 1:-1] += r * (
            T[2:, 1:-1, 1:-1]
            + T[:-2, 1:-1, 1:-1]
            + T[1:-1, 2:, 1:-1]
            + T[1:-1, :-2, 1:-1]
            + T[1:-1, 1:-1, 2:]
            + T[1:-1, 1:-1, :-2]
            - 6 * T[1:-1, 1:-1, 1:-1]
        )


def plucked_string(shape: Array, c: float, dx: float, dt: float, nt: int) -> tuple[Array, Array]:
    """Returns the final shape of a string released from rest, and the signal at a pickup."""
    nx = len(shape)
    C2 = (c * dt / dx) ** 2
    u_old = shape.copy()
    u = shape.copy()
    u_new = np.zeros(nx)
    pickup = np.zeros(nt)

    for n in range(nt):
        for i in range(1, nx - 1):
            u_new[i] = 2 * u[i] - u_old[i] + C2 * (u[i + 1] - 2 * u[i] + u[i - 1])
        u_new[0] = 0.0
        u_new[-1] = 0.0
        u_old, u, u_new = u, u_new, u_old
        pickup[n] = u[nx // 5]

    return u, pickup


def ricker(t: float, width: float) -> float:
    arg = (math.pi * (t / width - 1.0)) ** 2
    return (1.0 - 2.0 * arg) * math.exp(-arg)


def fdtd_2d(eps_r: Array, steps: int) -> tuple[Array, Array, Array]:
    """Radiates a TM pulse from the middle of a metal box, on a Yee grid in normalised units."""
    nx, ny = eps_r.shape
    Ez = np.zeros((nx, ny))
    Hx = np.zeros((nx, ny - 1))
    Hy = np.zeros((nx - 1, ny))
    ce = COURANT / eps_r[1:-1, 1:-1]

    for t in range(steps):
        Hx -= COURANT * (Ez[:, 1:] - Ez[:, :-1])
        Hy += COURANT * (Ez[1:, :] - Ez[:-1, :])
        curl = (Hy[1:, 1:-1] - Hy[:-1, 1:-1]) - (Hx[1:-1, 1:] - Hx[1:-1, :-1])
        Ez[1:-1, 1:-1] += ce * curl
        Ez[nx // 2, ny // 2] += ricker(t, 30.0)

    return Ez, Hx, Hy


def laplacian(Z: Array) -> Array:
    neighbours = np.roll(Z, 1, 0) + np.roll(Z, -1, 0) + np.roll(Z, 1, 1) + np.roll(Z, -1, 1)
    return neighbours - 4 * Z


def gray_scott(U: Array, V: Array, feed: float, kill: float, steps: int) -> tuple[Array, Array]:
    """Grows reaction-diffusion patterns on a periodic square."""
    for _ in range(steps):
        reaction = U * V**2
        U += DIFFUSION_U * laplacian(U) - reaction + feed * (1 - U)
        V += DIFFUSION_V * laplacian(V) + reaction - (feed + kill) * V
    return U, V
