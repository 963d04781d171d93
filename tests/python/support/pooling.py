"""Pooling and its gradient as plain loops over the windows, with the channels first."""

import itertools
import math
from dataclasses import dataclass

import numpy as np


def sliding(length, size, stride=1, before=0, after=0, ceil_mode=False, exclusive=True):
    """For each window along an axis: the cells that it has, and how many an average counts."""
    steps = (before + length + after - size) / stride
    windows = []
    for i in range(1 + (math.ceil(steps) if ceil_mode else math.floor(steps))):
        padded = range(i * stride - before, min(i * stride - before + size, length + after))
        cells = [cell for cell in padded if 0 <= cell < length]
        windows.append((cells, len(cells if exclusive else padded)))
    return windows


def adaptive(length, count):
    """The same for `count` windows that share out the axis."""
    bins = [range(i * length // count, math.ceil((i + 1) * length / count)) for i in range(count)]
    return [(list(cells), len(cells)) for cells in bins]


@dataclass
class Pooling:
    kind: str
    axes: list  # The windows along each spatial axis.

    def _windows(self, shape):
        """For each element of the result: its position, those of its cells, and its divisor."""
        for plane in np.ndindex(*shape[:2]):
            for window in itertools.product(*map(enumerate, self.axes)):
                at, parts = zip(*window, strict=True)
                cells, counts = zip(*parts, strict=True)
                positions = [plane + cell for cell in itertools.product(*cells)]
                yield plane + at, positions, max(math.prod(counts), 1)

    def forward(self, x):
        y = np.empty([*x.shape[:2], *map(len, self.axes)])
        for at, cells, divisor in self._windows(x.shape):
            values = np.array([x[cell] for cell in cells], "float64")
            y[at] = values.max(initial=-np.inf) if self.kind == "max" else values.sum() / divisor
        return y

    def backward(self, x, dy):
        dx = np.zeros(x.shape)
        for at, cells, divisor in self._windows(x.shape):
            if self.kind == "avg":
                for cell in cells:
                    dx[cell] += float(dy[at]) / divisor
            elif cells:
                dx[cells[np.argmax([float(x[cell]) for cell in cells])]] += float(dy[at])
        return dx
