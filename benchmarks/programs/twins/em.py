"""Numba twins of the expectation-maximisation programs."""

import math

import numpy as np

from benchmarks.programs.plain import em as plain
from benchmarks.programs.twins.support import (
    Array,
    both_within,
    compiled,
    converting,
    prange,
    twin,
)


def expectation(X: Array, weights: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    n, k = len(X), len(means)
    log_weights, log_scales = np.log(weights), np.log(2 * np.pi * variances)
    resp, log_norm = np.empty((n, k)), np.empty(n)
    for i in prange(n):
        top = -np.inf
        for c in range(k):
            total = 0.0
            for d in range(X.shape[1]):
                total += (X[i, d] - means[c, d]) ** 2 / variances[c, d] + log_scales[c, d]
            resp[i, c] = log_weights[c] - 0.5 * total
            top = max(top, resp[i, c])
        total = 0.0
        for c in range(k):
            total += math.exp(resp[i, c] - top)
        log_norm[i] = top + math.log(total)
        for c in range(k):
            resp[i, c] = math.exp(resp[i, c] - log_norm[i])
    return resp, log_norm


def gaussian_mixture(
    X: Array, means: Array, max_iter: int = 30, tol: float = 1e-6
) -> tuple[Array, Array, Array, float]:
    n, k = len(X), len(means)
    weights = np.full(k, 1 / k)
    variances = np.empty(means.shape)
    for d in range(X.shape[1]):
        variances[:, d] = X[:, d].var()
    previous = -np.inf
    for _ in range(max_iter):
        resp, log_norm = expectation(X, weights, means, variances)
        nk = resp.sum(axis=0)
        weights = nk / n
        means = resp.T @ X / nk[:, None]
        variances = resp.T @ X**2 / nk[:, None] - means**2 + 1e-6
        loglik = log_norm.mean()
        if loglik - previous < tol:
            break
        previous = loglik
    return weights, means, variances, loglik


def zero_posteriors(counts: Array, pi: float, lam: float) -> tuple[Array, Array]:
    z, log_likelihood = np.empty(len(counts)), np.empty(len(counts))
    log_lam = math.log(lam)
    for i in prange(len(counts)):
        structural = pi if counts[i] == 0 else 0.0
        poisson = math.exp(counts[i] * log_lam - lam - math.lgamma(counts[i] + 1))
        likelihood = structural + (1 - pi) * poisson
        z[i], log_likelihood[i] = structural / likelihood, math.log(likelihood)
    return z, log_likelihood


def zero_inflated_poisson(counts: Array, n_iter: int) -> tuple[float, float, list[float]]:
    pi, lam = 0.5, counts.mean()
    trace = []
    for _ in range(n_iter):
        z, log_likelihood = zero_posteriors(counts, pi, lam)
        trace.append(log_likelihood.sum())
        pi = z.mean()
        lam = np.sum((1 - z) * counts) / np.sum(1 - z)
    return pi, lam, trace


TWINS = {
    "gaussian_mixture": converting(
        compiled(both_within(gaussian_mixture, expectation=expectation)),
        lambda r: (*r[:3], np.float64(r[3])),
    ),
    "zero_inflated_poisson": converting(
        compiled(both_within(zero_inflated_poisson, zero_posteriors=zero_posteriors)),
        lambda r: (np.float64(r[0]), np.float64(r[1]), r[2]),
    ),
    "baum_welch": twin(plain.baum_welch),
}
