"""ONNX's dtypes, and its tensors as arrays."""

import contextlib
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from cinn._errors import CinnNotImplementedError, CinnValueError
from cinn._model.refusals import blaming
from cinn._trace.array import Dtype
from cinn._typing import Array

_INTEGERS = [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
_SUPPORTED = {"BOOL", "FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE", *_INTEGERS}
_FEWEST_MAPPED_BYTES = 16 << 20


def dtype_name(code: int) -> str:
    """As in "tensor(float)"."""
    is_known = code in TensorProto.DataType.values()
    return TensorProto.DataType.Name(code).lower() if is_known else str(code)


def is_supported(code: int) -> bool:
    return dtype_name(code).upper() in _SUPPORTED


def dtype_of(code: int) -> Dtype:
    if not is_supported(code):
        raise CinnNotImplementedError(f"the dtype {dtype_name(code)} is not supported")
    dtype: Dtype = helper.tensor_dtype_to_np_dtype(code)
    return dtype


class MappedFiles:
    """External data that calls read in place, so that rows which none looks up take no memory."""

    def __init__(self) -> None:
        self._seen: dict[Path, os.stat_result] = {}

    def array(self, path: Path, dtype: Dtype, count: int, offset: int) -> Array:
        self._seen.setdefault(path, path.stat())
        return np.asarray(np.memmap(path, dtype, "r", offset, (count,)))

    def check(self) -> None:
        """A mapping outlives a deleted or replaced file, but shows what is written to it."""
        for path, then in self._seen.items():
            with contextlib.suppress(OSError):
                now = path.stat()
                is_same = (now.st_size, now.st_mtime_ns) == (then.st_size, then.st_mtime_ns)
                if os.path.samestat(now, then) and not is_same:
                    raise CinnValueError.here(
                        f"run: {path} has been written to since it was loaded, and the model "
                        "reads a table from it: make a new session"
                    )


def array_of(
    tensor: Any,
    model_file: Path | None,
    mapped: MappedFiles | None = None,
    raw_data: bytes | None = None,
) -> Array:
    """The elements of a TensorProto, which may be in `raw_data` or a file beside the model's."""
    try:
        if tensor.data_location == TensorProto.EXTERNAL:
            return _external_array(tensor, model_file, mapped)
        if raw_data is not None:
            return np.frombuffer(raw_data, dtype_of(tensor.data_type)).reshape(tuple(tensor.dims))
        return np.asarray(numpy_helper.to_array(tensor))
    except (OSError, ValueError) as error:
        raise CinnValueError(f"cannot read the tensor {tensor.name!r}: {error}") from None


def dense_array_of(sparse: Any, model_file: Path | None) -> Array:
    values, indices = (array_of(part, model_file) for part in (sparse.values, sparse.indices))
    with blaming(f"cannot read the sparse tensor {sparse.values.name!r}"):
        dense = np.zeros(tuple(sparse.dims), values.dtype)
        if indices.ndim == 1:
            dense.flat[indices] = values
        else:
            dense[tuple(indices.T)] = values
    return dense


def _external_array(tensor: Any, model_file: Path | None, mapped: MappedFiles | None) -> Array:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    if model_file is None:
        raise ValueError(f"its data is external, in {location!r}, so load the model by its path")
    path = (model_file.parent / location).resolve()
    # In a download cache, a model and its data are both links into another folder.
    folders = model_file.parent.resolve(), model_file.resolve().parent
    if Path(location).is_absolute() or not any(map(path.is_relative_to, folders)):
        raise ValueError(f"its external data {location!r} is outside the model's folder")
    if not path.is_file():
        raise ValueError(f"its external data {location!r} is missing from {model_file.parent}")
    dtype, count = dtype_of(tensor.data_type), math.prod(tensor.dims)
    offset, size = int(entries.get("offset", 0)), count * dtype.itemsize
    if min(offset, *tensor.dims, 0) < 0 or int(entries.get("length", size)) != size:
        raise ValueError(f"expected {size} bytes of external data, got the entry {entries}")
    if (available := path.stat().st_size) < offset + size:
        raise ValueError(
            f"its external data {location!r} is cut off: "
            f"expected {offset + size} bytes or more, got {available}"
        )
    if mapped is not None and size >= _FEWEST_MAPPED_BYTES:
        return mapped.array(path, dtype, count, offset).reshape(tuple(tensor.dims))
    return np.fromfile(path, dtype, count, offset=offset).reshape(tuple(tensor.dims))
