"""Times programs with loops, built with the builder, beside the same loops in C."""

import argparse
import ctypes
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import cinn
from benchmarks import native
from cinn.frontend import Dim, NetBuilder, Variable

C_FLAGS = ["-O3", "-march=native", "-ffp-contract=off"]
ROUNDS = 15


def lu(b: NetBuilder, a: Variable) -> Any:
    """Without pivots, one row at a time."""
    n = a.shape()[0]

    def eliminate_below(k: Dim, a: Variable) -> Any:
        def eliminate(i: Dim, a: Variable) -> Any:
            factor = b.divide(b.pick(a, [i, k]), b.pick(a, [k, k]))
            a = b.update(a, [i, k], factor)
            row, pivot_row = (b.slice(b.pick(a, [r]), [0], [k + 1], [n]) for r in (i, k))
            return b.update(a, [i, k + 1], b.subtract(row, b.multiply(factor, pivot_row)))

        return b.for_loop(k + 1, n, eliminate, a)

    return b.for_loop(0, n, eliminate_below, a)


def biquad(b: NetBuilder, x: Variable) -> Any:
    def step(i: Dim, y: Variable, last: Variable, before: Variable) -> list[Variable]:
        fed_back = b.subtract(b.scale(last, 1.25), b.scale(before, 0.5))
        new = b.add(b.scale(b.pick(x, [i]), 0.25), fed_back)
        return [b.update(y, [i], new), new, last]

    zero = b.fill_constant([], 0, dtype="float64")
    silence = b.fill_constant(x.shape(), 0, dtype="float64")
    return b.for_loop(0, x.shape()[0], step, [silence, zero, zero])[0]


def edit_distance(b: NetBuilder, s: Variable, t: Variable) -> Any:
    """Gives the last row of the table."""
    one = b.fill_constant([], 1, dtype="int64")

    def next_row(i: Dim, row: Variable) -> Any:
        def cell(j: Dim, row: Variable, diagonal: Variable, left: Variable) -> list[Variable]:
            above = b.pick(row, [j + 1])
            differs = b.cast(b.not_equal(b.pick(s, [i]), b.pick(t, [j])), "int64")
            best = b.min(b.add(b.min(above, left), one), b.add(diagonal, differs))
            return [b.update(row, [j + 1], best), above, best]

        first = b.value_of(i + 1)
        initial = [b.update(row, [0], first), b.value_of(i), first]
        return b.for_loop(0, t.shape()[0], cell, initial)[0]

    top = b.map(t.shape()[0] + 1, b.value_of)
    return b.for_loop(0, s.shape()[0], next_row, top)


def sparse_product(
    b: NetBuilder, starts: Variable, columns: Variable, values: Variable, x: Variable
) -> Any:
    def row(i: Dim) -> Any:
        def add(j: Dim, total: Variable) -> Any:
            return b.add(total, b.multiply(b.pick(values, [j]), b.gather(x, b.pick(columns, [j]))))

        zero = b.fill_constant([], 0, dtype="float64")
        first, end = (b.size_of(b.pick(starts, [r]), values.shape()[0]) for r in (i, i + 1))
        return b.for_loop(first, end, add, zero)

    return b.map(starts.shape()[0] - 1, row)


def smoothing(b: NetBuilder, x: Variable) -> Any:
    """Two loops whose iterations are independent."""
    rows, columns = x.shape()

    def row(i: Dim, y: Variable) -> Any:
        def cell(j: Dim, y: Variable) -> Any:
            near = [b.pick(x, at) for at in ([i - 1, j], [i + 1, j], [i, j - 1], [i, j + 1])]
            return b.update(y, [i, j], b.sqrt(b.scale(b.sum(near), 0.25)))

        return b.for_loop(1, columns - 1, cell, y)

    return b.for_loop(1, rows - 1, row, b.fill_constant([rows, columns], 0, dtype="float64"))


def ordered_product(b: NetBuilder, x: Variable, y: Variable) -> Any:
    """Three loops, of which the innermost sums in order."""
    n = x.shape()[0]

    def element(i: Dim, j: Dim) -> Any:
        def add(k: Dim, total: Variable) -> Any:
            return b.add(total, b.multiply(b.pick(x, [i, k]), b.pick(y, [k, j])))

        return b.for_loop(0, n, add, b.fill_constant([], 0, dtype="float64"))

    return b.map(n, lambda i: b.map(n, lambda j: element(i, j)))


class Case(NamedTuple):
    build: Callable[..., Variable]
    arrays: list[Any]
    sizes: list[int]  # The C function takes these, the arrays and then the result.


def cases(scale: float = 1) -> dict[str, Case]:
    rng = np.random.default_rng(0)
    n, samples, letters, rows, side = (int(k * scale) for k in (500, 10**6, 2000, 100_000, 1000))
    starts = np.concatenate([[0], rng.integers(1, 20, rows).cumsum()])
    sparse = [starts, rng.integers(0, rows, starts[-1]), rng.random(starts[-1]), rng.random(rows)]
    return {
        "lu": Case(lu, [rng.random((n, n)) + n * np.eye(n)], [n]),
        "biquad": Case(biquad, [rng.random(samples)], [samples]),
        "edit_distance": Case(edit_distance, [*rng.integers(0, 4, (2, letters))], [letters] * 2),
        "sparse_product": Case(sparse_product, sparse, [rows]),
        "smoothing": Case(smoothing, [rng.random((side, side))], [side] * 2),
        "ordered_product": Case(ordered_product, [*rng.random((2, n, n))], [n]),
    }


def compiled(case: Case) -> cinn.Executable:
    b = NetBuilder()
    result = case.build(b, *(b.create_input(x.dtype, x.shape) for x in case.arrays))
    return cinn.compile(b.build(), [result])


def in_c(function: Any, case: Case, result: Any) -> Callable[[], object]:
    pointers = [ctypes.c_void_p(x.ctypes.data) for x in (*case.arrays, result)]
    return lambda: function(*map(ctypes.c_int64, case.sizes), *pointers)


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def row_for(name: str, case: Case, library: ctypes.CDLL) -> str:
    compile_time = statistics.median(milliseconds(lambda: compiled(case)) for _ in range(3))
    executable = compiled(case)
    (ours,) = executable(*case.arrays)
    theirs = np.empty_like(ours)
    calls = [lambda: executable(*case.arrays), in_c(library[name], case, theirs)]
    times = [[milliseconds(call) for call in calls] for _ in range(ROUNDS)]
    np.testing.assert_array_equal(ours, theirs)
    own, peer = map(statistics.median, zip(*times, strict=True))
    return f"| {name} | {own:.3g} | {peer:.3g} | {peer / own:.2f}x | {compile_time:.3g} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a factor for every size")
    options = parser.parse_args()
    os.environ["CINN_CACHE_DIR"] = ""
    print("| Program | cinn | C | Ratio | Compile |\n|---|--:|--:|--:|--:|")
    library = native.library(Path(__file__).with_suffix(".c"), C_FLAGS)
    for name, case in cases(options.scale).items():
        print(row_for(name, case, library), flush=True)


if __name__ == "__main__":
    main()
