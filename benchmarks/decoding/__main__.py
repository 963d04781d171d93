"""Times SmolLM2's tokens and prompts beside the peers, and writes decoding.md.

It downloads the model, and makes the files that it lacks.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import report, worker
from benchmarks.decoding import engines, files
from benchmarks.decoding.engines import ENGINES
from benchmarks.engines import streaming
from benchmarks.measure import Measurement, median_times
from benchmarks.quantized.files import distance
from benchmarks.workloads import Array

# The tokens in the cache, and those of the timed call.
STEPS = {"token after 16": (16, 1), "token after 500": (500, 1), "prompt of 500": (0, 500)}
# One token's distance from float32 varies widely among right engines, and that of a prompt little.
TIMES_ONNX_RUNTIMES_DISTANCE = {1: 2.0, 500: 1.1}
ROUNDING = 1e-4


def first_results(
    process: worker.Worker, engine: str, file: Path, ids: Array, step: str
) -> worker.FirstCall:
    context, count = STEPS[step]
    prepare = partial(engines.prepare, engine, file, context)
    return process.run(worker.prepare, prepare, [ids[: context + count]], True)


def measure(
    precision: str, file: Path, ids: Array, exact: dict[str, Array], rounds: int, seconds: float
) -> Iterator[Measurement]:
    """Its errors are distances from the float32 model."""
    with contextlib.ExitStack() as stack:
        workers = {e: stack.enter_context(worker.Worker()) for e in (*ENGINES, "streaming")}
        refusals: dict[str, str] = {}
        for step, (context, count) in STEPS.items():
            m = Measurement(f"{precision}, {step}", ROUNDING)
            for engine in (engine for engine in ENGINES if engine not in refusals):
                try:
                    first = first_results(workers[engine], engine, file, ids, step)
                except NotImplementedError as error:
                    if engine != "openvino":
                        raise
                    refusals[engine] = m.unsupported[engine] = str(error)
                    continue
                m.errors[engine] = distance(first.results[0], exact[step])
                if engine == "cinn" and step == next(iter(STEPS)):
                    m.compile_seconds = first.prepare_seconds
            m.tolerance += TIMES_ONNX_RUNTIMES_DISTANCE[count] * m.errors["onnxruntime"]
            if m.is_wrong("openvino"):
                m.unsupported["openvino"] = f"it is {m.errors.pop('openvino'):.2g} from float32"
            timed = {engine: workers[engine] for engine in m.errors}
            if count == 1:
                reading = partial(streaming.reading, files.bytes_for_a_token(file, context))
                timed["streaming"] = workers["streaming"]
                timed["streaming"].run(worker.prepare, reading, [], False)
            # A turn has at least three calls, and those of a prompt are long.
            m.seconds = median_times(timed, rounds if count == 1 else 1, seconds)
            yield m


def row(m: Measurement) -> str:
    ours, streamed = m.seconds["cinn"], m.seconds.get("streaming")
    cells = [f"{1 / ours:.0f}", f"{streamed / ours:.0%}"] if streamed else ["-", "-"]
    distances = (f"{m.errors[engine]:.3g}" for engine in ("cinn", "onnxruntime"))
    return report.row(m, [*ENGINES, "streaming"], *cells, *distances)


def start_row(precision: str, file: Path, ids: Array) -> str:
    def started(engine: str, cache_folder: str = "") -> tuple[float, int]:
        with worker.Worker(cache_folder, warm_allocator=False) as process:
            return process.run(engines.first_token, engine, file, ids)

    with tempfile.TemporaryDirectory() as folder:
        cold, peak = started("cinn", folder)
        warm = statistics.median(started("cinn", folder)[0] for _ in range(3))
    theirs, their_peak = started("onnxruntime")
    times = f"{cold:.2f} | {warm:.2f} | {theirs:.2f}"
    peaks = f"{peak / 1e6:.0f} | {their_peak / 1e6:.0f} | {peak / their_peak:.2f}"
    return f"| {precision} | {times} | {peaks} |"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.decoding", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=files.PRECISIONS, default=files.PRECISIONS)
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each engine (default: 3)")
    parser.add_argument("--seconds", type=float, default=0.3, help="of a turn (default: 0.3)")
    arguments = parser.parse_args()
    file_of = partial(files.file_of, folder=arguments.output / "onnx")
    with worker.Worker() as process:
        paths = {precision: process.run(file_of, precision) for precision in arguments.only}
        original = process.run(file_of, "float32")
        ids = process.run(files.sample_tokens, original)
        exact = {
            s: first_results(process, "onnxruntime", original, ids, s).results[0] for s in STEPS
        }

    say = report.Page(arguments.output / "decoding.md").say
    results = report.Results({})
    say(f"Median milliseconds per call on {report.machine()}.")
    say("Streaming only reads the bytes that a token needs, and the share is its time over cinn's.")
    say("A distance is the norm of the difference from the float32 model, over that of its result.")
    more = "tokens/s", "bandwidth share", "cinn's distance", "ONNX Runtime's"
    say("", report.header([*ENGINES, "streaming"], *more))
    for precision, file in paths.items():
        for m in measure(precision, file, ids, exact, arguments.rounds, arguments.seconds):
            results.measurements.append(m)
            say(row(m))
    say("", report.summary(results), "")
    say(
        "Seconds to the token after a prompt of 16, with imports, and the process's peak megabytes."
    )
    say(
        "",
        "| File | cinn, cold | With its disk cache | ONNX Runtime | cinn | ONNX Runtime | Ratio |",
    )
    say("|---|--:|--:|--:|--:|--:|--:|")
    for precision, file in paths.items():
        say(start_row(precision, file, ids[:16]))
    return int(any(m.is_wrong("cinn") for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
