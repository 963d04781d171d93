"""The workloads as array expressions, which NumPy, PyTorch and JAX all read the same way."""

from collections.abc import Callable
from typing import Any

from benchmarks.workloads import (
    ADAM_EPSILON,
    BETA1,
    BETA2,
    EARTH_DIAMETER_KM,
    EPSILON,
    GELU_CUBIC,
    GELU_SCALE,
    MOMENTUM,
    STEP_SIZE,
    STRETCHED,
)

Tensor = Any
Results = tuple[Tensor, ...]
Form = Callable[..., Results]


class ArrayForms:
    """A method for each workload. A library overrides those that it has its own function for."""

    def __init__(self, xp: Any) -> None:
        self.xp = xp

    def fan_out(self, a: Tensor, b: Tensor, c: Tensor, d: Tensor, e: Tensor, f: Tensor) -> Results:
        g = a + b
        return g + c, g + d, g + e, g + f

    fan_out_tiny = fan_out

    def cast_broadcast_max(self, x: Tensor) -> Results:
        stretched = self.xp.broadcast_to(x.astype("float16"), (len(x), *STRETCHED))
        return (stretched.astype("float32").max(-1),)

    def sibling_sums(self, a: Tensor, b: Tensor) -> Results:
        return a.sum(1), b.sum(1), (a + b).sum(1)

    def row_column_sums(self, a: Tensor, b: Tensor) -> Results:
        total = a + b
        return total.sum(1), total.sum(0)

    def batch_norm_f16(
        self, x: Tensor, weight: Tensor, bias: Tensor, old_mean: Tensor, old_variance: Tensor
    ) -> Results:
        wide = x.astype(weight.dtype, copy=False)
        mean, variance = wide.mean((0, 2, 3)), wide.var((0, 2, 3))
        factor = weight / self.xp.sqrt(variance + EPSILON)
        y = (wide - mean[:, None, None]) * factor[:, None, None] + bias[:, None, None]
        return (
            y.astype(x.dtype, copy=False),
            MOMENTUM * old_mean + (1 - MOMENTUM) * mean,
            MOMENTUM * old_variance + (1 - MOMENTUM) * variance,
        )

    def meshgrid_trig(self, *axes: Tensor) -> Results:
        grids = self.xp.meshgrid(*axes, indexing="ij")
        return self.xp.tanh(grids[0]), self.xp.sin(grids[1]), self.xp.cos(grids[2])

    def masked_softmax(self, x: Tensor, mask: Tensor) -> Results:
        scores = x / 8 + mask
        exp = self.xp.exp(scores - scores.max(-1, keepdims=True))
        return (exp / exp.sum(-1, keepdims=True),)

    def residual_layer_norm(
        self, x: Tensor, residual: Tensor, weight: Tensor, bias: Tensor
    ) -> Results:
        total = x + residual
        centered = total - total.mean(-1, keepdims=True)
        variance = (centered * centered).mean(-1, keepdims=True)
        return (centered * (1 / self.xp.sqrt(variance + EPSILON)) * weight + bias,)

    def layer_norm_grad(
        self, dy: Tensor, normalised: Tensor, weight: Tensor, inverse_std: Tensor
    ) -> Results:
        g = dy * weight
        projection = (g * normalised).mean(-1, keepdims=True)
        dx = (g - g.mean(-1, keepdims=True) - normalised * projection) * inverse_std
        return dx, (dy * normalised).sum(0), dy.sum(0)

    def bias_gelu(self, x: Tensor, bias: Tensor) -> Results:
        h = x + bias
        return (0.5 * h * (1 + self.xp.tanh(GELU_SCALE * (h + GELU_CUBIC * h * h * h))),)

    def log_sum_exp(self, x: Tensor) -> Results:
        largest = x.max(-1)
        return (self.xp.log(self.xp.exp(x - largest[:, None]).sum(-1)) + largest,)

    def rope(self, x: Tensor, cos: Tensor, sin: Tensor) -> Results:
        half = x.shape[-1] // 2
        return (x * cos + self.xp.concatenate([-x[..., half:], x[..., :half]], -1) * sin,)

    def adam(self, parameter: Tensor, gradient: Tensor, m: Tensor, v: Tensor) -> Results:
        m = BETA1 * m + (1 - BETA1) * gradient
        v = BETA2 * v + (1 - BETA2) * (gradient * gradient)
        return parameter - STEP_SIZE * m / (self.xp.sqrt(v) + ADAM_EPSILON), m, v

    def transpose_add(self, a: Tensor, b: Tensor) -> Results:
        return (a + b.T,)

    def haversine_f64(self, lat1: Tensor, lon1: Tensor, lat2: Tensor, lon2: Tensor) -> Results:
        xp = self.xp
        north, east = xp.sin((lat2 - lat1) / 2), xp.sin((lon2 - lon1) / 2)
        chord = xp.sqrt(north**2 + xp.cos(lat1) * xp.cos(lat2) * east**2)
        return (EARTH_DIAMETER_KM * xp.arcsin(chord),)
