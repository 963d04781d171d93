"""Times quantised and optimised files beside the peers, and writes quantized.md.

It downloads or makes the files that it lacks.
"""

import argparse
import contextlib
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import report, worker
from benchmarks.measure import Measurement, median_times
from benchmarks.quantized import engines
from benchmarks.quantized.engines import ENGINES
from benchmarks.quantized.files import FILES, paths_of

# Quantising magnifies last bits, so one result's distance from float32 varies among right engines.
TIMES_ONNX_RUNTIMES_DISTANCE = 1.5
ROUNDING = 1e-5
ROUNDING_OF_DURATIONS = 0.1


def measure(
    name: str, file: Path, original: Path, rounds: int, seconds: float
) -> Iterator[Measurement]:
    """Each size. Its errors are distances from the float32 model."""
    case = FILES[name]
    rounding = ROUNDING if case.is_repeatable else ROUNDING_OF_DURATIONS
    feeds = [case.feed(*size) for size in case.sizes]
    with worker.Worker() as process:
        exacts = process.run(engines.first_outputs, original, feeds)
    with contextlib.ExitStack() as stack:
        workers = {engine: stack.enter_context(worker.Worker()) for engine in ENGINES}
        for size, feed, exact in zip(case.sizes, feeds, exacts, strict=True):
            m = Measurement(f"{name}, {' x '.join(map(str, size))}", rounding)
            for engine, process in workers.items():
                prepare = partial(engines.prepare, engine, file, list(feed))
                try:
                    first = process.run(worker.prepare, prepare, list(feed.values()), True)
                except NotImplementedError as error:
                    if engine != "openvino":
                        raise
                    m.unsupported[engine] = str(error)
                    continue
                m.errors[engine] = case.distance(first.results[0], exact)
                if engine == "cinn" and size == case.sizes[0]:
                    m.compile_seconds = first.prepare_seconds
            m.tolerance += TIMES_ONNX_RUNTIMES_DISTANCE * m.errors["onnxruntime"]
            if m.is_wrong("openvino"):
                m.unsupported["openvino"] = f"it is {m.errors.pop('openvino'):.2g} from float32"
            m.seconds = median_times({e: workers[e] for e in m.errors}, rounds, seconds)
            yield m


def memory_row(name: str, file: Path) -> str:
    feed, peaks = FILES[name].feed(*FILES[name].sizes[-1]), []
    for engine in "cinn", "onnxruntime":
        with worker.Worker(warm_allocator=False) as process:
            peaks.append(process.run(engines.peak_memory, engine, file, feed))
    cells = " | ".join(f"{peak / 1e6:.0f} ({rise / 1e6:.0f})" for peak, rise in peaks)
    ratio = peaks[0][0] / peaks[1][0]
    return f"| {name} | {file.stat().st_size / 1e6:.0f} | {cells} | {ratio:.2f} |"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.quantized", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(FILES), default=list(FILES))
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each engine (default: 3)")
    parser.add_argument("--seconds", type=float, default=0.5, help="of a turn (default: 0.5)")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    with worker.Worker(warm_allocator=False) as process:
        paths = {n: process.run(paths_of, n, arguments.output / "onnx") for n in arguments.only}

    say = report.Page(arguments.output / "quantized.md").say
    results = report.Results({})
    ratios: dict[str, list[float]] = {}
    say(f"Median milliseconds per call on {report.machine()}.")
    say("A distance is the norm of the difference from the float32 model, over that of its result.")
    say("For Kokoro it is that of the sound's length.")
    say("", report.header(ENGINES, "cinn's distance", "ONNX Runtime's"))
    for name, (file, original) in paths.items():
        for m in measure(name, file, original, arguments.rounds, arguments.seconds):
            results.measurements.append(m)
            ratios.setdefault(FILES[name].group, []).append(results.ratios[m.workload])
            say(report.row(m, ENGINES, *(f"{m.errors[e]:.3g}" for e in ("cinn", "onnxruntime"))))
    say("", report.summary(results))
    for group, each in ratios.items():
        mean = statistics.geometric_mean(each)
        say(f"- The {group} files: geometric mean {mean:.2f}x, worst {min(each):.2f}x.")
    say("", "Peak megabytes of a new process up to its first result, and the rise after imports.")
    say("", "| File | Its size | cinn | ONNX Runtime | cinn's over ONNX Runtime's |")
    say("|---|--:|--:|--:|--:|")
    for name, (file, _) in paths.items():
        say(memory_row(name, file))
    return int(any(m.is_wrong("cinn") for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
