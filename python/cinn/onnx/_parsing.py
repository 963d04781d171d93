"""Parses a model field by field, so that its weights are read once and never copied.

Given the whole file, protobuf would hold a second copy of each, and hand out a third.
"""

import os
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from google.protobuf.message import DecodeError

from cinn.onnx._package import ModelProto

# The low three bits of a field's key say how its value is written.
_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_LONGEST_VARINT = 10


class Parsed(NamedTuple):
    proto: Any
    raw_data: dict[int, bytes]  # What `proto` lacks, by the position of the initializer.


def _varint(stream: BinaryIO) -> int:
    number = 0
    for shift in range(0, 7 * _LONGEST_VARINT, 7):
        if not (byte := stream.read(1)):
            break
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number
    raise DecodeError("a number does not end")


def _merge_all_but(wanted: int, message: Any, stream: BinaryIO, size: int) -> Iterator[int]:
    """Stops at each field of the number `wanted`, and gives its size for the caller to read."""
    end = stream.tell() + size
    while (start := stream.tell()) < end:
        number, kind = divmod(_varint(stream), 8)
        if kind == _VARINT:
            _varint(stream)
        length = _varint(stream) if kind == _SIZED else _FIXED_SIZES.get(kind, 0)
        if (stop := stream.tell() + length) > end:
            raise DecodeError(f"a field lacks {stop - end} bytes")
        if (number, kind) == (wanted, _SIZED):
            yield length
        else:
            stream.seek(start)
            message.MergeFromString(stream.read(stop - start))


def parse(stream: BinaryIO) -> Parsed:
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    model, raw_data = ModelProto(), {}
    for graph_size in _merge_all_but(model.GRAPH_FIELD_NUMBER, model, stream, size):
        graph = model.graph
        graph.SetInParent()
        for tensor_size in _merge_all_but(
            graph.INITIALIZER_FIELD_NUMBER, graph, stream, graph_size
        ):
            tensor = graph.initializer.add()
            for length in _merge_all_but(tensor.RAW_DATA_FIELD_NUMBER, tensor, stream, tensor_size):
                raw_data[len(graph.initializer) - 1] = stream.read(length)
    return Parsed(model, raw_data)
