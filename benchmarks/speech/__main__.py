"""Times Piper, Kokoro and an LSTM beside ONNX Runtime, and writes speech.md. It downloads them."""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import report, worker
from benchmarks.measure import Measurement, compare
from benchmarks.speech import engines
from benchmarks.speech.engines import ENGINES, MODELS

TOLERANCE = 1e-3


def measure(name: str, rounds: int, seconds: float) -> Iterator[tuple[Measurement, list[float]]]:
    """Each size, with the seconds that the engines took to load the model once for all."""
    model = MODELS[name]
    with contextlib.ExitStack() as stack:
        workers = {engine: stack.enter_context(worker.Worker()) for engine in ENGINES}
        loads = [workers[engine].run(engines.load, engine, name) for engine in ENGINES]
        for size in model.sizes:
            feed = model.feed(size)
            prepare, arrays = partial(engines.prepare, name, list(feed)), list(feed.values())
            expected = workers["onnxruntime"].run(worker.prepare, prepare, arrays, True).results
            measurement = Measurement(f"{name}, {size} {model.unit}", TOLERANCE)
            preparers = dict.fromkeys(ENGINES, prepare)
            compare(measurement, preparers, arrays, expected, workers, rounds, seconds)
            measurement.compile_seconds = loads[0] if size == model.sizes[0] else None
            yield measurement, loads


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.speech", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each engine (default: 3)")
    parser.add_argument("--seconds", type=float, default=0.5, help="of a turn (default: 0.5)")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)

    say = report.Page(arguments.output / "speech.md").say
    results = report.Results({})
    say(f"Median milliseconds per call on {report.machine()}.", "")
    say(report.header(ENGINES, "peer's load"))
    for name in arguments.only:
        for measurement, loads in measure(name, arguments.rounds, arguments.seconds):
            results.measurements.append(measurement)
            load = measurement.compile_seconds and loads[1]
            say(report.row(measurement, ENGINES, report.milliseconds(load)))
    say("", report.summary(results))
    return int(any(m.is_wrong("cinn") for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
