"""The ops behind NumPy's indexing, joining and ordering, on bools and on lengths of 0 and 1."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from support.compare import assert_same
from support.dtypes import sample
from support.programs import compiled, run

pytestmark = pytest.mark.usefixtures("target")


def scattered(x, index, ufunc=None):
    result, updates = x.copy(), x[index][::-1]
    if ufunc:
        ufunc.at(result, index, updates)
    else:
        result[index] = updates
    return result


def scatter(name):
    return lambda b, x, i: b._op(name, x, b.reverse(b.gather(x, i), [0]), i)


def pad(mode):
    return (
        lambda b, x, i: b._op("pad", x, before=[0, 4], after=[0, i.shape()[0]], mode=mode),
        lambda x, i: np.pad(x, [(0, 0), (4, len(i))], mode),
    )


# Each takes a matrix and some of its rows' numbers. The op comes first, then NumPy's form.
CASES = {
    "contract": (
        lambda b, x, i: b._op("contract", x, x, lhs_labels=[0, -1], rhs_labels=[1, -1]),
        lambda x, i: x @ x.T,
    ),
    "contract all": (
        lambda b, x, i: b._op("contract", x, x, lhs_labels=[-1, -2], rhs_labels=[-1, -2]),
        lambda x, i: np.tensordot(x, x),
    ),
    "gather": (lambda b, x, i: b._op("gather", x, i), lambda x, i: x[i]),
    "gather_nd": (lambda b, x, i: b._op("gather_nd", x, b.expand_dims(i, [1])), lambda x, i: x[i]),
    "scatter_assign": (scatter("scatter_assign"), scattered),
    "scatter_add": (scatter("scatter_add"), lambda x, i: scattered(x, i, np.add)),
    "windows": (
        lambda b, x, i: b._op("windows", x, axes=[1], window=i.shape(), stride=[1], dilation=[1]),
        lambda x, i: sliding_window_view(x, len(i), 1),
    ),
    **{f"pad {mode}": pad(mode) for mode in ["constant", "edge", "reflect", "wrap"]},
    "concat": (
        lambda b, x, i: b.concat([x, b.gather(x, i), x]),
        lambda x, i: np.concatenate([x, x[i], x]),
    ),
    "sort": (lambda b, x, i: b._op("sort", x, axis=0), lambda x, i: np.sort(x, 0)),
    "cumsum": (lambda b, x, i: b._op("cumsum", x, axis=0), lambda x, i: x.cumsum(0, x.dtype)),
    "argmax": (lambda b, x, i: b._op("argmax", x, axis=1, dtype="int64"), lambda x, i: x.argmax(1)),
}


@pytest.mark.sampled(20)
@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("dtype", ["bool", "int16"])
@pytest.mark.parametrize("name", CASES)
def test_small_lengths(name, dtype, symbolic, rng):
    function, in_numpy = CASES[name]
    executable = None
    for m, n, k in itertools.product([0, 1, 3], [0, 1, 3], [0, 2]):
        x, index = sample(rng, [m, n], dtype), rng.integers(-m, max(m, 1), k)
        try:
            want = in_numpy(x, index)
        except (IndexError, ValueError):
            continue
        if executable is None or not symbolic:
            shapes = [["m", "n"], ["k"]] if symbolic else None
            executable = compiled(function, x, index, shapes=shapes)
        assert_same(executable(x, index)[0], want)
    assert executable is not None


def test_operands_without_axes():
    x, row, index = np.array(3, "int32"), np.int32([5, 6, 7]), np.array(-1)

    def function(b, x, row, index):
        return [
            b._op("contract", x, x),
            b._op("contract", x, row, rhs_labels=[0]),
            b._op("gather", row, index),
            b._op("pad", x),
            b._op("windows", x),
            b._op("argmax", x),
            b._op("cumprod", x),
        ]

    results = run(function, x, row, index)
    assert [result.tolist() for result in results] == [9, [15, 18, 21], 7, 3, 3, 0, 3]
