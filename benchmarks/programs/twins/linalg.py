"""Numba twins of the linear algebra."""

import numpy as np

from benchmarks.programs.plain import linalg as plain
from benchmarks.programs.twins.support import Array, allow, both, jit, prange, twin

allow(plain.forward_substitution, plain.back_substitution)


@jit
def pivot(a: Array, perm: Array, k: int) -> None:
    p = k + int(np.argmax(np.abs(a[k:, k])))
    if a[p, k] == 0.0:
        raise ValueError("matrix is singular")
    if p != k:
        for j in range(len(a)):
            a[k, j], a[p, j] = a[p, j], a[k, j]
        perm[k], perm[p] = perm[p], perm[k]


def lu_factor(a: Array) -> Array:
    n = a.shape[0]
    perm = np.arange(n)
    for k in range(n - 1):
        pivot(a, perm, k)
        for i in prange(k + 1, n):
            a[i, k] /= a[k, k]
            factor, row, top = a[i, k], a[i, k + 1 :], a[k, k + 1 :]
            for j in range(len(row)):
                row[j] -= factor * top[j]
    return perm


def solve_load_cases(lu: Array, loads: Array) -> Array:
    displacements = np.empty_like(loads)
    for case in prange(len(loads)):
        y = plain.forward_substitution(lu, loads[case])
        displacements[case] = plain.back_substitution(lu, y)
    return displacements


def gram_schmidt(A: Array) -> tuple[Array, Array]:
    m, n = A.shape
    V = A.copy()
    Q = np.zeros((m, n))
    R = np.zeros((n, n))
    for k in range(n):
        R[k, k] = np.linalg.norm(V[:, k])
        Q[:, k] = V[:, k] / R[k, k]
        for j in prange(k + 1, n):
            dot = 0.0
            for i in range(m):
                dot += Q[i, k] * V[i, j]
            R[k, j] = dot
            for i in range(m):
                V[i, j] -= dot * Q[i, k]
    return Q, R


def update_covariance(cov: Array, returns: Array, decay: float = 0.97) -> None:
    n_days, n_assets = returns.shape
    for day in range(n_days):
        r = returns[day]
        for i in prange(n_assets):
            scale = (1 - decay) * r[i]
            for j in range(i + 1):
                cov[i, j] = cov[i, j] * decay + scale * r[j]
    for i in range(n_assets):
        for j in range(i + 1, n_assets):
            cov[i, j] = cov[j, i]


def floyd_warshall(weights: Array) -> Array:
    dist = weights.copy()
    np.fill_diagonal(dist, 0.0)
    n = len(dist)
    for k in range(n):
        onward = dist[k].copy()
        for i in prange(n):
            to_k = dist[i, k]
            for j in range(n):
                dist[i, j] = min(dist[i, j], to_k + onward[j])
    return dist


TWINS = {
    "lu_factor": both(lu_factor),
    "cholesky": twin(plain.cholesky),
    "solve_load_cases": twin(plain.solve_load_cases, solve_load_cases),
    "gram_schmidt": twin(plain.gram_schmidt, gram_schmidt),
    "update_covariance": twin(plain.update_covariance, update_covariance),
    "floyd_warshall": twin(plain.floyd_warshall, floyd_warshall),
}
