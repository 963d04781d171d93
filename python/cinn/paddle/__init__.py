"""Paddle's PIR programs, and the models that `paddle.jit.save` writes."""

import errno
import os
from collections.abc import Sequence
from typing import Any

from cinn import _core
from cinn._errors import CinnFileNotFoundError, CinnValueError, needing_extra, unexpected
from cinn._model.compiling import compile_model
from cinn._typing import TargetLike
from cinn.frontend import Program, Variable

with needing_extra("paddle"):
    import paddle

    from cinn.paddle._tracing import traced

__all__ = ["from_program", "load"]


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
    program, outputs = traced(pir_program, values, paddle.static.global_scope())
    return Program._wrap(program), outputs


def load(prefix: str | os.PathLike[str], target: TargetLike = "cpu") -> _core.Executable:
    """Compiles the model in `prefix`.json and `prefix`.pdiparams."""
    return compile_model(*_read(prefix), target)


def _read(prefix: str | os.PathLike[str]) -> tuple[_core.Program, list[Variable]]:
    path = os.fspath(prefix).removesuffix(".json").removesuffix(".pdiparams")
    if not os.path.isfile(f"{path}.json"):
        is_old = os.path.exists(f"{path}.pdmodel")
        advice = "; save this .pdmodel again with Paddle 3" if is_old else ""
        raise CinnFileNotFoundError(errno.ENOENT, f"No such model{advice}", f"{path}.json")
    scope = paddle.static.Scope()
    try:
        with paddle.pir_utils.IrGuard(), paddle.static.scope_guard(scope):
            executor = paddle.static.Executor(paddle.CPUPlace())
            program, _, fetched = paddle.static.load_inference_model(path, executor)
    except Exception as error:  # Paddle raises many kinds.
        reason = " ".join(str(error).split())
        raise CinnValueError(f"Paddle cannot read {path}.json and .pdiparams: {reason}") from None
    return traced(program, fetched, scope)
