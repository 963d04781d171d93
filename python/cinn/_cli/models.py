"""A model's file, of any kind, behind one interface."""

import errno
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cinn import _core
from cinn._errors import CinnFileNotFoundError, CinnValueError
from cinn._model.compiling import compile_model
from cinn._model.dtypes import dtype_named
from cinn._trace.array import Dtype
from cinn._typing import Array

_SIGNATURE = b"\x89CINN"


class Input(NamedTuple):
    dtype: Dtype | None  # None if the model does not say.
    shape: list[int | str | None] | None  # A string or None is a free length.


class Model(NamedTuple):
    inputs: dict[str, Input]
    output_names: list[str]
    run: Callable[[dict[str, Array]], Sequence[Array]]  # Gives arrays on the host.
    code_for: Callable[[dict[str, Array]], _core.Executable]
    code_for_any: _core.Executable | None  # If the code does not depend on the feed.
    code_for_shapes: Callable[[dict[str, Array]], _core.Executable]  # For any values in them.


def is_saved(path: str | Path) -> bool:
    if not Path(path).is_file():
        return False
    with open(path, "rb") as file:
        return Path(path).suffix == ".cinn" or file.read(len(_SIGNATURE)) == _SIGNATURE


def _paddle_prefix(path: str) -> str | None:
    is_paddle = path.endswith((".json", ".pdiparams", ".pdmodel")) or (
        not Path(path).is_file() and Path(f"{path}.json").exists()
    )
    return path.removesuffix(".pdmodel") if is_paddle else None


def files_of(path: str) -> Iterator[Path]:
    """Each file that `open_model` may read."""
    yield Path(path)
    if is_saved(path):
        return
    if prefix := _paddle_prefix(path):
        from cinn.paddle import _files

        yield from map(Path, _files.files_of(prefix))
    elif Path(path).is_file():
        from cinn.onnx._model import external_files

        yield from external_files(path)


def open_model(path: str, target: str | None) -> Model:
    if is_saved(path):
        return _saved_model(path, target)
    target = target or "cpu"
    if prefix := _paddle_prefix(path):
        return _paddle_model(prefix, target)
    if not Path(path).exists():
        raise CinnFileNotFoundError(errno.ENOENT, "No such model", path)
    return _onnx_model(path, target)


def _onnx_model(path: str, target: str) -> Model:
    from cinn.onnx._session import session_on
    from cinn.onnx._tensors import dtype_of

    session = session_on(target, path)
    for x in (*session.get_inputs(), *session.get_outputs()):
        if not x.type.startswith("tensor"):
            raise CinnValueError(f"{x.name!r} is a {x.type}, and the command takes only tensors")
    inputs = {
        x.name: Input(dtype_of(x._dtype_code) if x._dtype_code else None, x._lengths)
        for x in session.get_inputs()
    }
    names = [y.name for y in session.get_outputs()]
    run, runner = partial(session.run, None), session._runner
    return Model(inputs, names, run, runner.code_for, runner.loaded_code, runner.code_for_shapes)


def _paddle_model(prefix: str, target: str) -> Model:
    from cinn.paddle._tracing import traced_from

    return _model_of(compile_model(*traced_from(prefix), target))


def _saved_model(path: str, target: str | None) -> Model:
    executable = _core.load(path)
    own = "cuda" if _core.interface_of(executable)[3] else "cpu"
    if target not in (None, own):
        raise CinnValueError(f"{path} was compiled for --target {own}, not {target}")
    return _model_of(executable)


def results_of(executable: _core.Executable, feed: dict[str, Array]) -> list[Array]:
    """On the host, so a GPU has finished."""
    return [y if isinstance(y, np.ndarray) else _core.host_copy(y) for y in executable(feed)]


def _model_of(executable: _core.Executable) -> Model:
    described, names, count, _ = _core.interface_of(executable)
    inputs = {
        name: Input(dtype_named(dtype), [n if isinstance(n, int) else str(n) for n in shape])
        for name, dtype, shape in described
    }
    names = names or [f"output_{i}" for i in range(count)]
    run = partial(results_of, executable)
    return Model(inputs, names, run, lambda _: executable, executable, lambda _: executable)
