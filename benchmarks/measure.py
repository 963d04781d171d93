"""Checks and times one workload on every engine."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from benchmarks import worker
from benchmarks.engines import PEERS, with_numpy
from benchmarks.workloads import WORKLOADS, Array

CHUNK = 2**18


@dataclass
class Measurement:
    workload: str
    tolerance: float
    seconds: dict[str, float] = field(default_factory=dict)  # The median call, by engine.
    errors: dict[str, float] = field(default_factory=dict)  # Against float64, by engine.
    unsupported: dict[str, str] = field(default_factory=dict)  # The reason, by engine.
    first_calls: dict[str, float] = field(default_factory=dict)  # In seconds, by engine.
    compile_seconds: float | None = None  # cinn's, with the making of the program.

    def is_wrong(self, engine: str) -> bool:
        return not self.errors.get(engine, 0) <= self.tolerance

    @property
    def fastest_peer(self) -> str | None:
        timed = [peer for peer in PEERS if peer in self.seconds]
        return min(timed, key=self.seconds.__getitem__, default=None)

    @property
    def ratio(self) -> float | None:
        """Above 1, cinn is faster than every peer."""
        peer = self.fastest_peer
        return (
            self.seconds[peer] / self.seconds["cinn"] if peer and "cinn" in self.seconds else None
        )


def relative_error(got: Array, exact: Array) -> float:
    if got.shape != exact.shape:
        return math.inf
    got, exact = got.ravel(), exact.ravel()
    worst = [
        np.abs(got[i : i + CHUNK] - exact[i : i + CHUNK]).max() for i in range(0, got.size, CHUNK)
    ]
    return float(np.max(worst) / max(exact.max(), -exact.min()))


def measure(
    workload: str, workers: dict[str, worker.Worker], rounds: int, seconds: float
) -> Measurement:
    measurement = Measurement(workload, WORKLOADS[workload].tolerance)
    arrays = WORKLOADS[workload].draw()
    exact = with_numpy.prepare(workload, [x.astype(np.float64) for x in arrays])()
    preparers = {engine: partial(worker.prepare_workload, engine, workload) for engine in workers}
    compare(measurement, preparers, arrays, exact, workers, rounds, seconds)
    return measurement


def median_times(
    workers: Mapping[str, worker.Worker], rounds: int, seconds: float
) -> dict[str, float]:
    """Of the call that each has prepared. Taking turns spreads any drift in speed over them all."""
    times: dict[str, list[float]] = {engine: [] for engine in workers}
    for _ in range(rounds):
        for engine, samples in times.items():
            samples += workers[engine].run(worker.take_turn, seconds)
    return {engine: statistics.median(samples) for engine, samples in times.items()}


def compare(
    measurement: Measurement,
    preparers: Mapping[str, worker.Preparer],
    arrays: list[Array],
    exact: Sequence[Array],
    workers: dict[str, worker.Worker],
    rounds: int,
    seconds: float,
) -> None:
    engines = []
    for engine, process in workers.items():
        try:
            first = process.run(worker.prepare, preparers[engine], arrays, engine != "streaming")
        except NotImplementedError as error:
            if engine not in PEERS:
                raise
            measurement.unsupported[engine] = str(error)
            continue
        engines.append(engine)
        measurement.first_calls[engine] = first.call_seconds
        if engine == "cinn":
            measurement.compile_seconds = first.prepare_seconds
        if engine != "streaming":
            errors = [relative_error(*pair) for pair in zip(first.results, exact, strict=True)]
            measurement.errors[engine] = float(np.max(errors))

    prepared = {engine: workers[engine] for engine in engines}
    measurement.seconds = median_times(prepared, rounds, seconds)
