"""Puts `cinn.jit` on plain NumPy functions, checks their results and races NumPy on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from race import race

import cinn

Array = NDArray[Any]


@cinn.jit
def masked_softmax(scores: Array, mask: Array) -> Any:
    """Seven passes over memory in NumPy, and one fused kernel here."""
    masked = scores / 8 + mask
    powers = np.exp(masked - masked.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


@cinn.jit
def edit_distance(a: Array, b: Array) -> Any:
    """Loops over single elements, which Python would interpret."""
    row = np.arange(len(b) + 1.0)
    for i in range(len(a)):
        diagonal, row[0] = row[0], i + 1
        for j in range(len(b)):
            best = min(row[j] + 1, row[j + 1] + 1, diagonal + (a[i] != b[j]))
            diagonal, row[j + 1] = row[j + 1], best
    return row[-1]


@cinn.jit
def diffuse(start: Array, rate: float, steps: int) -> Any:
    """A time loop that writes in place."""
    u = start.copy()
    for _ in range(steps):
        u[1:-1] += rate * (u[2:] - 2 * u[1:-1] + u[:-2])
    return u


def misfit(rate: float, start: Array, observed: Array) -> Any:
    return np.sum((diffuse(start, rate, 100) - observed) ** 2)


def recover_rate(start: Array, true_rate: float) -> None:
    """Newton's method, with first and second derivatives through the time loop."""
    observed = diffuse(start, true_rate, 100)
    slope = cinn.grad(misfit)
    curvature = cinn.grad(slope)
    rate = 0.1
    for _ in range(10):
        rate -= slope(rate, start, observed) / curvature(rate, start, observed)
    assert np.isclose(rate, true_rate)
    print(f"cinn.grad recovers the rate {true_rate} from the last step of diffuse: {rate:.6f}.")


def main() -> None:
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((8, 12, 256, 256), np.float32)
    lengths = rng.integers(128, 256, (8, 1, 1, 1))
    mask = np.where(np.arange(256) < lengths, 0, -np.inf).astype(np.float32)
    print(masked_softmax.explain(scores, mask))
    race(masked_softmax, scores, mask)
    race(edit_distance, *rng.integers(4, size=(2, 300)))
    race(diffuse, rng.random(100_000), 0.25, 100)
    recover_rate(rng.random(1000), 0.25)


if __name__ == "__main__":
    main()
