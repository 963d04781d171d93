"""Times the examples beside NumPy and jax.jit, and writes examples.md."""

import argparse
import contextlib
import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import report, worker
from benchmarks.examples import engines
from benchmarks.examples.engines import ENGINES, EXAMPLES, map_arrays
from benchmarks.measure import Measurement, compare
from benchmarks.workloads import Array

TOLERANCES = {"float32": 2e-5, "float64": 1e-10}


def measure(
    example: str, workers: dict[str, worker.Worker], rounds: int, seconds: float
) -> Measurement:
    arguments = engines.load(example).inputs()
    exact = engines.with_numpy(example, map_arrays(lambda x: x.astype(np.float64), arguments))()
    arrays: list[Array] = []
    map_arrays(arrays.append, arguments)
    outline = map_arrays(lambda _: np.empty(0), arguments)
    preparers = {engine: partial(engines.prepare, engine, example, outline) for engine in workers}
    measurement = Measurement(example, TOLERANCES[arrays[0].dtype.name])
    workers["cinn"].run(engines.warm_up, example)
    compare(measurement, preparers, arrays, exact, workers, rounds, seconds)
    return measurement


def against(peer: str, measurements: list[Measurement]) -> str:
    ratios = [m.seconds[peer] / m.seconds["cinn"] for m in measurements]
    return f"- Against {peer}: geometric mean {statistics.geometric_mean(ratios):.2f}x."


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.examples", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=EXAMPLES, default=EXAMPLES)
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each engine (default: 5)")
    parser.add_argument("--seconds", type=float, default=0.2, help="of a turn (default: 0.2)")
    arguments = parser.parse_args()

    results = report.Results({})
    lines = [f"Median milliseconds per call on {report.machine()}.", "", report.header([*ENGINES])]
    print("\n".join(lines), flush=True)
    with contextlib.ExitStack() as stack:
        workers = {engine: stack.enter_context(worker.Worker()) for engine in ENGINES}
        for example in arguments.only:
            measurement = measure(example, workers, arguments.rounds, arguments.seconds)
            results.measurements.append(measurement)
            lines.append(report.row(measurement, [*ENGINES]))
            print(lines[-1], flush=True)
    means = [against(peer, results.measurements) for peer in ENGINES if peer != "cinn"]
    summary = "\n".join(["", *means, report.summary(results), ""])
    print(summary)
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "examples.md").write_text("\n".join([*lines, summary]))
    return int(any(m.is_wrong("cinn") for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
