"""`cinn.vmap` and `cinn.grad` compose in either order, and agree with PyTorch in float64."""

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view

import cinn
from fuzz.gradients.case import Unsettled
from fuzz.gradients.mapped_case import MappedCase

RNG = np.random.default_rng(1)
W = RNG.normal(size=(12, 12)) / 3
X = RNG.normal(size=(5, 12))
K = np.array([3, 0, 9, 11, 7])


# Each takes the library, weights that all examples share, and an example with its integer.


def network(xp, w, x, k):
    logits = xp.tanh(w @ x) @ w
    return xp.log(xp.exp(logits).sum()) - logits[k]


def convolution(xp, w, x, k):
    image = xp.outer(x, x)
    if xp is np:
        y = np.einsum(
            "ijkl,fkl->fij",
            sliding_window_view(np.pad(image, 1), (3, 3)),
            w[:6, :3].reshape(2, 3, 3),
        )
    else:
        y = torch.conv2d(image[None], w[:6, :3].reshape(2, 1, 3, 3), padding=1)
    return xp.amax(xp.sin(y).reshape(2, 6, 2, 6, 2), (2, 4)).sum()


def order(xp, w, x, k):
    y = w @ x
    return xp.sin(xp.cumsum(y[xp.argsort(y)], 0)).sum() + xp.prod(x)


def solver(xp, w, x, k):
    a = xp.outer(x, x) + w @ w.T + xp.diag(x * x + 1)
    return (xp.linalg.solve(a, x) @ xp.linalg.solve(w, x)) + xp.linalg.cholesky(a).sum()


def spectrum(xp, w, x, k):
    return abs(xp.fft.rfft(w @ x)).sum()


def writes(xp, w, x, k):
    y = w * 1
    y[k] = x * x
    y[:, 11 - k] *= 2
    return xp.sin(y @ x).sum()


def root_if_positive(xp, w, x, k):
    """The examples that skip the root would get a NaN from it."""
    y = w[0] @ x
    return xp.sqrt(y) * (w @ x).sum() if y > 0 else y * y


def scalar_root_if_positive(xp, w, x, k):
    y, scale = w[0] @ x, w[1, 1]
    return xp.sqrt(y) * scale if y > 0 else xp.log(-y) + scale


def recurrent(xp, w, x, k):
    h = x
    for t in range(150):
        h = xp.tanh(w @ h) / 2 + x[t % 12]
    return h.sum()


def scalar_steps(xp, w, x, k):
    y = x[0]
    for t in range(150):
        y = xp.sin(y * w[t % 12, 0]) + x[1]
    return y


def own_count(xp, w, x, k):
    for _ in range(k):
        x = xp.tanh(w @ x)
    return (x * w[0]).sum()


def own_while(xp, w, x, k):
    while x @ x > 0.05:
        x = w @ x / 2
    return x.sum()


def own_length(xp, w, x, k):
    y = w @ x
    return xp.exp(y[y > 0]).sum() + (x[:k] ** 2).sum()


LOSSES = [
    *(network, convolution, order, solver, spectrum, writes, root_if_positive, recurrent),
    *(scalar_steps, own_count, own_while, own_length, scalar_root_if_positive),
]


def by_example(loss):
    """PyTorch's gradients for the weights and for the example, each stacked."""
    gradient = torch.func.grad(lambda w, x, k: loss(torch, w, x, k), (0, 1))
    rows = [gradient(torch.tensor(W), torch.tensor(x), int(k)) for x, k in zip(X, K, strict=True)]
    return [torch.stack(column).numpy() for column in zip(*rows, strict=True)]


def assert_near(got, wanted):
    for pair in zip(got, wanted, strict=True):
        np.testing.assert_allclose(np.asarray(pair[0]), pair[1], 1e-8, 1e-10, strict=True)


@pytest.mark.sampled(3)
@pytest.mark.parametrize("loss", LOSSES)
def test_gradients_by_example(loss):
    gradient = cinn.grad(lambda w, x, k: loss(np, w, x, k), (0, 1))
    assert_near(cinn.vmap(gradient, (None, 0, 0))(W, X, K), by_example(loss))


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    "dynamic", [None, {"x": {0: "n"}, "k": {0: "n"}}], ids=["fixed", "dynamic"]
)
@pytest.mark.parametrize("loss", LOSSES)
def test_the_gradient_of_a_sum_over_examples(loss, dynamic):
    def total(w, x, k):
        return cinn.vmap(lambda x, k: loss(np, w, x, k))(x, k).sum()

    for_w, for_x = by_example(loss)
    assert_near(cinn.jit(cinn.grad(total, (0, 1)), dynamic=dynamic)(W, X, K), [for_w.sum(0), for_x])


def test_many_examples_of_a_loop_on_scalars():
    """They share its steps, where a few would each run their own."""
    gradient = cinn.vmap(cinn.grad(lambda x: scalar_steps(np, W, x, 0)))
    assert_near([gradient(np.tile(X, (8, 1)))], [np.tile(by_example(scalar_steps)[1], (8, 1))])


@pytest.mark.sampled(3)
@pytest.mark.parametrize("seed", range(150))
def test_a_random_function(seed):
    case = MappedCase.drawn(seed)
    print(case)  # pytest shows it only if the test fails.
    try:
        case.check()
    except Unsettled as reason:
        pytest.skip(str(reason))


def jacobian(fn, size):
    return lambda x: cinn.vmap(lambda v: cinn.grad(lambda x: fn(x) @ v)(x))(np.eye(size))


def test_the_side_that_is_not_taken_gives_no_nan_to_second_derivatives():
    def slope(x):
        return cinn.grad(lambda x: cinn.vmap(lambda y: y**1.5 if y > 0 else y**3)(x).sum())(x).sum()

    assert_near([cinn.grad(slope)(X[0])], [np.where(X[0] > 0, 0.75 / abs(X[0]) ** 0.5, 6 * X[0])])


@pytest.mark.sampled(2)
@pytest.mark.parametrize("loss", [network, convolution, solver, root_if_positive, recurrent])
def test_a_hessian_for_each_example(loss):
    def hessian(x):
        return jacobian(cinn.grad(lambda x: loss(np, W, x, 3)), 12)(x)

    of_one = torch.func.jacrev(torch.func.grad(lambda x: loss(torch, torch.tensor(W), x, 3)))
    wanted = torch.stack([of_one(x) for x in torch.tensor(X)])
    assert_near([cinn.vmap(hessian)(X)], [wanted.numpy()])
