"""Numba twins of the clustering programs."""

import math

import numpy as np

from benchmarks.programs.plain import clustering as plain
from benchmarks.programs.twins.support import (
    Array,
    allow,
    both_within,
    compiled,
    prange,
    twin,
)

allow(plain.region_query)


def nearest(points: Array, centroids: Array) -> Array:
    labels = np.zeros(len(points), dtype=np.int64)
    for i in prange(len(points)):
        best = np.inf
        for j in range(len(centroids)):
            squares = 0.0
            for d in range(points.shape[1]):
                squares += (points[i, d] - centroids[j, d]) ** 2
            distance = math.sqrt(squares)
            if distance < best:
                best, labels[i] = distance, j
    return labels


def kmeans(points: Array, k: int, max_iter: int = 25) -> tuple[Array, Array]:
    centroids = points[:k].copy()
    for _ in range(max_iter):
        labels = nearest(points, centroids)
        old = centroids.copy()
        sums, sizes = np.zeros_like(centroids), np.zeros(k)
        for i, label in enumerate(labels):
            sizes[label] += 1
            for d in range(points.shape[1]):
                sums[label, d] += points[i, d]
        for j in range(k):
            if sizes[j] > 0:
                centroids[j] = sums[j] / sizes[j]
        if np.allclose(centroids, old):
            break
    return centroids, labels


def mean_shift(data: Array, bandwidth: float, n_iter: int = 10) -> Array:
    n, dimensions = data.shape
    modes = data.copy()
    for _ in range(n_iter):
        for i in prange(n):
            weighted, total = np.zeros(dimensions), 0.0
            for j in range(n):
                d2 = 0.0
                for d in range(dimensions):
                    d2 += (data[j, d] - modes[i, d]) ** 2
                w = math.exp(-d2 / (2 * bandwidth**2))
                total += w
                for d in range(dimensions):
                    weighted[d] += w * data[j, d]
            for d in range(dimensions):
                modes[i, d] = weighted[d] / total
    return modes


TWINS = {
    "kmeans": compiled(both_within(kmeans, nearest=nearest)),
    "dbscan": twin(plain.dbscan),
    "mean_shift": twin(plain.mean_shift, mean_shift),
}
