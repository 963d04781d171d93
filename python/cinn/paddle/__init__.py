"""Paddle's PIR programs, and the models that `paddle.jit.save` writes."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from cinn import _core
from cinn._errors import needing_extra, unexpected
from cinn._model.compiling import compile_model
from cinn._typing import Array, TargetLike
from cinn.frontend import Program, Variable

with needing_extra("paddle"):
    import paddle

    from cinn.paddle._tracing import traced, traced_from

__all__ = ["from_program", "load"]


def _in_global_scope(name: str) -> Array | None:
    held = paddle.static.global_scope().find_var(name)
    is_set = held is not None and held.get_tensor()._is_initialized()
    return np.array(held.get_tensor()) if is_set else None


def from_program(pir_program: Any, fetch_list: Sequence[Any]) -> tuple[Program, list[Variable]]:
    """The program that computes the values in `fetch_list`, and its variable for each of them.

    Its inputs are those of `pir_program`, in order and by name. Each length of -1 is a symbol. A
    parameter is a constant if Paddle's global scope holds it, and else one more input.
    """
    if not isinstance(pir_program, paddle.pir.Program):
        raise unexpected("from_program", "a program of Paddle's PIR", pir_program)
    values = fetch_list if isinstance(fetch_list, list | tuple) else [fetch_list]
    for value in values:
        if not isinstance(value, paddle.pir.Value):
            raise unexpected("from_program: fetch_list", "values of the program", value)
    program, outputs = traced(pir_program, values, _in_global_scope)
    return Program._wrap(program), outputs


def load(prefix: str | os.PathLike[str], target: TargetLike = "cpu") -> _core.Executable:
    """Compiles the model in `prefix`.json and `prefix`.pdiparams."""
    return compile_model(*traced_from(prefix), target)
