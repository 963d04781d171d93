"""Arguments for the linear algebra, the solvers, and the programs on tables, bytes and signals."""

import binascii
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Arguments = tuple[Any, ...]


def lu_factor(rng: Generator, large: bool) -> Arguments:
    n = 800 if large else 30
    return (rng.standard_normal((n, n)),)


def cholesky(rng: Generator, large: bool) -> Arguments:
    n = 700 if large else 30
    a = rng.uniform(-1, 1, (n, n))
    return (a + a.T + 2 * n * np.eye(n),)


def solve_load_cases(rng: Generator, large: bool) -> Arguments:
    n, cases = (600, 250) if large else (30, 5)
    return rng.uniform(-1, 1, (n, n)) / n + np.eye(n), rng.standard_normal((cases, n))


def gram_schmidt(rng: Generator, large: bool) -> Arguments:
    return (rng.standard_normal((600, 320) if large else (40, 25)),)


def update_covariance(rng: Generator, large: bool) -> Arguments:
    days, assets = (400, 300) if large else (25, 14)
    return 1e-4 * np.eye(assets), rng.normal(0, 0.01, (days, assets))


def floyd_warshall(rng: Generator, large: bool) -> Arguments:
    n = 600 if large else 36
    return (np.where(rng.random((n, n)) < 4 / n, rng.uniform(1, 10, (n, n)), np.inf),)


def mandelbrot(rng: Generator, large: bool) -> Arguments:
    return (-2.0, 0.6, -1.2, 1.2, *((400, 300, 100) if large else (32, 24, 30)))


def julia(rng: Generator, large: bool) -> Arguments:
    return (-0.12 + 0.75j, *((900, 60) if large else (30, 30)))


def newton_basins(rng: Generator, large: bool) -> Arguments:
    n = 250 if large else 16
    return np.linspace(-1.5, 1.4, n + 4), np.linspace(-1.3, 1.2, n)


def burning_ship(rng: Generator, large: bool) -> Arguments:
    n = 600 if large else 26
    return np.linspace(-2.2, 1.3, n + 6), np.linspace(-1.9, 0.8, n), 80 if large else 24


def smith_waterman(rng: Generator, large: bool) -> Arguments:
    n, m = (600, 700) if large else (30, 40)
    return rng.integers(0, 4, n, np.uint8), rng.integers(0, 4, m, np.uint8)


def knapsack(rng: Generator, large: bool) -> Arguments:
    n, capacity = (1000, 40_000) if large else (30, 200)
    return rng.integers(1, 500, n), rng.integers(1, capacity // 5, n), capacity


def stochastic(rng: Generator, rows: int, columns: int) -> Array:
    return rng.dirichlet(np.full(columns, 2.0), rows)


def viterbi(rng: Generator, large: bool) -> Arguments:
    steps, k = (30_000, 32) if large else (50, 5)
    # With many symbols, no two paths are made of the same factors in another order.
    symbols = 4000
    obs = rng.integers(0, symbols, steps)
    return obs, stochastic(rng, 1, k)[0], stochastic(rng, k, k), stochastic(rng, k, symbols)


def dtw_distance(rng: Generator, large: bool) -> Arguments:
    n, window = (1500, 150) if large else (40, 8)
    return rng.standard_normal(n).cumsum(), rng.standard_normal(n + 5).cumsum(), window


def conjugate_gradient(rng: Generator, large: bool) -> Arguments:
    side = 80 if large else 7
    n = side * side
    columns = np.arange(n)[:, None] + np.array([-side, -1, 0, 1, side])
    values = np.where(columns == np.arange(n)[:, None], rng.uniform(4.5, 5.5, (n, 1)), -1.0)
    kept = (columns >= 0) & (columns < n)
    indptr = np.concatenate([[0], kept.sum(axis=1).cumsum()])
    return indptr.astype(np.int32), columns[kept].astype(np.int32), values[kept], rng.random(n)


def graph(rng: Generator, nodes: int) -> tuple[Array, Array]:
    degrees = rng.integers(0, 10, nodes)
    degrees[0] = 5
    return np.concatenate([[0], degrees.cumsum()]), rng.integers(0, nodes, degrees.sum())


def pagerank(rng: Generator, large: bool) -> Arguments:
    return graph(rng, 6000 if large else 40)


def hop_counts(rng: Generator, large: bool) -> Arguments:
    return (*graph(rng, 200_000 if large else 100), 0)


def crc32(rng: Generator, large: bool) -> Arguments:
    return (rng.integers(0, 256, 1_500_000 if large else 300, np.uint8),)


def check_frames(rng: Generator, large: bool) -> Arguments:
    frames = rng.integers(0, 256, (6000, 64) if large else (24, 16), np.uint8)
    for frame in frames:
        frame[-2:] = divmod(binascii.crc_hqx(frame[:-2].tobytes(), 0xFFFF), 256)
    frames[rng.random(len(frames)) < 0.3, 3] ^= 0x10
    return (frames,)


def luhn_valid(rng: Generator, large: bool) -> Arguments:
    return (rng.integers(10**15, 10**16, 1_500_000 if large else 100),)


def biquad_cascade(rng: Generator, large: bool) -> Arguments:
    radius, angle = rng.uniform(0.6, 0.9, 4), rng.uniform(0.2, 0.8, 4)
    a1, a2 = -2 * radius * np.cos(angle), radius**2
    gain = (1 + a1 + a2) / 4
    sos = np.column_stack([gain, 2 * gain, gain, np.ones(4), a1, a2])
    return sos, rng.standard_normal(150_000 if large else 200)


def fft_radix2(rng: Generator, large: bool) -> Arguments:
    return (rng.standard_normal(2**16 if large else 128),)


def welch_psd(rng: Generator, large: bool) -> Arguments:
    n = 2_500_000 if large else 1000
    return np.sin(0.3 * np.arange(n)) + rng.standard_normal(n), 1000.0, 256 if large else 64


def split_step(rng: Generator, large: bool) -> Arguments:
    n, steps, dt = (4096, 1500, 1e-4) if large else (64, 30, 1e-2)
    x = np.linspace(-40, 40, n, endpoint=False) * (1 if large else 0.2)
    return np.exp(-((x - 1) ** 2) / 2 + 0.5j * x), 0.5 * x**2, float(x[1] - x[0]), dt, steps


def epidemic(rng: Generator, large: bool) -> Arguments:
    times = np.linspace(0, 120, 20_000 if large else 60)
    return np.array([0.99, 0.005, 0.005, 0.0]), times, 0.4, 0.2, 0.1


def van_der_pol(rng: Generator, large: bool) -> Arguments:
    return (2.0, 0.0, 1.5, *((100.0, 1e-7) if large else (6.0, 1e-3)))


def kepler_positions(rng: Generator, large: bool) -> Arguments:
    n = 150_000 if large else 60
    return rng.uniform(0, 2 * np.pi, n), rng.uniform(0, 0.95, n), rng.uniform(1.5, 5, n)


def bratu_branch(rng: Generator, large: bool) -> Arguments:
    return np.linspace(0.1, 3.2, 120 if large else 12), 200 if large else 15
