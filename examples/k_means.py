"""One step of Lloyd's algorithm for k-means clustering."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import cinn

Array = NDArray[Any]


@cinn.jit
def k_means(points: Array, centers: Array) -> tuple[Array, Any]:
    """Moves each center to the mean of the points nearest to it. Also gives the error so far."""
    distances = ((points[:, None] - centers) ** 2).sum(-1)
    nearest = distances.argmin(1)
    members = (nearest[:, None] == np.arange(len(centers))).astype(points.dtype)
    counts = members.sum(0)[:, None]
    moved = np.where(counts > 0, members.T @ points / np.maximum(counts, 1), centers)
    return moved, distances.min(1).mean()


def inputs(points: int = 50_000, features: int = 32, clusters: int = 16) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    true_centers = rng.normal(0, 3, (clusters, features))
    cloud = rng.normal(true_centers[rng.integers(clusters, size=points)])
    return cloud.astype(np.float32), rng.normal(true_centers).astype(np.float32)


if __name__ == "__main__":
    from race import race

    race(k_means, *inputs())
