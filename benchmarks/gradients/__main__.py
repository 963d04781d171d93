"""Times cinn.value_and_grad on ten losses beside JAX and PyTorch, and writes gradients.md."""

import contextlib
import statistics
import sys
from functools import partial

import numpy as np

from benchmarks import options, report, worker
from benchmarks.gradients import engines
from benchmarks.gradients.cases import CASES
from benchmarks.gradients.engines import ENGINES
from benchmarks.measure import Measurement, compare

# In float32, rounding may carry a unit across the kink of a ReLU, which changes the gradients.
TOLERANCES = {"float32": 2e-3, "float64": 1e-9}


def measure(
    name: str, workers: dict[str, worker.Worker], rounds: int, seconds: float
) -> Measurement:
    parameters, data = CASES[name](np.random.default_rng(0), True)
    count, arrays = len(parameters), parameters + data
    exact = engines.exact(name, count, arrays)
    preparers = {engine: partial(engines.prepare, engine, name, count) for engine in workers}
    measurement = Measurement(name, TOLERANCES[arrays[0].dtype.name])
    compare(measurement, preparers, arrays, exact, workers, rounds, seconds)
    measurement.compile_seconds = measurement.first_calls.get("cinn")
    return measurement


def first_calls(measurements: list[Measurement]) -> str:
    shares = {m.workload: m.first_calls["cinn"] / m.first_calls["xla"] for m in measurements}
    worst = max(shares, key=shares.__getitem__)
    return (
        f"- cinn's first call over JAX's: median {statistics.median(shares.values()):.2f}, "
        f"worst {shares[worst]:.2f} ({worst})."
    )


def main() -> int:
    arguments = options.parse("gradients", __doc__, CASES, ENGINES, seconds=0.2)
    names = [engine for engine in ENGINES if engine in arguments.engines]
    results = report.Results({})
    lines = [
        f"Median milliseconds for a value and its gradients on {report.machine()}. The last two "
        "columns are the first calls of cinn and of JAX, which trace, compile and run.",
        "",
        report.header(names, "xla first"),
    ]
    print(*lines, sep="\n", flush=True)
    with contextlib.ExitStack() as stack:
        workers = {engine: stack.enter_context(worker.Worker()) for engine in names}
        for engine, process in workers.items():
            process.run(engines.warm_up, engine)
        for name in filter(arguments.only.search, CASES):
            m = measure(name, workers, arguments.rounds, arguments.seconds)
            results.measurements.append(m)
            lines.append(report.row(m, names, report.milliseconds(m.first_calls.get("xla"))))
            print(lines[-1], flush=True)
    totals = ["", report.summary(results)]
    if {"cinn", "xla"} <= set(names):
        totals.append(first_calls(results.measurements))
    print(*totals, sep="\n")
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "gradients.md").write_text("\n".join([*lines, *totals, ""]))
    return int(any(m.is_wrong("cinn") for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
