"""Numba twins of the implicit schemes."""

import numpy as np

from benchmarks.programs.plain import sweeps as plain
from benchmarks.programs.twins.support import Array, allow, prange, replacing, threaded, twin

allow(plain.thomas, plain.implicit_half_step)


@threaded
def implicit_half_step(u: Array, r: float) -> Array:
    n, m = u.shape
    gamma, beta = np.zeros(n), np.zeros(n)
    for i in range(1, n - 1):
        beta[i] = 1 + 2 * r - r * gamma[i - 1]
        gamma[i] = r / beta[i]
    out = np.zeros((n, m))
    # Each thread takes strips of columns, which are independent systems.
    for strip in prange((m - 2 + 31) // 32):
        first, last = 1 + 32 * strip, min(33 + 32 * strip, m - 1)
        for i in range(1, n - 1):
            for j in range(first, last):
                rhs = u[i, j] + r * (u[i, j + 1] - 2 * u[i, j] + u[i, j - 1])
                out[i, j] = (rhs + r * out[i - 1, j]) / beta[i]
        for i in range(n - 3, 0, -1):
            for j in range(first, last):
                out[i, j] += gamma[i] * out[i + 1, j]
    return out


TWINS = {
    "soil_temperature": twin(plain.soil_temperature),
    "adi_diffusion": twin(
        plain.adi_diffusion, replacing(plain.adi_diffusion, implicit_half_step=implicit_half_step)
    ),
    "sor_poisson": twin(plain.sor_poisson),
}
