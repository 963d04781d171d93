"""Times cinn beside its peers on common patterns, shapes and dtypes, and writes sweep.md."""

import argparse
import contextlib
import re
import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import report, worker
from benchmarks.measure import Measurement, compare
from benchmarks.sweep.cases import FAMILIES, Case
from benchmarks.sweep.engines import ENGINES, with_numpy


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose names match")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each engine (default: 3)")
    parser.add_argument("--seconds", type=float, default=0.08, help="of a turn (default: 0.08)")
    return parser.parse_args()


def measure(
    case: Case, workers: dict[str, worker.Worker], rounds: int, seconds: float
) -> Measurement:
    arrays = case.workload.draw()
    wide = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in arrays]
    exact = [np.asarray(x, np.float64) for x in with_numpy(case.name, wide)()]
    preparers = {engine: partial(ENGINES[engine], case.name) for engine in workers}
    measurement = Measurement(case.name, case.workload.tolerance)
    compare(measurement, preparers, arrays, exact, workers, rounds, seconds)
    return measurement


def family_table(ratios: dict[str, float]) -> str:
    lines = ["| Family | Cases | Geometric mean | Median | Lowest |", "|---|--:|--:|--:|--:|"]
    for family, cases in FAMILIES.items():
        if own := [ratios[case.name] for case in cases if case.name in ratios]:
            figures = [statistics.geometric_mean(own), statistics.median(own), min(own)]
            lines.append(f"| {family} | {len(own)} |" + "".join(f" {x:.2f}x |" for x in figures))
    return "\n".join(lines)


def main() -> int:
    arguments = parse_arguments()
    engines = [engine for engine in ENGINES if engine in arguments.engines]
    cases = [case for family in arguments.families for case in FAMILIES[family]]
    results = report.Results({})
    lines = [report.header(engines)]
    print(lines[0], flush=True)
    with contextlib.ExitStack() as stack:
        workers = {engine: stack.enter_context(worker.Worker()) for engine in engines}
        for engine, process in workers.items():
            results.versions[engine] = process.run(worker.version, engine)
        for case in [case for case in cases if re.search(arguments.only, case.name)]:
            results.measurements.append(measure(case, workers, arguments.rounds, arguments.seconds))
            lines.append(report.row(results.measurements[-1], engines))
            print(lines[-1], flush=True)

    totals = [family_table(results.ratios), report.summary(results)]
    print("", *totals, sep="\n\n")
    paragraphs = [f"Median milliseconds per call on {report.machine()}.", "\n".join(lines), *totals]
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "sweep.md").write_text("\n\n".join(paragraphs) + "\n")
    return int(any(m.is_wrong("cinn") for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
