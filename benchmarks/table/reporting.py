"""The options, the run and the report that the benchmarks of all tables share."""

import argparse
import statistics
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import cinn
from benchmarks import report, worker
from benchmarks.table.timing import Timing

Case = TypeVar("Case")
LEAST_RATIO = 0.9


def parser(module: str, description: str | None, example: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(f"python -m benchmarks.{module}", description=description)
    made.add_argument("--only", default="", metavar="REGEX", help=f"as in '{example}'")
    made.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    made.add_argument("--rounds", type=int, default=1, help="turns for each engine (default: 1)")
    made.add_argument("--seconds", type=float, default=0.005, help="of a turn (default: 0.005)")
    return made


def timed(
    cases: Iterable[Case],
    measure: Callable[[Case, int, float], Timing],
    engines: list[str],
    arguments: argparse.Namespace,
    results: report.Results,
) -> dict[Case, Timing]:
    """Prints each case's row and adds it to `results`. Returns those that cinn could run."""
    timings = {}
    print(report.header(engines), flush=True)
    with worker.Worker() as process:
        for case in cases:
            try:
                timing = process.run(measure, case, arguments.rounds, arguments.seconds)
                timings[case] = timing
            except (cinn.Error, UserWarning) as error:
                timing = Timing(str(case), 0, unsupported={"cinn": str(error)})
            results.measurements.append(timing)
            print(report.row(timing, engines), flush=True)
    return timings


def family_table(ratios: list[tuple[str, float]]) -> str:
    """Each ratio comes with the family of its case."""
    lines = ["| Family | Cases | Geometric mean | Median | Lowest |", "|---|--:|--:|--:|--:|"]
    for family in [*dict(ratios), "all"]:
        if own := [ratio for of_case, ratio in ratios if family in (of_case, "all")]:
            figures = (f(own) for f in (statistics.geometric_mean, statistics.median, min))
            lines.append(f"| {family} | {len(own)} | {' | '.join(f'{x:.2f}x' for x in figures)} |")
    return "\n".join(lines)


def finish(totals: list[str], engines: list[str], results: report.Results, path: Path) -> int:
    """Prints the totals, and writes them with all rows. Returns the exit status."""
    totals = [*totals, "Over all calls:", report.summary(results)]
    print("", *totals, sep="\n\n")
    rows = [report.header(engines), *(report.row(m, engines) for m in results.measurements)]
    paragraphs = [f"Median milliseconds per call on {report.machine()}.", *totals, "\n".join(rows)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n\n".join(paragraphs) + "\n")
    return int(any(m.is_wrong("cinn") or m.unsupported for m in results.measurements))
