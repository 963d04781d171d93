"""The patterns that JAX has functions for."""

from jax import Array, nn

from benchmarks.sweep.patterns import Patterns


class JaxPatterns(Patterns):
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
