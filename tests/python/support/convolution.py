"""Convolution and its gradients as plain loops over the taps, in NCHW."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Convolution:
    strides: list
    before: list
    after: list
    dilations: list
    groups: int = 1

    def _padded(self, x):
        return np.pad(x, [(0, 0), (0, 0), *zip(self.before, self.after, strict=True)])

    def _meetings(self, w_shape, y_shape):
        """For each group and tap: where it is in the padded input, the filter and the output."""
        outputs, inputs = w_shape[0] // self.groups, w_shape[1]
        for group in range(self.groups):
            own_inputs = slice(group * inputs, (group + 1) * inputs)
            own_outputs = slice(group * outputs, (group + 1) * outputs)
            for tap in np.ndindex(*w_shape[2:]):
                steps = zip(tap, self.dilations, self.strides, y_shape[2:], strict=True)
                positions = [slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in steps]
                yield (
                    (slice(None), own_inputs, *positions),
                    (own_outputs, slice(None), *tap),
                    (slice(None), own_outputs),
                )

    def forward(self, x, w):
        x = self._padded(x)
        axes = zip(x.shape[2:], w.shape[2:], self.dilations, self.strides, strict=True)
        lengths = [(n - (k - 1) * d - 1) // s + 1 for n, k, d, s in axes]
        y = np.zeros([x.shape[0], w.shape[0], *lengths], x.dtype)
        for in_x, in_w, in_y in self._meetings(w.shape, y.shape):
            y[in_y] += np.einsum("nc...,oc->no...", x[in_x], w[in_w])
        return y

    def backward_data(self, w, dy, shape):
        dx = self._padded(np.zeros(shape, dy.dtype))
        for in_x, in_w, in_y in self._meetings(w.shape, dy.shape):
            dx[in_x] += np.einsum("no...,oc->nc...", dy[in_y], w[in_w])
        return dx[(..., *[slice(b, b + n) for b, n in zip(self.before, shape[2:], strict=True)])]

    def backward_filter(self, x, dy, shape):
        x, dw = self._padded(x), np.zeros(shape, x.dtype)
        summed = [0, *range(2, x.ndim)]
        for in_x, in_w, in_y in self._meetings(shape, dy.shape):
            dw[in_w] = np.tensordot(dy[in_y], x[in_x], (summed, summed))
        return dw
