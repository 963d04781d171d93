"""Nests whose loops may change places give the bits of plain loops, whether they do or not."""

import pickle

import numpy as np
import pytest

from support.compare import assert_same
from support.eager_builder import EagerBuilder
from support.programs import compiled

pytestmark = pytest.mark.usefixtures("guarded")

SHAPES = pytest.mark.parametrize("shapes", [None, [["m", "n"]]], ids=["fixed", "symbolic"])


def lengths(x):
    return x.shape if isinstance(x, np.ndarray) else x.shape()


def checked(function, x, shapes):
    """Gives how deep the loops of the compiled program are."""
    executable = compiled(function, x, shapes=shapes)
    want = function(EagerBuilder(), x)
    for pair in zip(executable(x), want if isinstance(want, list) else [want], strict=True):
        assert_same(*pair)

    def depth(kernels):
        return max((1 + depth(r.kernels) for k in kernels for r in k.regions), default=0)

    return depth(executable.kernels)


@SHAPES
@pytest.mark.parametrize("down", [-1, 0, 1])
@pytest.mark.parametrize("across", [-1, 0, 1])
def test_a_recurrence_down_each_column(down, across, shapes, rng, target):
    def function(b, x):
        rows, columns = lengths(x)

        def column(j, y):
            def cell(i, y):
                other = b.multiply(b.pick(y, [i + down, j + across]), b.pick(x, [0, j]))
                return b.update(y, [i, j], b.add(b.pick(y, [i, j]), other))

            return b.for_loop(1, rows - 1, cell, y)

        return b.for_loop(1, columns - 1, column, x)

    depth = checked(function, rng.random((6, 21), "float32"), shapes)
    if across == 0:
        assert depth <= 1


@SHAPES
@pytest.mark.parametrize("rows", [0, 1, 9])
@pytest.mark.parametrize("outer", ["for", "map"])
def test_scalars_that_are_carried_down_each_column(outer, rows, shapes, rng, target):
    def function(b, x):
        count, columns = lengths(x)

        def column(j):
            def step(i, total, last):
                return [b.add(b.subtract(total, last), b.pick(x, [i, j])), total]

            initial = [b.value_of(j, "float32"), b.fill_constant([], 0.5, dtype="float32")]
            return b.subtract(*b.for_loop(0, count, step, initial))

        if outer == "map":
            return b.map(columns, column)
        zeros = b.fill_constant([columns], 0, dtype="float32")
        return b.for_loop(0, columns, lambda j, y: b.update(y, [j], column(j)), zeros)

    assert checked(function, rng.random((rows, 11), "float32"), shapes) <= 1 or rows < 2


@SHAPES
def test_a_sum_that_reads_what_the_last_column_wrote_stays_in_order(shapes, rng, target):
    def function(b, x):
        rows, columns = lengths(x)

        def column(j, y):
            zero = b.fill_constant([], 0, dtype="float32")
            total = b.for_loop(0, rows, lambda i, s: b.add(s, b.pick(y, [i, j - 1])), zero)
            return b.update(y, [0, j], total)

        return b.for_loop(1, columns, column, x)

    assert checked(function, rng.random((5, 12), "float32"), shapes) == 2


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("rows", [0, 3])
def test_a_bad_position_of_the_outer_loop_fails_the_call(rows):
    def function(b, x, factors):
        def column(j, y):
            factor = b.pick(factors, [j])
            return b.for_loop(
                0, x.shape()[0], lambda i, y: b.update(y, [i, j], b.multiply(factor, factor)), y
            )

        return b.for_loop(0, x.shape()[1], column, x)

    x = np.ones((rows, 10))
    executable = compiled(function, x, np.ones(10), shapes=[["m", "n"], ["k"]])
    assert_same(executable(x, np.full(10, 2.0))[0], 4 * x)
    with pytest.raises(IndexError):
        executable(x, np.ones(9))


@SHAPES
@pytest.mark.parametrize("steps", [0, 1, 6, 7])
@pytest.mark.parametrize("has_borders", [False, True])
def test_a_stencil_in_time_alternates_between_two_arrays(has_borders, steps, shapes, rng, target):
    def function(b, x):
        def step(_, y, total):
            def shifted(down, across):
                return b.slice(y, [0, 1], [1 + down, 1 + across], [m - 1 + down, n - 1 + across])

            if has_borders:
                y = b.update(y, [0], b.pick(y, [2]))
            y = b.update(y, [1, 1], b.subtract(shifted(-1, 0), shifted(0, 1)))
            if has_borders:
                y = b.update(y, [0, n - 1], b.slice(y, [1], [1], [2]))
            return [y, b.add(total, b.pick(y, [1, n - 2]))]

        m, n = lengths(x)
        count = b.integer_of(b.cast(b.pick(x, [0, 0]), "int64"))
        return b.for_loop(0, count, step, [x, b.pick(x, [1, 1])])

    x = rng.random((60, 70), "float32")
    x[0, 0] = steps
    checked(function, x, shapes)
    if shapes is None and target == "cpu":
        executable = pickle.loads(pickle.dumps(compiled(function, x)))
        assert sum(bool(kernel.regions) for kernel in executable.kernels) == 2


@pytest.mark.parametrize("is_symbolic", [False, True])
@pytest.mark.parametrize("reads", ["itself", "a row", "its reverse", "fields"])
def test_an_array_that_each_step_replaces(reads, is_symbolic, rng, target):
    """Only some of these may be overwritten in place, and the second value needs the old one."""

    def function(b, x):
        def step(i, y, z):
            if reads == "fields":
                left, right = (b.slice(y, [1], [k], [k + 1]) for k in (0, 1))
                return [b.concat([b.add(left, right), left], axis=1), b.subtract(z, y)]
            other = {
                "itself": z,
                "a row": b.pick(y, [i]),
                "its reverse": b.slice(y, [0], [2**62], [-(2**62)], strides=[-1]),
            }[reads]
            return [b.add(y, other), b.subtract(z, y)]

        return b.for_loop(0, 5, step, [x, b.add(x, x)])

    x = rng.random((2100, 2 if reads == "fields" else 70), "float32")
    checked(function, x, [["m", x.shape[1]]] if is_symbolic else None)


@SHAPES
@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (3, 20)])
def test_a_recurrence_along_a_row(shape, shapes, rng, target):
    def function(b, x):
        def step(j, y):
            return b.update(y, [0, j], b.subtract(b.pick(y, [0, j]), b.pick(y, [0, j - 1])))

        return b.for_loop(1, lengths(x)[1], step, x) if shapes or shape[1] > 1 else x

    checked(function, rng.random(shape, "float32"), shapes)


@pytest.mark.parametrize("index", [[2, 0, 2], [-1, 4, 0], [1, 5, 0]])
def test_a_small_scatter_in_a_loop(index, rng, target):
    def function(b, x, index):
        return b.for_loop(0, 4, lambda i, y: b.scatter_add(y, b.pick(x, [i]), index), total(b, x))

    def total(b, x):
        return b.reduce_sum(x, [1])

    x, index = rng.integers(0, 9, (5, 3)), np.array(index)
    executable = compiled(function, x, index)
    if 5 in index:
        with pytest.raises(IndexError, match=r"expected an index in \[-5, 5\), got 5"):
            executable(x, index)
    else:
        assert_same(executable(x, index)[0], function(EagerBuilder(), x, index))


@pytest.mark.parametrize("is_counted", [True, False])
def test_an_assertion_fails_only_if_its_loop_runs(is_counted, target):
    def function(b, count):
        def step(left):
            b._append("assert_true", [b.less_than(zero, count)], message="not positive")
            b._append("assert_true", [b.less_than(count, zero)], message="not negative")
            return b.scale(left, 1, -1)

        zero = b.fill_constant([], 0, dtype="int64")
        if is_counted:
            return b.for_loop(0, b.integer_of(count), lambda _, left: step(left), count)
        return b.while_loop(lambda left: b.less_than(zero, left), step, count)

    executable = compiled(function, np.array(0))
    assert [executable(np.array(count))[0] for count in (0, -2)] == [0, -2]
    with pytest.raises(ValueError, match="not negative"):
        executable(np.array(3))
