"""A model's tensors as they were loaded, for the versions that are compiled later.

An executable holds most weights in a packed form, so keeping the arrays too would double a model's
memory. Reading the model's files again is not safe, since they may have changed. So large weights
wait in a temporary file that has no name, which nothing else can open and which goes with them.
"""

import contextlib
import io
import mmap
import os
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from cinn._errors import CinnValueError
from cinn._trace.array import Dtype
from cinn._typing import Array

# A smaller model stays in memory, so that a process may hold more of them than it may open files.
_FEWEST_BYTES_FOR_A_FILE = 16 << 20
# Smaller arrays, such as biases and shapes, are many and add up to little.
_FEWEST_BYTES_SET_ASIDE = 16 << 10


class Weight:
    def __init__(self, array: Array) -> None:
        self._source: Array | Callable[[], Array] = array
        self._in_use = weakref.ref(array)

    def values(self) -> Array:
        """While an executable holds the array, as it does a table, later ones share it."""
        array, source = self._in_use(), self._source
        if array is None:
            array = source() if callable(source) else source
            self._in_use = weakref.ref(array)
        return array


class _Shelf:
    """The temporary file. It is read by offset, since a forked child shares its position."""

    def __init__(self, folder: str) -> None:
        self._file: io.FileIO = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close).atexit = False
        self._status = os.fstat(self._file.fileno())

    def put(self, array: Array) -> Callable[[], Array]:
        """Gives the function that reads `array` back."""
        offset, rest = self._file.tell(), _bytes_of(array)
        while rest:
            rest = rest[self._file.write(rest) :]
        return partial(self._read, offset, array.dtype, array.shape)

    def _read(self, offset: int, dtype: Dtype, shape: tuple[int, ...]) -> Array:
        array, descriptor = np.empty(shape, dtype), self._file.fileno()
        rest = _bytes_of(array)
        # A process that turns into a daemon closes all descriptors, and then reuses their numbers.
        with contextlib.suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), self._status):
                while rest and (count := os.preadv(descriptor, [rest], offset)):
                    rest, offset = rest[count:], offset + count
        if rest:
            raise CinnValueError("the session's copy of its weights is lost: make a new session")
        return array


def _bytes_of(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _folders() -> Iterator[str]:
    """/tmp comes last, since it is often kept in memory."""
    return filter(None, [os.environ.get("TMPDIR"), "/var/tmp", "/tmp"])


def read_table(path: Path, dtype: Dtype, count: int, offset: int) -> Array:
    """A large one is mapped from a private copy, so the rows that no call reads take no memory."""
    size = count * dtype.itemsize
    for folder in _folders() if size >= _FEWEST_BYTES_FOR_A_FILE else ():
        with (
            contextlib.suppress(OSError),
            path.open("rb") as source,
            tempfile.TemporaryFile(dir=folder) as copy,
        ):
            done = 0
            while sent := os.sendfile(copy.fileno(), source.fileno(), offset + done, size - done):
                done += sent
            return np.frombuffer(mmap.mmap(copy.fileno(), size, prot=mmap.PROT_READ), dtype)
    return np.fromfile(path, dtype, count, offset=offset)


def _is_mapped(array: Array) -> bool:
    base: object = array
    while isinstance(base, np.ndarray):
        base = base.base
    return isinstance(base, memoryview) and isinstance(base.obj, mmap.mmap)


def set_aside(weights: Sequence[Weight]) -> None:
    """Lets go of the large arrays. They stay in memory if no temporary folder has room."""
    held = {w: w._source for w in weights if isinstance(w._source, np.ndarray)}
    held = {w: array for w, array in held.items() if not _is_mapped(array)}
    large = {w: array for w, array in held.items() if array.nbytes >= _FEWEST_BYTES_SET_ASIDE}
    if sum(array.nbytes for array in large.values()) < _FEWEST_BYTES_FOR_A_FILE:
        return
    for folder in _folders():
        with contextlib.suppress(OSError):
            readers = list(map(_Shelf(folder).put, large.values()))
            for weight, reader in zip(large, readers, strict=True):
                weight._source = reader
            return
