"""NumPy's interface on PyTorch's tensors: PyTorch's own version, and the functions it lacks."""

import functools
from types import SimpleNamespace

import torch
from torch import _numpy
from torch.nn import functional


def _on_tensors(function):
    def unwrapped(x):
        return x.tensor if isinstance(x, _numpy.ndarray) else x

    return lambda *args, **kwargs: _numpy.ndarray(function(*map(unwrapped, args), **kwargs))


def _pad(x, width, mode="constant"):
    names = {"constant": "constant", "edge": "replicate", "reflect": "reflect", "wrap": "circular"}
    return functional.pad(x[None], [width] * 2 * x.ndim, names[mode])[0]


def _windows(x, shape):
    for axis, length in enumerate(shape):
        x = x.unfold(axis, length, 1)
    return x


def _polyval(coefficients, x):
    return functools.reduce(lambda total, coefficient: total * x + coefficient, coefficients)


def _interp(x, knots, heights):
    x = x.clamp(knots[0], knots[-1])
    right = torch.searchsorted(knots, x, right=True).clamp(max=len(knots) - 1)
    share = (x - knots[right - 1]) / (knots[right] - knots[right - 1])
    return heights[right - 1].lerp(heights[right], share)


def _ufunc(name, **methods):
    def ufunc(*args, **kwargs):
        return getattr(_numpy, name)(*args, **kwargs)

    vars(ufunc).update({key: _on_tensors(method) for key, method in methods.items()})
    return ufunc


def _running(extreme):
    return lambda x, axis=0: extreme(x, axis).values


def _at(mode):
    return lambda x, index, values: x.copy_(x.scatter_reduce(0, index, values, mode))


_LACKING = {
    "sort": lambda x, axis=-1: x.sort(dim=axis, stable=True).values,
    "argsort": lambda x, axis=-1: x.argsort(dim=axis, stable=True),
    "array": lambda items: torch.stack([item.tensor for item in items]),
    "linspace": lambda s, t, count: s.lerp(t, torch.linspace(0, 1, count, dtype=s.dtype)),
    "cross": torch.linalg.cross,
    "full": lambda length, value: value.repeat(length),
    "nansum": lambda x, axis: x.nansum(axis),
    "pad": _pad,
    "median": lambda x, axis=None: x.quantile(0.5, axis),
    "quantile": lambda x, q, axis=None: x.quantile(q, axis),
    "polyval": _polyval,
    "interp": _interp,
    "trapezoid": torch.trapezoid,
    "bincount": lambda k, weights, length: weights.new_zeros(length).index_add(0, k, weights),
}
np = SimpleNamespace(
    **vars(_numpy)
    | {name: _on_tensors(function) for name, function in _LACKING.items()}
    | {
        "add": _ufunc("add", at=_at("sum")),
        "maximum": _ufunc("maximum", at=_at("amax"), accumulate=_running(torch.cummax)),
        "minimum": _ufunc("minimum", at=_at("amin"), accumulate=_running(torch.cummin)),
    }
)
special = SimpleNamespace(
    **{name: _on_tensors(getattr(torch.special, name)) for name in torch.special.__all__}
)
MODULES = {"np": np, "special": special, "sliding_window_view": _on_tensors(_windows)}
