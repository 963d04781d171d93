"""Times ops that are written with the builder's `compute`, beside the built-in spellings."""

import argparse
import re
import statistics
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

import cinn
from benchmarks.report import machine
from cinn import ir
from cinn.frontend import NetBuilder, Variable

ROUNDS = 15
TURN_SECONDS = 0.03
Spelling = Callable[..., Variable]


def softmax(b: NetBuilder, x: Variable) -> Variable:
    k = ir.Var(x.shape()[1], "k")

    def element(i: ir.Expr, j: ir.Expr) -> ir.Expr:
        peak = ir.reduce_max(x[i, k], k)
        return ir.exp(x[i, j] - peak) / ir.reduce_sum(ir.exp(x[i, k] - peak), k)

    return b.compute(x.shape(), element)


def matmul(b: NetBuilder, x: Variable, y: Variable) -> Variable:
    k = ir.Var(x.shape()[1], "k")
    return b.compute([x.shape()[0], y.shape()[1]], lambda i, j: ir.reduce_sum(x[i, k] * y[k, j], k))


def stencil(b: NetBuilder, x: Variable) -> Variable:
    return b.compute(
        [length - 2 for length in x.shape()],
        lambda i, j: 0.25 * (x[i, j + 1] + x[i + 2, j + 1] + x[i + 1, j] + x[i + 1, j + 2]),
    )


def stencil_of_slices(b: NetBuilder, x: Variable) -> Variable:
    n, m = x.shape()
    starts = [(0, 1), (2, 1), (1, 0), (1, 2)]
    parts = [b.slice(x, [0, 1], [i, j], [n - 2 + i, m - 2 + j]) for i, j in starts]
    return b.scale(b.sum(parts), 0.25)


def bordered_stencil(b: NetBuilder, x: Variable) -> Variable:
    n, m = x.shape()

    def element(i: ir.Expr, j: ir.Expr) -> ir.Expr:
        is_inside = (i > 0) & (i < n - 1) & (j > 0) & (j < m - 1)
        return ir.select(
            is_inside, 0.25 * (x[i - 1, j] + x[i + 1, j] + x[i, j - 1] + x[i, j + 1]), 0
        )

    return b.compute([n, m], element)


def padded_stencil(b: NetBuilder, x: Variable) -> Variable:
    return b.pad(stencil_of_slices(b, x), [(1, 1), (1, 1)])


CASES: dict[str, tuple[Spelling, Spelling, list[tuple[int, int]]]] = {
    "softmax": (softmax, NetBuilder.softmax, [(2048, 1000)]),
    "softmax of short rows": (softmax, NetBuilder.softmax, [(100_000, 10)]),
    "matmul": (matmul, NetBuilder.matmul, [(512, 768), (768, 640)]),
    "stencil": (stencil, stencil_of_slices, [(1000, 1000)]),
    "stencil with a border": (bordered_stencil, padded_stencil, [(1000, 1000)]),
}


def compiled(spelling: Spelling, shapes: list[tuple[int, int]]) -> cinn.Executable:
    b = NetBuilder()
    result = spelling(b, *[b.create_input("float32", shape) for shape in shapes])
    return cinn.compile(b.build(), [result])


def milliseconds(call: Callable[[], object]) -> float:
    count = max(int(TURN_SECONDS / timeit.timeit(call, number=1)), 1)
    return 1e3 * min(timeit.repeat(call, number=1, repeat=count))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.compute", description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose names match")
    only = parser.parse_args().only
    print(f"Milliseconds per call on {machine()}.\n")
    print("| Case | `compute` | Built in | Ratio |\n|---|--:|--:|--:|")
    rng = np.random.default_rng(0)
    for name, (*spellings, shapes) in CASES.items():
        if not re.search(only, name):
            continue
        arrays = [rng.standard_normal(shape, np.float32) for shape in shapes]
        calls = [partial(compiled(spelling, shapes), *arrays) for spelling in spellings]
        np.testing.assert_allclose(calls[0]()[0], calls[1]()[0], rtol=1e-4, atol=1e-4)
        times = [[milliseconds(call) for call in calls] for _ in range(ROUNDS)]
        own, built_in = map(statistics.median, zip(*times, strict=True))
        print(f"| {name} | {own:.3f} | {built_in:.3f} | {built_in / own:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
