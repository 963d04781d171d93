"""The inputs of each loss. Networks are in float32, and the others in NumPy's default, float64."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from benchmarks.workloads import Array

Inputs = tuple[list[Array], list[Array]]  # These are the parameters and the data.
Rng = np.random.Generator
CLASSES = 10


def layer(rng: Rng, *shape: int) -> list[Array]:
    """Weights that keep the variance of their input, and a bias."""
    weights = rng.standard_normal(shape, np.float32) / math.sqrt(math.prod(shape[:-1]))
    return [weights, 0.1 * rng.standard_normal(shape[-1], np.float32)]


def regression(rng: Rng, rows: int, features: int) -> tuple[list[Array], Array, Array]:
    x = rng.standard_normal((rows, features))
    y = x @ rng.standard_normal(features) + rng.standard_normal(rows)
    return [0.1 * rng.standard_normal(features), np.array(0.1)], x, y


def ridge(rng: Rng, large: bool) -> Inputs:
    parameters, x, y = regression(rng, 10_000 if large else 50, 100)
    return parameters, [x, y]


def logistic(rng: Rng, large: bool) -> Inputs:
    parameters, x, y = regression(rng, 100_000 if large else 50, 20)
    return parameters, [x, (y > 0).astype(float)]


def labelled(rng: Rng, count: int, *shape: int) -> list[Array]:
    return [rng.standard_normal((count, *shape), np.float32), rng.integers(CLASSES, size=count)]


def softmax_regression(rng: Rng, large: bool) -> Inputs:
    return layer(rng, 64, CLASSES), labelled(rng, 20_000 if large else 50, 64)


def mixture(rng: Rng, large: bool) -> Inputs:
    means = rng.standard_normal((10, 8))
    parameters = [rng.standard_normal(10), means, 0.2 * rng.standard_normal(means.shape)]
    return parameters, [1.5 * rng.standard_normal((10_000 if large else 50, 8))]


def mlp(rng: Rng, large: bool) -> Inputs:
    widths = [784, 256, 128, CLASSES] if large else [20, 12, 7, CLASSES]
    parameters = [array for shape in pairwise(widths) for array in layer(rng, *shape)]
    return parameters, labelled(rng, 256 if large else 9, widths[0])


def convnet(rng: Rng, large: bool) -> Inputs:
    batch, side = (64, 28) if large else (3, 8)
    filters = layer(rng, 3, 3, 1, 16) + layer(rng, 3, 3, 16, 32)
    return filters + layer(rng, (side // 4) ** 2 * 32, CLASSES), labelled(rng, batch, side, side, 1)


def attention(rng: Rng, large: bool) -> Inputs:
    shape = (8, 128, 128) if large else (2, 5, 16)
    parameters = [layer(rng, shape[2], shape[2])[0] for _ in range(4)]
    return parameters, [rng.standard_normal(shape, np.float32) for _ in range(2)]


def ode(rng: Rng, large: bool) -> Inputs:
    observed = rng.uniform(0.5, 4, (500 if large else 40, 2))
    return [np.array([1.0, 1.5]), np.array([1.5, 1.0, 1.0, 3.0])], [observed]


def heat(rng: Rng, large: bool) -> Inputs:
    side = 128 if large else 12
    parameters = [rng.random((side, side)), rng.uniform(0.05, 0.2, (side - 2, side - 2))]
    return parameters, [rng.random((side, side))]


def lennard_jones(rng: Rng, large: bool) -> Inputs:
    side = 10 if large else 3
    lattice = np.indices((side, side, side)).reshape(3, -1).T.copy()
    return [1.2 * lattice + rng.uniform(-0.1, 0.1, lattice.shape)], []


# A loss has the name of the function that draws its inputs.
CASES: dict[str, Callable[[Rng, bool], Inputs]] = {
    draw.__name__: draw
    for draw in [
        *(ridge, logistic, softmax_regression, mixture, mlp),
        *(convnet, attention, ode, heat, lennard_jones),
    ]
}
