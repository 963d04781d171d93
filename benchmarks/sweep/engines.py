"""How each engine runs a case. An engine is imported only in the process that runs it."""

import logging
import warnings
from functools import partial

import numpy as np

from benchmarks.engines import Call
from benchmarks.engines.array_forms import Form, Results, Tensor
from benchmarks.sweep.cases import CASES
from benchmarks.sweep.held_out_patterns import HeldOutPatterns
from benchmarks.sweep.patterns import Patterns
from benchmarks.workloads import Array


def form(patterns: Patterns, name: str) -> Form:
    pattern = partial(getattr(patterns, CASES[name].pattern), **CASES[name].options)

    def function(*inputs: Tensor) -> Results:
        results = pattern(*inputs)
        return results if isinstance(results, tuple) else (results,)

    return function


def _torch_form(name: str) -> Form:
    import torch

    from benchmarks.sweep.torch_patterns import TorchPatterns

    return form(TorchPatterns(torch), name)


def with_cinn(name: str, arrays: list[Array]) -> Call:
    from benchmarks.engines.with_cinn import prepare_form

    return prepare_form(form(HeldOutPatterns(np), name), arrays)


def with_numpy(name: str, arrays: list[Array]) -> Call:
    return partial(form(HeldOutPatterns(np), name), *arrays)


def with_eager(name: str, arrays: list[Array]) -> Call:
    import torch

    return partial(_torch_form(name), *map(torch.tensor, arrays))


def with_inductor(name: str, arrays: list[Array]) -> Call:
    import torch

    from benchmarks.engines.with_torch import compiled

    return partial(compiled(_torch_form(name)), *map(torch.tensor, arrays))


def with_xla(name: str, arrays: list[Array]) -> Call:
    import jax.numpy as jnp

    from benchmarks.engines.with_jax import prepare_form
    from benchmarks.sweep.jax_patterns import JaxPatterns

    return prepare_form(form(JaxPatterns(jnp), name), arrays)


def with_onnxruntime(name: str, arrays: list[Array]) -> Call:
    """It runs PyTorch's export of the pattern, as its users would."""
    import torch

    from benchmarks.engines.with_onnxruntime import prepare_model

    module = torch.nn.Module()
    module.forward = _torch_form(name)
    feed = {f"x{i}": x for i, x in enumerate(arrays)}
    inputs = tuple(map(torch.from_numpy, arrays))
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    try:
        program = torch.onnx.export(module.eval(), inputs, input_names=list(feed), verbose=False)
    except torch.onnx.OnnxExporterError:
        raise NotImplementedError("PyTorch cannot export it") from None
    assert program is not None
    return prepare_model(program.model_proto.SerializeToString(), feed)


ENGINES = {
    "cinn": with_cinn,
    "numpy": with_numpy,
    "eager": with_eager,
    "inductor": with_inductor,
    "xla": with_xla,
    "onnxruntime": with_onnxruntime,
}
