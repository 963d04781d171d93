"""Escape times and basins of attraction."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CUBE_ROOTS = np.exp(2j * np.pi * np.arange(3) / 3)


def escape_time(cr: float, ci: float, max_iter: int) -> int:
    zr = zi = 0.0
    n = 0
    while n < max_iter:
        zr, zi = zr * zr - zi * zi + cr, 2 * zr * zi + ci
        if zr * zr + zi * zi > 4.0:
            break
        n += 1
    return n


def mandelbrot(
    xmin: float, xmax: float, ymin: float, ymax: float, width: int, height: int, max_iter: int
) -> Array:
    image = np.zeros((height, width), dtype=np.int32)
    for row in range(height):
        y = ymin + (ymax - ymin) * row / height
        for col in range(width):
            x = xmin + (xmax - xmin) * col / width
            image[row, col] = escape_time(x, y, max_iter)
    return image


def julia(c: complex, size: int, iterations: int) -> Array:
    """Counts the steps for which each starting point stays within the circle of radius two."""
    axis = np.linspace(-1.6, 1.6, size)
    z = axis[None, :] + 1j * axis[:, None]
    counts = np.zeros(z.shape, dtype=int)
    alive = np.ones(z.shape, dtype=bool)
    for _ in range(iterations):
        z[alive] = z[alive] ** 2 + c
        alive &= np.abs(z) <= 2
        counts[alive] += 1
    return counts


def newton_basins(re: Array, im: Array, max_iter: int = 40) -> tuple[Array, Array]:
    """Finds which cube root of one Newton's method reaches from each point, and how soon."""
    basin = np.full((len(im), len(re)), -1)
    steps = np.zeros((len(im), len(re)), dtype=np.int64)
    for i, y in enumerate(im):
        for j, x in enumerate(re):
            z = complex(x, y)
            for n in range(max_iter):
                dz = (z**3 - 1) / (3 * z**2)
                z -= dz
                if abs(dz) < 1e-6:
                    basin[i, j] = np.argmin(np.abs(CUBE_ROOTS - z))
                    steps[i, j] = n + 1
                    break
    return basin, steps


def burning_ship(xs: Array, ys: Array, max_iter: int) -> Array:
    """Returns brightness between zero and one, on a logarithmic scale of escape time."""
    cx, cy = np.meshgrid(xs, ys)
    x = np.zeros_like(cx)
    y = np.zeros_like(cy)
    count = np.zeros(cx.shape)
    for _ in range(max_iter):
        inside = x * x + y * y < 4.0
        if not inside.any():
            break
        x_next = x * x - y * y + cx
        y = np.where(inside, 2 * np.abs(x * y) + cy, y)
        x = np.where(inside, x_next, x)
        count += inside
    return np.log1p(count) / math.log(1 + max_iter)
