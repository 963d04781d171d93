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


def form_of(workload: str) -> Form:
    form: Form = getattr(JaxForms(jnp), workload)
    return form


def jitted(form: Form, needs_64_bits: bool) -> Form:
    jax.config.update("jax_enable_x64", needs_64_bits)
    function: Form = jax.jit(form)
    return function


def prepare(workload: str, arrays: list[Array]) -> Call:
    return prepare_form(form_of(workload), arrays)


def prepare_form(form: Form, arrays: list[Array]) -> Call:
    function = jitted(form, needs_64_bits=arrays[0].itemsize == 8)
    inputs = [jnp.array(x) for x in arrays]

    def call() -> Sequence[jax.Array]:
        results = function(*inputs)
        for result in results:
            result.block_until_ready()
        return results

    return call
