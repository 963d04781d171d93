"""Times training steps with their optimisers under torch.compile, and writes training.md."""

import contextlib
import sys
from functools import partial

import numpy as np

from benchmarks import options, report, worker
from benchmarks.measure import Measurement, compare
from benchmarks.training import engines
from benchmarks.training.engines import ENGINES
from benchmarks.training.models import TRAININGS

# Rounding carries a few units across the kinks of their ReLUs, which changes the gradients.
TOLERANCE = 2e-2


def measure(name: str, names: list[str], rounds: int, seconds: float) -> Measurement:
    arrays = TRAININGS[name].batch(np.random.default_rng(0))
    preparers = {engine: partial(engines.prepare, engine, name) for engine in names}
    measurement, exact = Measurement(name, TOLERANCE), engines.exact(name, arrays)
    with contextlib.ExitStack() as stack:
        workers = {engine: stack.enter_context(worker.Worker()) for engine in names}
        compare(measurement, preparers, arrays, exact, workers, rounds, seconds)
    measurement.compile_seconds = measurement.first_calls.get("cinn")
    return measurement


def main() -> int:
    arguments = options.parse("training", __doc__, TRAININGS, ENGINES, seconds=1)
    names = [engine for engine in ENGINES if engine in arguments.engines]
    peers = [engine for engine in names if engine != "cinn"] if "cinn" in names else []
    results = report.Results({})
    lines = [
        f"Median milliseconds per step on {report.machine()}. Compile is cinn's whole first step.",
        "",
        report.header(names, *(f"{peer} / cinn" for peer in peers)),
    ]
    print(*lines, sep="\n", flush=True)
    for name in filter(arguments.only.search, TRAININGS):
        m = measure(name, names, arguments.rounds, arguments.seconds)
        results.measurements.append(m)
        ratios = (f"{m.seconds[peer] / m.seconds['cinn']:.2f}x" for peer in peers)
        lines.append(report.row(m, names, *ratios))
        print(lines[-1], flush=True)
    summary = f"\n{report.summary(results)}\n"
    print(summary)
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "training.md").write_text("\n".join([*lines, summary]))
    return int(any(m.is_wrong("cinn") for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
