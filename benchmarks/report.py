"""The results as Markdown."""

import os
import platform
import re
import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measure import Measurement

BUSY_LOAD = 0.5


def busy_cores(seconds: float = 0.3) -> float:
    """How many are at work now. The load average would still count the benchmark before this."""

    def busy_seconds() -> float:
        user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
        return (user + nice + system) / os.sysconf("SC_CLK_TCK")

    before = busy_seconds()
    time.sleep(seconds)
    return (busy_seconds() - before) / seconds


@dataclass
class Results:
    versions: dict[str, str]  # By engine, in the order of the columns.
    measurements: list[Measurement] = field(default_factory=list)
    large_programs: dict[int, float] = field(default_factory=dict)  # Compile seconds, by op count.
    memory: dict[str, tuple[int, int]] = field(default_factory=dict)  # Bytes passed, and beyond.
    load: float = field(default_factory=busy_cores)  # Before the run.

    @property
    def ratios(self) -> dict[str, float]:
        return {m.workload: m.ratio for m in self.measurements if m.ratio}


class Page:
    """Lines that are printed as they come, and are also kept in a file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: list[str] = []

    def say(self, *lines: str) -> None:
        print(*lines, sep="\n", flush=True)
        self._lines += lines
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text("\n".join([*self._lines, ""]))


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e3:.3g}" if seconds < 0.1 else f"{seconds * 1e3:,.0f}"


def machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else platform.machine()}"


def _line(cells: list[str]) -> str:
    return f"| {cells[0]:<19} | " + " | ".join(f"{cell:>11}" for cell in cells[1:]) + " |"


def header(engines: list[str], *more: str) -> str:
    names = ["workload", *engines, "ratio", "compile", *more]
    return _line(names) + "\n" + _line(["-" * 19] + ["-" * 10 + ":"] * (len(names) - 1))


def row(m: Measurement, engines: list[str], *more: str) -> str:
    def cell(engine: str) -> str:
        text = milliseconds(m.seconds.get(engine)) + " (wrong)" * m.is_wrong(engine)
        return f"**{text}**" if engine == m.fastest_peer else text

    ratio = f"{m.ratio:.2f}x" if m.ratio else "-"
    return _line([m.workload, *map(cell, engines), ratio, milliseconds(m.compile_seconds), *more])


def summary(results: Results) -> str:
    lines = []
    if results.load > BUSY_LOAD:
        lines.append(
            f"The machine was busy (load {results.load:.1f}). Threads that wait for each other "
            "then lose whole time slices, so these times may be far too long."
        )
    if ratios := results.ratios:
        worst = min(ratios, key=ratios.__getitem__)
        mean, median = (
            statistics.geometric_mean(ratios.values()),
            statistics.median(ratios.values()),
        )
        lines.append(
            f"Against the fastest peer: geometric mean {mean:.2f}x, median {median:.2f}x, "
            f"worst {ratios[worst]:.2f}x ({worst})."
        )
    if compiles := [m.compile_seconds for m in results.measurements if m.compile_seconds]:
        lines.append(f"Median compile time: {milliseconds(statistics.median(compiles))} ms.")
    if results.large_programs:
        (few, short), (many, long) = results.large_programs.items()
        lines.append(
            f"Compiling {few:,} ops takes {milliseconds(short)} ms, and {many:,} ops "
            f"{milliseconds(long)} ms: {long / short:.1f} times as long."
        )
    for workload, (passed, beyond) in results.memory.items():
        lines.append(
            f"{workload} allocates {beyond / 1e6:.2f} MB beyond its {passed / 1e6:.0f} MB "
            f"of input and output ({beyond / passed:.2%})."
        )
    for m in results.measurements:
        lines += [
            f"{engine} cannot run {m.workload}: {why}" for engine, why in m.unsupported.items()
        ]
        lines += [
            f"{engine} is off by {error:.1e} of the largest value on {m.workload}."
            for engine, error in m.errors.items()
            if m.is_wrong(engine)
        ]
    return "\n".join(f"- {line}" for line in lines)


def markdown(results: Results) -> str:
    engines = list(results.versions)
    paragraphs = [
        "# Fused kernels",
        f"Median milliseconds per call on {machine()}. The fastest peer is in bold, and the "
        "ratio is its time over cinn's. Streaming is a threaded loop that only reads and writes "
        "the same bytes. Compile is cinn's time to trace and compile the function.",
        "\n".join([header(engines), *(row(m, engines) for m in results.measurements)]),
        summary(results),
        "Versions: "
        + ", ".join(f"{engine} {version}" for engine, version in results.versions.items())
        + ".",
    ]
    return "\n\n".join(paragraphs) + "\n"
