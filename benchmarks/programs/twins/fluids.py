"""Numba twins of the flow solvers."""

import math
from typing import Any

import numpy as np

from benchmarks.programs.plain import fluids as plain
from benchmarks.programs.twins.support import (
    Array,
    allow,
    both,
    jit,
    prange,
    twin,
)

allow(plain.ddx, plain.ddy, plain.neighbour_sum, plain.primitives)
OPPOSITE = np.array(plain.OPPOSITE)


@jit
def tendency(f: Array, u: Array, v: Array, i: int, j: int, nu: float, h: float) -> Any:
    around = f[i, j + 1] + f[i, j - 1] + f[i + 1, j] + f[i - 1, j]
    fx, fy = (f[i, j + 1] - f[i, j - 1]) / (2 * h), (f[i + 1, j] - f[i - 1, j]) / (2 * h)
    return nu * (around - 4 * f[i, j]) / h**2 - u[i, j] * fx - v[i, j] * fy


@jit
def accept_pressure(p: Array, new: Array) -> None:
    n, m = p.shape
    for i in range(1, n - 1):
        for j in range(1, m - 1):
            p[i, j] = new[i, j]
        p[i, 0], p[i, -1] = p[i, 1], p[i, -2]
    for j in range(m):
        p[0, j], p[-1, j] = p[1, j], 0.0


def cavity_flow(
    u: Array, v: Array, p: Array, nu: float, dt: float, nt: int, nit: int = 20, lid: float = 1.0
) -> None:
    n, m = u.shape
    h = 1.0 / (n - 1)
    du, dv, source, new = np.zeros((n, m)), np.zeros((n, m)), np.zeros((n, m)), np.zeros((n, m))
    for _ in range(nt):
        for j in range(m):
            u[-1, j] = lid
        for i in prange(1, n - 1):
            for j in range(1, m - 1):
                du[i, j] = tendency(u, u, v, i, j, nu, h)
                dv[i, j] = tendency(v, u, v, i, j, nu, h)
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                u[i, j] += dt * du[i, j]
                v[i, j] += dt * dv[i, j]
        for i in prange(1, n - 1):
            for j in range(1, m - 1):
                ux = (u[i, j + 1] - u[i, j - 1]) / (2 * h)
                source[i, j] = (ux + (v[i + 1, j] - v[i - 1, j]) / (2 * h)) / dt
        for _ in range(nit):
            for i in prange(1, n - 1):
                for j in range(1, m - 1):
                    around = p[i, j + 1] + p[i, j - 1] + p[i + 1, j] + p[i - 1, j]
                    new[i, j] = 0.25 * (around - h**2 * source[i, j])
            accept_pressure(p, new)
        for i in prange(1, n - 1):
            for j in range(1, m - 1):
                u[i, j] -= dt * ((p[i, j + 1] - p[i, j - 1]) / (2 * h))
                v[i, j] -= dt * ((p[i + 1, j] - p[i - 1, j]) / (2 * h))


def lattice_boltzmann(f: Array, solid: Array, tau: float, steps: int) -> Array:
    ny, nx = solid.shape
    post = np.empty_like(f)
    speed = np.zeros((ny, nx))
    for step in range(steps):
        for y in prange(ny):
            for x in range(nx):
                if solid[y, x]:
                    for q in range(9):
                        post[q, y, x] = f[OPPOSITE[q], y, x]
                    continue
                rho = mx = my = 0.0
                for q in range(9):
                    rho += f[q, y, x]
                    mx += f[q, y, x] * plain.CX[q]
                    my += f[q, y, x] * plain.CY[q]
                ux, uy = mx / rho, my / rho
                usq = ux**2 + uy**2
                for q in range(9):
                    cu = plain.CX[q] * ux + plain.CY[q] * uy
                    feq = plain.WEIGHTS[q] * rho * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * usq)
                    post[q, y, x] = f[q, y, x] - (f[q, y, x] - feq) / tau
                if step == steps - 1:
                    speed[y, x] = math.hypot(ux, uy)
        for y in prange(ny):
            for q in range(9):
                row, shift = post[q, (y + ny - plain.CY[q]) % ny], plain.CX[q]
                for x in range(nx):
                    f[q, y, x] = row[x - shift if x - shift < nx else 0]
    return speed


def shallow_water(
    eta: Array, depth: Array, dx: float, dt: float, nsteps: int, drag: float = 1e-4
) -> tuple[Array, Array]:
    ny, nx = eta.shape
    u, flux_x = np.zeros((ny, nx + 1)), np.zeros((ny, nx + 1))
    v, flux_y = np.zeros((ny + 1, nx)), np.zeros((ny + 1, nx))
    z, highest = eta.copy(), eta.copy()
    for _ in range(nsteps):
        for i in prange(ny):
            for j in range(1, nx):
                u[i, j] -= dt * (plain.GRAVITY * (z[i, j] - z[i, j - 1]) / dx + drag * u[i, j])
                behind, ahead = depth[i, j - 1] + z[i, j - 1], depth[i, j] + z[i, j]
                flux_x[i, j] = u[i, j] * (behind if u[i, j] > 0 else ahead)
        for i in prange(1, ny):
            for j in range(nx):
                v[i, j] -= dt * (plain.GRAVITY * (z[i, j] - z[i - 1, j]) / dx + drag * v[i, j])
                behind, ahead = depth[i - 1, j] + z[i - 1, j], depth[i, j] + z[i, j]
                flux_y[i, j] = v[i, j] * (behind if v[i, j] > 0 else ahead)
        for i in prange(ny):
            for j in range(nx):
                outflow = (flux_x[i, j + 1] - flux_x[i, j]) + (flux_y[i + 1, j] - flux_y[i, j])
                z[i, j] -= dt / dx * outflow
                highest[i, j] = max(highest[i, j], z[i, j])
    return z, highest


def shock_tube(U: Array, dx: float, t_end: float, cfl: float = 0.8) -> tuple[Array, Array, Array]:
    n = U.shape[1]
    wave, F, flux = np.empty(n), np.empty((3, n)), np.empty((3, n - 1))
    t = 0.0
    while t < t_end:
        for i in prange(n):
            rho = U[0, i]
            vel = U[1, i] / rho
            p = (plain.GAMMA - 1) * (U[2, i] - 0.5 * rho * vel**2)
            wave[i] = abs(vel) + math.sqrt(plain.GAMMA * p / rho)
            F[0, i], F[1, i], F[2, i] = rho * vel, rho * vel**2 + p, (U[2, i] + p) * vel
        dt = min(cfl * dx / wave.max(), t_end - t)
        for k in prange(3):
            for i in range(n - 1):
                s = max(wave[i], wave[i + 1])
                flux[k, i] = 0.5 * (F[k, i] + F[k, i + 1]) - 0.5 * s * (U[k, i + 1] - U[k, i])
            for i in range(1, n - 1):
                U[k, i] -= dt / dx * (flux[k, i] - flux[k, i - 1])
            U[k, 0], U[k, n - 1] = U[k, 1], U[k, n - 2]
        t += dt
    return plain.primitives(U)


TWINS = {
    "cavity_flow": twin(plain.cavity_flow, cavity_flow),
    "lattice_boltzmann": both(lattice_boltzmann),
    "shallow_water": both(shallow_water),
    "shock_tube": both(shock_tube),
}
