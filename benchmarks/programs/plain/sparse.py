"""Matrices and graphs in compressed sparse rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def csr_matvec(indptr: Array, indices: Array, data: Array, x: Array) -> Array:
    y = np.zeros(len(indptr) - 1)
    for i in range(len(y)):
        cols = indices[indptr[i] : indptr[i + 1]]
        y[i] = data[indptr[i] : indptr[i + 1]] @ x[cols]
    return y


def conjugate_gradient(
    indptr: Array, indices: Array, data: Array, b: Array, rtol: float = 1e-8, maxiter: int = 200
) -> tuple[Array, int]:
    """Solves a symmetric positive definite system. Returns the solution and the iterations."""
    x = np.zeros_like(b)
    r = b.copy()
    p = r.copy()
    rs = r @ r
    target = rtol * np.linalg.norm(b)
    for iteration in range(maxiter):
        Ap = csr_matvec(indptr, indices, data, p)
        alpha = rs / (p @ Ap)
        x += alpha * p
        r -= alpha * Ap
        rs_new = r @ r
        if np.sqrt(rs_new) < target:
            return x, iteration + 1
        p = r + (rs_new / rs) * p
        rs = rs_new
    raise RuntimeError("conjugate gradients did not converge")


def pagerank(offsets: Array, links: Array, damping: float = 0.85, tol: float = 1e-9) -> Array:
    """Ranks pages, where page i links to links[offsets[i]:offsets[i + 1]]."""
    n = offsets.size - 1
    out_degree = np.diff(offsets)
    rank = np.ones(n) / n
    while True:
        # A page with no links shares its rank among all pages.
        stranded = rank[out_degree == 0].sum()
        new_rank = np.full(n, (1 - damping + damping * stranded) / n)
        for page in range(n):
            for k in range(offsets[page], offsets[page + 1]):
                new_rank[links[k]] += damping * rank[page] / out_degree[page]
        change = np.abs(new_rank - rank).sum()
        rank = new_rank
        if change < tol:
            return rank


def hop_counts(indptr: Array, indices: Array, source: int) -> Array:
    """Searches breadth first. A node that cannot be reached gets minus one."""
    hops = -np.ones(len(indptr) - 1, dtype=np.int64)
    hops[source] = 0
    frontier = [source]
    while frontier:
        next_frontier = []
        for node in frontier:
            for other in indices[indptr[node] : indptr[node + 1]]:
                if hops[other] < 0:
                    hops[other] = hops[node] + 1
                    next_frontier.append(other)
        frontier = next_frontier
    return hops
