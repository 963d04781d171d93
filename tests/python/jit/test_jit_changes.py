"""A jitted function's changes to its arguments."""

import numpy as np
import pytest

import cinn
from support import dlpack
from support.jitting import assert_same, counted, raises

VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::-1],
    "stepped": lambda x: x[::2, 1::3],
    "misaligned": lambda x: x.ravel()[1:6],
    "0-D": lambda x: x[1, 2, ...],
    "empty": lambda x: x[:0],
}


def grid():
    return np.arange(24, dtype="float32").reshape(4, 6)


def check_on_views(jitted, function, views):
    """Both get `views` of an array of their own, and must leave the two arrays equal."""
    got, wanted = grid(), grid()
    for _ in range(2):
        assert_same(jitted(*views(got)), function(*views(wanted)))
        assert_same(got, wanted)


def accumulate(x, y):
    x += y
    return y * 2


@pytest.mark.parametrize("view", VIEWS)
def test_a_change_reaches_the_callers_array_and_nothing_around_it(view):
    check_on_views(cinn.jit(accumulate), accumulate, lambda x: (VIEWS[view](x), 1.5))


def test_an_array_is_read_before_it_is_written():
    x = np.array([1, 2, 4], "float32")
    result = cinn.jit(lambda x: x.__iadd__(x[::-1]))(x)
    assert x.tolist() == [5, 4, 5]
    assert result is x


def test_arrays_in_trees_change_in_place():
    @cinn.jit
    def descend(weights, gradients):
        for name in weights:
            weights[name] -= gradients[name]

    first, second = grid(), grid()[0]
    weights = {"a": first, "b": second}
    assert descend(weights, {"a": 1.0, "b": grid()[1]}) is None
    assert_same([first, second], [grid() - 1, grid()[0] - grid()[1]])
    assert weights["a"] is first


def test_another_librarys_array_changes():
    x = grid()
    cinn.jit(accumulate)(dlpack.Producer(x.ctypes.data, x.T, (dlpack.CPU, 0)), 1.0)
    assert_same(x, grid() + 1)


def test_a_read_only_array_raises_and_nothing_is_written():
    @cinn.jit
    def clear(x, y):
        x[:] = y[:] = 0

    x, y = grid(), grid()
    clear(grid(), grid())
    y.flags.writeable = False
    with raises(ValueError, "changes the argument y, which is read-only"):
        clear(x, y)
    assert_same([x, y], [grid(), grid()])
    cinn.jit(accumulate)(x, y)
    assert_same(x, grid() * 2)


def test_a_bad_index_raises_and_nothing_is_written():
    f = cinn.jit(lambda x, i: accumulate(x, x[i]))
    x = grid()
    with raises(IndexError, "9"):
        f(x, np.array([9]))
    assert_same(x, grid())


def change_each(x, y, z):
    y += 1
    z *= x
    return x + y


@pytest.mark.parametrize("rows", ["000", "001", "010", "011", "012"])
def test_one_view_given_twice_is_one_array(rows):
    f = counted(change_each)
    for given in (rows, "012", rows):
        check_on_views(f, change_each, lambda x, given=given: [x[int(row)] for row in given])
    assert len(f.traces) == 1 + (rows != "012")


def test_views_that_interleave_do_not_overlap():
    check_on_views(cinn.jit(accumulate), accumulate, lambda x: (x[:, ::2], x[:, 1::2]))
    check_on_views(cinn.jit(accumulate), accumulate, lambda x: (x[2:], x[1::-1]))


def test_arguments_that_do_not_change_may_overlap():
    def function(out, x, y):
        out[:] = x + y

    f = counted(function)
    check_on_views(f, function, lambda x: (x[0, 1:], x[1, 1:], x[1, :-1]))
    check_on_views(f, function, lambda x: (x[0, 1:], x[1, 1:], x[1, 1:]))
    assert len(f.traces) == 1


@pytest.mark.parametrize(
    "views",
    [
        lambda x: (x[1:], x[:-1]),
        lambda x: (x, x[::-1]),
        lambda x: (x[:, :4], x[:, :4].T),
        lambda x: (x, x[3, 5, ...]),
        lambda x: (x, x.view("int32")),
    ],
)
def test_any_other_overlap_with_a_changed_argument_is_refused(views):
    f, x = cinn.jit(accumulate), grid()
    f(*(view.copy() for view in views(x)))
    with raises(ValueError, "changes the argument x, which shares memory with y"):
        f(*views(x))
    assert_same(x, grid())


def test_a_write_through_a_reshape_is_not_reused_for_another_layout():
    def function(x):
        x.reshape(-1)[0] = 7

    f = counted(function)
    check_on_views(f, function, lambda x: [x])
    x = np.asfortranarray(grid())
    with raises(TypeError, "may or may not see"):
        f(x)
    with raises(TypeError, "may or may not see"):
        cinn.jit(lambda x: x.T.T.reshape(-1).fill(7))(grid())
    assert_same(x, grid())


@pytest.mark.parametrize(
    "change",
    [
        lambda tree: tree["a"].append(1),
        lambda tree: tree["a"].reverse(),
        lambda tree: tree["a"].__setitem__(0, tree["a"][0] + 1),
        lambda tree: tree.update(b=1),
        lambda tree: tree.clear(),
    ],
)
def test_a_change_to_a_container_reaches_the_caller(change):
    ours, plain = ({"a": [grid(), 1.0]} for _ in range(2))
    f = cinn.jit(change)
    with raises(TypeError, "items of tree.*no outside"):
        f.compile(ours)
    assert_same((f(ours), ours), (change(plain), plain))
