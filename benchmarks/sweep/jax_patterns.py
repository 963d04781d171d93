"""The patterns that JAX has functions for."""

from jax import Array, lax, nn

from benchmarks.sweep.held_out_patterns import HeldOutPatterns


class JaxPatterns(HeldOutPatterns):
    def softplus(self, x: Array) -> Array:
        return nn.softplus(x)

    def softmax(self, x: Array, axis: int) -> Array:
        return nn.softmax(x, axis)

    def log_softmax(self, x: Array, axis: int) -> Array:
        return nn.log_softmax(x, axis)

    def sigmoid(self, x: Array) -> Array:
        return nn.sigmoid(x)

    def silu(self, x: Array) -> Array:
        return nn.silu(x)

    def gelu(self, x: Array) -> Array:
        return nn.gelu(x, approximate=True)

    def mish(self, x: Array) -> Array:
        return nn.mish(x)

    def erf(self, x: Array) -> Array:
        return lax.erf(x)

    def exact_gelu(self, x: Array) -> Array:
        return nn.gelu(x, approximate=False)

    def elu(self, x: Array) -> Array:
        return nn.elu(x)

    def hard_swish(self, x: Array) -> Array:
        return nn.hard_swish(x)

    def log_sum_exp(self, x: Array, axis: int) -> Array:
        return nn.logsumexp(x, axis, keepdims=True)
