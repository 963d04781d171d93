"""XLA, through jax.jit."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp

from benchmarks.engines import Call
from benchmarks.engines.array_forms import ArrayForms, Results
from benchmarks.workloads import Array

VERSION = jax.__version__


class JaxForms(ArrayForms):
    def masked_softmax(self, x: jax.Array, mask: jax.Array) -> Results:
        return (jax.nn.softmax(x / 8 + mask),)

    def bias_gelu(self, x: jax.Array, bias: jax.Array) -> Results:
        return (jax.nn.gelu(x + bias, approximate=True),)

    def log_sum_exp(self, x: jax.Array) -> Results:
        return (jax.nn.logsumexp(x, -1),)


def prepare(workload: str, arrays: list[Array]) -> Call:
    needs_float64 = any(x.dtype == "float64" for x in arrays)
    jax.config.update("jax_enable_x64", needs_float64)
    function = jax.jit(getattr(JaxForms(jnp), workload))
    inputs = [jnp.array(x) for x in arrays]

    def call() -> Sequence[jax.Array]:
        results: Results = function(*inputs)
        for result in results:
            result.block_until_ready()
        return results

    return call
