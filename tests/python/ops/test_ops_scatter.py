"""Scatters against a plain loop."""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_same
from support.dtypes import DTYPES, INTEGERS, sample, widen
from support.programs import build, compiled, op_names, run

pytestmark = pytest.mark.usefixtures("target")

OPS = ["scatter_assign", "scatter_add"]


def scattered(op, x, updates, index, axis=0):
    result = widen(x).copy()
    slices = np.moveaxis(result, axis, 0)
    with np.errstate(over="ignore"):
        for position, update in zip(index, np.moveaxis(widen(updates), axis, 0), strict=True):
            slices[position] = slices[position] + update if op == "scatter_add" else update
    return result.astype(x.dtype)


def operands(rng, shape, axis, count, dtype="float32"):
    """The index has duplicates and negative positions."""
    updates = list(shape)
    updates[axis] = count
    index = rng.integers(-shape[axis], shape[axis], count)
    return sample(rng, shape, dtype), sample(rng, updates, dtype), index


def scatter(op, axis=0):
    return lambda b, *xs: getattr(b, op)(*xs, axis)


def check_scatter(op, arrays, axis=0):
    assert_same(run(scatter(op, axis), *arrays)[0], scattered(op, *arrays, axis))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", OPS)
def test_each_dtype(rng, op, dtype):
    check_scatter(op, operands(rng, [9, 3], 0, 20, dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("op", "ufunc"),
    [("scatter_mul", np.multiply), ("scatter_max", np.maximum), ("scatter_min", np.minimum)],
)
def test_products_and_extremes(rng, op, ufunc, dtype):
    x, updates, index = operands(rng, [9, 3], 0, 20, dtype)
    if "float" in dtype:
        x[2, 1] = updates[3, 0] = np.nan
    want = widen(x).copy()
    with np.errstate(all="ignore"):
        ufunc.at(want, index, widen(updates))
        want = want.astype(dtype)
    assert_same(run(lambda b, *xs: b._op(op, *xs), x, updates, index)[0], want, signed_zeros=False)


@pytest.mark.parametrize(
    ("shape", "axis", "count"),
    [
        ([1], 0, 1),
        ([4], -1, 900),
        ([300, 2], 0, 5),
        ([5, 300], 0, 7),
        ([3, 50], 1, 70),
        ([2, 3, 4, 1, 5], -3, 6),
        ([3, 4], 0, 0),
        ([0, 4], 0, 0),
        ([3, 0], 0, 2),
    ],
)
@pytest.mark.parametrize("op", OPS)
def test_any_axis(rng, op, shape, axis, count):
    check_scatter(op, operands(rng, shape, axis, count), axis)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", INTEGERS)
def test_any_integer_is_an_index(rng, dtype):
    x, updates, index = operands(rng, [100], 0, 30)
    check_scatter("scatter_add", [x, updates, (index % 100).astype(dtype)])


@pytest.mark.cpu_only
def test_threads_change_nothing(rng, set_num_threads):
    set_num_threads(3)
    check_scatter("scatter_add", operands(rng, [4, 60, 600], 1, 100), 1)


@pytest.mark.parametrize("op", OPS)
def test_symbolic_sizes_and_positions_out_of_range(rng, op):
    shapes = [["a", "n"], ["a", "m"], ["m"]]
    executable = compiled(scatter(op, 1), *operands(rng, [1, 1], 1, 1), shapes=shapes)
    for length, bad in (5, 5), (5, -6), (5, 2**40), (5, -(2**63)), (0, 0):
        with pytest.raises(
            IndexError, match=rf"scatter: expected an index in \[{-length}, {length}\), got {bad}"
        ):
            executable(sample(rng, [2, length]), sample(rng, [2, 1]), np.array([bad]))
    for shape, count in ([2, 5], 0), ([1, 40], 100), ([3, 2], 33):
        arrays = operands(rng, shape, 1, count)
        assert_same(executable(*arrays)[0], scattered(op, *arrays, 1))


@pytest.mark.cpu_only
def test_a_huge_unsigned_position_does_not_count_from_the_end():
    with pytest.raises(IndexError, match="scatter: expected an index"):
        run(scatter("scatter_add"), np.zeros(3), np.ones(1), np.array([2**64 - 1], "uint64"))


@pytest.mark.cpu_only
@pytest.mark.parametrize("op", OPS)
def test_both_come_down_to_one_routine(rng, op):
    program, outputs = build(scatter(op), *operands(rng, [3], 0, 2))
    program.apply_pass({outputs[0].id()}, cinn.DefaultHostTarget(), ["Decomposer"])
    assert op_names(program) == ["scatter"]


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("updates", "index", "axis", "message"),
    [
        (("float32", [2, 5]), ("int32", [2]), 0, r"updates of shape \[2, 4\], got \[2, 5\]"),
        (("float32", [2]), ("int32", [2]), 0, r"updates of shape \[2, 4\], got \[2\]"),
        (("float32", [2, 4]), ("int32", [2, 1]), 0, r"a 1-D index, got int32\[2, 1\]"),
        (("float32", [2, 4]), ("float32", [2]), 0, "an integer dtype, got float32"),
        (("float64", [2, 4]), ("int32", [2]), 0, "operands of one dtype"),
        (("float32", [2, 4]), ("int32", [2]), 2, r"an axis in \[-2, 2\), got 2"),
    ],
)
def test_bad_arguments(updates, index, axis, message):
    builder = NetBuilder()
    inputs = [builder.create_input(*each) for each in [("float32", [3, 4]), updates, index]]
    with pytest.raises(cinn.Error, match=f"scatter_add: .*expected {message}"):
        builder.scatter_add(*inputs, axis)
