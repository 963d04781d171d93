"""Numba twins of the explicit finite differences."""

import numpy as np

from benchmarks.programs.plain import stencils as plain
from benchmarks.programs.twins.support import Array, allow, jit, prange, replacing, threaded, twin

allow(plain.ricker)


def heat_3d(T: Array, alpha: float, dx: float, dt: float, nsteps: int) -> None:
    r = alpha * dt / dx**2
    if r > 1 / 6:
        raise AssertionError("time step is too long for stability")
    nx, ny, nz = T.shape
    old, new = T.copy(), T.copy()
    for _ in range(nsteps):
        for i in prange(1, nx - 1):
            for j in range(1, ny - 1):
                for k in range(1, nz - 1):
                    new[i, j, k] = old[i, j, k] + r * (
                        old[i + 1, j, k]
                        + old[i - 1, j, k]
                        + old[i, j + 1, k]
                        + old[i, j - 1, k]
                        + old[i, j, k + 1]
                        + old[i, j, k - 1]
                        - 6 * old[i, j, k]
                    )
        old, new = new, old
    T[:] = old


def plucked_string(shape: Array, c: float, dx: float, dt: float, nt: int) -> tuple[Array, Array]:
    nx = len(shape)
    C2 = (c * dt / dx) ** 2
    u_old, u, u_new = shape.copy(), shape.copy(), np.zeros(nx)
    pickup = np.zeros(nt)
    for n in range(nt):
        string_step(u_old, u, u_new, C2)
        u_old, u, u_new = u, u_new, u_old
        pickup[n] = u[nx // 5]
    return u, pickup


@threaded
def string_step(u_old: Array, u: Array, u_new: Array, C2: float) -> None:
    for i in prange(1, len(u) - 1):
        u_new[i] = 2 * u[i] - u_old[i] + C2 * (u[i + 1] - 2 * u[i] + u[i - 1])
    u_new[0] = u_new[-1] = 0.0


def fdtd_2d(eps_r: Array, steps: int) -> tuple[Array, Array, Array]:
    nx, ny = eps_r.shape
    Ez = np.zeros((nx, ny))
    Hx = np.zeros((nx, ny - 1))
    Hy = np.zeros((nx - 1, ny))
    ce = plain.COURANT / eps_r
    for t in range(steps):
        for i in prange(nx):
            for j in range(ny - 1):
                Hx[i, j] -= plain.COURANT * (Ez[i, j + 1] - Ez[i, j])
            if i < nx - 1:
                for j in range(ny):
                    Hy[i, j] += plain.COURANT * (Ez[i + 1, j] - Ez[i, j])
        for i in prange(1, nx - 1):
            for j in range(1, ny - 1):
                Ez[i, j] += ce[i, j] * ((Hy[i, j] - Hy[i - 1, j]) - (Hx[i, j] - Hx[i, j - 1]))
        Ez[nx // 2, ny // 2] += plain.ricker(t, 30.0)
    return Ez, Hx, Hy


def laplacian(Z: Array) -> Array:
    rows, columns = Z.shape
    out = np.empty_like(Z)
    for i in prange(rows):
        above, row, below = Z[(i + rows - 1) % rows], Z[i], Z[(i + 1) % rows]
        for j in range(columns):
            right = row[j + 1] if j + 1 < columns else row[0]
            out[i, j] = above[j] + below[j] + row[j - 1] + right - 4 * row[j]
    return out


TWINS = {
    "heat_3d": twin(plain.heat_3d, heat_3d),
    "plucked_string": twin(plain.plucked_string) | {"parallel": jit(plucked_string)},
    "fdtd_2d": twin(plain.fdtd_2d, fdtd_2d),
    "gray_scott": twin(
        replacing(plain.gray_scott, laplacian=jit(laplacian)),
        replacing(plain.gray_scott, laplacian=threaded(laplacian)),
    ),
}
