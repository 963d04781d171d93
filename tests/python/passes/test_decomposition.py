"""`decompose` rewrites composite ops in place, and keeps shapes and values."""

import numpy as np
import pytest

import cinn
from cinn.decomposition import decompose
from support.dtypes import sample
from support.programs import build, expect_close, op_names


def batch_norm(b, x, is_test):
    c = b.abs(b.reduce_max(x, [0, 2]))
    return b.batchnorm(x, c, c, c, c, is_test=is_test)


COMPOSITES = {
    "relu": lambda b, x: b.relu(x),
    "gelu": lambda b, x: b.gelu(x),
    "softmax": lambda b, x: b.softmax(x, [1]),
    "sum": lambda b, x: b.sum([x, b.abs(x), x]),
    "argmax": lambda b, x: b.argmax(x, 2),
    "batch_norm": lambda b, x: batch_norm(b, x, is_test=True),
    "batch_norm_train": lambda b, x: batch_norm(b, x, is_test=False),
}


def described(variables):
    return [(v.id(), v.type(), v.shape()) for v in variables]


@pytest.mark.parametrize("shape", [[4, 3, 5], ["n", 3, "w"]], ids=["static", "symbolic"])
@pytest.mark.parametrize("op", COMPOSITES)
def test_a_composite_goes_and_its_results_stay(op, shape, rng):
    x = sample(rng, (4, 3, 5))
    program, results = build(COMPOSITES[op], x, shapes=[shape])
    assert op in op_names(program)
    new = decompose(program, results)
    assert op not in op_names(program)
    assert described(new) == described(results)
    expect_close(cinn.compile(program, new), COMPOSITES[op], x)


def test_every_grid_of_a_meshgrid_survives(rng):
    vectors = [sample(rng, size, "int16") for size in (2, 5, 3)]
    program, _ = build(lambda b, *xs: b.meshgrid(xs), *vectors)
    (meshgrid,) = program.global_block().ops
    grids = decompose(program, meshgrid.results())
    assert "meshgrid" not in op_names(program)
    wanted = np.meshgrid(*vectors, indexing="ij")
    for got, grid in zip(cinn.compile(program, grids)(*vectors), wanted, strict=True):
        np.testing.assert_array_equal(got, grid, strict=True)


@pytest.mark.parametrize(
    ("lists", "left"),
    [
        ({}, set()),
        ({"blacklist": {"gelu"}}, {"gelu"}),
        ({"whitelist": ["gelu"]}, {"relu", "softmax"}),
        ({"whitelist": ["gelu", "relu"], "blacklist": ["relu"]}, {"relu", "softmax"}),
    ],
    ids=["neither", "blacklist", "whitelist", "both"],
)
def test_the_lists_choose_the_ops(lists, left):
    program, results = build(lambda b, x: b.softmax(b.gelu(b.relu(x))), np.zeros(4))
    decompose(program, results, **lists)
    assert {"relu", "gelu", "softmax"} & set(op_names(program)) == left


def test_primitives_are_neither_shared_nor_dropped():
    program, results = build(lambda b, x: [b.exp(x), b.exp(x), b.sin(x), x], np.zeros(4))
    before = str(program)
    assert decompose(program, results[::3]) == results[::3]
    assert str(program) == before


def test_decomposing_twice_changes_nothing_more():
    program, results = build(COMPOSITES["batch_norm_train"], np.zeros((2, 3, 4)))
    results = decompose(program, results)
    once = str(program)
    decompose(program, results)
    assert str(program) == once
