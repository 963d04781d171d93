"""cinn alone: how compile time grows with a program, and what memory a call needs."""

import re
import time
from pathlib import Path

import numpy as np

import cinn
from benchmarks.engines import with_cinn
from benchmarks.workloads import WORKLOADS
from cinn.frontend import NetBuilder, Variable

OPS_PER_LAYER = 10


def compile_seconds(op_count: int) -> float:
    """Of a stack of gated, normalised residual layers. No two have the same constants."""
    b = NetBuilder("stack")
    x: Variable = b.create_input("float32", [64, 256], "x")
    weight = b.create_input("float32", [256], "weight")
    for layer in range(op_count // OPS_PER_LAYER):
        mean_square = b.scale(b.reduce_sum(b.multiply(x, x), [1], True), 1 / 256, 1e-5)
        hidden = b.multiply(b.multiply(x, b.rsqrt(mean_square)), weight)
        x = b.add(x, b.multiply(hidden, b.tanh(b.scale(hidden, 1 + layer / op_count))))
    program = b.build()
    start = time.perf_counter()
    cinn.compile(program, [x])
    return time.perf_counter() - start


def status_bytes(name: str) -> int:
    (kibibytes,) = re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)


def memory_bytes(workload: str) -> tuple[int, int]:
    """The size of the inputs and outputs, and how far past it the first call takes the process.

    It needs a new process, where no memory that was freed earlier can hide an allocation.
    """
    arrays = [np.ones(x.shape, x.dtype) for x in WORKLOADS[workload].inputs]
    call = with_cinn.prepare(workload, arrays)
    before = status_bytes("VmRSS")
    output_bytes = sum(result.nbytes for result in call())
    beyond = status_bytes("VmHWM") - before - output_bytes
    return sum(x.nbytes for x in arrays) + output_bytes, max(beyond, 0)
