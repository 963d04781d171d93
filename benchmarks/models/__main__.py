"""Times pretrained models beside the peers, and writes models.md. It downloads and exports them."""

import argparse
import contextlib
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import report, worker
from benchmarks.measure import Measurement, compare
from benchmarks.models import engines, peak
from benchmarks.models.engines import ENGINES
from benchmarks.models.pretrained import MODELS

TOLERANCE = 1e-4
FIRST_RESULTS = 3
USUAL = ["all-MiniLM-L6-v2", "distilgpt2", "resnet-50", "whisper-tiny"]


def first_result(engine: str, model: str, file: Path) -> list[float]:
    """The medians over a few new processes."""
    samples = []
    for _ in range(FIRST_RESULTS):
        with worker.Worker(warm_allocator=False) as process:
            samples.append(process.run(engines.first_result, engine, MODELS[model].feed(), file))
    return list(map(statistics.median, zip(*samples, strict=True)))


def loading_row(model: str, form: str, file: Path) -> str:
    weights = sum(part.stat().st_size for part in file.parent.glob(f"{file.name}*"))
    results = [first_result(engine, model, file) for engine in ("cinn", "onnxruntime")]
    cells = [f"{load:.2f} + {run:.2f} s | {size / 1e6:.0f} MB" for load, run, size in results]
    return f"| {model} | {weights / 1e6:.0f} MB, {form} | {' | '.join(cells)} |"


def measure(model: str, file: Path, rounds: int, seconds: float) -> Measurement:
    with worker.Worker() as process:
        exact = process.run(engines.export, model, file)
    measurement, arrays = Measurement(model, TOLERANCE), list(MODELS[model].feed().values())
    preparers = {engine: partial(engines.prepare, engine, model, file) for engine in ENGINES}
    with contextlib.ExitStack() as stack:
        workers = {engine: stack.enter_context(worker.Worker()) for engine in ENGINES}
        compare(measurement, preparers, arrays, [exact], workers, rounds, seconds)
    return measurement


def shares_row(m: Measurement, most_per_second: float) -> str:
    with worker.Worker() as process:
        operations = process.run(peak.operations_of, m.workload)
    share = operations / m.seconds["cinn"] / most_per_second
    eager, inductor = (m.seconds[peer] / m.seconds["cinn_torch"] for peer in ("eager", "inductor"))
    return f"| {m.workload} | {share:.0%} | {eager:.2f} | {inductor:.2f} |"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.models", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(MODELS), default=USUAL)
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each engine (default: 5)")
    parser.add_argument("--seconds", type=float, default=0.5, help="of a turn (default: 0.5)")
    arguments = parser.parse_args()
    (folder := arguments.output / "onnx").mkdir(parents=True, exist_ok=True)
    files = {model: folder / f"{model}.onnx" for model in arguments.only}

    say = report.Page(arguments.output / "models.md").say
    results = report.Results({})
    say(f"Median milliseconds per call on {report.machine()}.", "", report.header(ENGINES))
    for model, file in files.items():
        results.measurements.append(measure(model, file, arguments.rounds, arguments.seconds))
        say(report.row(results.measurements[-1], ENGINES))
    with worker.Worker() as process:
        most = process.run(peak.operations_per_second)
    say("", report.summary(results), f"- The processor's peak is {most / 1e9:.0f} GFLOP/s.", "")
    say("| Model | cinn's share of the peak | Eager's time over cinn_torch's | Inductor's |")
    say("|---|--:|--:|--:|", *(shares_row(m, most) for m in results.measurements), "")
    say("| Model | Weights | cinn's import + first result | Its peak | ONNX Runtime's | Its peak |")
    say("|---|--:|--:|--:|--:|--:|")
    for model, file in files.items():
        say(loading_row(model, "external", file))
        with tempfile.NamedTemporaryFile(suffix=".onnx") as whole, worker.Worker() as process:
            process.run(engines.save_as_one_file, file, Path(whole.name))
            say(loading_row(model, "inside", Path(whole.name)))
    return int(any(m.is_wrong("cinn") or m.is_wrong("cinn_torch") for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
