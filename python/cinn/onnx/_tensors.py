"""ONNX's dtypes, and its tensors as arrays."""

import copy
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import Message

from cinn._errors import CinnNotImplementedError, CinnValueError
from cinn._model.dtypes import dtype_named
from cinn._model.refusals import blaming
from cinn._trace.array import Dtype
from cinn._typing import Array
from cinn.onnx._package import TensorProto, is_message, package
from cinn.onnx._weights import read_table

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_CODES: dict[str, int] = {"float32": TensorProto.FLOAT, "float64": TensorProto.DOUBLE} | {
    name: getattr(TensorProto, name.upper()) for name in ("bool", "float16", "bfloat16", *_INTEGERS)
}
_NUMPY_NAMES = {code: name for name, code in _CODES.items()}
# Where a tensor without raw data has its elements, for the usual dtypes.
_FIELDS = {"float32": "float_data", "int64": "int64_data"}
_FIELDS |= dict.fromkeys(["int8", "uint8", "int32"], "int32_data")
FOUR_BIT_TYPES = {TensorProto.INT4: "int4", TensorProto.UINT4: "uint4"}


def dtype_name(code: int) -> str:
    """As in "tensor(float)"."""
    is_known = code in TensorProto.DataType.values()
    return TensorProto.DataType.Name(code).lower() if is_known else str(code)


def is_supported(code: int) -> bool:
    return code in _NUMPY_NAMES


def dtype_of(code: int) -> Dtype:
    if not is_supported(code):
        raise CinnNotImplementedError(f"the dtype {dtype_name(code)} is not supported")
    return dtype_named(_NUMPY_NAMES[code])


def code_of(dtype: Dtype) -> int:
    """The number of ONNX's type, which cinn need not support."""
    code = _CODES.get(dtype.name) if dtype.isnative else None
    return code or int(package().helper.np_dtype_to_tensor_dtype(dtype))


def array_of(
    tensor: Any, model_file: Path | None, raw_data: bytes | None = None, is_table: bool = False
) -> Array:
    """The elements of a TensorProto, which may be in `raw_data` or a file beside the model's.

    Those of 4 bits stay packed, as a vector of bytes.
    """
    try:
        if tensor.data_location == TensorProto.EXTERNAL:
            return _external_array(tensor, model_file, is_table)
        if tensor.data_type in FOUR_BIT_TYPES:
            data = raw_data or tensor.raw_data or np.array(tensor.int32_data).astype(np.uint8).data
            return np.frombuffer(data, np.uint8)
        if raw_data is None and tensor.HasField("raw_data") and is_supported(tensor.data_type):
            raw_data = tensor.raw_data
        if raw_data is not None:
            return np.frombuffer(raw_data, dtype_of(tensor.data_type)).reshape(tuple(tensor.dims))
        if field := _FIELDS.get(_NUMPY_NAMES.get(tensor.data_type, "")):
            numbers = np.array(getattr(tensor, field))
            return numbers.astype(dtype_of(tensor.data_type)).reshape(tuple(tensor.dims))
        return np.asarray(package().numpy_helper.to_array(tensor))
    except (OSError, ValueError) as error:
        raise CinnValueError(f"cannot read the tensor {tensor.name!r}: {error}") from None


def dense_array_of(sparse: Any, model_file: Path | None) -> Array:
    values, indices = (array_of(part, model_file) for part in (sparse.values, sparse.indices))
    with blaming(f"cannot read the sparse tensor {sparse.values.name!r}"):
        dense = np.zeros(tuple(sparse.dims), dtype_of(sparse.values.data_type))
        if indices.ndim == 1:
            dense.flat[indices] = values
        else:
            dense[tuple(indices.T)] = values
    return dense


def external_tensors(proto: Any) -> Iterator[Any]:
    """The TensorProtos with external data, at any depth of a model or of a part of one."""
    if is_message(proto, TensorProto):
        if proto.data_location == TensorProto.EXTERNAL:
            yield proto
        return
    for field, value in proto.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from external_tensors(part)


def self_contained(proto: Any, model_file: Path | None) -> Any:
    """A copy that holds its external data, for a proto that is read after its files may change."""
    proto = copy.deepcopy(proto)
    for tensor in external_tensors(proto):
        tensor.raw_data = array_of(tensor, model_file).tobytes()
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")
    return proto


def entries_of(tensor: Any) -> dict[str, str]:
    """Where its external data is: a "location", and maybe an "offset" and a "length"."""
    return {entry.key: entry.value for entry in tensor.external_data}


def _external_array(tensor: Any, model_file: Path | None, is_table: bool) -> Array:
    entries = entries_of(tensor)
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
    if tensor.data_type in FOUR_BIT_TYPES:
        dtype, shape = dtype_of(TensorProto.UINT8), [(math.prod(tensor.dims) + 1) // 2]
    else:
        dtype, shape = dtype_of(tensor.data_type), list(tensor.dims)
    count = math.prod(shape)
    offset, size = int(entries.get("offset", 0)), count * dtype.itemsize
    if min(offset, *tensor.dims, 0) < 0 or int(entries.get("length", size)) != size:
        raise ValueError(f"expected {size} bytes of external data, got the entry {entries}")
    if (available := path.stat().st_size) < offset + size:
        raise ValueError(
            f"its external data {location!r} is cut off: "
            f"expected {offset + size} bytes or more, got {available}"
        )
    read = read_table if is_table else np.fromfile
    return read(path, dtype, count, offset=offset).reshape(shape)
