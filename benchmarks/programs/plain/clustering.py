"""Points gathered into clusters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NOISE = -1


def kmeans(points: Array, k: int, max_iter: int = 25) -> tuple[Array, Array]:
    """Runs Lloyd's algorithm from the first k points. Returns the centroids and the labels."""
    centroids = points[:k].copy()
    for _ in range(max_iter):
        distances = np.linalg.norm(points[:, None] - centroids[None, :], axis=2)
        labels = np.argmin(distances, axis=1)
        old = centroids.copy()
        for j in range(k):
            members = points[labels == j]
            if len(members) > 0:
                centroids[j] = members.mean(axis=0)
        if np.allclose(centroids, old):
            break
    return centroids, labels


def region_query(X: Array, i: int, eps: float) -> Array:
    return np.where(((X - X[i]) ** 2).sum(axis=1) <= eps**2)[0]


def dbscan(X: Array, eps: float, min_pts: int) -> Array:
    """Labels each dense region with a number from zero up, and all else as noise."""
    labels = np.full(len(X), NOISE)
    cluster = 0
    for i in range(len(X)):
        if labels[i] != NOISE or len(region_query(X, i, eps)) < min_pts:
            continue
        labels[i] = cluster
        stack = [i]
        while stack:
            neighbours = region_query(X, stack.pop(), eps)
            if len(neighbours) >= min_pts:
                for j in neighbours:
                    if labels[j] == NOISE:
                        labels[j] = cluster
                        stack.append(j)
        cluster += 1
    return labels


def mean_shift(data: Array, bandwidth: float, n_iter: int = 10) -> Array:
    """Moves a copy of each point uphill towards a mode of the Gaussian kernel density."""
    modes = data.copy()
    for _ in range(n_iter):
        for i in range(len(modes)):
            d2 = np.sum((data - modes[i]) ** 2, axis=1)
            w = np.exp(-d2 / (2 * bandwidth**2))
            modes[i] = w @ data / w.sum()
    return modes
