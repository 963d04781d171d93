"""Solves the heat equation on a plate whose edges keep their temperature."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import cinn

Array = NDArray[Any]


@cinn.jit
def heat(plate: Array, rate: float, steps: int) -> Array:
    """The temperatures after some explicit steps of a five-point stencil."""
    u = plate.copy()
    for _ in range(steps):
        neighbours = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] += rate * (neighbours - 4 * u[1:-1, 1:-1])
    return u


def inputs(side: int = 1024) -> tuple[Any, ...]:
    plate = np.random.default_rng(0).uniform(15, 25, (side, side))
    plate[0] = 100
    return plate, 0.2, 10


if __name__ == "__main__":
    from race import race

    race(heat, *inputs())
