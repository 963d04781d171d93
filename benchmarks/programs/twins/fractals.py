"""Numba twins of the fractals."""

import math

import numpy as np

from benchmarks.programs.plain import fractals as plain
from benchmarks.programs.twins.support import (
    Array,
    allow,
    both,
    jit,
    prange,
    twin,
)

allow(plain.escape_time)
serial_basins = jit(plain.newton_basins)


def mandelbrot(
    xmin: float, xmax: float, ymin: float, ymax: float, width: int, height: int, max_iter: int
) -> Array:
    image = np.zeros((height, width), dtype=np.int32)
    for row in prange(height):
        y = ymin + (ymax - ymin) * row / height
        for col in range(width):
            x = xmin + (xmax - xmin) * col / width
            image[row, col] = plain.escape_time(x, y, max_iter)
    return image


def julia(c: complex, size: int, iterations: int) -> Array:
    axis = np.linspace(-1.6, 1.6, size)
    counts = np.zeros((size, size), dtype=np.int64)
    for i in prange(size):
        for j in range(size):
            z = complex(axis[j], axis[i])
            for _ in range(iterations):
                z = z * z + c
                if abs(z) > 2:
                    break
                counts[i, j] += 1
    return counts


def newton_basins(re: Array, im: Array, max_iter: int = 40) -> tuple[Array, Array]:
    basin = np.empty((len(im), len(re)), dtype=np.int64)
    steps = np.empty_like(basin)
    for i in prange(len(im)):
        row_basin, row_steps = serial_basins(re, im[i : i + 1], max_iter)
        basin[i] = row_basin[0]
        steps[i] = row_steps[0]
    return basin, steps


def burning_ship(xs: Array, ys: Array, max_iter: int) -> Array:
    brightness = np.empty((len(ys), len(xs)))
    for i in prange(len(ys)):
        for j in range(len(xs)):
            x = y = 0.0
            count = 0
            while count < max_iter and x * x + y * y < 4.0:
                x, y = x * x - y * y + xs[j], 2 * abs(x * y) + ys[i]
                count += 1
            brightness[i, j] = math.log1p(count) / math.log(1 + max_iter)
    return brightness


TWINS = {
    # Every loop of this program is independent, and only the outermost prange gets threads.
    "mandelbrot": both(mandelbrot),
    "julia": both(julia),
    "newton_basins": twin(plain.newton_basins, newton_basins),
    "burning_ship": both(burning_ship),
}
