"""How each engine gives a loss and its gradients. Each is imported only where it runs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.engines import Call
from benchmarks.gradients import losses
from benchmarks.workloads import Array


def _flat(function: Callable[..., Any], *arguments: Any) -> list[Any]:
    value, gradients = function(*arguments)
    return [value, *gradients]


def with_cinn(name: str, parameters: list[Array], data: list[Array]) -> Call:
    import cinn

    return partial(_flat, cinn.jit(cinn.value_and_grad(getattr(losses, name))), parameters, *data)


def with_xla(name: str, parameters: list[Array], data: list[Array]) -> Call:
    import jax

    from benchmarks.engines.with_jax import jitted
    from benchmarks.gradients.jax_losses import form_of

    function = jitted(jax.value_and_grad(form_of(name)), parameters[0].itemsize == 8)
    arguments = jax.device_put([parameters, *data])
    return lambda: jax.block_until_ready(_flat(function, *arguments))


def with_torch(name: str, parameters: list[Array], data: list[Array], compiles: bool) -> Call:
    import torch

    from benchmarks.engines.with_torch import compiled
    from benchmarks.gradients.torch_losses import form_of

    loss = form_of(name, compiled if compiles else lambda form: form)
    leaves = [torch.tensor(x, requires_grad=True) for x in parameters]
    tensors = list(map(torch.tensor, data))

    def call() -> list[Any]:
        value = loss(leaves, *tensors)
        return [value.detach(), *torch.autograd.grad(value, leaves)]

    return call


ENGINES: dict[str, Callable[[str, list[Array], list[Array]], Call]] = {
    "cinn": with_cinn,
    "eager": partial(with_torch, compiles=False),
    "inductor": partial(with_torch, compiles=True),
    "xla": with_xla,
}


def prepare(engine: str, name: str, count: int, arrays: list[Array]) -> Call:
    """The first `count` arrays are the parameters."""
    return ENGINES[engine](name, arrays[:count], arrays[count:])


def exact(name: str, count: int, arrays: list[Array]) -> list[Array]:
    """NumPy's value and eager PyTorch's gradients, in float64."""
    wide = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in arrays]
    _, *gradients = prepare("eager", name, count, wide)()
    value = getattr(losses, name)(wide[:count], *wide[count:])
    return [np.asarray(x) for x in [value, *gradients]]


def warm_up(engine: str) -> None:
    """Differentiates another function, so that no first call includes an import or a start."""
    if engine == "cinn":
        import cinn

        cinn.grad(_squares)(np.ones(3))
    elif engine == "xla":
        import jax

        jax.jit(jax.grad(_squares))(np.ones(3))


def _squares(x: Array) -> Any:
    return (x * x).sum()
