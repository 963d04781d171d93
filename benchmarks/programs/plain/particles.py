"""Stars, atoms and charges."""

# mypy: disable-error-code="no-any-return"

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

G = 1.0
SOFTENING = 0.1
CUTOFF = 2.5


def accelerations(pos: Array, mass: Array) -> Array:
    sep = pos[np.newaxis, :, :] - pos[:, np.newaxis, :]
    r2 = np.sum(sep**2, axis=-1) + SOFTENING**2
    pull = mass / (r2 * np.sqrt(r2))
    return G * np.sum(sep * pull[:, :, np.newaxis], axis=1)


def star_cluster(pos: Array, vel: Array, mass: Array, dt: float, steps: int) -> Array:
    """Moves the stars by kick-drift-kick, and returns the kinetic energy after each step."""
    kinetic = np.zeros(steps)
    acc = accelerations(pos, mass)
    for step in range(steps):
        vel += 0.5 * dt * acc
        pos += dt * vel
        acc = accelerations(pos, mass)
        vel += 0.5 * dt * acc
        kinetic[step] = 0.5 * np.sum(mass * np.sum(vel**2, axis=1))
    return kinetic


def lj_forces(x: Array, box: float) -> tuple[Array, float]:
    n = x.shape[0]
    f = np.zeros((n, 3))
    potential = 0.0
    for i in range(n - 1):
        for j in range(i + 1, n):
            dx = x[i, 0] - x[j, 0]
            dy = x[i, 1] - x[j, 1]
            dz = x[i, 2] - x[j, 2]
            # Only the nearest periodic image counts.
            dx -= box * round(dx / box)
            dy -= box * round(dy / box)
            dz -= box * round(dz / box)
            r2 = dx * dx + dy * dy + dz * dz
            if r2 > CUTOFF**2:
                continue
            inv6 = 1.0 / r2**3
            potential += 4.0 * inv6 * (inv6 - 1.0)
            scale = 24.0 * inv6 * (2.0 * inv6 - 1.0) / r2
            f[i, 0] += scale * dx
            f[i, 1] += scale * dy
            f[i, 2] += scale * dz
            f[j, 0] -= scale * dx
            f[j, 1] -= scale * dy
            f[j, 2] -= scale * dz
    return f, potential


def lennard_jones(x: Array, v: Array, box: float, dt: float, nsteps: int) -> float:
    """Runs velocity Verlet in reduced units, and returns the final energy per atom."""
    f, potential = lj_forces(x, box)
    for _ in range(nsteps):
        v += 0.5 * dt * f
        x += dt * v
        x %= box
        f, potential = lj_forces(x, box)
        v += 0.5 * dt * f
    return float(potential + 0.5 * (v * v).sum()) / len(x)


def two_stream(x: Array, v: Array, length: float, ncells: int, dt: float, steps: int) -> Array:
    """Runs a periodic electrostatic particle-in-cell plasma, and returns the field energies."""
    dx = length / ncells
    weight = ncells / len(x)
    field_energy = []
    for _ in range(steps):
        cell = np.floor(x / dx).astype(int)
        frac = x / dx - cell
        left = cell % ncells
        right = (cell + 1) % ncells

        density = np.zeros(ncells)
        np.add.at(density, left, weight * (1 - frac))
        np.add.at(density, right, weight * frac)
        charge = 1.0 - density
        E = (np.cumsum(charge) - 0.5 * charge) * dx
        E -= E.mean()

        v -= dt * (E[left] * (1 - frac) + E[right] * frac)
        x[:] = np.mod(x + dt * v, length)
        field_energy.append(0.5 * dx * np.sum(E**2))
    return np.array(field_energy)


def mirror_field(r: Array, B0: float, L: float) -> Array:
    x, y, z = r
    return B0 * np.array([-x * z / L**2, -y * z / L**2, 1 + z**2 / L**2])


def boris_orbit(r0: Array, v0: Array, q_over_m: float, dt: float, nsteps: int) -> Array:
    """Follows one ion as it bounces in a magnetic mirror."""
    r, v = r0.copy(), v0.copy()
    orbit = np.empty((nsteps, 3))
    for n in range(nsteps):
        t = 0.5 * dt * q_over_m * mirror_field(r, B0=1.0, L=10.0)
        s = 2 * t / (1 + np.dot(t, t))
        v_prime = v + np.cross(v, t)
        v = v + np.cross(v_prime, s)
        r = r + v * dt
        orbit[n] = r
    return orbit
