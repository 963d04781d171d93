"""The patterns of the family `held_out`, which was written down before the kernels were tuned."""

import math

from scipy import special

from benchmarks.engines.array_forms import Tensor
from benchmarks.sweep.patterns import Patterns
from benchmarks.workloads import EPSILON


class HeldOutPatterns(Patterns):
    def erf(self, x: Tensor) -> Tensor:
        return special.erf(x)

    # Activations and other pointwise chains.

    def exact_gelu(self, x: Tensor) -> Tensor:
        return 0.5 * x * (1 + self.erf(x / math.sqrt(2)))

    def elu(self, x: Tensor) -> Tensor:
        return self.xp.where(x > 0, x, self.xp.expm1(x))

    def hard_swish(self, x: Tensor) -> Tensor:
        return x * self.xp.clip(x + 3, 0, 6) / 6

    def soft_cap(self, x: Tensor) -> Tensor:
        return 30 * self.xp.tanh(x / 30)

    def sigmoid_grad(self, x: Tensor, dy: Tensor) -> Tensor:
        y = self.sigmoid(x)
        return dy * y * (1 - y)

    def box_muller(self, u: Tensor, v: Tensor) -> Tensor:
        radius, angle = self.xp.sqrt(-2 * self.xp.log(u)), 2 * math.pi * v
        return radius * self.xp.cos(angle), radius * self.xp.sin(angle)

    def call_price(self, spot: Tensor, years: Tensor) -> Tensor:
        """Black and Scholes's, at a strike of 1, a rate of 2% and a volatility of 30%."""
        spread = 0.3 * self.xp.sqrt(years)
        d = (self.xp.log(spot) + 0.065 * years) / spread
        held, paid = (0.5 + 0.5 * self.erf(z / math.sqrt(2)) for z in (d, d - spread))
        return spot * held - self.xp.exp(-0.02 * years) * paid

    def decibels(self, real: Tensor, imaginary: Tensor) -> Tensor:
        return 10 * self.xp.log10(real * real + imaginary * imaginary + 1e-10)

    def power_law(self, x: Tensor, exponent: Tensor) -> Tensor:
        return x**exponent

    def momentum_step(self, weight: Tensor, gradient: Tensor, velocity: Tensor) -> Tensor:
        velocity = 0.9 * velocity + gradient + 1e-4 * weight
        return weight - 0.01 * velocity, velocity

    def blend(self, front: Tensor, back: Tensor, alpha: Tensor) -> Tensor:
        return alpha * front + (1 - alpha) * back

    def gru_cell(self, inputs: Tensor, hidden: Tensor, state: Tensor) -> Tensor:
        size = state.shape[-1]
        gates = self.sigmoid(inputs[:, : 2 * size] + hidden[:, : 2 * size])
        new = self.xp.tanh(inputs[:, 2 * size :] + gates[:, :size] * hidden[:, 2 * size :])
        return new + gates[:, size:] * (state - new)

    # Norms.

    def instance_norm(self, x: Tensor) -> Tensor:
        return self.xp.clip(self.standardize(x, (2, 3)), 0, None)

    def residual_rms_norm(self, x: Tensor, residual: Tensor, weight: Tensor) -> Tensor:
        total = x + residual
        return self.rms_norm(total, weight), total

    def biased_softmax(self, x: Tensor, bias: Tensor) -> Tensor:
        return self.softmax(0.125 * x + bias, -1)

    def row_shares(self, x: Tensor) -> Tensor:
        return x / x.sum(-1, keepdims=True)

    def clip_by_norm(self, x: Tensor) -> Tensor:
        return x * self.xp.clip(1 / (self.xp.sqrt((x * x).sum()) + EPSILON), None, 1)

    def scale_by_peak(self, x: Tensor) -> Tensor:
        return x * (127 / self.xp.amax(self.xp.abs(x), -1, keepdims=True))

    # Reductions and losses.

    def log_sum_exp(self, x: Tensor, axis: int) -> Tensor:
        peak = self.xp.amax(x, axis, keepdims=True)
        return peak + self.xp.log(self.xp.exp(x - peak).sum(axis, keepdims=True))

    def entropy(self, p: Tensor) -> Tensor:
        return -(p * self.xp.log(p)).sum(-1)

    def kurtosis(self, x: Tensor, axis: int) -> Tensor:
        squares = (x - x.mean(axis, keepdims=True)) ** 2
        return (squares * squares).mean(axis) / squares.mean(axis) ** 2

    def masked_mean(self, x: Tensor, weights: Tensor) -> Tensor:
        return (x * weights).sum(1) / weights.sum(1)

    def margin_loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return self.xp.log1p(self.xp.exp(-labels * scores)).mean()

    def focal_loss(self, p: Tensor, y: Tensor) -> Tensor:
        hit = y * p + (1 - y) * (1 - p)
        return -((1 - hit) ** 2 * self.xp.log(hit)).mean()

    def normal_likelihood(self, x: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
        return (-0.5 * ((x - mean) / deviation) ** 2 - self.xp.log(deviation)).sum(-1)

    def triplet_loss(self, anchor: Tensor, near: Tensor, far: Tensor) -> Tensor:
        inner, outer = (self.xp.sqrt(((anchor - x) ** 2).sum(-1)) for x in (near, far))
        return self.xp.clip(inner - outer + 1, 0, None).mean()

    def total_variation(self, x: Tensor) -> Tensor:
        return self.xp.abs(x[1:] - x[:-1]).sum() + self.xp.abs(x[:, 1:] - x[:, :-1]).sum()

    # Pairs, stencils and layouts.

    def box_overlaps(self, a: Tensor, b: Tensor) -> Tensor:
        """Intersection over union, for boxes as a corner and a size."""
        a, b = a[:, None], b[None]
        low = self.xp.maximum(a[..., :2], b[..., :2])
        high = self.xp.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
        sides = self.xp.clip(high - low, 0, None)
        shared = sides[..., 0] * sides[..., 1]
        return shared / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared)

    def potential(self, points: Tensor, sources: Tensor, charges: Tensor) -> Tensor:
        squares = ((points[:, None] - sources[None]) ** 2).sum(-1)
        return (charges / self.xp.sqrt(squares + 0.01)).sum(1)

    def upwind_step(self, u: Tensor, speed: Tensor) -> Tensor:
        middle, speed = u[:, 1:-1], speed[:, 1:-1]
        slope = self.xp.where(speed > 0, middle - u[:, :-2], u[:, 2:] - middle)
        return middle - 0.1 * speed * slope

    def luminance(self, image: Tensor) -> Tensor:
        return 0.299 * image[..., 0] + 0.587 * image[..., 1] + 0.114 * image[..., 2]

    def pixel_shuffle(self, x: Tensor) -> Tensor:
        channels, height, width = x.shape
        blocks = (2 * x).reshape(channels // 4, 2, 2, height, width)
        return self.permute(blocks, (0, 3, 1, 4, 2)).reshape(-1, 2 * height, 2 * width)
