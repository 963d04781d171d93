"""The two files that `paddle.jit.save` writes."""

import errno
import math
import os
import struct
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import paddle

from cinn._errors import CinnFileError, CinnFileNotFoundError, CinnValueError, unexpected
from cinn._model.refusals import blaming
from cinn._typing import Array
from cinn.paddle._ops import dtype_of

# A version, the number of levels of sequences, a version, and the bytes of a description.
_HEADER = struct.Struct("<IQIi")


class SavedModel(NamedTuple):
    program: Any
    fetched: list[Any]
    weights: dict[str, Array]


def files_of(prefix: str | os.PathLike[str]) -> tuple[str, str]:
    """The paths of the program and of its parameters. `prefix` may also be either of them."""
    if not isinstance(prefix, str | os.PathLike):
        raise unexpected("load", "a path", prefix)
    path = os.fspath(prefix).removesuffix(".json").removesuffix(".pdiparams")
    return f"{path}.json", f"{path}.pdiparams"


def read_model(prefix: str | os.PathLike[str]) -> SavedModel:
    program_file, weights_file = files_of(prefix)
    program = _program_in(program_file)
    ops = program.global_block().ops
    fetches = sorted(
        (op for op in ops if op.name() == "pd_op.fetch"), key=lambda op: op.attrs()["col"]
    )
    sources = (op.result(0) for op in ops if op.name() in ("builtin.parameter", "pd_op.data"))
    stored = {value.name: value for value in sources if value.persistable}
    weights = _weights_in(weights_file, stored) if stored else {}
    return SavedModel(program, [op.operand_source(0) for op in fetches], weights)


def _program_in(path: str) -> Any:
    if not os.path.isfile(path):
        is_old = os.path.exists(path.removesuffix(".json") + ".pdmodel")
        advice = "; save its .pdmodel again with Paddle 3" if is_old else ""
        raise CinnFileNotFoundError(errno.ENOENT, f"No such model{advice}", path)
    program = paddle.pir.Program()
    try:
        paddle.base.core.deserialize_pir_program(path, program)
    except Exception as error:  # Paddle raises many kinds.
        reason = " ".join(str(error).split())
        raise CinnValueError(f"{path} is cut off, or is no Paddle model: {reason}") from None
    return program


def _weights_in(path: str, values: dict[str, Any]) -> dict[str, Array]:
    """Paddle's own reader gives garbage, and no error, for a file that is cut off."""
    try:
        with open(path, "rb") as file, blaming(f"{path} is cut off, or is another model's"):
            weights = {name: _next_array(file, values[name]) for name in sorted(values)}
            if file.read(1):
                raise ValueError("it goes on after the last parameter")
    except OSError as error:
        raise CinnFileError.like(error) from None
    return weights


def _next_array(file: BinaryIO, value: Any) -> Array:
    header = file.read(_HEADER.size)
    if len(header) == _HEADER.size:
        *versions_and_levels, description_bytes = _HEADER.unpack(header)
        if not any(versions_and_levels) and description_bytes >= 0:
            file.seek(description_bytes, os.SEEK_CUR)
            array = np.fromfile(file, dtype_of(value.dtype), math.prod(value.shape))
            if array.size == math.prod(value.shape):
                return array.reshape(value.shape)
    raise ValueError(f"expected {value.name!r}, of shape {list(value.shape)}")
