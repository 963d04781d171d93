"""Numba twins of the classes. Python unpacks each object and stores its new state."""

import numpy as np

from benchmarks.programs.plain import stateful as plain
from benchmarks.programs.twins.support import Array, both_within, jit, prange, replacing


def burgers_step(u: Array, rate: Array, dx: float, nu: float, dt: float) -> None:
    n = len(u)
    for i in prange(n):
        left = u[i - 1] if i > 0 else u[n - 1]
        right = u[i + 1] if i < n - 1 else u[0]
        rate[i] = nu * (left - 2 * u[i] + right) / dx**2 - (right**2 - left**2) / (4 * dx)
    for i in range(n):
        u[i] += dt * rate[i]


def burgers_steps(
    u: Array, dx: float, nu: float, t: float, dt: float, steps: int, log_every: int
) -> tuple[float, list[tuple[float, float]]]:
    rate = np.empty_like(u)
    history = []
    for n in range(steps):
        burgers_step(u, rate, dx, nu, dt)
        t += dt
        if n % log_every == 0:
            history.append((t, 0.5 * dx * np.sum(u**2)))
    return t, history


def burgers(self: plain.Burgers, dt: float, steps: int, log_every: int = 10) -> None:
    self.t, history = burgers_steps(self.u, self.dx, self.nu, self.t, dt, steps, log_every)
    self.history += history


@jit
def kalman_steps(
    F: Array, H: Array, Q: Array, R: Array, x: Array, P: Array, measurements: Array
) -> tuple[Array, Array, int, Array]:
    estimates = np.empty((len(measurements), 2))
    missed = 0
    for k, z in enumerate(measurements):
        x = F @ x
        P = F @ P @ F.T + Q
        if np.isnan(z).any():
            missed += 1
        else:
            K = P @ H.T @ np.linalg.inv(H @ P @ H.T + R)
            x = x + K @ (z - H @ x)
            P = (np.eye(4) - K @ H) @ P
        estimates[k] = x[:2]
    return x, P, missed, estimates


def kalman_tracker(self: plain.KalmanTracker, measurements: Array) -> Array:
    model = self.F, self.H, self.Q, self.R
    self.x, self.P, missed, estimates = kalman_steps(*model, self.x, self.P, measurements)
    self.missed += missed
    return estimates


@jit
def descend(
    w: Array, b: float, lr: float, l2: float, X: Array, y: Array, epochs: int, batch_size: int
) -> tuple[float, Array]:
    losses = np.empty(epochs)
    for epoch in range(epochs):
        for start in range(0, len(X), batch_size):
            xb, yb = X[start : start + batch_size], y[start : start + batch_size]
            error = 1 / (1 + np.exp(-(xb @ w + b))) - yb
            w -= lr * (xb.T @ error / len(xb) + l2 * w)
            b -= lr * error.mean()
        p = 1 / (1 + np.exp(-(X @ w + b)))
        losses[epoch] = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
    return b, losses


def logistic_regression(
    self: plain.LogisticRegression, X: Array, y: Array, epochs: int, batch_size: int = 32
) -> plain.LogisticRegression:
    b, losses = descend(self.w, self.b, self.lr, self.l2, X, y, epochs, batch_size)
    self.b = np.float64(b)
    self.losses.extend(losses)
    return self


@jit
def oven_steps(
    constants: tuple[float, ...], state: tuple[float, ...], setpoints: Array, dt: float
) -> tuple[tuple[float, ...], Array]:
    kp, ki, kd, limit, heat_capacity, loss, ambient = constants
    integral, last_error, temperature, energy_used = state
    reached = np.empty(len(setpoints))
    for k, target in enumerate(setpoints):
        error = target - temperature
        demand = kp * error + ki * integral + kd * ((error - last_error) / dt)
        last_error = error
        if 0.0 < demand < limit:
            integral += error * dt
        power = min(max(demand, 0.0), limit)
        temperature += dt * (power - loss * (temperature - ambient)) / heat_capacity
        energy_used += power * dt
        reached[k] = temperature
    return (integral, last_error, temperature, energy_used), reached


def oven(self: plain.Oven, setpoints: Array, dt: float) -> Array:
    pid = self.controller
    constants = pid.kp, pid.ki, pid.kd, pid.limit, self.heat_capacity, self.loss, self.ambient
    before = pid.integral, pid.last_error, self.temperature, self.energy_used
    after, reached = oven_steps(constants, before, setpoints, dt)
    pid.integral, pid.last_error, self.temperature, self.energy_used = after
    return reached


TWINS = {
    "burgers": {
        form: replacing(burgers, burgers_steps=jit(steps))
        for form, steps in both_within(burgers_steps, burgers_step=burgers_step).items()
    },
    "kalman_tracker": {"serial": kalman_tracker},
    "logistic_regression": {"serial": logistic_regression},
    "oven": {"serial": oven},
}
