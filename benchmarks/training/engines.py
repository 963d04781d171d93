"""How each engine runs a training step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from benchmarks.engines import Call
from benchmarks.training.models import TRAININGS
from benchmarks.workloads import Array

ENGINES: dict[str, Callable[[Any], Any]] = {
    "cinn": partial(torch.compile, backend="cinn"),
    "eager": lambda function: function,
    "inductor": torch.compile,
}


def prepare(engine: str, name: str, arrays: list[Array], dtype: Any = torch.float32) -> Call:
    """A step gives the loss, and the gradient of the first layer, which all others lead to."""
    torch.compiler.reset()
    torch.manual_seed(0)
    model = TRAININGS[name].model().to(dtype)
    optimiser = TRAININGS[name].optimiser(model.parameters())
    inputs, labels = map(torch.from_numpy, arrays)
    inputs = inputs.to(dtype) if inputs.is_floating_point() else inputs
    first = next(model.parameters())
    loss_of = ENGINES[engine](lambda x, y: functional.cross_entropy(model(x), y))
    update = ENGINES[engine](optimiser.step)

    def step() -> list[Any]:
        optimiser.zero_grad()
        loss = loss_of(inputs, labels)
        loss.backward()
        update()
        return [loss.detach(), first.grad]

    return step


def exact(name: str, arrays: list[Array]) -> list[Array]:
    return list(map(np.asarray, prepare("eager", name, arrays, torch.float64)()))
