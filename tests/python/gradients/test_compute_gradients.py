"""Gradients through the builder's `compute`, beside PyTorch's."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from cinn import ir
from fuzz.expressions import ExpressionCase
from support.programs import run


def on_tensors(function):
    return lambda x: function(torch.as_tensor(x, dtype=torch.float64))


FUNCTIONS = SimpleNamespace(sin=on_tensors(torch.sin), log=on_tensors(torch.log))


def gradients_of(function, count):
    """Those of the sum of the sines of the result, for the first `count` inputs."""
    return lambda b, *xs: b.gradients(b.reduce_sum(b.sin(function(b, *xs))), xs[:count])


def pytorchs(function, *arrays):
    leaves = [torch.tensor(x, requires_grad=True) for x in arrays]
    loss = function(*leaves).sin().sum() + sum(0 * x.sum() for x in leaves)
    return [gradient.numpy() for gradient in torch.autograd.grad(loss, leaves)]


@pytest.mark.cpu_only
@pytest.mark.sampled(6)
@pytest.mark.parametrize("seed", range(200))
def test_a_random_expression(seed):
    case = ExpressionCase(seed)
    print(case)  # pytest shows it only if the test fails.

    def by_loops(vector, matrix):
        rows = case.by_loops([vector, matrix, case.arrays[2]], FUNCTIONS)
        return torch.stack([torch.as_tensor(x, dtype=torch.float64) for row in rows for x in row])

    results = run(gradients_of(case.append, 2), *case.arrays, shapes=case.shapes)
    for got, want in zip(results, pytorchs(by_loops, *case.arrays[:2]), strict=True):
        np.testing.assert_allclose(got, want, 1e-6, 1e-8 * max(abs(want).max(), 1))


K, T = ir.Var(4, "k"), ir.Var(2, "t")
# An element of a result of 3 x 4, and the whole result in PyTorch. Both inputs are 4 x 4.
CASES = {
    "matmul": (lambda x, y, i, j: ir.reduce_sum(x[i, K] * y[j, K], K), lambda x, y: x[:3] @ y.T),
    "window": (
        lambda x, y, i, j: ir.reduce_sum(x[i + T, j] * y[T, T], T),
        lambda x, y: x[:3] * y[0, 0] + x[1:] * y[1, 1],
    ),
    "backward window": (
        lambda x, y, i, j: ir.reduce_sum(x[i + 1 - T, j] * y[3 - 2 * T - i // 2, 3 - j], T),
        lambda x, y: x[1:] * y[[3, 3, 2]].flip(1) + x[:3] * y[[1, 1, 0]].flip(1),
    ),
    "softmax": (
        lambda x, y, i, j: ir.exp(x[i, j]) / ir.reduce_sum(ir.exp(x[i, K]), K) * y[j, i],
        lambda x, y: (x.softmax(1) * y.T)[:3],
    ),
    "guarded quotient": (
        lambda x, y, i, j: ir.select(j > 0, y[i, j] / x[i, j - 1], 0),
        lambda x, y: torch.nn.functional.pad(y[:3, 1:] / x[:3, :-1], (1, 0)),
    ),
    "guarded by another axis": (
        lambda x, y, i, j: ir.select(j < i, ir.log(abs(x[i - 1, 0] / y[i, 0])), 0),
        lambda x, y: (x[:, :1].roll(1, 0) / y[:, :1]).abs().log().expand(4, 4).tril(-1)[:3],
    ),
    "guarded root": (
        lambda x, y, i, j: ir.select(x[i, j] > 0, y[0, j] * ir.sqrt(x[i, j]), 0),
        lambda x, y: (y[0] * x.abs().sqrt() * (x > 0))[:3],
    ),
}


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("name", CASES)
def test_an_expression(name, rng):
    element, whole = CASES[name]
    arrays = rng.normal(size=(2, 4, 4))

    def function(b, x, y):
        return b.compute([3, 4], lambda i, j: element(x, y, i, j))

    results = run(gradients_of(function, 2), *arrays)
    for got, want in zip(results, pytorchs(whole, *arrays), strict=True):
        np.testing.assert_allclose(got, want, 1e-9, 1e-12)


@pytest.mark.parametrize("length", [100, "n"])
@pytest.mark.parametrize(("taps", "stride", "dilation"), [(3, 2, -3), (40, 1, 1), (33, 3, -2)])
def test_sliding_windows(taps, stride, dilation, length, rng):
    x, w, t = rng.normal(size=100), rng.normal(size=taps), ir.Var(taps, "t")
    span = (taps - 1) * abs(dilation)
    start = 1 + span * (dilation < 0)

    def function(b, x, w):
        count = (x.shape()[0] - span - 2) // stride
        return b.compute(
            [count], lambda i: ir.reduce_sum(x[start + stride * i + dilation * t] * w[t], t)
        )

    positions = start + stride * np.arange((98 - span) // stride)[:, None]
    positions = torch.tensor(positions + dilation * np.arange(taps))
    results = run(gradients_of(function, 2), x, w, shapes=[[length], [taps]])
    for got, want in zip(results, pytorchs(lambda x, w: x[positions] @ w, x, w), strict=True):
        np.testing.assert_allclose(got, want, 1e-9, 1e-12)
