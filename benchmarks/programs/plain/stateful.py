"""Classes that keep their state from one call to the next."""

# mypy: disable-error-code="no-any-return"

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Burgers:
    """A viscous Burgers flow on a periodic line."""

    u: Array
    dx: float
    nu: float = 0.01
    t: float = 0.0
    history: list[tuple[float, float]] = field(default_factory=list)

    @property
    def energy(self) -> float:
        return float(0.5 * self.dx * np.sum(self.u**2))

    def rhs(self) -> Array:
        left, right = np.roll(self.u, 1), np.roll(self.u, -1)
        advection = (right**2 - left**2) / (4 * self.dx)
        return self.nu * (left - 2 * self.u + right) / self.dx**2 - advection

    def step(self, dt: float) -> None:
        self.u += dt * self.rhs()
        self.t += dt

    def run(self, dt: float, steps: int, log_every: int = 10) -> None:
        for n in range(steps):
            self.step(dt)
            if n % log_every == 0:
                self.history.append((self.t, self.energy))


class KalmanTracker:
    """Tracks a target of nearly constant velocity in the plane from noisy positions."""

    def __init__(self, dt: float, process_noise: float, sensor_noise: float) -> None:
        self.F = np.eye(4) + dt * np.eye(4, k=2)
        self.H = np.eye(2, 4)
        self.Q = process_noise * np.eye(4)
        self.R = sensor_noise * np.eye(2)
        self.x: Array = np.zeros(4)
        self.P: Array = 100.0 * np.eye(4)
        self.missed = 0

    def predict(self) -> None:
        self.x = self.F @ self.x
        self.P = self.F @ self.P @ self.F.T + self.Q

    def update(self, z: Array) -> None:
        S = self.H @ self.P @ self.H.T + self.R
        K = self.P @ self.H.T @ np.linalg.inv(S)
        self.x = self.x + K @ (z - self.H @ self.x)
        self.P = (np.eye(4) - K @ self.H) @ self.P

    def track(self, measurements: Array) -> Array:
        estimates = []
        for z in measurements:
            self.predict()
            if np.isnan(z).any():
                self.missed += 1
            else:
                self.update(z)
            estimates.append(self.x[:2])
        return np.array(estimates)


class LogisticRegression:
    def __init__(self, n_features: int, lr: float = 0.1, l2: float = 1e-3) -> None:
        self.w = np.zeros(n_features)
        self.b = 0.0
        self.lr = lr
        self.l2 = l2
        self.losses: list[float] = []

    def predict_proba(self, X: Array) -> Array:
        return 1 / (1 + np.exp(-(X @ self.w + self.b)))

    def fit(self, X: Array, y: Array, epochs: int, batch_size: int = 32) -> "LogisticRegression":
        for _ in range(epochs):
            for start in range(0, len(X), batch_size):
                xb, yb = X[start : start + batch_size], y[start : start + batch_size]
                error = self.predict_proba(xb) - yb
                self.w -= self.lr * (xb.T @ error / len(xb) + self.l2 * self.w)
                self.b -= self.lr * error.mean()
            p = self.predict_proba(X)
            self.losses.append(-np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)))
        return self


@dataclass
class PID:
    kp: float
    ki: float
    kd: float
    limit: float
    integral: float = 0.0
    last_error: float = 0.0

    def output(self, error: float, dt: float) -> float:
        slope = (error - self.last_error) / dt
        self.last_error = error
        demand = self.kp * error + self.ki * self.integral + self.kd * slope
        # The integral is frozen while the heater is saturated.
        if 0.0 < demand < self.limit:
            self.integral += error * dt
        return min(max(demand, 0.0), self.limit)


@dataclass
class Oven:
    controller: PID
    heat_capacity: float = 800.0
    loss: float = 4.0
    ambient: float = 20.0
    temperature: float = 20.0
    energy_used: float = 0.0

    def follow(self, setpoints: Array, dt: float) -> Array:
        """Follows a temperature programme, and returns the temperatures that were reached."""
        reached = np.empty(len(setpoints))
        for k, target in enumerate(setpoints):
            power = self.controller.output(float(target) - self.temperature, dt)
            cooling = self.loss * (self.temperature - self.ambient)
            self.temperature += dt * (power - cooling) / self.heat_capacity
            self.energy_used += power * dt
            reached[k] = self.temperature
        return reached
