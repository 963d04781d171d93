"""The shapes, in three suites, and each one's result in float64."""

import math
from dataclasses import dataclass

import numpy as np

from benchmarks.workloads import Array


def _normal(*shapes: tuple[int, ...]) -> list[Array]:
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


@dataclass(frozen=True)
class Matmul:
    """`x @ y`, where both are inputs."""

    m: int
    k: int
    n: int
    batch: tuple[int, ...] = ()

    def __str__(self) -> str:
        return "x".join(map(str, [*self.batch, self.m, self.k, self.n]))

    def draw(self) -> list[Array]:
        return _normal((*self.batch, self.m, self.k), (*self.batch, self.k, self.n))

    def exact(self, x: Array, y: Array) -> Array:
        return x @ y


@dataclass(frozen=True)
class Linear:
    """`gelu(x @ w.T + bias)`, where `w` and `bias` are constants."""

    m: int
    k: int
    n: int

    def __str__(self) -> str:
        return f"{self.m}x{self.k}x{self.n}"

    def draw(self) -> list[Array]:
        x, w, bias = _normal((self.m, self.k), (self.n, self.k), (self.n,))
        return [x, w / math.sqrt(self.k), bias]

    def exact(self, x: Array, w: Array, bias: Array) -> Array:
        y = x @ w.T + bias
        return np.asarray(y / 2 * (1 + np.vectorize(math.erf)(y / math.sqrt(2))))


@dataclass(frozen=True)
class Convolution:
    """Of one NCHW image, with constant filters, and padded by half a filter."""

    inputs: int
    outputs: int
    image: int
    kernel: int
    stride: int = 1

    def __str__(self) -> str:
        window = f"{self.kernel}x{self.kernel}" + f"/{self.stride}" * (self.stride > 1)
        return f"{self.inputs}>{self.outputs} {window} @{self.image}"

    @property
    def padding(self) -> int:
        return self.kernel // 2

    def draw(self) -> list[Array]:
        return _normal(
            (1, self.inputs, self.image, self.image),
            (self.outputs, self.inputs, self.kernel, self.kernel),
        )

    def exact(self, x: Array, w: Array) -> Array:
        padded = np.pad(x[0], [(0, 0), *[(self.padding, self.padding)] * 2])
        windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[1:])[0]
        taken = windows[:: self.stride, :: self.stride]
        return np.tensordot(w, taken, ([1, 2, 3], [2, 3, 4]))[None]


Case = Matmul | Linear | Convolution


def _resnet50() -> list[Case]:
    """Each distinct convolution, with the stride on the 3x3 one."""
    cases: list[Case] = [Convolution(3, 64, 224, 7, 2)]
    for width, image in [(64, 56), (128, 28), (256, 14), (512, 7)]:
        inputs, stride = (64, 1) if width == 64 else (2 * width, 2)
        cases += [
            Convolution(inputs, width, image * stride, 1),
            Convolution(width, width, image * stride, 3, stride),
            Convolution(width, 4 * width, image, 1),
            Convolution(inputs, 4 * width, image * stride, 1, stride),
            Convolution(4 * width, width, image, 1),
            Convolution(width, width, image, 3),
        ]
    return list(dict.fromkeys(cases))


@dataclass(frozen=True)
class Suite:
    peers: list[str]
    cases: list[Case]


SUITES = {
    "matmul": Suite(
        ["numpy", "eager"],
        [
            *[Matmul(size, size, size) for size in (256, 512, 1024, 2048)],
            Matmul(128, 384, 1536),
            Matmul(128, 768, 3072),
            Matmul(128, 64, 128, batch=(12,)),
            Matmul(4096, 4096, 1),
            Matmul(1, 4096, 4096),
            Matmul(8, 2048, 2048),
            Matmul(20_000, 100, 5),
            Matmul(127, 255, 513),
            Matmul(1001, 999, 997),
            Matmul(33, 10_007, 47),
            Matmul(7, 9, 11, batch=(2000,)),
        ],
    ),
    "linear_gelu": Suite(
        ["eager"], [Linear(128, 384, 1536), Linear(128, 768, 3072), Linear(1024, 768, 768)]
    ),
    "convolution": Suite(["onnxruntime"], _resnet50()),
}
