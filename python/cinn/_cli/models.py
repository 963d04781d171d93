"""A model's file, of either kind, behind one interface."""

import errno
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cinn import _core
from cinn._errors import CinnFileNotFoundError
from cinn._model.compiling import compile_model
from cinn._trace.array import Dtype
from cinn._typing import Array


class Input(NamedTuple):
    dtype: Dtype | None  # None if the model does not say.
    shape: list[int | str | None] | None  # A string or None is a free length.


class Model(NamedTuple):
    inputs: dict[str, Input]
    output_names: list[str]
    code_for: Callable[[dict[str, Array]], _core.Executable]
    code_for_any: _core.Executable | None  # If the code does not depend on the feed.


def open_model(path: str, target: str) -> Model:
    if path.endswith((".json", ".pdiparams", ".pdmodel")) or (
        not Path(path).is_file() and Path(f"{path}.json").exists()
    ):
        return _paddle_model(path.removesuffix(".pdmodel"), target)
    if not Path(path).exists():
        raise CinnFileNotFoundError(errno.ENOENT, "No such model", path)
    return _onnx_model(path, target)


def _onnx_model(path: str, target: str) -> Model:
    from cinn.onnx import InferenceSession
    from cinn.onnx._tensors import dtype_of

    session = InferenceSession(path, providers=[f"{target.upper()}ExecutionProvider"])
    inputs = {
        x.name: Input(dtype_of(x._dtype_code) if x._dtype_code else None, x._lengths)
        for x in session.get_inputs()
    }
    return Model(
        inputs, [y.name for y in session.get_outputs()], session.compile, session._loaded_code
    )


def _paddle_model(prefix: str, target: str) -> Model:
    from cinn.paddle._tracing import traced_from

    program, outputs = traced_from(prefix)
    inputs = {x.id(): Input(np.dtype(x.type()), x.shape()) for x in program.inputs()}
    executable = compile_model(program, outputs, target)
    names = [f"output_{i}" for i in range(len(outputs))]
    return Model(inputs, names, lambda _: executable, executable)
