"""Arguments for the programs on samples and images."""

import numpy as np
from numpy.random import Generator

from benchmarks.programs.inputs.numerics import Arguments, Array, stochastic
from benchmarks.programs.plain import stateful


def blobs(rng: Generator, n: int, k: int, dimensions: int) -> Array:
    centres = rng.uniform(-6, 6, (k, dimensions))
    points: Array = centres[rng.integers(0, k, n)] + rng.standard_normal((n, dimensions))
    return points


def picture(rng: Generator, rows: int, columns: int) -> Array:
    waves = np.sin(np.linspace(0, 7, rows))[:, None] * np.cos(np.linspace(0, 11, columns))
    levels: Array = 128 + 100 * waves + rng.uniform(-20, 20, waves.shape)
    return levels.astype(np.uint8)


def bootstrap_correlation(rng: Generator, large: bool) -> Arguments:
    n, resamples = (2000, 6000) if large else (40, 50)
    x = rng.standard_normal(n)
    return rng.spawn(1)[0], x, x + rng.standard_normal(n), resamples


def gaussian_mixture(rng: Generator, large: bool) -> Arguments:
    n, k, dimensions = (20_000, 8, 4) if large else (90, 4, 2)
    x = blobs(rng, n, k, dimensions)
    return x, x[:k].copy()


def zero_inflated_poisson(rng: Generator, large: bool) -> Arguments:
    n = 250_000 if large else 100
    return rng.poisson(2.5, n) * (rng.random(n) > 0.3), 40 if large else 25


def baum_welch(rng: Generator, large: bool) -> Arguments:
    steps, k, symbols, rounds = (4000, 8, 12, 8) if large else (40, 3, 4, 4)
    obs = rng.integers(0, symbols, steps)
    return obs, stochastic(rng, k, k), stochastic(rng, k, symbols), np.full(k, 1 / k), rounds


def kmeans(rng: Generator, large: bool) -> Arguments:
    n, k, dimensions = (30_000, 12, 5) if large else (120, 5, 2)
    return blobs(rng, n, k, dimensions), k


def dbscan(rng: Generator, large: bool) -> Arguments:
    return (blobs(rng, 4000, 8, 2), 0.25, 8) if large else (blobs(rng, 80, 3, 2), 0.8, 4)


def mean_shift(rng: Generator, large: bool) -> Arguments:
    return blobs(rng, 1000 if large else 30, 4, 3), 1.2


def sobel_edges(rng: Generator, large: bool) -> Arguments:
    shape = (2000, 3000) if large else (20, 28)
    return (np.dstack([picture(rng, *shape) for _ in range(3)]),)


def remove_hot_pixels(rng: Generator, large: bool) -> Arguments:
    shape = (160, 200) if large else (12, 14)
    return rng.normal(100, 5, shape) + 500 * (rng.random(shape) < 0.04), 50.0


def floyd_steinberg(rng: Generator, large: bool) -> Arguments:
    return (picture(rng, *((480, 640) if large else (20, 28))),)


def rotate_bilinear(rng: Generator, large: bool) -> Arguments:
    return picture(rng, *((1500, 2000) if large else (20, 28))) / 255, 23.0


def station_anomalies(rng: Generator, large: bool) -> Arguments:
    n, stations = (6_000_000, 2000) if large else (300, 7)
    station = rng.integers(0, stations, n)
    temp = rng.uniform(-5, 25, stations)[station] + rng.normal(0, 4, n)
    temp[rng.random(n) < 0.05] = np.nan
    return station, temp, stations


def radial_distribution(rng: Generator, large: bool) -> Arguments:
    return rng.uniform(0, 10, (6, 800, 3) if large else (2, 24, 3)), 10.0


def yield_by_variety(rng: Generator, large: bool) -> Arguments:
    n, varieties = (1_000_000, 300) if large else (400, 24)
    variety = 1000 + 7 * rng.integers(0, varieties, n)
    return variety, 6 + variety % 5 + 0.5 * rng.standard_t(3, n)


def logistic_regression(rng: Generator, large: bool) -> Arguments:
    n, features, epochs = (20_000, 30, 30) if large else (150, 5, 6)
    x = rng.standard_normal((n, features))
    score = x @ rng.normal(0, features**-0.5, features) + 0.7 + rng.logistic(size=n)
    return stateful.LogisticRegression(features), x, (score > 0).astype(float), epochs
