"""Checks and times one case, in a worker."""

import importlib
import time
from functools import partial

import numpy as np

from benchmarks.op_tables.cases import PEERS, Case
from benchmarks.table.timing import Timing, error_of, taking_turns
from benchmarks.workloads import Array

TOLERANCE = 1e-3


def _error(case: Case, got: Array, want: Array) -> float:
    if case.family == "random":
        # The engines draw different numbers, so only their distributions can agree.
        shares = np.linspace(0.1, 0.9, 4)
        return float(np.abs(np.quantile(got, shares) - np.quantile(want, shares)).max() / 20)
    if case.family == "quantized" and got.dtype == want.dtype == np.uint8:
        # A value halfway between two bytes may be rounded to either.
        got = np.where(np.abs(got.astype(int) - want) <= 1, want, got)
    return error_of(got, want)


def measure(case: Case, rounds: int, seconds: float) -> Timing:
    # A table's run needs only its own framework.
    forms = importlib.import_module(f"benchmarks.op_tables.with_{case.table}")
    prepare = partial(forms.prepare, case)
    timing = Timing(str(case), TOLERANCE)
    start = time.perf_counter()
    calls = {"cinn": prepare(compiled=True)}
    got = calls["cinn"]()
    timing.compile_seconds = time.perf_counter() - start
    calls[PEERS[case.table]] = peer = prepare(compiled=False)
    timing.seconds = taking_turns(calls, rounds, seconds)
    pairs = zip(forms.arrays_in(got), forms.arrays_in(peer()), strict=True)
    timing.errors["cinn"] = max(_error(case, *pair) for pair in pairs)
    return timing
