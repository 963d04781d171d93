"""Every op under a `map` gives what it gives for each example alone, and needs no loop for that."""

import itertools

import numpy as np
import pytest

from cinn import _core
from fuzz.mapped import mapped_case
from ops.test_op_table import CASES
from support.compare import assert_close, assert_same
from support.dtypes import is_float
from support.programs import compiled, rewritten, run

pytestmark = pytest.mark.usefixtures("target")

COUNT = 3
# By op, the operands that give it a loop if they differ by example.
LOOPED = {
    "call_packed": {0},
    "for": {0, 1},  # It has one anyway.
    "while": {0},
    "require": {0, 1},
    "lookup_table": {0},
    "true_positions": {0},
    "one_hot": {1, 2},
}


def listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def examples_of(name, x):
    """Variations that the op still takes."""
    if x.dtype == bool:
        return np.stack([x, ~x, x])
    rolled = np.stack([np.roll(x, 0 if "cholesky" in name else k) for k in range(COUNT)])
    return (rolled.T * np.array([1, 0.95, 0.9], x.dtype)).T.copy() if is_float(x.dtype) else rolled


def mapped(function, varying):
    """The running sum keeps the map from being just an axis of a kernel."""

    def body(b, i, xs):
        own = [b.pick(x, [i]) if k in varying else x for k, x in enumerate(xs)]
        return [*listed(function(b, *own)), b.cumsum(b.reshape(b.value_of(i), [1]))]

    return lambda b, *xs: b.map(COUNT, lambda i: body(b, i, xs))


def choices():
    for name in sorted(set().union(*_core.op_tables()) - {"read_size"}):
        every = range(len(CASES[name][1]))
        for varying in sorted({tuple(every), *itertools.combinations(every, 1)} - {()}):
            yield pytest.param(name, varying, id=f"{name}-{''.join(map(str, varying))}")


def operands_of(name, varying):
    return [examples_of(name, x) if k in varying else x for k, x in enumerate(CASES[name][1])]


@pytest.mark.sampled(25)
@pytest.mark.parametrize(("name", "varying"), list(choices()))
def test_an_op_gives_each_example_its_own_result(name, varying):
    function, one, _ = CASES[name]
    operands, alone = operands_of(name, varying), compiled(function, *one)
    rows = [
        alone(*(x[i, ...] if k in varying else x for k, x in enumerate(operands)))
        for i in range(COUNT)
    ]
    *results, _ = run(mapped(function, varying), *operands)
    for got, want in zip(results, map(np.stack, zip(*rows, strict=True)), strict=True):
        (assert_close if is_float(got.dtype) else assert_same)(got, want)


@pytest.mark.cpu_only
def test_only_a_few_ops_need_a_loop():
    looped = set()
    for name, varying in (choice.values for choice in choices()):
        if name in ("complex", "real", "imag"):  # Only a whole compile takes these.
            continue
        function = mapped(CASES[name][0], varying)
        names = rewritten(["BatchMaps"], function, *operands_of(name, varying))
        assert "map" not in names
        if "for" in names and not LOOPED.get(name, set()) & set(varying):
            looped.add((name, varying))
    assert not looped


@pytest.mark.sampled(12)
@pytest.mark.parametrize("seed", range(400))
def test_a_random_program_under_a_map(seed, target):
    case = mapped_case(seed)
    print(case)  # pytest shows it only if the test fails.
    case.check(target)
