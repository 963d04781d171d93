"""Checks and times one workload on every engine, with the device's own clock."""

import math
import statistics
import time
from dataclasses import dataclass, field

import ml_dtypes  # noqa: F401 (it teaches NumPy the name "bfloat16")
import numpy as np
import torch

from benchmarks.engines import Call, with_torch
from benchmarks.gpu.engines import ENGINES, join
from benchmarks.measure import Measurement
from benchmarks.workloads import Workload, find_workload

DEVICE = "cuda"
OVERHEAD_WORKLOAD = "fan_out_tiny"


@dataclass(frozen=True)
class Effort:
    rounds: int = 5
    calls: int = 50  # In a row, so that the device does not wait for the host between them.
    overhead_calls: int = 2000
    copied_bytes: int = 2**30


@dataclass
class GpuMeasurement(Measurement):
    bytes_moved: int = 0  # Each input and result, once.
    overhead: dict[str, float] = field(default_factory=dict)  # Wall seconds per call, by engine.


def repeat(call: Call, count: int) -> None:
    for _ in range(count - 1):
        call()
    join(call())


def device_seconds(call: Call, count: int) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    repeat(call, 3)
    torch.cuda.synchronize()  # XLA starts on an idle device, so all do.
    start.record()
    repeat(call, count)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3 / count


def wall_seconds(call: Call, count: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    repeat(call, count)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def copy_bandwidth(effort: Effort) -> float:
    """Bytes read plus bytes written per second, by a copy within the device."""
    source = torch.rand(effort.copied_bytes // 4, device=DEVICE)
    target = torch.empty_like(source)
    times = [
        device_seconds(lambda: [target.copy_(source)], effort.calls) for _ in range(effort.rounds)
    ]
    return 2 * effort.copied_bytes / statistics.median(times)


def draw(workload: Workload) -> list[torch.Tensor]:
    rng = np.random.default_rng(0)
    return [
        torch.from_numpy(x.draw(rng)).to(DEVICE).to(getattr(torch, x.dtype))
        for x in workload.inputs
    ]


def relative_error(got: torch.Tensor, exact: torch.Tensor) -> float:
    if got.shape != exact.shape:
        return math.inf
    return float((got.double() - exact).abs().max() / exact.abs().max())


def measure(name: str, dtype: str, engines: list[str], effort: Effort) -> GpuMeasurement:
    workload = find_workload(name, dtype, gpu_size=True)
    measurement = GpuMeasurement(name, workload.tolerance)
    inputs = draw(workload)
    exact = with_torch.eager(name)(*(x.double() for x in inputs))
    torch.cuda.empty_cache()  # The engines have an allocator each, and share the device's memory.

    calls = {}
    for engine in engines:
        own = [x.clone() for x in inputs]  # PyTorch's batch norm writes to some.
        start = time.perf_counter()
        calls[engine] = ENGINES[engine](name, dtype, own)
        if engine == "cinn":
            measurement.compile_seconds = time.perf_counter() - start
        results = [torch.from_dlpack(result) for result in calls[engine]()]
        errors = [relative_error(*pair) for pair in zip(results, exact, strict=True)]
        measurement.errors[engine] = float(np.max(errors))
        if engine == engines[0]:
            measurement.bytes_moved = sum(x.nbytes for x in [*inputs, *results])

    # Taking turns spreads any drift in the device's speed over all of them.
    rounds = [
        {e: device_seconds(call, effort.calls) for e, call in calls.items()}
        for _ in range(effort.rounds)
    ]
    for engine, call in calls.items():
        measurement.seconds[engine] = statistics.median(times[engine] for times in rounds)
        if name == OVERHEAD_WORKLOAD:
            walls = [wall_seconds(call, effort.overhead_calls) for _ in range(effort.rounds)]
            measurement.overhead[engine] = statistics.median(walls)
    return measurement
