"""Times ordinary programs under cinn.jit beside NumPy and Numba, and writes programs.md."""

import argparse
import importlib.util
import os
import re
import signal
import statistics
import sys
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

from benchmarks import report, worker
from benchmarks.programs import engines
from benchmarks.programs.cases import CASES
from benchmarks.programs.engines import Timing

TWINS = ["serial", "parallel"]
COLUMNS = ["numpy", "numba", "cinn", "best / cinn", "numpy / cinn", "cinn first", "numba first"]


@dataclass
class Row:
    name: str
    timings: dict[str, Timing]  # They are by engine, and each twin is an engine.

    def fastest(self, *names: str) -> str | None:
        right = [n for n in names if n in self.timings and not self.timings[n].failure]
        return min(right, key=lambda name: self.timings[name].seconds, default=None)

    def ratio(self, *peers: str) -> float | None:
        """Above 1, cinn is faster than all of these peers."""
        peer = self.fastest(*peers)
        if peer is None or self.fastest("cinn") is None:
            return None
        return self.timings[peer].seconds / self.timings["cinn"].seconds

    def first_call(self, *names: str) -> float | None:
        name = self.fastest(*names)
        return self.timings[name].first_call if name else None

    def time_cell(self, engine: str) -> str:
        if (timing := self.timings.get(engine)) is None:
            return "-"
        return timing.failure or report.milliseconds(timing.seconds) + " p" * (engine == "parallel")

    def cells(self) -> list[str]:
        return [
            *map(self.time_cell, ["numpy", self.fastest(*TWINS) or "serial", "cinn"]),
            *(
                f"{r:.2f}x" if r else "-"
                for r in [self.ratio("numpy", *TWINS), self.ratio("numpy")]
            ),
            *map(report.milliseconds, [self.first_call("cinn"), self.first_call(*TWINS)]),
        ]


def line(name: str, cells: list[str]) -> str:
    return f"| {name:<21} | " + " | ".join(f"{cell:>12}" for cell in cells) + " |"


def measure(name: str, names: list[str], large: bool, calls: int, timeout: float) -> Row:
    """Each engine gets a new process, so its caches are cold and a crash harms nothing else."""
    with worker.Worker() as process:
        expected = process.run(engines.expected_outcome, name, large)
    row = Row(name, {})
    for engine in names:
        with worker.Worker() as process:
            pid = process.run(os.getpid)
            future = process.submit(engines.measure, engine, name, large, calls, expected)
            try:
                timing = future.result(timeout)
            except TimeoutError:
                os.kill(pid, signal.SIGKILL)
                timing = Timing(failure="timed out", reason=f"no result in {timeout:g} s")
            except BrokenProcessPool:
                timing = Timing(failure="crashed", reason="the process died")
        if timing:
            row.timings[engine] = timing
    return row


def summary(rows: list[Row]) -> list[str]:
    lines = []
    if tried := [row for row in rows if "cinn" in row.timings]:
        right = sum(not row.timings["cinn"].failure for row in tried)
        lines.append(f"cinn runs {right} of {len(tried)} correctly. Only these count below.")
    for title, peers in [("the fastest peer", ["numpy", *TWINS]), ("NumPy", ["numpy"])]:
        if ratios := {row.name: ratio for row in rows if (ratio := row.ratio(*peers))}:
            lowest = min(ratios, key=ratios.__getitem__)
            lines.append(
                f"Against {title}: geometric mean "
                f"{statistics.geometric_mean(ratios.values()):.2f}x, median "
                f"{statistics.median(ratios.values()):.2f}x, "
                f"lowest {ratios[lowest]:.2f}x ({lowest})."
            )
    for title, names in [("cinn", ["cinn"]), ("Numba", TWINS)]:
        if firsts := [first for row in rows if (first := row.first_call(*names))]:
            median = report.milliseconds(statistics.median(firsts))
            longest = report.milliseconds(max(firsts))
            lines.append(f"First call of {title}: median {median} ms, longest {longest} ms.")
    for row in rows:
        for engine, timing in row.timings.items():
            if timing.failure:
                who = f"{engine} twin" if engine in TWINS else engine
                lines.append(f"{row.name}, {who}, {timing.failure}: {timing.reason}")
    return [f"- {text}" for text in lines]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.programs", description=__doc__)
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="of names")
    parser.add_argument("--skip", nargs="+", choices=["numba", "cinn"], default=[])
    parser.add_argument("--small", action="store_true", help="use the inputs of the tests")
    parser.add_argument("--calls", type=int, default=3, help="after the first (default: 3)")
    parser.add_argument("--timeout", type=float, default=120, help="of an engine (default: 120 s)")
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    arguments = parser.parse_args()
    cases = [case for case in CASES if arguments.only.search(case.name)]
    if not cases:
        parser.error(f"no program matches {arguments.only.pattern!r}")
    if arguments.calls < 1:
        parser.error("--calls must be at least 1")
    if "numba" not in arguments.skip and importlib.util.find_spec("numba") is None:
        parser.error("Numba is not installed: install it, or pass --skip numba")
    names = ["numpy"]
    names += [] if "numba" in arguments.skip else TWINS
    names += [] if "cinn" in arguments.skip else ["cinn"]
    arguments.output.mkdir(parents=True, exist_ok=True)

    say = report.Page(arguments.output / "programs.md").say
    say(
        f"Median milliseconds per call on {report.machine()}. Numba's is its faster twin, marked p "
        "if that is the parallel one. A first call compiles with cold caches, and then runs.",
        "",
    )
    if (load := report.busy_cores()) > report.BUSY_LOAD:
        say(f"The machine was busy (load {load:.1f}), so these times may be far too long.", "")
    say(line("program", COLUMNS), line("-" * 21, ["-" * 11 + ":"] * len(COLUMNS)))
    rows = []
    for case in cases:
        row = measure(case.name, names, not arguments.small, arguments.calls, arguments.timeout)
        rows.append(row)
        say(line(row.name, row.cells()))
    say("", *summary(rows))
    return int(any(timing.failure for row in rows for timing in row.timings.values()))


if __name__ == "__main__":
    sys.exit(main())
