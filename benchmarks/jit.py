"""What `cinn.jit` costs: symbolic shapes, first calls and the import. Writes jit.md."""

import argparse
import contextlib
import inspect
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import cinn
from benchmarks import report, worker
from benchmarks.engines import Call, with_numpy
from benchmarks.engines.array_forms import ArrayForms
from benchmarks.measure import Measurement, compare
from benchmarks.workloads import WORKLOADS, Array

OTHER_MATRICES = [(128, 768), (1000, 1001), (16_384, 64), (16, 100_000), (65_536, 10), (200_000, 3)]
# The shapes of the first input that are timed beside the workload's own.
OTHER_SHAPES: dict[str, list[tuple[int, int]] | list[tuple[int, int, int, int]]] = {
    "masked_softmax": [(1, 12, 128, 128), (2, 12, 77, 77), (64, 12, 1, 512), (32, 12, 16, 16)],
    "residual_layer_norm": OTHER_MATRICES,
    "layer_norm_grad": OTHER_MATRICES,
    "log_sum_exp": OTHER_MATRICES,
}
SYMBOLIC_AXES = {"specialised": [], "leading axes": [-4, -3, -2], "every axis": [-4, -3, -2, -1]}
TIME_IMPORT = (
    "import time, numpy; start = time.perf_counter(); import cinn; "
    "print(time.perf_counter() - start)"
)


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def header(*names: str) -> str:
    return row(*names) + "\n" + row("---", *["--:"] * (len(names) - 1))


def resized(x: Array, shape: tuple[int, ...]) -> Array:
    """Along the axes that `x` does not broadcast."""
    return np.resize(x, np.where(np.equal(x.shape, 1), 1, shape[-x.ndim :]).tolist())


def prepare_symbolic(workload: str, axes: list[int], arrays: list[Array]) -> Call:
    form = getattr(ArrayForms(np), workload)
    dynamic = {
        name: {axis: f"d{-axis}" for axis in axes if -axis <= len(x.shape) and x.shape[axis] > 1}
        for name, x in zip(
            inspect.signature(form).parameters, WORKLOADS[workload].inputs, strict=True
        )
    }
    return partial(cinn.jit(form, dynamic=dynamic), *arrays)


def symbolic_table(rounds: int, seconds: float) -> Iterator[str]:
    yield "Specialised code's median milliseconds, and symbolic code's speed as a share of its.\n"
    yield header("workload", "shape", *SYMBOLIC_AXES)
    with contextlib.ExitStack() as stack:
        workers = {kind: stack.enter_context(worker.Worker()) for kind in SYMBOLIC_AXES}
        for workload, others in OTHER_SHAPES.items():
            drawn = WORKLOADS[workload].draw()
            preparers = {
                kind: partial(prepare_symbolic, workload, axes)
                for kind, axes in SYMBOLIC_AXES.items()
            }
            for shape in drawn[0].shape, *others:
                arrays = [resized(x, shape) for x in drawn]
                exact = with_numpy.prepare(workload, [x.astype(np.float64) for x in arrays])()
                m = Measurement(workload, WORKLOADS[workload].tolerance)
                compare(m, preparers, arrays, exact, workers, rounds, seconds)
                if any(map(m.is_wrong, workers)):
                    sys.exit(f"{workload} is wrong at {shape}: the errors are {m.errors}")
                specialised, *symbolic = m.seconds.values()
                shares = [f"{specialised / other:.2f}x" for other in symbolic]
                yield row(workload, list(shape), report.milliseconds(specialised), *shares)


def time_first_call(workload: str) -> list[float]:
    """The seconds to decorate, and from then until the code is ready and until the results are."""
    arrays = [np.ones(x.shape, x.dtype) for x in WORKLOADS[workload].inputs]
    before = time.perf_counter()
    function = cinn.jit(getattr(ArrayForms(np), workload))
    start = time.perf_counter()
    function.compile(*arrays)
    ready = time.perf_counter()
    results = function(*arrays)  # noqa: F841 (freeing them is no part of the call)
    return [start - before, ready - start, time.perf_counter() - start]


def first_call_table(rounds: int) -> Iterator[str]:
    def in_new_process(workload: str, folder: str) -> list[float]:
        with worker.Worker(folder) as process:
            return process.run(time_first_call, workload)

    def cold_then_warm(workload: str) -> list[float]:
        with tempfile.TemporaryDirectory() as folder:
            return in_new_process(workload, folder) + in_new_process(workload, folder)[1:]

    yield (
        "Median milliseconds in a new process. Its first decorator imports the tracer. The first "
        "call is then timed with an empty and with a warm disk cache, until its code is ready and "
        "until it ends, which takes in the kernels and the results' page faults.\n"
    )
    yield header("workload", "decorator", "cold: ready", "cold: call", "warm: ready", "warm: call")
    medians = []
    for workload in WORKLOADS:
        medians.append(np.median([cold_then_warm(workload) for _ in range(rounds)], axis=0))
        yield row(workload, *map(report.milliseconds, medians[-1]))
    yield row("**median**", *map(report.milliseconds, np.median(medians, axis=0)))
    yield row("**worst**", *map(report.milliseconds, np.max(medians, axis=0)))


def import_time(rounds: int) -> Iterator[str]:
    command = [sys.executable, "-c", TIME_IMPORT]
    seconds = statistics.median(float(subprocess.check_output(command)) for _ in range(rounds))
    yield f"`import cinn` adds {report.milliseconds(seconds)} ms to `import numpy`."


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.jit", description=__doc__)
    parts = ["symbolic", "first_call", "import"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--rounds", type=int, default=3, help="turns or processes (default: 3)")
    parser.add_argument("--seconds", type=float, default=0.1, help="of a turn (default: 0.1)")
    arguments = parser.parse_args()

    tables = {
        "symbolic": symbolic_table(arguments.rounds, arguments.seconds),
        "first_call": first_call_table(arguments.rounds),
        "import": import_time(arguments.rounds),
    }
    arguments.output.mkdir(parents=True, exist_ok=True)
    with (arguments.output / "jit.md").open("w") as file:

        def show(text: str) -> None:
            for stream in sys.stdout, file:
                print(text, file=stream, flush=True)

        show(f"On {report.machine()}.")
        for part in arguments.parts:
            show(f"\n## {part}\n")
            for line in tables[part]:
                show(line)


if __name__ == "__main__":
    main()
