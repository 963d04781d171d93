"""Times each op of one table beside ONNX Runtime or eager PyTorch, and writes TABLE_ops.md."""

import re
import sys

from benchmarks import report, worker
from benchmarks.op_tables.cases import PEERS, Case, cases_of
from benchmarks.op_tables.timing import measure
from benchmarks.table import reporting
from benchmarks.table.reporting import LEAST_RATIO

SMALLEST = {
    table: Case(table, "", op, "r[:1]") for table, op in [("onnx", "Neg"), ("torch", "neg")]
}


def main() -> int:
    parser = reporting.parser("op_tables", __doc__, "spatial .*Pool")
    parser.add_argument("table", choices=PEERS)
    arguments = parser.parse_args()
    engines, results = ["cinn", PEERS[arguments.table]], report.Results({})
    chosen = [
        case
        for case in cases_of(arguments.table)
        if case.is_timed and re.search(arguments.only, f"{case.family} {case}")
    ]
    timings = reporting.timed(chosen, measure, engines, arguments, results)
    with worker.Worker() as process:
        overhead = max(process.run(measure, SMALLEST[arguments.table], 1, 0.1).excess, 0)
    ratios = {case: timing.ratio or 0 for case, timing in timings.items()}
    slower = [case for case in sorted(ratios, key=ratios.__getitem__) if ratios[case] < LEAST_RATIO]
    # A call costs up to twice as much where the work has filled the caches.
    behind = [case for case in slower if timings[case].excess > 2 * overhead]
    totals = [
        reporting.family_table([(case.family, ratio) for case, ratio in ratios.items()]),
        f"{len(slower)} of {len(ratios)} calls are under {LEAST_RATIO}x.",
        f"On one element, cinn takes {overhead * 1e6:.0f} microseconds more than its peer. "
        "These calls lose over twice that:",
        "\n".join([report.header(engines), *(report.row(timings[c], engines) for c in behind)]),
    ]
    path = arguments.output / f"{arguments.table}_ops.md"
    return reporting.finish(totals, engines, results, path)


if __name__ == "__main__":
    sys.exit(main())
