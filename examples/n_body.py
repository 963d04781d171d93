"""Moves a cluster of stars, each of which pulls on every other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import cinn

Array = NDArray[Any]

SOFTENING = 0.01  # Keeps the force finite at a distance of zero.


@cinn.jit
def n_body(position: Array, velocity: Array, mass: Array, dt: float) -> tuple[Array, Array]:
    """The positions and velocities after one step of semi-implicit Euler."""
    offset = position - position[:, None]
    pull = mass * ((offset**2).sum(-1) + SOFTENING**2) ** -1.5
    velocity = velocity + dt * (offset * pull[..., None]).sum(1)
    return position + dt * velocity, velocity


def inputs(stars: int = 1024) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    position, velocity = rng.standard_normal((2, stars, 3))
    return position, velocity, rng.uniform(0.5, 1.5, stars) / stars, 0.01


if __name__ == "__main__":
    from race import race

    race(n_body, *inputs())
