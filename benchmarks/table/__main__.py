"""Times each function of the tracer's table beside NumPy, and writes table.md."""

import argparse
import re
import statistics
import sys
from pathlib import Path

import cinn
from benchmarks import report, worker
from benchmarks.table import cases
from benchmarks.table.cases import Variant
from benchmarks.table.timing import Timing, measure

ENGINES = ["cinn", "numpy"]
LEAST_RATIO = 0.9
SLACK_SECONDS = 1e-6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.table", description=__doc__)
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="as in 'order np.sort.*: large float64 C'"
    )
    parser.add_argument(
        "--sample", type=int, metavar="N", help="only so many variants of each function and size"
    )
    parser.add_argument("--seed", default="0", help="of the sample (default: 0)")
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, default=1, help="turns for each engine (default: 1)")
    parser.add_argument("--seconds", type=float, default=0.005, help="of a turn (default: 0.005)")
    return parser.parse_args()


def chosen(arguments: argparse.Namespace) -> list[Variant]:
    """Those that share their inputs follow each other, so that each input is drawn once."""
    found = []
    for name, variants in cases.variants().items():
        own = [v for v in variants if re.search(arguments.only, f"{v.family} {v}")]
        found += cases.sampled(own, arguments.sample or len(own), arguments.seed + name)
    return sorted(dict.fromkeys(found), key=lambda v: (v.size, v.dtype))


def is_behind(variant: Variant, timing: Timing) -> bool:
    is_near = variant.size != "tiny" and (timing.ratio or 0) >= LEAST_RATIO
    return timing.excess > SLACK_SECONDS and not is_near


def family_table(timings: dict[Variant, Timing]) -> str:
    """Of 10,000 elements or more, without the views, the attributes and the host steps."""
    counted = {
        variant: timing.ratio or 0
        for variant, timing in timings.items()
        if variant.size != "tiny" and variant.family != "views" and not timing.is_host_step
    }
    lines = ["| Family | Cases | Geometric mean | Median | Lowest |", "|---|--:|--:|--:|--:|"]
    for family in [*dict.fromkeys(variant.family for variant in counted), "all"]:
        if own := [ratio for v, ratio in counted.items() if family in (v.family, "all")]:
            figures = (f(own) for f in (statistics.geometric_mean, statistics.median, min))
            lines.append(f"| {family} | {len(own)} | {' | '.join(f'{x:.2f}x' for x in figures)} |")
    return "\n".join(lines)


def losses(timings: dict[Variant, Timing], tiny: bool) -> list[str]:
    own = {v: timing for v, timing in timings.items() if (v.size == "tiny") == tiny}
    behind = sorted((t for v, t in own.items() if is_behind(v, t)), key=lambda t: t.ratio or 0)
    what = "tiny calls take" if tiny else f"larger calls are under {LEAST_RATIO}x, and take"
    rows = [report.row(timing, ENGINES, "yes" * timing.is_host_step) for timing in behind]
    return [
        f"{len(behind)} of {len(own)} {what} over a microsecond more than NumPy.",
        *["\n".join([report.header(ENGINES, "host step"), *rows])] * bool(rows),
    ]


def main() -> int:
    arguments = parse_arguments()
    results, timings = report.Results({}), {}
    lines = [report.header(ENGINES)]
    print(lines[0], flush=True)
    with worker.Worker() as process:
        for variant in chosen(arguments):
            try:
                timing = process.run(measure, variant, arguments.rounds, arguments.seconds)
                timings[variant] = timing
            except cinn.Error as error:
                timing = Timing(str(variant), 0, unsupported={"cinn": str(error)})
            results.measurements.append(timing)
            lines.append(report.row(timing, ENGINES))
            print(lines[-1], flush=True)

    totals = [
        "On 10,000 elements or more, without views, attributes and host steps:",
        family_table(timings),
        *losses(timings, tiny=False),
        *losses(timings, tiny=True),
        "Over all calls:",
        report.summary(results),
    ]
    print("", *totals, sep="\n\n")
    paragraphs = [f"Median milliseconds per call on {report.machine()}.", *totals, "\n".join(lines)]
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "table.md").write_text("\n\n".join(paragraphs) + "\n")
    return int(any(m.is_wrong("cinn") or m.unsupported for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
