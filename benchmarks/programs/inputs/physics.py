"""Arguments for the simulations."""

import numpy as np
from numpy.random import Generator

from benchmarks.programs.inputs.numerics import Arguments, Array
from benchmarks.programs.plain import fluids, stateful


def bump(rows: int, columns: int) -> Array:
    y, x = np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)
    return np.exp(-20 * ((x - 0.1) ** 2 + (y + 0.2) ** 2))


def heat_3d(rng: Generator, large: bool) -> Arguments:
    shape, steps = ((90, 100, 110), 40) if large else ((8, 9, 10), 25)
    return rng.uniform(280, 360, shape), 1e-4, 0.01, 0.1, steps


def plucked_string(rng: Generator, large: bool) -> Arguments:
    n, steps = (600, 1000) if large else (30, 40)
    x = np.linspace(0, 1, n)
    return np.minimum(x / 0.3, (1 - x) / 0.7), 200.0, 1 / n, 0.004 / n, steps


def fdtd_2d(rng: Generator, large: bool) -> Arguments:
    rows, columns, steps = (400, 500, 250) if large else (20, 24, 40)
    return 1 + 3 * bump(rows, columns), steps


def gray_scott(rng: Generator, large: bool) -> Arguments:
    rows, columns, steps = (256, 256, 500) if large else (18, 22, 30)
    seed = bump(rows, columns) + 0.02 * rng.random((rows, columns))
    return 1 - 0.5 * seed, 0.25 * seed, 0.035, 0.06, steps


def soil_temperature(rng: Generator, large: bool) -> Arguments:
    n, hours = (300, 1200) if large else (20, 36)
    surface = 12 + 8 * np.sin(2 * np.pi * np.arange(hours) / 24) + rng.standard_normal(hours)
    return np.full(n, 10.0), surface, 5e-7, 0.02, 3600.0


def adi_diffusion(rng: Generator, large: bool) -> Arguments:
    rows, columns, steps = (400, 420, 50) if large else (14, 17, 12)
    return bump(rows, columns), 0.1, 1 / rows, 1e-3, steps


def sor_poisson(rng: Generator, large: bool) -> Arguments:
    rows, columns = (44, 50) if large else (10, 12)
    return np.zeros((rows, columns)), 50 * bump(rows, columns), 1 / rows


def cavity_flow(rng: Generator, large: bool) -> Arguments:
    n, dt, steps, sweeps = (129, 5e-4, 200, 20) if large else (13, 5e-3, 12, 6)
    return np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n)), 0.02, dt, steps, sweeps


def lattice_boltzmann(rng: Generator, large: bool) -> Arguments:
    shape, steps = ((100, 300), 100) if large else ((12, 20), 24)
    f = fluids.equilibrium(np.ones(shape), np.full(shape, 0.08), rng.normal(0, 1e-3, shape))
    return f, bump(*shape) > 0.4, 0.7, steps


def shallow_water(rng: Generator, large: bool) -> Arguments:
    shape, steps = ((300, 360), 200) if large else ((16, 20), 30)
    return bump(*shape), 100 - 60 * bump(*shape)[::-1, ::-1], 1000.0, 10.0, steps


def shock_tube(rng: Generator, large: bool) -> Arguments:
    n = 4000 if large else 60
    left = np.arange(n) < n // 2
    state = np.array([np.where(left, 1.0, 0.125), np.zeros(n), np.where(left, 2.5, 0.25)])
    return state, 1 / n, 0.2


def star_cluster(rng: Generator, large: bool) -> Arguments:
    n, steps = (500, 30) if large else (14, 30)
    mass = rng.uniform(0.5, 1.5, n) / n
    return rng.standard_normal((n, 3)), rng.normal(0, 0.3, (n, 3)), mass, 0.01, steps


def lennard_jones(rng: Generator, large: bool) -> Arguments:
    side, spacing, steps = (6, 1.15, 8) if large else (3, 1.7, 5)
    x = spacing * (np.indices((side,) * 3).reshape(3, -1).T + 0.5)
    x = np.ascontiguousarray(x + rng.normal(0, 0.03, x.shape))
    return x, rng.normal(0, 0.3, x.shape), side * spacing, 0.004, steps


def two_stream(rng: Generator, large: bool) -> Arguments:
    n, cells, steps = (200_000, 256, 50) if large else (300, 16, 25)
    v = rng.choice([-1.0, 1.0], n) + rng.normal(0, 0.1, n)
    return rng.uniform(0, 20, n), v, 20.0, cells, 0.1, steps


def boris_orbit(rng: Generator, large: bool) -> Arguments:
    return np.array([0.5, 0, 0]), np.array([0, 0.5, 0.2]), 1.0, 0.05, 8000 if large else 50


def asian_call(rng: Generator, large: bool) -> Arguments:
    return (rng.spawn(1)[0], 100.0, 102.0, 0.03, 0.25, *((100_000, 200) if large else (100, 30)))


def ising(rng: Generator, large: bool) -> Arguments:
    side, sweeps = (48, 30) if large else (8, 6)
    return rng.spawn(1)[0], rng.choice([-1, 1], (side, side)), 0.42, sweeps


def neutron_slab(rng: Generator, large: bool) -> Arguments:
    return rng.spawn(1)[0], 25_000 if large else 80, 3.0, 0.9, 0.1


def burgers(rng: Generator, large: bool) -> Arguments:
    n, dt, steps = (4096, 1e-4, 8000) if large else (48, 1e-2, 45)
    x = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return stateful.Burgers(np.sin(x) + 0.3, 2 * np.pi / n), dt, steps


def kalman_tracker(rng: Generator, large: bool) -> Arguments:
    n = 15_000 if large else 40
    positions = 0.1 * rng.normal(0, 0.3, (n, 2)).cumsum(axis=0).cumsum(axis=0)
    measured = positions + rng.standard_normal((n, 2))
    measured[rng.random(n) < 0.1] = np.nan
    return stateful.KalmanTracker(0.1, 0.05, 1.0), measured


def oven(rng: Generator, large: bool) -> Arguments:
    n = 400_000 if large else 200
    setpoints = np.repeat(rng.uniform(30, 220, 10), n // 10) + rng.normal(0, 0.5, n)
    return stateful.Oven(stateful.PID(60.0, 0.5, 20.0, 2000.0)), setpoints, 2.0
