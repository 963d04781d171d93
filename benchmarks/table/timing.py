"""Checks and times one variant, in a worker."""

import statistics
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import cinn
from benchmarks import worker
from benchmarks.measure import Measurement, relative_error
from benchmarks.table.cases import Variant
from cinn._library.steps import FAMILY, leaves

# NumPy's own running sums of millions of float32 are this far off.
TOLERANCES = {"float64": 1e-9, "float32": 1e-3, "int32": 1e-6}


@dataclass
class Timing(Measurement):
    is_host_step: bool = False

    @property
    def excess(self) -> float:
        """The seconds that cinn takes more than its peer."""
        return self.seconds["cinn"] - self.seconds[self.fastest_peer or "cinn"]


def error_of(got: Any, want: Any) -> float:
    if not isinstance(want, np.ndarray | np.generic):
        return 0 if got == want else np.inf
    got, want = np.asarray(got), np.asarray(want)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return np.inf
    if np.array_equal(got, want):
        return 0
    is_finite = np.isfinite(want)
    if want.dtype.kind not in "fc" or not np.array_equal(got[~is_finite], want[~is_finite], True):
        return np.inf
    got, want = (np.where(is_finite, x, 0).ravel() for x in (got, want))
    if not want.any():
        return float(np.abs(got).max())
    return relative_error(got.view(got.real.dtype), want.view(want.real.dtype))


def taking_turns(
    calls: Mapping[str, Callable[[], object]], rounds: int, seconds: float
) -> dict[str, float]:
    """The median time of each engine's call, all in this process."""
    times: dict[str, list[float]] = {engine: [] for engine in calls}
    for _ in range(rounds):
        for engine, samples in times.items():
            start, used = time.perf_counter(), time.process_time()
            samples += worker.times_of(calls[engine], seconds)
            had_threads = time.process_time() - used > 1.2 * (time.perf_counter() - start)
            if engine != "cinn" and had_threads:
                time.sleep(worker.SPIN_SECONDS)
    return {engine: statistics.median(samples) for engine, samples in times.items()}


def _compared(variant: Variant, function: Any, arguments: dict[str, Any]) -> list[Any]:
    result = function(*arguments.values())
    return leaves(eval(variant.compared, {"np": np, "result": result, **arguments}))


def measure(variant: Variant, rounds: int, seconds: float) -> Timing:
    warnings.simplefilter("ignore")
    plain = variant.function()
    functions: dict[str, Any] = {"cinn": cinn.jit(plain), "numpy": plain}
    arguments = {engine: variant.arguments() for engine in functions}
    timing = Timing(str(variant), TOLERANCES[variant.dtype])
    start = time.perf_counter()
    report = functions["cinn"].explain(*arguments["cinn"].values())
    timing.compile_seconds = time.perf_counter() - start
    timing.is_host_step = FAMILY in str(report)
    got, want = (_compared(variant, functions[e], arguments[e]) for e in functions)
    timing.errors["cinn"] = max(error_of(*pair) for pair in zip(got, want, strict=True))
    del got, want

    calls = {
        engine: partial(functions[engine], *arguments[engine].values()) for engine in functions
    }
    timing.seconds = taking_turns(calls, rounds, seconds)
    return timing
