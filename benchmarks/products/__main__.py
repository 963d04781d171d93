"""Times cinn's matmul and convolution beside its peers', and writes products.md."""

import argparse
import contextlib
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import report, worker
from benchmarks.measure import Measurement, compare
from benchmarks.products.cases import SUITES, Suite
from benchmarks.products.engines import ENGINES

TOLERANCE = 2e-5


def run_suite(suite: Suite, only: str, rounds: int, seconds: float) -> tuple[str, bool]:
    """Prints its table as it goes. Gives the same text, and whether cinn's results were right."""
    engines = ["cinn", *suite.peers]
    lines = [report.header(engines)]
    print(lines[0], flush=True)
    results = report.Results({})
    with contextlib.ExitStack() as stack:
        workers = {engine: stack.enter_context(worker.Worker()) for engine in engines}
        workers["cinn"].run(worker.version, "cinn")  # So that no compile time includes the import.
        for case in [case for case in suite.cases if only in str(case)]:
            arrays = case.draw()
            exact = [case.exact(*[x.astype(np.float64) for x in arrays])]
            preparers = {engine: partial(ENGINES[engine], case) for engine in engines}
            measurement = Measurement(str(case), TOLERANCE)
            compare(measurement, preparers, arrays, exact, workers, rounds, seconds)
            results.measurements.append(measurement)
            lines.append(report.row(measurement, engines))
            print(lines[-1], flush=True)
    lines += ["", report.summary(results), ""]
    print("\n".join(lines[-3:]), flush=True)
    return "\n".join(lines), not any(m.is_wrong("cinn") for m in results.measurements)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.products", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--only", default="", metavar="TEXT", help="the cases whose names have it")
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each engine (default: 5)")
    parser.add_argument("--seconds", type=float, default=0.2, help="of a turn (default: 0.2)")
    arguments = parser.parse_args()

    paragraphs = [f"Median milliseconds per call on {report.machine()}."]
    all_right = True
    for name in arguments.suites:
        print(f"## {name}\n")
        table, right = run_suite(SUITES[name], arguments.only, arguments.rounds, arguments.seconds)
        paragraphs += [f"## {name}", table]
        all_right &= right
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "products.md").write_text("\n\n".join(paragraphs))
    return int(not all_right)


if __name__ == "__main__":
    sys.exit(main())
