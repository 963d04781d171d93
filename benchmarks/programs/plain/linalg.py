"""Dense and triangular linear algebra in loops."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def lu_factor(a: Array) -> Array:
    """Overwrites a with its LU factors, with partial pivoting, and returns the row order."""
    n = a.shape[0]
    perm = np.arange(n)
    for k in range(n - 1):
        p = k + int(np.argmax(np.abs(a[k:, k])))
        if a[p, k] == 0.0:
            raise ValueError("matrix is singular")
        if p != k:
            a[[k, p]] = a[[p, k]]
            perm[k], perm[p] = perm[p], perm[k]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return perm


def cholesky(A: Array) -> Array:
    """Returns the lower triangular L with A = L L^T."""
    n = len(A)
    L = np.zeros_like(A)
    for i in range(n):
        for j in range(i):
            L[i, j] = (A[i, j] - L[i, :j] @ L[j, :j]) / L[j, j]
        d = A[i, i] - L[i, :i] @ L[i, :i]
        assert d > 0, "matrix is not positive definite"
        L[i, i] = math.sqrt(d)
    return L


def forward_substitution(lu: Array, b: Array) -> Array:
    y = b.copy()
    for i in range(1, len(b)):
        y[i] -= np.dot(lu[i, :i], y[:i])
    return y


def back_substitution(lu: Array, y: Array) -> Array:
    n = len(y)
    x = np.zeros(n)
    for i in range(n - 1, -1, -1):
        x[i] = (y[i] - np.dot(lu[i, i + 1 :], x[i + 1 :])) / lu[i, i]
    return x


def solve_load_cases(lu: Array, loads: Array) -> Array:
    """Solves for the displacements under each row of loads, given packed LU factors."""
    displacements = np.empty_like(loads)
    for case, load in enumerate(loads):
        displacements[case] = back_substitution(lu, forward_substitution(lu, load))
    return displacements


def gram_schmidt(A: Array) -> tuple[Array, Array]:
    """Computes the thin QR factorisation by the modified Gram-Schmidt process."""
    m, n = A.shape
    V = A.copy()
    Q = np.zeros((m, n))
    R = np.zeros((n, n))
    for k in range(n):
        R[k, k] = np.linalg.norm(V[:, k])
        Q[:, k] = V[:, k] / R[k, k]
        for j in range(k + 1, n):
            R[k, j] = Q[:, k] @ V[:, j]
            V[:, j] -= R[k, j] * Q[:, k]
    return Q, R


def update_covariance(cov: Array, returns: Array, decay: float = 0.97) -> None:
    """Folds each day's returns into an exponentially weighted covariance matrix."""
    n_days, n_assets = returns.shape
    for day in range(n_days):
        r = returns[day]
        # Only the lower triangle is updated, and it is mirrored at the end.
        for i in range(n_assets):
            cov[i, : i + 1] *= decay
            cov[i, : i + 1] += (1 - decay) * r[i] * r[: i + 1]
    for i in range(n_assets):
        cov[i, i + 1 :] = cov[i + 1 :, i]


def floyd_warshall(weights: Array) -> Array:
    """Finds the shortest distance between all pairs. A missing edge has infinite weight."""
    dist = weights.copy()
    np.fill_diagonal(dist, 0.0)
    for k in range(dist.shape[0]):
        dist = np.minimum(dist, dist[:, k, np.newaxis] + dist[np.newaxis, k, :])
    return dist
