"""Each engine turns a workload and its inputs, PyTorch tensors on the GPU, into a call to time."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module

import torch

from benchmarks.engines import Call, builder_forms, with_torch

Prepare = Callable[[str, str, list[torch.Tensor]], Call]


def prepare_cinn(workload: str, dtype: str, inputs: list[torch.Tensor]) -> Call:
    return partial(builder_forms.compile_workload(workload, "cuda", dtype, gpu_size=True), *inputs)


def prepare_eager(workload: str, dtype: str, inputs: list[torch.Tensor]) -> Call:
    return partial(with_torch.eager(workload), *inputs)


def prepare_inductor(workload: str, dtype: str, inputs: list[torch.Tensor]) -> Call:
    return partial(with_torch.compiled(with_torch.eager(workload)), *inputs)


def prepare_xla(workload: str, dtype: str, inputs: list[torch.Tensor]) -> Call:
    import jax.numpy as jnp

    from benchmarks.engines import with_jax

    function = with_jax.jitted(with_jax.form_of(workload), inputs[0].dtype == torch.float64)
    # Copies, or a thread of XLA's may release PyTorch's memory during exit, which aborts.
    return partial(function, *(jnp.from_dlpack(x).copy() for x in inputs))


ENGINES: dict[str, Prepare] = {
    "cinn": prepare_cinn,
    "eager": prepare_eager,
    "inductor": prepare_inductor,
    "xla": prepare_xla,
}
PACKAGES = {"cinn": "cinn", "eager": "torch", "inductor": "torch", "xla": "jax"}


def versions(engines: list[str]) -> str:
    packages = dict.fromkeys(PACKAGES[engine] for engine in engines)
    return ", ".join(f"{name} {import_module(name).__version__}" for name in packages)


def join(results: object) -> None:
    """Puts what made `results` before what PyTorch's stream gets next. Only XLA has another."""
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(results)
