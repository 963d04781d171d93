"""Not an engine but a yardstick: a threaded C loop that only moves a workload's bytes."""

import ctypes
import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import native
from benchmarks.engines import Call, with_numpy
from benchmarks.workloads import Array

FLAGS = ["-O2", "-march=native", "-fopenmp"]
VERSION = " ".join(FLAGS)
LINE = 64
STREAMS = 4


@functools.cache
def _library() -> ctypes.CDLL:
    return native.library(Path(__file__).with_suffix(".c"), FLAGS)


def _aligned(size: int) -> Array:
    room = np.ones(size + LINE, np.uint8)
    start = -room.ctypes.data % LINE
    return room[start : start + size]


def _moving(read: Sequence[int], written: Sequence[int]) -> Call:
    buffers = list(map(_aligned, [*read, *written]))
    fields = [field for buffer in buffers for field in (buffer.ctypes.data, buffer.size)]
    table = (ctypes.c_size_t * len(fields))(*fields)
    stream = _library().Stream

    def call() -> Sequence[Array]:
        stream(table, len(read), len(buffers))
        return buffers

    return call


def prepare(workload: str, arrays: list[Array]) -> Call:
    outputs = with_numpy.prepare(workload, arrays)()
    return _moving([x.nbytes for x in arrays], [y.nbytes for y in outputs])


def reading(size: int, _: list[Array]) -> Call:
    """Of so many bytes, in several streams, since one alone leaves some of the bandwidth unused."""
    return _moving([size // STREAMS] * STREAMS, [])
