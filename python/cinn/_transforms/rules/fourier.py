"""Fourier transforms. Each is linear, so its gradient is that with the conjugate matrix."""

from typing import Any

import numpy as np

from cinn._trace import TracedArray
from cinn._trace.primitives import emit, length_value, positions
from cinn._transforms.rules.table import Results, Terms, rule_of

_DUAL_NORMS = {None: "forward", "backward": "forward", "forward": "backward", "ortho": "ortho"}


def _transform(kind: str, r: Results, a: Any, s: Any, axes: Any, norm: str | None) -> Terms:
    def for_a() -> TracedArray:
        own = list(range(-len(a.dims if s is None else s), 0) if axes is None else axes)
        g = r.gradients[0]
        lengths = [g.shape[d] for d in own]
        if kind == "rfft":
            lengths[-1] = a.shape[own[-1]] if s is None or s[-1] is None else s[-1]
        dual: Any = {"ifft": np.fft.fftn, "irfft": np.fft.rfftn}.get(kind, np.fft.ifftn)
        x: Any = dual(g, lengths, own, _DUAL_NORMS[norm])
        if kind == "irfft":  # The frequencies that are left out mirror all but the ends.
            frequency = positions(x.dims, own[-1] % x.ndim)
            is_end = (frequency == 0) | (2 * frequency == length_value(g.dims[own[-1]]))
            x = np.where(is_end, x, 2 * x)
        missing = [wanted - n for wanted, n in zip(a.dims, x.dims, strict=True)]
        return emit("pad", x, before=[0] * a.ndim, after=missing)

    yield a, for_a


def _enter_transforms(module: str, kind: str) -> None:
    @rule_of(f"{module}.{kind}")
    def along_one(r: Results, a: Any, n: Any = None, axis: int = -1, norm: Any = None) -> Terms:
        return _transform(kind, r, a, [n], [axis], norm)

    for suffix, default in ("2", (-2, -1)), ("n", None):

        @rule_of(f"{module}.{kind}{suffix}")
        def along_axes(
            r: Results, a: Any, s: Any = None, axes: Any = default, norm: Any = None
        ) -> Terms:
            return _transform(kind, r, a, s, axes, norm)


for _module in "numpy.fft", "scipy.fft":
    for _kind in "fft", "ifft", "rfft", "irfft":
        _enter_transforms(_module, _kind)
