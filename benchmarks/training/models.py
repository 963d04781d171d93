"""The models to train, each with its optimiser and a batch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.workloads import Array

CLASSES = 10
VOCABULARY, LENGTH, WIDTH, HEADS, LAYERS = 2048, 128, 256, 4, 4


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> Any:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        first, second = convolution(inputs, outputs, 3, stride), convolution(outputs, outputs, 3)
        self.branch = nn.Sequential(first, nn.ReLU(), second)
        self.shortcut = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.branch(x) + self.shortcut(x))


def resnet() -> Any:
    """A ResNet of 14 layers for images of 32 x 32."""
    blocks = map(Residual, [32, 32, 32, 64, 64, 128], [32, 32, 64, 64, 128, 128])
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, CLASSES)
    return nn.Sequential(convolution(3, 32, 3), nn.ReLU(), *blocks, *head)


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.out = nn.Linear(WIDTH, WIDTH)
        up, down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), up, nn.GELU(), down)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (y.unflatten(2, (HEADS, -1)).transpose(1, 2) for y in self.qkv(x).chunk(3, 2))
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Transformer(nn.Module):  # type: ignore[misc]
    """A small GPT, which gives a row of logits for each token."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(LENGTH, WIDTH)
        head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False)
        self.layers = nn.Sequential(*(Block() for _ in range(LAYERS)), *head)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers(self.tokens(tokens) + self.places.weight).flatten(0, 1)


def images(rng: np.random.Generator) -> list[Array]:
    return [rng.standard_normal((32, 3, 32, 32), np.float32), rng.integers(CLASSES, size=32)]


def text(rng: np.random.Generator) -> list[Array]:
    tokens = rng.integers(VOCABULARY, size=(8, LENGTH + 1))
    return [tokens[:, :-1], tokens[:, 1:].ravel()]


@dataclass(frozen=True)
class Training:
    model: Callable[[], Any]
    optimiser: Callable[[Any], Any]
    batch: Callable[[np.random.Generator], list[Array]]  # It gives the inputs and the labels.


# The rates are low, so that the one batch is not learnt, which would give subnormal gradients.
TRAININGS = {
    "resnet": Training(
        resnet, partial(torch.optim.SGD, lr=1e-4, momentum=0.9, weight_decay=5e-4), images
    ),
    "transformer": Training(Transformer, partial(torch.optim.AdamW, lr=1e-5), text),
}
