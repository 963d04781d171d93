"""Models fitted by expectation and maximisation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, logsumexp

Array = NDArray[Any]


def gaussian_mixture(
    X: Array, means: Array, max_iter: int = 30, tol: float = 1e-6
) -> tuple[Array, Array, Array, float]:
    """Fits Gaussians with diagonal covariances, starting from the given means."""
    n, k = len(X), len(means)
    weights = np.full(k, 1 / k)
    variances = np.tile(X.var(axis=0), (k, 1))
    previous = -np.inf
    for _ in range(max_iter):
        z2 = (X[:, None, :] - means) ** 2 / variances
        log_p = np.log(weights) - 0.5 * (z2 + np.log(2 * np.pi * variances)).sum(axis=2)
        log_norm = logsumexp(log_p, axis=1, keepdims=True)
        resp = np.exp(log_p - log_norm)

        nk = resp.sum(axis=0)
        weights = nk / n
        means = resp.T @ X / nk[:, None]
        variances = resp.T @ X**2 / nk[:, None] - means**2 + 1e-6

        loglik = log_norm.mean()
        if loglik - previous < tol:
            break
        previous = loglik
    return weights, means, variances, loglik


def zero_inflated_poisson(counts: Array, n_iter: int) -> tuple[float, float, list[float]]:
    """Estimates the share of structural zeros and the rate, with the log likelihood's trace."""
    is_zero = counts == 0
    pi, lam = 0.5, counts.mean()
    trace = []
    for _ in range(n_iter):
        poisson = np.exp(counts * np.log(lam) - lam - gammaln(counts + 1))
        likelihood = pi * is_zero + (1 - pi) * poisson
        trace.append(float(np.log(likelihood).sum()))
        z = pi * is_zero / likelihood
        pi = z.mean()
        lam = np.sum((1 - z) * counts) / np.sum(1 - z)
    return pi, lam, trace


def baum_welch(obs: Array, A: Array, B: Array, start: Array, n_iter: int) -> tuple[Array, Array]:
    """Re-estimates the transitions A and emissions B of a hidden Markov model."""
    T = len(obs)
    K, M = B.shape
    for _ in range(n_iter):
        alpha = np.zeros((T, K))
        scale = np.zeros(T)
        for t in range(T):
            prior = start if t == 0 else alpha[t - 1] @ A
            alpha[t] = prior * B[:, obs[t]]
            scale[t] = alpha[t].sum()
            alpha[t] /= scale[t]

        beta = np.ones((T, K))
        xi = np.zeros((K, K))
        for t in range(T - 2, -1, -1):
            ahead = B[:, obs[t + 1]] * beta[t + 1] / scale[t + 1]
            beta[t] = A @ ahead
            xi += np.outer(alpha[t], ahead) * A

        gamma = alpha * beta
        A = xi / xi.sum(axis=1)[:, None]
        B = np.zeros((K, M))
        for symbol in range(M):
            B[:, symbol] = gamma[obs == symbol].sum(axis=0)
        B /= gamma.sum(axis=0)[:, None]
    return A, B
