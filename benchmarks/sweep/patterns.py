"""Each pattern, in the array expressions that NumPy, PyTorch and JAX all read the same way."""

from typing import Any

from benchmarks.engines.array_forms import Tensor
from benchmarks.workloads import EPSILON, GELU_CUBIC, GELU_SCALE


class Patterns:
    """A method for each pattern. A library overrides those that it has its own function for."""

    def __init__(self, xp: Any) -> None:
        self.xp = xp

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        return x.astype(dtype)

    def permute(self, x: Tensor, axes: tuple[int, ...]) -> Tensor:
        """A copy in the new order, not a view."""
        return x.transpose(axes).copy()

    # Pointwise chains.

    def axpy(self, x: Tensor, y: Tensor) -> Tensor:
        return 2.5 * x + y

    def polynomial(self, x: Tensor) -> Tensor:
        return (((0.1 * x + 0.2) * x - 0.3) * x + 0.4) * x - 0.5

    def scale_shift_relu(self, x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        return self.xp.clip(x * scale + shift, 0, None)

    def leaky_clip(self, x: Tensor) -> Tensor:
        return self.xp.clip(self.xp.where(x > 0, x, 0.1 * x), -0.2, 2.0)

    def gaussian(self, x: Tensor) -> Tensor:
        return self.xp.exp(-0.5 * x * x)

    def softplus(self, x: Tensor) -> Tensor:
        return self.xp.logaddexp(x, 0)

    def damped_wave(self, x: Tensor, t: Tensor) -> Tensor:
        return self.xp.exp(-t) * self.xp.sin(3 * x + t)

    def polar(self, x: Tensor, y: Tensor) -> Tensor:
        return self.xp.sqrt(x * x + y * y), self.xp.arctan2(y, x)

    def gamma_curve(self, x: Tensor) -> Tensor:
        return 1.055 * x**0.4167 - 0.055

    def hash_mix(self, x: Tensor, y: Tensor) -> Tensor:
        return ((x * 31 + y) ^ (x >> 3)) & 0xFFFF

    def normalize_pixels(self, x: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
        return (self.cast(x, "float32") / 255 - mean) / deviation

    # Softmax and norms.

    def softmax(self, x: Tensor, axis: int) -> Tensor:
        exp = self.xp.exp(x - self.xp.amax(x, axis, keepdims=True))
        return exp / exp.sum(axis, keepdims=True)

    def log_softmax(self, x: Tensor, axis: int) -> Tensor:
        shifted = x - self.xp.amax(x, axis, keepdims=True)
        return shifted - self.xp.log(self.xp.exp(shifted).sum(axis, keepdims=True))

    def softmax_grad(self, y: Tensor, dy: Tensor) -> Tensor:
        return y * (dy - (y * dy).sum(-1, keepdims=True))

    def standardize(self, x: Tensor, axis: int | tuple[int, ...]) -> Tensor:
        centered = x - x.mean(axis, keepdims=True)
        return centered / self.xp.sqrt((centered * centered).mean(axis, keepdims=True) + EPSILON)

    def layer_norm(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return self.standardize(x, -1) * weight + bias

    def rms_norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return x / self.xp.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * weight

    def group_norm(self, x: Tensor, groups: int) -> Tensor:
        return self.standardize(x.reshape(x.shape[0], groups, -1), -1).reshape(x.shape)

    def unit_vectors(self, x: Tensor, axis: int) -> Tensor:
        return x / self.xp.sqrt((x * x).sum(axis, keepdims=True))

    def min_max_scale(self, x: Tensor, axis: int) -> Tensor:
        low, high = self.xp.amin(x, axis, keepdims=True), self.xp.amax(x, axis, keepdims=True)
        return (x - low) / (high - low)

    # Reductions.

    def sum(self, x: Tensor, axis: int | tuple[int, ...] | None) -> Tensor:
        return x.sum(axis)

    def max(self, x: Tensor, axis: int | tuple[int, ...] | None) -> Tensor:
        return self.xp.amax(x, axis)

    def argmax(self, x: Tensor, axis: int) -> Tensor:
        return x.argmax(axis)

    def variance(self, x: Tensor, axis: int | None) -> Tensor:
        return x.var(axis)

    def dots(self, x: Tensor, y: Tensor, axis: int | None) -> Tensor:
        return (x * y).sum(axis)

    def count_above(self, x: Tensor, axis: int | None) -> Tensor:
        return (x > 0.5).sum(axis)

    # Pairwise distances.

    def distances(self, x: Tensor, y: Tensor) -> Tensor:
        return self.xp.sqrt(((x[:, None] - y[None]) ** 2).sum(-1))

    def manhattan(self, x: Tensor, y: Tensor) -> Tensor:
        return self.xp.abs(x[:, None] - y[None]).sum(-1)

    def nearest(self, x: Tensor, y: Tensor) -> Tensor:
        return self.xp.amin(((x[:, None] - y[None]) ** 2).sum(-1), 1)

    def kernel_density(self, x: Tensor, y: Tensor) -> Tensor:
        return self.xp.exp(-((x[:, None] - y[None]) ** 2).sum(-1) / 8).mean(1)

    # Stencils.

    def smooth_rows(self, x: Tensor) -> Tensor:
        return 0.25 * x[..., :-2] + 0.5 * x[..., 1:-1] + 0.25 * x[..., 2:]

    def laplace_2d(self, x: Tensor) -> Tensor:
        return x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - 4 * x[1:-1, 1:-1]

    def laplace_3d(self, x: Tensor) -> Tensor:
        inner = slice(1, -1)
        total = x[:-2, inner, inner] + x[2:, inner, inner] + x[inner, :-2, inner]
        total = total + x[inner, 2:, inner] + x[inner, inner, :-2] + x[inner, inner, 2:]
        return total - 6 * x[inner, inner, inner]

    def periodic_laplace(self, x: Tensor) -> Tensor:
        roll = self.xp.roll
        return roll(x, 1, 0) + roll(x, -1, 0) + roll(x, 1, 1) + roll(x, -1, 1) - 4 * x

    def sobel(self, x: Tensor) -> Tensor:
        down, across = x[:-2] + 2 * x[1:-1] + x[2:], x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]
        return self.xp.sqrt((down[:, 2:] - down[:, :-2]) ** 2 + (across[2:] - across[:-2]) ** 2)

    def halve_image(self, x: Tensor) -> Tensor:
        return (x[::2, ::2] + x[::2, 1::2] + x[1::2, ::2] + x[1::2, 1::2]) / 4

    # Layout changes.

    def join(self, x: Tensor, y: Tensor, axis: int) -> Tensor:
        return self.xp.concatenate([x, 2 * y], axis)

    def interleave(self, x: Tensor, y: Tensor) -> Tensor:
        return self.xp.stack([x + y, x - y], -1)

    def embed(self, table: Tensor, tokens: Tensor, positions: Tensor) -> Tensor:
        return table[tokens] + positions

    # Gated activations.

    def sigmoid(self, x: Tensor) -> Tensor:
        return 1 / (1 + self.xp.exp(-x))

    def silu(self, x: Tensor) -> Tensor:
        return x / (1 + self.xp.exp(-x))

    def gelu(self, x: Tensor) -> Tensor:
        return 0.5 * x * (1 + self.xp.tanh(GELU_SCALE * (x + GELU_CUBIC * x * x * x)))

    def swiglu(self, gate: Tensor, x: Tensor) -> Tensor:
        return self.silu(gate) * x

    def geglu(self, x: Tensor) -> Tensor:
        half = x.shape[-1] // 2
        return self.gelu(x[..., :half]) * x[..., half:]

    def mish(self, x: Tensor) -> Tensor:
        return x * self.xp.tanh(self.softplus(x))

    def lstm_cell(self, gates: Tensor, cell: Tensor) -> Tensor:
        size = cell.shape[-1]
        enter, forget, new, leave = (gates[:, i * size : (i + 1) * size] for i in range(4))
        cell = self.sigmoid(forget) * cell + self.sigmoid(enter) * self.xp.tanh(new)
        return self.sigmoid(leave) * self.xp.tanh(cell), cell

    # Losses.

    def squared_error(self, x: Tensor, y: Tensor) -> Tensor:
        return ((x - y) ** 2).mean()

    def huber(self, x: Tensor, y: Tensor) -> Tensor:
        error = self.xp.abs(x - y)
        return self.xp.where(error < 1, 0.5 * error * error, error - 0.5).mean()

    def logistic_loss(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.softplus(x) - x * y).mean()

    def cross_entropy(self, x: Tensor, labels: Tensor) -> Tensor:
        return -self.xp.take_along_axis(self.log_softmax(x, -1), labels[:, None], -1).mean()

    def divergence(self, p: Tensor, q: Tensor) -> Tensor:
        return (p * self.xp.log(p / q)).sum(-1)

    def cosine(self, x: Tensor, y: Tensor) -> Tensor:
        return (x * y).sum(-1) / self.xp.sqrt((x * x).sum(-1) * (y * y).sum(-1))
