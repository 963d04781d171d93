"""A process that runs one engine, so that no two share an allocator or a thread pool."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

import numpy as np

from benchmarks import engines
from benchmarks.workloads import Array

P = ParamSpec("P")
T = TypeVar("T")
Preparer = Callable[[list[Array]], engines.Call]

# Otherwise glibc hands large blocks back to the kernel, and page faults slow the peers severalfold.
WARM_ALLOCATOR = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "8000000000",
    "MALLOC_ARENA_MAX": "1",
}
UNSET = ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]  # They slow NumPy.
FEWEST_CALLS = 3
SPIN_SECONDS = 0.15  # OpenBLAS's threads spin this long after a call, and slow whoever is next.

_prepared: list[engines.Call] = []  # In a worker, the call of the present workload.


class Worker(ProcessPoolExecutor):
    def __init__(self, cache_folder: str = "", warm_allocator: bool = True) -> None:
        """By default cinn has no disk cache, which would hide its compile time."""
        os.environ.update(WARM_ALLOCATOR, JAX_PLATFORMS="cpu", CINN_CACHE_DIR=cache_folder)
        for name in UNSET if warm_allocator else [*UNSET, *WARM_ALLOCATOR]:
            os.environ.pop(name, None)
        super().__init__(1, multiprocessing.get_context("spawn"))

    def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return self.submit(function, *args, **kwargs).result()


@dataclass
class FirstCall:
    prepare_seconds: float
    call_seconds: float
    results: list[Array]


def version(engine: str) -> str:
    return engines.load(engine)[1]


def prepare_workload(engine: str, workload: str, arrays: list[Array]) -> engines.Call:
    return engines.load(engine)[0](workload, arrays)


def prepare(preparer: Preparer, arrays: list[Array], gives_results: bool) -> FirstCall:
    _prepared.clear()
    arrays = [x.copy() for x in arrays]  # In NumPy's own memory, not in that of a pickle.
    start = time.perf_counter()
    _prepared.append(preparer(arrays))
    ready = time.perf_counter()
    results = _prepared[0]()
    seconds = ready - start, time.perf_counter() - ready
    return FirstCall(*seconds, [np.asarray(x) for x in results] if gives_results else [])


def take_turn(seconds: float) -> list[float]:
    (call,) = _prepared
    return times_of(call, seconds)


def times_of(call: Callable[[], object], seconds: float) -> list[float]:
    """The times of whole calls, each with the allocation and release of its results."""
    clock = time.perf_counter
    # Warming up also outlasts the spinning of the previous engine's threads.
    deadline = clock() + seconds / 2
    while clock() < deadline:
        call()
    times: list[float] = []
    deadline = clock() + seconds
    while len(times) < FEWEST_CALLS or clock() < deadline:
        start = clock()
        call()
        times.append(clock() - start)
    return times
