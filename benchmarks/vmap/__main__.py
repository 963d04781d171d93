"""Times cinn.vmap, alone and with cinn.grad in either order, beside the same under jax.jit."""

import argparse
import contextlib
import re
import sys
from functools import partial

from benchmarks import report, worker
from benchmarks.measure import Measurement, compare
from benchmarks.vmap.cases import CASES
from benchmarks.vmap.engines import ENGINES, exact

ROUNDS, TURN_SECONDS = 3, 0.15
TOLERANCE = 2e-3


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.vmap", description=__doc__)
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="of names")
    only = parser.parse_args().only
    results = report.Results({})
    print(f"Median milliseconds per call on {report.machine()}.\n")
    print(report.header(list(ENGINES), "xla first"))
    with contextlib.ExitStack() as stack:
        workers = {engine: stack.enter_context(worker.Worker()) for engine in ENGINES}
        for name in filter(only.search, CASES):
            arrays, m = CASES[name].arrays(), Measurement(name, TOLERANCE)
            preparers = {engine: partial(prepare, name) for engine, prepare in ENGINES.items()}
            wanted = workers["xla"].run(exact, name, arrays)
            compare(m, preparers, arrays, wanted, workers, ROUNDS, TURN_SECONDS)
            m.compile_seconds = m.first_calls["cinn"]
            results.measurements.append(m)
            print(
                report.row(m, list(ENGINES), report.milliseconds(m.first_calls["xla"])), flush=True
            )
    print("", report.summary(results), sep="\n")
    return int(any(m.is_wrong("cinn") for m in results.measurements))


if __name__ == "__main__":
    sys.exit(main())
