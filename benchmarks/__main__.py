"""Times cinn beside its peers, and writes results.md."""

import argparse
import contextlib
import sys
from pathlib import Path

from benchmarks import report, worker
from benchmarks.engines import ENGINES
from benchmarks.measure import measure
from benchmarks.workloads import WORKLOADS

OP_COUNTS = [1_000, 10_000]
MEMORY_WORKLOAD = "batch_norm_f16"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    choices = [*WORKLOADS, "large_programs"]
    parser.add_argument(
        "workloads", nargs="*", default=choices, help=f"any of: {', '.join(choices)}"
    )
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, help="turns for each engine (default: 5, or 1 alone)")
    parser.add_argument(
        "--seconds", type=float, default=0.2, help="length of a turn (default: 0.2)"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.workloads if name not in choices]:
        parser.error(f"unknown workload {unknown[0]}: expected any of {', '.join(choices)}")
    return arguments


def measure_scaling(workloads: list[str], results: report.Results) -> None:
    from benchmarks import scaling  # The peers can be timed without cinn.

    if "large_programs" in workloads:
        with worker.Worker() as process:
            process.run(scaling.compile_seconds, scaling.OPS_PER_LAYER)  # Starts LLVM.
            results.large_programs = {n: process.run(scaling.compile_seconds, n) for n in OP_COUNTS}
    if MEMORY_WORKLOAD in workloads:
        with worker.Worker() as process:
            results.memory[MEMORY_WORKLOAD] = process.run(scaling.memory_bytes, MEMORY_WORKLOAD)


def main() -> int:
    arguments = parse_arguments()
    engines = [engine for engine in ENGINES if engine in arguments.engines]
    rounds = arguments.rounds or (5 if len(engines) > 1 else 1)

    with contextlib.ExitStack() as stack:
        workers = {engine: stack.enter_context(worker.Worker()) for engine in engines}
        results = report.Results(
            {e: process.run(worker.version, e) for e, process in workers.items()}
        )
        print(report.header(engines), flush=True)
        for workload in filter(WORKLOADS.__contains__, arguments.workloads):
            results.measurements.append(measure(workload, workers, rounds, arguments.seconds))
            print(report.row(results.measurements[-1], engines), flush=True)
    if "cinn" in engines:
        measure_scaling(arguments.workloads, results)

    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "results.md").write_text(report.markdown(results))
    print(f"\n{report.summary(results)}\n\nWritten to {arguments.output}")
    return int(any(m.is_wrong("cinn") for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
