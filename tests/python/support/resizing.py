"""Resizing images as a product with a matrix of weights."""

import numpy as np


def resized(x, lengths, mode):
    """Each new cell is a sum of old ones, weighted by their distance from its centre."""

    def weight(s):
        if mode == "bilinear":
            return max(1 - s, 0)
        return np.polyval([1.25, -2.25, 0, 1] if s <= 1 else [-0.75, 3.75, -6, 3], min(s, 2))

    for axis, new in enumerate(lengths, 2):
        old = x.shape[axis]
        if mode == "nearest":
            x = x.take(np.arange(new) * old // new, axis)
            continue
        matrix = np.zeros((old, new))
        for i, cell in np.ndindex(new, old + 4):
            matrix[np.clip(cell - 2, 0, old - 1), i] += weight(
                abs((i + 0.5) * old / new - 0.5 - (cell - 2))
            )
        x = np.moveaxis(np.moveaxis(x.astype("float64"), axis, -1) @ matrix, -1, axis)
    return x
