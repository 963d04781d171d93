"""Ten losses in plain NumPy. The first argument of each holds the parameters to fit."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import logsumexp

from benchmarks.workloads import Array

Parameters = Sequence[Array]
PENALTY = 0.01
HEADS = 4
TIME_STEP = 0.02
HEAT_STEPS = 100


def ridge(parameters: Parameters, x: Array, y: Array) -> Any:
    w, bias = parameters
    return np.mean((x @ w + bias - y) ** 2) + PENALTY * (w @ w)


def logistic(parameters: Parameters, x: Array, y: Array) -> Any:
    w, bias = parameters
    z = x @ w + bias
    return np.mean(np.logaddexp(0, z) - y * z)


def cross_entropy(logits: Array, labels: Array) -> Any:
    shifted = logits - logits.max(axis=1, keepdims=True)
    log_p = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return -log_p[np.arange(len(labels)), labels].mean()


def softmax_regression(parameters: Parameters, x: Array, labels: Array) -> Any:
    w, bias = parameters
    return cross_entropy(x @ w + bias, labels) + PENALTY * np.sum(w**2)


def mixture(parameters: Parameters, x: Array) -> Any:
    """The negative log-likelihood of Gaussians with diagonal covariances."""
    logits, means, log_scales = parameters
    z = (x[:, None, :] - means) / np.exp(log_scales)
    log_p = -0.5 * np.sum(z**2 + np.log(2 * np.pi), axis=2) - log_scales.sum(axis=1)
    return -np.mean(logsumexp(log_p + logits - logsumexp(logits), axis=1))


def relu(x: Array) -> Any:
    return np.maximum(x, 0)


def mlp(parameters: Parameters, x: Array, labels: Array) -> Any:
    w1, b1, w2, b2, w3, b3 = parameters
    hidden = relu(relu(x @ w1 + b1) @ w2 + b2)
    return cross_entropy(hidden @ w3 + b3, labels)


def convolve(images: Array, filters: Array) -> Any:
    """Images are (batch, height, width, in), and filters (height, width, in, out)."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    windows = sliding_window_view(padded, filters.shape[:2], axis=(1, 2))
    return np.einsum("nhwcij,ijco->nhwo", windows, filters, optimize=True)


def max_pool(images: Array) -> Any:
    batch, height, width, channels = images.shape
    return images.reshape(batch, height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))


def convnet(parameters: Parameters, images: Array, labels: Array) -> Any:
    f1, b1, f2, b2, w, b3 = parameters
    hidden = max_pool(relu(convolve(images, f1) + b1))
    hidden = max_pool(relu(convolve(hidden, f2) + b2))
    return cross_entropy(hidden.reshape(len(images), -1) @ w + b3, labels)


def softmax(x: Array) -> Any:
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def attention(parameters: Parameters, x: Array, target: Array) -> Any:
    """The squared error of one layer of causal self-attention."""
    *projections, w_out = parameters
    batch, length, width = x.shape
    q, k, v = [(x @ w).reshape(batch, length, HEADS, -1).swapaxes(1, 2) for w in projections]
    scores = q @ k.swapaxes(2, 3) / (width // HEADS) ** 0.5
    weights = softmax(np.where(np.tri(length, dtype=bool), scores, -np.inf))
    mixed = (weights @ v).swapaxes(1, 2).reshape(batch, length, width)
    return np.mean((mixed @ w_out - target) ** 2)


def predators_and_prey(state: Array, rates: Array) -> Any:
    prey, predators = state
    return np.array(
        [prey * (rates[0] - rates[1] * predators), predators * (rates[2] * prey - rates[3])]
    )


def runge_kutta(slope: Callable[[Any, Any], Any], state: Any, rates: Any) -> Any:
    k1 = slope(state, rates)
    k2 = slope(state + TIME_STEP / 2 * k1, rates)
    k3 = slope(state + TIME_STEP / 2 * k2, rates)
    k4 = slope(state + TIME_STEP * k3, rates)
    return state + TIME_STEP / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def ode(parameters: Parameters, observed: Array) -> Any:
    """The squared error of a path of the Lotka-Volterra equations."""
    state, rates = parameters
    path = np.empty_like(observed)
    for t in range(len(observed)):
        state = runge_kutta(predators_and_prey, state, rates)
        path[t] = state
    return np.mean((path - observed) ** 2)


def laplacian(u: Any) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def heat(parameters: Parameters, observed: Array) -> Any:
    """The squared error of a plate's last temperatures, from its first ones and its material."""
    first, diffusivity = parameters
    u = first.copy()
    for _ in range(HEAT_STEPS):
        u[1:-1, 1:-1] += diffusivity * laplacian(u)
    return np.mean((u - observed) ** 2)


def lennard_jones(parameters: Parameters) -> Any:
    """The energy of all pairs. The identity keeps a particle's distance to itself from 0."""
    (positions,) = parameters
    same = np.eye(len(positions))
    squares = np.sum((positions[:, None] - positions[None]) ** 2, axis=-1) + same
    inverse6 = 1 / squares**3
    return 2 * np.sum((1 - same) * (inverse6**2 - inverse6))
