"""Ops that make, move or pick elements, in each dtype, against NumPy."""

import itertools

import numpy as np
import pytest

from support.compare import assert_same, assert_within
from support.dtypes import DTYPES, INTEGERS, NUMBERS, edge_values, sample, widen
from support.programs import check, run

pytestmark = pytest.mark.usefixtures("target")

END = 2**31 - 1

# Each takes a builder and a value of shape [6, 1, 37].
MOVES = {
    "reshape": lambda b, x: [b.reshape(x, shape) for shape in ([-1], [37, 6], [0, -1], [2, 37, 3])],
    "transpose": lambda b, x: [
        b.transpose(x, order) for order in ([2, 1, 0], [1, 0, 2], [0, 2, 1])
    ],
    "squeeze": lambda b, x: [b.squeeze(x), b.squeeze(x, [1]), b.squeeze(x, [-2])],
    "expand_dims": lambda b, x: [b.expand_dims(x, axes) for axes in ([0], [-1], [4, 1])],
    "broadcast_to": lambda b, x: [
        b.broadcast_to(x, [6, 5, 37], [0, 1, 2]),
        b.broadcast_to(x, [2, 6, 3, 37, 5], [1, 2, 3]),
    ],
    "concat": lambda b, x: [b.concat([x, b.reverse(x, [0, 2]), x], axis) for axis in (0, 1, -1)],
    "split": lambda b, x: [*b.split(x, [3]), *b.split(x, [1, -1, 17], 2)],
    "reverse": lambda b, x: [b.reverse(x, [0]), b.reverse(x, [-1]), b.flip(x, [0, 1, 2])],
    "repeat": lambda b, x: [b.repeat(x, 2, 0), b.repeat(x, 4, 1), b.repeat(x, 3, -1)],
    "slice": lambda b, x: [
        b.slice(x, [0, 2], [1, 3], [5, -1]),
        b.slice(x, [2], [1], [END], strides=[2]),
        b.slice(x, [2, 0], [-1, 4], [-END, 0], strides=[-3, -1]),
        b.slice(x, [], [2, 0], [3, 1], decrease_axis=[0, 1]),
    ],
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", MOVES)
def test_moving_elements(name, dtype, rng):
    x = sample(rng, (6, 1, 37), dtype)
    edges = edge_values(dtype)
    x.flat[rng.permutation(x.size)[: len(edges)]] = edges
    check(MOVES[name], x)


@pytest.mark.parametrize("stride", [1, 2, 5, 40, -1, -2, -7])
def test_slice_bounds_are_pythons(stride):
    bounds = list(itertools.product([-END, -20, -19, -1, 0, 3, 18, 19, END], repeat=2))

    def function(b, x):
        return b.concat(
            [b.slice(x, [0], [start], [end], strides=[stride]) for start, end in bounds]
        )

    check(function, np.arange(19, dtype="int32"))


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))), ids=str)
def test_every_permutation(order, rng):
    check(lambda b, x: b.transpose(x, list(order)), sample(rng, (3, 17, 2, 19)))


def test_an_axis_that_is_named_twice_is_reversed_twice(rng):
    x = sample(rng, (3, 4, 5))
    (got,) = run(lambda b, x: [b.reverse(x, [1, -1, 2])], x)
    assert_same(got, x[:, ::-1])


def test_broadcast_without_axes(rng):
    vector, matrix = sample(rng, 4), sample(rng, (4, 1))
    first, right = run(
        lambda b, v, m: [b.broadcast_to(x, [3, 4, 4]) for x in (v, m)], vector, matrix
    )
    assert_same(first, np.broadcast_to(vector[:, None], (3, 4, 4)))
    assert_same(right, np.broadcast_to(matrix, (3, 4, 4)))


def test_concat_of_more_pieces_than_one_kernel_takes(rng):
    pieces = [sample(rng, (2, 1 + i % 3)) for i in range(97)]
    check(lambda b, *xs: b.negative(b.concat(list(xs), -1)), *pieces)


def test_concat_of_many_uneven_pieces(rng):
    pieces = [sample(rng, (3, width)) for width in (1, 0, 16, 5, 33, 0, 2, 64, 1)]
    check(lambda b, *xs: b.concat(list(xs), 1), *pieces)


@pytest.mark.parametrize("dtype", DTYPES)
def test_meshgrid(dtype, rng):
    check(
        lambda b, *xs: b.meshgrid(list(xs)),
        *[sample(rng, length, dtype) for length in (3, 1, 2, 19)],
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_gather(dtype, rng):
    def function(b, x, positions, along):
        return [b.gather(x, index, axis) for index in (positions, along) for axis in (0, 1)]

    positions, along = rng.integers(-19, 19, 41), rng.integers(-19, 19, (19, 19))
    check(function, sample(rng, (19, 19), dtype), positions, along)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_gather_with_each_index_dtype(dtype, rng):
    index = rng.integers(
        max(np.iinfo(dtype).min, -300), min(np.iinfo(dtype).max, 299), 77, dtype, True
    )
    check(lambda b, x, index: b.gather(x, index), sample(rng, 300), index)


@pytest.mark.parametrize(
    ("shape", "index_shape", "axis"),
    [
        ((9, 5, 3), (), 1),
        ((9, 5, 3), (2, 7), 1),
        ((9,), (4, 17), 0),
        ((9, 5, 3), (1, 8, 1), 1),
        ((9, 5, 3), (9, 5, 20), -1),
        ((9, 5), (0,), 0),
    ],
)
def test_gather_shapes(shape, index_shape, axis, rng):
    index = np.asarray(rng.integers(shape[axis], size=index_shape))
    check(lambda b, x, index: b.gather(x, index, axis), sample(rng, shape), index)


@pytest.mark.parametrize("dtype", DTYPES)
def test_fill_constant(dtype):
    values = widen(edge_values(dtype))
    check(lambda b: [b.fill_constant([2, 35], value.item(), dtype=dtype) for value in values])


@pytest.mark.parametrize("dtype", DTYPES)
def test_constant(dtype):
    values = np.stack([edge_values(dtype), edge_values(dtype)[::-1]])
    nested = widen(values).tolist()
    table, scalar = run(
        lambda b: [b.constant(nested, dtype=dtype), b.constant(nested[0][1], dtype=dtype)]
    )
    assert_same(table, values)
    assert_same(scalar, values[0, 1:2])


@pytest.mark.parametrize("dtype", NUMBERS)
def test_arange(dtype):
    ranges = [(0, 101, 1), (3, 120, 7), (100, 2, -3), (5, 5, 1), (0.5, 20, 0.25)]
    check(lambda b: [b.arange(*bounds, dtype) for bounds in ranges])


def test_arange_does_not_accumulate_its_step():
    (got,) = run(lambda b: b.arange(0, 10_000, 0.1, "float32"))
    assert_within(got, np.arange(100_000) / 10, 1e-3)
