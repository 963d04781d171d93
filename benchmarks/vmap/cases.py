"""Each case takes a library and arrays, and gives a list of arrays."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.vmap.libraries import Function, Library
from benchmarks.workloads import Array


def _cross_entropy(lib: Library, logits: Any, label: Any) -> Any:
    shifted = logits - logits.max()
    return lib.np.log(lib.np.exp(shifted).sum()) - shifted[label]


def _mlp(lib: Library, weights: Sequence[Any], x: Any) -> Any:
    for w, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = lib.np.tanh(x @ w + bias)
    return x @ weights[-2] + weights[-1]


def _convnet(lib: Library, weights: Sequence[Any], x: Any) -> Any:
    for filters, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = lib.np.tanh(lib.convolve(x, filters) + bias)
        height, width, channels = x.shape
        x = x.reshape(height // 2, 2, width // 2, 2, channels).max(axis=(1, 3))
    return x.reshape(-1) @ weights[-2] + weights[-1]


def _recurrent(lib: Library, weights: Sequence[Any], xs: Any) -> Any:
    w_in, w, w_out = weights
    start = lib.np.zeros(len(w), w.dtype)
    return lib.for_loop(0, len(xs), lambda t, h: lib.np.tanh(xs[t] @ w_in + h @ w), start) @ w_out


def _loss(model: Function, lib: Library) -> Function:
    return lambda weights, x, label: _cross_entropy(lib, model(lib, weights, x), label)


def by_example(model: Function, lib: Library, xs: Any, labels: Any, *weights: Any) -> Any:
    return lib.vmap(lib.grad(_loss(model, lib)), (None, 0, 0))(weights, xs, labels)


def clipped(model: Function, lib: Library, xs: Any, labels: Any, *weights: Any) -> Any:
    """The sum of gradients that are each cut to a norm of 1, as private training takes it."""

    def one(x: Any, label: Any) -> Any:
        gradients = lib.grad(_loss(model, lib))(weights, x, label)
        norm = lib.np.sqrt(sum([(g * g).sum() for g in gradients]))
        return [g / lib.np.maximum(norm, 1) for g in gradients]

    return [g.sum(0) for g in lib.vmap(one)(xs, labels)]


def of_the_mean(model: Function, lib: Library, xs: Any, labels: Any, *weights: Any) -> Any:
    losses = lib.vmap(_loss(model, lib), (None, 0, 0))
    return lib.grad(lambda weights: losses(weights, xs, labels).mean())(weights)


def forward(model: Function, lib: Library, xs: Any, labels: Any, *weights: Any) -> Any:
    return [lib.vmap(_loss(model, lib), (None, 0, 0))(weights, xs, labels)]


def _jacobian(lib: Library, fn: Function, x: Any, outputs: int) -> Any:
    def row(v: Any) -> Any:
        return lib.grad(lambda x: fn(x) @ v)(x)

    return lib.vmap(row)(lib.np.eye(outputs, dtype=x.dtype))


def jacobians(lib: Library, xs: Any, labels: Any, *weights: Any) -> Any:
    model = partial(_mlp, lib, weights)
    return [lib.vmap(lambda x: _jacobian(lib, model, x, len(weights[-1])))(xs)]


def hessian(lib: Library, xs: Any, labels: Any, *weights: Any) -> Any:
    gradient = lib.grad(lambda x: _loss(_mlp, lib)(weights, x, labels[0]))
    return [_jacobian(lib, gradient, xs[0], xs.shape[1])]


def experts(lib: Library, xs: Any, first: Any, second: Any) -> Any:
    def one(x: Any) -> Any:
        return lib.cond(x[0] > 0, lambda: lib.np.tanh(x @ first), lambda: x @ second)

    return [lib.vmap(one)(xs)]


def roots(lib: Library, targets: Any) -> Any:
    """Newton's steps for y + y**3 = target, as many as each example needs."""

    def one(target: Any) -> Any:
        return lib.while_loop(
            lambda y: abs(y + y**3 - target) > 1e-4,
            lambda y: y - (y + y**3 - target) / (1 + 3 * y * y),
            target,
        )

    return [lib.vmap(one)(targets * 1000)]


def solves(lib: Library, factors: Any, given: Any) -> Any:
    def one(a: Any, b: Any) -> Any:
        return lib.np.linalg.solve(a @ a.T + lib.np.eye(len(a), dtype=a.dtype), b)

    return [lib.vmap(one)(factors, given)]


class Case(NamedTuple):
    function: Function
    shapes: list[tuple[int, ...]]
    has_labels: bool = True  # If so, they follow the first array.

    def arrays(self) -> list[Array]:
        rng = np.random.default_rng(0)
        first, *others = (rng.standard_normal(shape, np.float32) for shape in self.shapes)
        weights = [w / np.float32(w.size / w.shape[-1]) ** 0.5 for w in others]
        if not self.has_labels:
            return [first if others else first / 300, *weights]
        return [first, rng.integers(0, 10, len(first), np.int32), *weights]


_MLP = [(128, 256), (256, 128), (128,), (128, 128), (128,), (128, 10), (10,)]
_CONVNET = [(64, 28, 28, 1), (3, 3, 1, 16), (16,), (3, 3, 16, 32), (32,), (1568, 10), (10,)]
_RECURRENT = [(64, 100, 16), (16, 64), (64, 64), (64, 10)]

CASES = {
    "mlp_forward": Case(partial(forward, _mlp), _MLP),
    "mlp_of_the_mean": Case(partial(of_the_mean, _mlp), _MLP),
    "mlp_by_example": Case(partial(by_example, _mlp), _MLP),
    "mlp_clipped": Case(partial(clipped, _mlp), _MLP),
    "mlp_jacobians": Case(jacobians, _MLP),
    "mlp_hessian": Case(hessian, _MLP),
    "convnet_of_the_mean": Case(partial(of_the_mean, _convnet), _CONVNET),
    "convnet_by_example": Case(partial(by_example, _convnet), _CONVNET),
    "rnn_of_the_mean": Case(partial(of_the_mean, _recurrent), _RECURRENT),
    "rnn_by_example": Case(partial(by_example, _recurrent), _RECURRENT),
    "experts": Case(experts, [(1024, 256), (256, 256), (256, 256)], has_labels=False),
    "roots": Case(roots, [(100_000,)], has_labels=False),
    "solves": Case(solves, [(1000, 16, 16), (1000, 16)], has_labels=False),
}
