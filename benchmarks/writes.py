"""Times small writes to a large argument, and arguments that are not contiguous, beside NumPy."""

import argparse
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import cinn
from benchmarks.worker import SPIN_SECONDS

ROUNDS = 9


def row(a: Any, v: Any) -> None:
    a[17] = v


def borders(a: Any) -> None:
    a[0] = a[-1] = 0
    a[:, 0] = a[:, -1] = 0


def scattered(a: Any, rows: Any, columns: Any) -> None:
    a[rows, columns] = 1


def cases(side: int) -> dict[str, tuple[Callable[..., object], list[Any]]]:
    rng = np.random.default_rng(0)
    a, v = rng.random((side, side)), rng.random(side)
    return {
        "One row written": (row, [a, v]),
        "Four borders written": (borders, [a]),
        "100 scattered elements written": (scattered, [a, *rng.integers(0, side, (2, 100))]),
        "`x @ w`, Fortran's order": (lambda x, w: x @ w, [a.T, v]),
        "`2 * x + 1`, Fortran's order": (lambda x: 2 * x + 1, [a.T]),
        "`x.sum(0)`, every other row and column": (lambda x: x.sum(0), [a[::2, ::2]]),
        "`x.sum(1)`, a broadcast row": (lambda x: x.sum(1), [np.broadcast_to(v, a.shape)]),
    }


def microseconds(function: Callable[..., object], arrays: list[Any]) -> float:
    def call() -> object:
        return function(*arrays)

    time.sleep(SPIN_SECONDS)
    count = max(int(0.01 / timeit.timeit(call, number=1)), 1)
    return 1e6 * timeit.timeit(call, number=count) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=2000, help="of the square array of float64")
    print("| Case | cinn | NumPy |\n|---|--:|--:|")
    for name, (function, arrays) in cases(parser.parse_args().side).items():
        both: list[Callable[..., object]] = [cinn.jit(function), function]
        times = [[microseconds(each, arrays) for each in both] for _ in range(ROUNDS)]
        own, peer = map(statistics.median, zip(*times, strict=True))
        print(f"| {name} | {own:.1f} | {peer:.1f} |", flush=True)


if __name__ == "__main__":
    main()
