"""The losses as JAX's users write them. The others are NumPy's source, run on JAX's modules."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from benchmarks.gradients import losses


def cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], axis=1).mean()


def convolve(images: Array, filters: Array) -> Array:
    layouts = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(images, filters, (1, 1), "SAME", dimension_numbers=layouts)


def ode(parameters: list[Array], observed: Array) -> Array:
    first, rates = parameters

    def step(state: Array, _: None) -> tuple[Array, Array]:
        state = losses.runge_kutta(losses.predators_and_prey, state, rates)
        return state, state

    _, path = lax.scan(step, first, length=len(observed))
    return jnp.mean((path - observed) ** 2)


def heat(parameters: list[Array], observed: Array) -> Array:
    first, diffusivity = parameters

    def step(_: int, u: Array) -> Array:
        return u + jnp.pad(diffusivity * losses.laplacian(u), 1)

    return jnp.mean((lax.fori_loop(0, losses.HEAT_STEPS, step, first) - observed) ** 2)


def form_of(name: str) -> Any:
    """This changes the module `losses`, so JAX needs a process of its own."""
    own = {form.__name__: form for form in [cross_entropy, convolve, ode, heat]}
    vars(losses).update(
        own, np=jnp, logsumexp=jax.nn.logsumexp, relu=jax.nn.relu, softmax=jax.nn.softmax
    )
    return getattr(losses, name)
