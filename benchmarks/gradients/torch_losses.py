"""The losses as PyTorch's users write them."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.gradients import losses
from benchmarks.gradients.losses import HEADS, HEAT_STEPS, PENALTY

Parameters = Sequence[Tensor]
Form = Callable[..., Tensor]


def ridge(parameters: Parameters, x: Tensor, y: Tensor) -> Tensor:
    w, bias = parameters
    return functional.mse_loss(x @ w + bias, y) + PENALTY * (w @ w)


def logistic(parameters: Parameters, x: Tensor, y: Tensor) -> Tensor:
    w, bias = parameters
    return functional.binary_cross_entropy_with_logits(x @ w + bias, y)


def softmax_regression(parameters: Parameters, x: Tensor, labels: Tensor) -> Tensor:
    w, bias = parameters
    return functional.cross_entropy(bias.addmm(x, w), labels) + PENALTY * w.square().sum()


def mixture(parameters: Parameters, x: Tensor) -> Tensor:
    logits, means, log_scales = parameters
    z = (x[:, None, :] - means) / log_scales.exp()
    log_p = -0.5 * (z.square() + math.log(2 * math.pi)).sum(2) - log_scales.sum(1)
    return -(log_p + logits.log_softmax(0)).logsumexp(1).mean()


def mlp(parameters: Parameters, x: Tensor, labels: Tensor) -> Tensor:
    w1, b1, w2, b2, w3, b3 = parameters
    hidden = b2.addmm(b1.addmm(x, w1).relu(), w2).relu()
    return functional.cross_entropy(b3.addmm(hidden, w3), labels)


def convnet(parameters: Parameters, images: Tensor, labels: Tensor) -> Tensor:
    f1, b1, f2, b2, w, b3 = parameters
    hidden = images.permute(0, 3, 1, 2)
    for filters, bias in (f1, b1), (f2, b2):
        hidden = functional.conv2d(hidden, filters.permute(3, 2, 0, 1), bias, padding=1)
        hidden = functional.max_pool2d(hidden.relu(), 2)
    return functional.cross_entropy(b3.addmm(hidden.permute(0, 2, 3, 1).flatten(1), w), labels)


def attention(parameters: Parameters, x: Tensor, target: Tensor) -> Tensor:
    *projections, w_out = parameters
    q, k, v = [(x @ w).unflatten(2, (HEADS, -1)).transpose(1, 2) for w in projections]
    mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    return functional.mse_loss(mixed.transpose(1, 2).flatten(2) @ w_out, target)


def predators_and_prey(state: Tensor, rates: Tensor) -> Tensor:
    prey, predators = state.unbind()
    a, b, c, d = rates.unbind()
    return torch.stack([prey * (a - b * predators), predators * (c * prey - d)])


def ode_step(state: Tensor, rates: Tensor) -> Tensor:
    return losses.runge_kutta(predators_and_prey, state, rates)


def ode(parameters: Parameters, observed: Tensor, step: Form = ode_step) -> Tensor:
    state, rates = parameters
    path = []
    for _ in range(len(observed)):
        state = step(state, rates)
        path.append(state)
    return functional.mse_loss(torch.stack(path), observed)


def heat_step(u: Tensor, diffusivity: Tensor) -> Tensor:
    return u + functional.pad(diffusivity * losses.laplacian(u), (1, 1, 1, 1))


def heat(parameters: Parameters, observed: Tensor, step: Form = heat_step) -> Tensor:
    u, diffusivity = parameters
    for _ in range(HEAT_STEPS):
        u = step(u, diffusivity)
    return functional.mse_loss(u, observed)


def lennard_jones(parameters: Parameters) -> Tensor:
    (positions,) = parameters
    same = torch.eye(len(positions), dtype=positions.dtype)
    squares = (positions[:, None] - positions[None]).square().sum(-1) + same
    inverse6 = 1 / squares**3
    return 2 * ((1 - same) * (inverse6**2 - inverse6)).sum()


STEPS: dict[str, Form] = {"ode": ode_step, "heat": heat_step}


def form_of(name: str, compiler: Callable[[Form], Form]) -> Form:
    """Of a time loop, only the step is compiled, since unrolling the loop takes minutes."""
    if name in STEPS:
        return partial(globals()[name], step=compiler(STEPS[name]))
    return compiler(globals()[name])
