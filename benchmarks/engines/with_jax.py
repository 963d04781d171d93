"""XLA, through jax.jit."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp

from benchmarks.engines import Call
from benchmarks.engines.array_forms import ArrayForms, Form, Results
from benchmarks.workloads import Array

VERSION = jax.__version__


class JaxForms(ArrayForms):
    def masked_softmax(self, x: jax.Array, mask: jax.Array) -> Results:
        return (jax.nn.softmax(x / 8 + mask),)

    def bias_gelu(self, x: jax.Array, bias: jax.Array) -> Results:
        return (jax.nn.gelu(x + bias, approximate=True),)

    def log_sum_exp(self, x: jax.Array) -> Results:
        return (jax.nn.logsumexp(x, -1),)


def jitted(workload: str, needs_float64: bool) -> Form:
    jax.config.update("jax_enable_x64", needs_float64)
    function: Form = jax.jit(getattr(JaxForms(jnp), workload))
    return function


def prepare(workload: str, arrays: list[Array]) -> Call:
    function = jitted(workload, needs_float64=any(x.dtype == "float64" for x in arrays))
    inputs = [jnp.array(x) for x in arrays]

    def call() -> Sequence[jax.Array]:
        results = function(*inputs)
        for result in results:
            result.block_until_ready()
        return results

    return call
