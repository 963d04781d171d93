"""Numba twins of the particle simulations."""

import math
from typing import Any

import numpy as np

from benchmarks.programs.plain import particles as plain
from benchmarks.programs.twins.support import (
    Array,
    allow,
    both,
    jit,
    prange,
    replacing,
    threaded,
    twin,
)

allow(plain.accelerations, plain.lj_forces, plain.mirror_field)


@threaded
def accelerations(pos: Array, mass: Array) -> Array:
    acc = np.empty_like(pos)
    for i in prange(len(pos)):
        ax = ay = az = 0.0
        for j in range(len(pos)):
            dx, dy, dz = pos[j, 0] - pos[i, 0], pos[j, 1] - pos[i, 1], pos[j, 2] - pos[i, 2]
            r2 = dx**2 + dy**2 + dz**2 + plain.SOFTENING**2
            pull = mass[j] / (r2 * math.sqrt(r2))
            ax += dx * pull
            ay += dy * pull
            az += dz * pull
        acc[i, 0], acc[i, 1], acc[i, 2] = plain.G * ax, plain.G * ay, plain.G * az
    return acc


@jit
def solve_field(
    left: Array, right: Array, frac: Array, ncells: int, dx: float
) -> tuple[Array, Any]:
    weight = ncells / len(frac)
    density = np.zeros(ncells)
    for i in range(len(frac)):
        density[left[i]] += weight * (1 - frac[i])
    for i in range(len(frac)):
        density[right[i]] += weight * frac[i]
    charge = 1.0 - density
    E = (np.cumsum(charge) - 0.5 * charge) * dx
    E -= E.mean()
    return E, 0.5 * dx * np.sum(E**2)


def two_stream(x: Array, v: Array, length: float, ncells: int, dt: float, steps: int) -> Array:
    n, dx = len(x), length / ncells
    left, right, frac = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n)
    field_energy = np.empty(steps)
    for step in range(steps):
        for i in prange(n):
            cell = math.floor(x[i] / dx)
            left[i], right[i], frac[i] = cell % ncells, (cell + 1) % ncells, x[i] / dx - cell
        E, field_energy[step] = solve_field(left, right, frac, ncells, dx)
        for i in prange(n):
            v[i] -= dt * (E[left[i]] * (1 - frac[i]) + E[right[i]] * frac[i])
            x[i] = (x[i] + dt * v[i]) % length
    return field_energy


TWINS = {
    "star_cluster": twin(plain.star_cluster)
    | {"parallel": jit(replacing(plain.star_cluster, accelerations=accelerations))},
    "lennard_jones": twin(plain.lennard_jones),
    "two_stream": both(two_stream),
    "boris_orbit": twin(plain.boris_orbit),
}
