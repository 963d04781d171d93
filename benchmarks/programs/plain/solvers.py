"""Ordinary differential equations and Newton iterations."""

# mypy: disable-error-code="no-any-return"

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def seir(t: float, y: Array, beta: float, sigma: float, gamma: float) -> Array:
    s, e, i, _ = y
    infections = beta * (1 + 0.2 * math.cos(2 * math.pi * t / 365)) * s * i
    return np.array([-infections, infections - sigma * e, sigma * e - gamma * i, gamma * i])


def rk4_step(f: Callable[..., Array], t: float, y: Array, h: float, *args: float) -> Array:
    k1 = f(t, y, *args)
    k2 = f(t + h / 2, y + h / 2 * k1, *args)
    k3 = f(t + h / 2, y + h / 2 * k2, *args)
    k4 = f(t + h, y + h * k3, *args)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def epidemic(y0: Array, times: Array, beta: float, sigma: float, gamma: float) -> Array:
    """Integrates a seasonal SEIR model with the classical Runge-Kutta method."""
    ys = np.zeros((len(times), len(y0)))
    ys[0] = y0
    for n in range(len(times) - 1):
        ys[n + 1] = rk4_step(seir, times[n], ys[n], times[n + 1] - times[n], beta, sigma, gamma)
    return ys


def van_der_pol(x: float, v: float, mu: float, t_end: float, tol: float) -> tuple[float, float]:
    """Integrates the oscillator with Heun steps, halved or doubled to meet the tolerance."""

    def accel(x: float, v: float) -> float:
        return mu * (1 - x * x) * v - x

    t, h = 0.0, 2.0**-6
    while t < t_end:
        h = min(h, t_end - t)
        a = accel(x, v)
        x_euler, v_euler = x + h * v, v + h * a
        x_heun = x + 0.5 * h * (v + v_euler)
        v_heun = v + 0.5 * h * (a + accel(x_euler, v_euler))
        error = math.hypot(x_heun - x_euler, v_heun - v_euler)
        if error > tol:
            h /= 2
            if h < 1e-12:
                raise RuntimeError("step size underflow")
            continue
        t, x, v = t + h, x_heun, v_heun
        if error < tol / 8:
            h *= 2
    return x, v


def eccentric_anomaly(M: float, e: float, tol: float = 1e-12) -> float:
    assert 0 <= e < 1, "orbit must be elliptical"
    E = M if e < 0.8 else math.pi
    for _ in range(50):
        delta = (E - e * math.sin(E) - M) / (1 - e * math.cos(E))
        E -= delta
        if abs(delta) < tol:
            return E
    raise RuntimeError("Kepler's equation did not converge")


def kepler_positions(mean_anomaly: Array, ecc: Array, semi_major: Array) -> Array:
    """Places each asteroid in the plane of its own orbit."""
    xy = np.empty((len(ecc), 2))
    for k, (M, e, a) in enumerate(zip(mean_anomaly, ecc, semi_major, strict=True)):
        E = eccentric_anomaly(M, e)
        xy[k, 0] = a * (math.cos(E) - e)
        xy[k, 1] = a * math.sqrt(1 - e**2) * math.sin(E)
    return xy


def bratu_newton(u: Array, lam: float, tol: float = 1e-9) -> Array:
    n = len(u)
    h2 = 1.0 / (n + 1) ** 2
    D2 = (np.eye(n, k=1) + np.eye(n, k=-1) - 2 * np.eye(n)) / h2
    for _ in range(25):
        residual = D2 @ u + lam * np.exp(u)
        jacobian = D2 + np.diag(lam * np.exp(u))
        du = np.linalg.solve(jacobian, -residual)
        u = u + du
        if np.max(np.abs(du)) < tol:
            return u
    raise RuntimeError(f"no solution found at lambda = {lam}")


def bratu_branch(lambdas: Array, n: int) -> Array:
    """Follows the peak of the solution of u'' + lambda exp(u) = 0 as lambda grows."""
    u = np.zeros(n)
    peaks = np.zeros(len(lambdas))
    for k, lam in enumerate(lambdas):
        u = bratu_newton(u, lam)
        peaks[k] = u.max()
    return peaks
