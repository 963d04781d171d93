"""Filtering, measuring and warping images."""

# mypy: disable-error-code="no-any-return"

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)
SOBEL_X = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], dtype=np.float32)


def correlate(img: Array, kernel: Array) -> Array:
    h, w = img.shape
    padded = np.pad(img, kernel.shape[0] // 2, mode="edge")
    out = np.zeros_like(img)
    for dy in range(kernel.shape[0]):
        for dx in range(kernel.shape[1]):
            out += kernel[dy, dx] * padded[dy : dy + h, dx : dx + w]
    return out


def sobel_edges(rgb: Array) -> Array:
    """Returns the strength of the edges of an 8-bit colour image, scaled to at most one."""
    gray = (rgb.astype(np.float32) / 255) @ LUMA
    gx = correlate(gray, SOBEL_X)
    gy = correlate(gray, SOBEL_X.T)
    magnitude = np.sqrt(gx**2 + gy**2)
    return magnitude / magnitude.max()


def remove_hot_pixels(frame: Array, threshold: float) -> tuple[Array, int]:
    """Replaces each pixel that stands far above the median of its neighbourhood."""
    rows, cols = frame.shape
    cleaned = frame.copy()
    replaced = 0
    for r in range(1, rows - 1):
        for c in range(1, cols - 1):
            local = np.median(frame[r - 1 : r + 2, c - 1 : c + 2])
            if frame[r, c] - local > threshold:
                cleaned[r, c] = local
                replaced += 1
    return cleaned, replaced


def floyd_steinberg(gray: Array) -> Array:
    """Dithers an 8-bit image to black and white."""
    img = gray.astype(np.float64)
    height, width = img.shape
    for y in range(height):
        for x in range(width):
            old = img[y, x]
            new = 255.0 if old >= 128 else 0.0
            img[y, x] = new
            err = old - new
            if x + 1 < width:
                img[y, x + 1] += err * 7 / 16
            if y + 1 < height:
                if x > 0:
                    img[y + 1, x - 1] += err * 3 / 16
                img[y + 1, x] += err * 5 / 16
                if x + 1 < width:
                    img[y + 1, x + 1] += err / 16
    return img.astype(np.uint8)


def rotate_bilinear(image: Array, degrees: float, fill: float = 0.0) -> Array:
    """Rotates an image about its centre."""
    h, w = image.shape
    theta = np.deg2rad(degrees)
    cy, cx = (h - 1) / 2, (w - 1) / 2
    yy, xx = np.mgrid[0:h, 0:w]
    xs = cx + (xx - cx) * np.cos(theta) + (yy - cy) * np.sin(theta)
    ys = cy - (xx - cx) * np.sin(theta) + (yy - cy) * np.cos(theta)

    x0 = np.clip(np.floor(xs).astype(int), 0, w - 2)
    y0 = np.clip(np.floor(ys).astype(int), 0, h - 2)
    fx, fy = xs - x0, ys - y0
    top = image[y0, x0] * (1 - fx) + image[y0, x0 + 1] * fx
    bottom = image[y0 + 1, x0] * (1 - fx) + image[y0 + 1, x0 + 1] * fx
    out: Array = top * (1 - fy) + bottom * fy
    out[(xs < 0) | (xs > w - 1) | (ys < 0) | (ys > h - 1)] = fill
    return out
