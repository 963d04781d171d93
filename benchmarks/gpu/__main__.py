"""Times cinn beside its peers on a GPU, and writes a table for each dtype."""

import argparse
import os
import statistics
import sys
from pathlib import Path
from typing import TextIO

import torch

from benchmarks import report
from benchmarks.gpu.engines import ENGINES, versions
from benchmarks.gpu.measure import (
    OVERHEAD_WORKLOAD,
    Effort,
    GpuMeasurement,
    copy_bandwidth,
    measure,
)
from benchmarks.workloads import DTYPES, GPU_WORKLOADS

TINY = Effort(rounds=1, calls=2, overhead_calls=2, copied_bytes=2**20)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    names = ", ".join(GPU_WORKLOADS)
    parser.add_argument("workloads", nargs="*", help=f"any of: {names}")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument(
        "--tiny", action="store_true", help="a few small calls, to see that it runs"
    )
    arguments = parser.parse_args()
    if not arguments.workloads:
        arguments.workloads = [OVERHEAD_WORKLOAD] if arguments.tiny else [*GPU_WORKLOADS]
    if unknown := [name for name in arguments.workloads if name not in GPU_WORKLOADS]:
        parser.error(f"unknown workload {unknown[0]}: expected any of {names}")
    if not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU: run this on a machine with one, and a CUDA build of it")
    return arguments


def share_of_copy(m: GpuMeasurement, bandwidth: float) -> float | None:
    if "cinn" not in m.seconds or m.workload == OVERHEAD_WORKLOAD:
        return None
    return m.bytes_moved / m.seconds["cinn"] / bandwidth


def summary(measurements: list[GpuMeasurement], bandwidth: float) -> str:
    lines = []
    if shares := {m.workload: s for m in measurements if (s := share_of_copy(m, bandwidth))}:
        worst = min(shares, key=shares.__getitem__)
        lines.append(
            f"- Of a copy's bandwidth: median {statistics.median(shares.values()):.0%}, "
            f"worst {shares[worst]:.0%} ({worst})."
        )
    for m in filter(lambda m: m.overhead, measurements):
        times = ", ".join(f"{engine} {1e6 * wall:.1f} us" for engine, wall in m.overhead.items())
        lines.append(f"- Wall time per call of {m.workload}: {times}.")
    # The load is that of the peers' compilers, and does not hold up the device.
    return "\n".join([*lines, report.summary(report.Results({}, [*measurements], load=0))])


def show(file: TextIO, text: str) -> None:
    """At once, so that a run which is cut short leaves what it has measured."""
    for stream in (sys.stdout, file):
        print(text, file=stream, flush=True)


def main() -> int:
    arguments = parse_arguments()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Or XLA takes most of the memory.
    os.environ["CINN_CACHE_DIR"] = ""  # A disk cache would hide the compile time.
    engines = [engine for engine in ENGINES if engine in arguments.engines]
    arguments.output.mkdir(parents=True, exist_ok=True)
    effort = TINY if arguments.tiny else Effort()
    bandwidth = copy_bandwidth(effort)
    is_wrong = False
    for dtype in arguments.dtypes:
        with (arguments.output / f"gpu_{dtype}.md").open("w") as file:
            show(
                file,
                f"# Fused kernels in {dtype}\n\nMedian milliseconds per call on "
                f"{torch.cuda.get_device_name()}, where a copy reads and writes "
                f"{bandwidth / 1e9:,.0f} GB/s. The ratio is the fastest peer's time over cinn's. "
                f"Versions: {versions(engines)}.\n\n{report.header(engines, 'of a copy')}",
            )
            measurements = []
            for workload in arguments.workloads:
                measurements.append(measure(workload, dtype, engines, effort))
                share = share_of_copy(measurements[-1], bandwidth)
                show(file, report.row(measurements[-1], engines, f"{share:.0%}" if share else "-"))
            show(file, f"\n{summary(measurements, bandwidth)}\n")
        is_wrong |= any(m.is_wrong("cinn") for m in measurements)
    return int(is_wrong)


if __name__ == "__main__":
    sys.exit(main())
