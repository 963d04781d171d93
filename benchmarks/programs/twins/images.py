"""Numba twins of the image programs."""

import math
from typing import Any

import numpy as np

from benchmarks.programs.plain import images as plain
from benchmarks.programs.twins.support import (
    Array,
    both,
    prange,
    twin,
)


def sobel_edges(rgb: Array) -> Any:
    h, w, _ = rgb.shape
    padded = np.empty((h + 2, w + 2), dtype=np.float32)
    for y in prange(h + 2):
        row = rgb[min(max(y - 1, 0), h - 1)]
        for x in range(w):
            gray = np.float32(0)
            for c in range(3):
                gray += np.float32(row[x, c]) / np.float32(255) * plain.LUMA[c]
            padded[y, x + 1] = gray
        padded[y, 0], padded[y, w + 1] = padded[y, 1], padded[y, w]
    magnitude = np.empty((h, w), dtype=np.float32)
    for y in prange(h):
        for x in range(w):
            gx = gy = np.float32(0)
            for dy in range(3):
                for dx in range(3):
                    gx += plain.SOBEL_X[dy, dx] * padded[y + dy, x + dx]
                    gy += plain.SOBEL_X[dx, dy] * padded[y + dy, x + dx]
            magnitude[y, x] = np.sqrt(gx * gx + gy * gy)
    return magnitude / magnitude.max()


def remove_hot_pixels(frame: Array, threshold: float) -> tuple[Array, int]:
    rows, cols = frame.shape
    cleaned = frame.copy()
    replaced = 0
    for r in prange(1, rows - 1):
        for c in range(1, cols - 1):
            local = np.median(frame[r - 1 : r + 2, c - 1 : c + 2])
            if frame[r, c] - local > threshold:
                cleaned[r, c] = local
                replaced += 1
    return cleaned, replaced


def rotate_bilinear(image: Array, degrees: float, fill: float = 0.0) -> Array:
    h, w = image.shape
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    cy, cx = (h - 1) / 2, (w - 1) / 2
    out = np.empty((h, w))
    for y in prange(h):
        for x in range(w):
            xs = cx + (x - cx) * cos + (y - cy) * sin
            ys = cy - (x - cx) * sin + (y - cy) * cos
            if xs < 0 or xs > w - 1 or ys < 0 or ys > h - 1:
                out[y, x] = fill
                continue
            x0, y0 = min(int(xs), w - 2), min(int(ys), h - 2)
            fx, fy = xs - x0, ys - y0
            top = image[y0, x0] * (1 - fx) + image[y0, x0 + 1] * fx
            bottom = image[y0 + 1, x0] * (1 - fx) + image[y0 + 1, x0 + 1] * fx
            out[y, x] = top * (1 - fy) + bottom * fy
    return out


TWINS = {
    "sobel_edges": both(sobel_edges),
    "remove_hot_pixels": twin(plain.remove_hot_pixels, remove_hot_pixels),
    "floyd_steinberg": twin(plain.floyd_steinberg),
    "rotate_bilinear": both(rotate_bilinear),
}
