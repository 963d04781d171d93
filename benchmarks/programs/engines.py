"""Runs one program on one engine, inside a worker process."""

import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.programs import twins
from benchmarks.programs.cases import CASES, Case
from benchmarks.programs.compare import assert_same

SEED = 0
Outcome = tuple[Any, tuple[Any, ...]]  # These are the result and the final arguments.


@dataclass
class Timing:
    first_call: float = 0.0
    seconds: float = 0.0  # This is the median of the later calls.
    failure: str = ""  # It is "refused", "wrong", "crashed" or "timed out", if anything.
    reason: str = ""


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: " + str(error).strip().partition("\n")[0]


def load(engine: str, case: Case) -> Callable[..., Any] | None:
    """The function to call, or None for a parallel twin that does not exist."""
    if engine == "numpy":
        return case.function
    if engine == "cinn":
        import cinn

        return cinn.jit(case.function)
    from numba import NumbaPerformanceWarning

    warnings.simplefilter("ignore", NumbaPerformanceWarning)
    return twins.forms(case).get(engine)


def call(function: Callable[..., Any], case: Case, large: bool) -> tuple[float, Outcome]:
    arguments = case.make(np.random.default_rng(SEED), large)
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, (result, arguments)


def find(name: str) -> Case:
    return next(case for case in CASES if case.name == name)


def expected_outcome(name: str, large: bool) -> Outcome:
    case = find(name)
    return call(case.function, case, large)[1]


def measure(engine: str, name: str, large: bool, calls: int, expected: Outcome) -> Timing | None:
    """Times a first call and then `calls` more, and checks every one of them."""
    case = find(name)
    times = []
    try:
        function = load(engine, case)
        if function is None:
            return None
        for _ in range(1 + calls):
            seconds, (result, arguments) = call(function, case, large)
            times.append(seconds)
            try:
                assert_same(result, expected[0], case.tolerance, "result")
                assert_same(arguments, expected[1], case.tolerance, "arguments")
            except AssertionError as error:
                return Timing(failure="wrong", reason=str(error))
            del result, arguments  # The next call can then reuse their memory.
    except Exception as error:
        return Timing(failure="refused", reason=first_line(error))
    return Timing(times[0], statistics.median(times[1:]))
