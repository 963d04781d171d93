"""Times each function of the tracer's table beside NumPy, and writes table.md."""

import argparse
import re
import sys

from benchmarks import report
from benchmarks.table import cases, reporting
from benchmarks.table.cases import Variant
from benchmarks.table.reporting import LEAST_RATIO
from benchmarks.table.timing import Timing, measure

ENGINES = ["cinn", "numpy"]
SLACK_SECONDS = 1e-6


def parse_arguments() -> argparse.Namespace:
    parser = reporting.parser("table", __doc__, "order np.sort.*: large float64 C")
    parser.add_argument(
        "--sample", type=int, metavar="N", help="only so many variants of each function and size"
    )
    parser.add_argument("--seed", default="0", help="of the sample (default: 0)")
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
    return reporting.family_table([(v.family, ratio) for v, ratio in counted.items()])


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
    results = report.Results({})
    timings = reporting.timed(chosen(arguments), measure, ENGINES, arguments, results)
    totals = [
        "On 10,000 elements or more, without views, attributes and host steps:",
        family_table(timings),
        *losses(timings, tiny=False),
        *losses(timings, tiny=True),
    ]
    return reporting.finish(totals, ENGINES, results, arguments.output / "table.md")


if __name__ == "__main__":
    sys.exit(main())
