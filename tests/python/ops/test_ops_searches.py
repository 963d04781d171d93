"""The routines that search sorted rows and rows of bools."""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support import programs
from support.compare import assert_same


def compiled(function, *inputs):
    b = NetBuilder()
    fetched = function(b, *(b.create_input(*given, f"x{i}") for i, given in enumerate(inputs)))
    executable = cinn.compile(b.build(), fetched, target=programs.target)
    return lambda *arrays: [np.asarray(y) for y in executable(*arrays)]


def masks(rng, rows, length):
    """Of several densities. Any byte but 0 is true."""
    for share in 0, 0.002, 0.5, 0.998, 1:
        bytes_ = rng.integers(1, 256, (rows, length), "uint8")
        yield (bytes_ * (rng.random((rows, length)) < share)).view(bool)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "uint32", "uint64"])
def test_search_sorted(dtype, target, rng):
    def both_sides(b, table, values):
        return [b._op("search_sorted", table, values, mode=side) for side in ("left", "right")]

    run = compiled(both_sides, (dtype, [2, "n"]), (dtype, [2, "m"]))
    pool = (rng.standard_normal(40) * 99).astype("int64").astype(dtype)
    if pool.dtype.kind == "f":
        pool[:5] = np.nan, np.inf, -np.inf, 0, -0.0
    for length, count in (0, 3), (1, 1), (7, 0), (2, 9), (100, 300):
        table, values = np.sort(rng.choice(pool, (2, length))), rng.choice(pool, (2, count))
        for wanted in values, np.sort(values), np.sort(values)[:, ::-1].copy():
            for side, got in zip(("left", "right"), run(table, wanted), strict=True):
                rows = zip(table, wanted, strict=True)
                assert_same(got, np.array([np.searchsorted(*pair, side) for pair in rows]))


def test_queries_of_bools(target, rng):
    names = "first_true", "first_false", "count_true"
    run = compiled(lambda b, x: [b._op(name, x) for name in names], ("bool", [3, "n"]))
    for length in 0, 1, 7, 8, 41, 241, 2056, 5000:
        for mask in masks(rng, 3, length):
            is_set = mask.view("uint8") != 0
            firsts = [np.c_[x, np.ones(3, bool)].argmax(1) for x in (is_set, ~is_set)]
            for got, want in zip(run(mask), [*firsts, is_set.sum(1)], strict=True):
                assert_same(got, want)


def test_true_positions_are_cut_or_padded_to_the_shape(target, rng, set_num_threads):
    def positions(b, x, like):
        return [b._op("true_positions", x, shape=like.shape())]

    set_num_threads(3)
    run = compiled(positions, ("bool", [1, "n"]), ("bool", ["count"]))
    for length in 0, 5, 64, 1001, *[400_003] * (target == "cpu"):
        for mask in masks(rng, 1, length):
            want = np.flatnonzero(mask.view("uint8"))
            for count in len(want), len(want) // 3, len(want) + 70:
                (got,) = run(mask, np.empty(count, bool))
                assert_same(got, np.r_[want, np.zeros(70, int)][:count])


@pytest.mark.parametrize(
    ("name", "operands", "attributes", "error"),
    [
        ("search_sorted", [("int8", [4]), ("int8", [4])], {}, TypeError),
        ("search_sorted", [("int32", [4]), ("int64", [4])], {}, TypeError),
        ("search_sorted", [("int32", []), ("int32", [4])], {}, ValueError),
        ("search_sorted", [("int32", [2, 4]), ("int32", [3, 4])], {}, ValueError),
        ("search_sorted", [("int32", [4]), ("int32", [4])], {"mode": "up"}, ValueError),
        ("first_true", [("int8", [4])], {}, TypeError),
        ("first_true", [("bool", [])], {}, ValueError),
        ("count_true", [("bool", [4])], {"seen_as": [5]}, ValueError),
        ("true_positions", [("bool", [4])], {"shape": [2, 2]}, ValueError),
        ("true_positions", [("bool", [4])], {"shape": [-1]}, ValueError),
    ],
)
def test_bad_operands(name, operands, attributes, error):
    b = NetBuilder()
    with pytest.raises(error, match=f"{name}: .*expected"):
        b._op(name, *(b.create_input(*given) for given in operands), **attributes)
