"""Recovers a pendulum's length and friction from noisy angles, through the simulation's loop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import cinn

Array = NDArray[Any]
GRAVITY, TIME_STEP = 9.81, 0.005
TRUTH = {"length": 1.2, "friction": 0.35}
RATE, MOMENTUM = 0.02, 0.9


def simulate(pendulum: dict[str, Any], steps: int) -> Array:
    """The angle after each step, from rest at one radian."""
    angles = np.empty(steps)
    angle, speed = 1.0, 0.0
    for t in range(steps):
        pull = GRAVITY / pendulum["length"] * np.sin(angle)
        speed -= TIME_STEP * (pull + pendulum["friction"] * speed)
        angle += TIME_STEP * speed
        angles[t] = angle
    return angles


def error(pendulum: dict[str, Any], observed: Array) -> Any:
    return np.mean((simulate(pendulum, len(observed)) - observed) ** 2)


def observe(steps: int = 1000) -> Array:
    return simulate(TRUTH, steps) + np.random.default_rng(0).normal(0, 0.05, steps)


def recover(observed: Array) -> dict[str, Any]:
    """Gradient descent with momentum. The gradient is a dict like the pendulum."""
    gradient_of = cinn.grad(error)
    pendulum = {"length": 1.0, "friction": 0.8}
    velocity = dict.fromkeys(pendulum, 0.0)
    for _ in range(500):
        for name, slope in gradient_of(pendulum, observed).items():
            velocity[name] = MOMENTUM * velocity[name] - RATE * float(slope)
            pendulum[name] += velocity[name]
    return pendulum


if __name__ == "__main__":
    for name, value in recover(observe()).items():
        print(f"{name}: recovered {value:.3f}, truth {TRUTH[name]}")
