"""Sorts, selection and running sums against NumPy."""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_close, assert_same
from support.dtypes import DTYPES, edge_values, is_float, sample, widen
from support.programs import PIPELINES, build, compiled, op_names, run

pytestmark = pytest.mark.usefixtures("target")

SHAPES_AND_AXES = [
    ([1], 0),
    ([300, 3], -1),
    ([3, 41], 1),
    ([33, 5], 0),
    ([2, 70, 3], -2),
    ([2, 1, 3, 2, 4], 2),
    ([5, 260], 0),
    ([2100], 0),
    ([0, 4], 1),
    ([4, 0], 1),
]


def with_ties(rng, shape, dtype="float32"):
    """Half of the elements are edge values, which repeat."""
    edges = rng.choice(edge_values(dtype), shape)
    return np.where(rng.random(shape) < 0.5, edges, sample(rng, shape, dtype))


def stable_order(x, axis, ascending):
    levels = np.unique(widen(x), return_inverse=True)[1].reshape(x.shape)  # NaN is the last.
    return np.argsort(levels if ascending else -levels, axis, kind="stable")


def all_sorts(axis, ascending, k):
    def function(b, x):
        return [
            b.sort(x, axis, ascending),
            *b.argsort(x, axis, ascending),
            *b.top_k(x, k, axis, not ascending),
        ]

    return function


def expect_sorts(results, x, axis, ascending, k):
    order = stable_order(x, axis, ascending)
    first = order.take(range(min(k, x.shape[axis])), axis)
    wanted = [
        np.take_along_axis(x, order, axis),
        order.astype("int32"),
        order.argsort(axis).astype("int32"),
        np.take_along_axis(x, first, axis),
        first.astype("int64"),
    ]
    for got, want in zip(results, wanted, strict=True):
        assert_same(got, want)


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("dtype", DTYPES)
def test_sorts_of_each_dtype_are_stable(rng, dtype, ascending):
    x = with_ties(rng, [2, 150], dtype)
    expect_sorts(run(all_sorts(1, ascending, 7), x), x, 1, ascending, 7)


@pytest.mark.parametrize("k", [0, 1, 40, 2**40])
@pytest.mark.parametrize(("shape", "axis"), SHAPES_AND_AXES)
def test_sorts_along_any_axis(rng, shape, axis, k):
    x = with_ties(rng, shape)
    expect_sorts(run(all_sorts(axis, False, k), x), x, axis, False, k)


def test_sorts_of_symbolic_lengths(rng):
    function = all_sorts(1, False, 20)
    executable = compiled(function, np.float32(0), shapes=[["a", "n", "c"]])
    for shape in [2, 0, 2], [0, 3, 1], [3, 1, 2], [2, 32, 1], [1, 33, 2], [2, 65, 1], [1, 700, 1]:
        x = with_ties(rng, shape)
        expect_sorts(executable(x), x, 1, False, 20)


@pytest.mark.cpu_only
@pytest.mark.parametrize("pattern", ["random", "rising", "falling", "equal"])
def test_a_long_row_takes_no_quadratic_time(rng, pattern):
    rising = np.arange(200_000, dtype="float32")
    x = {"random": rng.permutation(rising), "rising": rising, "falling": -rising}.get(
        pattern, 0 * rising
    )
    expect_sorts(run(all_sorts(0, False, 100), x), x, 0, False, 100)


def test_all_true_bytes_are_equal():
    x = np.array([2, 0, 255, 1, 0], "uint8").view(bool)
    assert run(lambda b, x: b.argsort(x, 0)[0], x)[0].tolist() == [1, 4, 0, 2, 3]


@pytest.mark.cpu_only
def test_a_scalar_is_a_row_of_one():
    results = run(lambda b, x: [*all_sorts(-1, True, 1)(b, x), b.cumsum(x)], np.float32(2))
    assert [result.tolist() for result in results] == [2, 0, 0, 2, 0, 2]


@pytest.mark.cpu_only
@pytest.mark.parametrize("passes", [*PIPELINES.values(), ["StitchFusionPass"], ["OpFusionPass"]])
def test_routines_run_between_kernels_with_or_without_the_decomposer(rng, passes):
    x = rng.integers(-9, 9, [4, 50]).astype("float16")
    (got,) = run(
        lambda b, x: b.negative(b.cumsum(b.top_k(b.abs(x), 6, -1, True)[0])), x, passes=passes
    )
    assert_same(got, -np.sort(abs(x))[:, :-7:-1].cumsum(1))


@pytest.mark.cpu_only
def test_the_decomposer_leaves_only_routines():
    program, outputs = build(lambda b, x: b.cumsum(b.top_k(x, 2, 0, True)[0]), np.zeros(4))
    program.apply_pass({outputs[0].id()}, cinn.DefaultHostTarget(), ["Decomposer"])
    assert op_names(program) == ["partial_sort", "scan"]


def running_sums(x, axis, exclusive=False, reverse=False):
    """In float64, or else in the dtype of `x`."""
    dtype = "float64" if is_float(x.dtype) else x.dtype
    rows = np.moveaxis(x.astype(dtype), axis, 0)[:: -1 if reverse else 1]
    if exclusive:
        rows = np.concatenate([np.zeros_like(rows[:1]), rows[:-1]])
    return np.moveaxis(rows.cumsum(0, dtype)[:: -1 if reverse else 1], 0, axis)


@pytest.mark.parametrize("dtype", DTYPES)
def test_cumsum_of_each_dtype(rng, dtype):
    x = sample(rng, [3, 100], dtype)
    (got,) = run(lambda b, x: b.cumsum(x), x)
    assert got.dtype == x.dtype
    assert_close(got, running_sums(x, -1))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize(("shape", "axis"), SHAPES_AND_AXES)
def test_cumsum_along_any_axis(rng, shape, axis, exclusive, reverse):
    x = sample(rng, shape, "int32")
    (got,) = run(lambda b, x: b.cumsum(x, axis, exclusive, reverse), x)
    assert_same(got, running_sums(x, axis, exclusive, reverse))


def test_cumsum_of_symbolic_lengths(rng):
    executable = compiled(
        lambda b, x: b.cumsum(x, 1, True, True), np.int32(0), shapes=[["a", "n", "c"]]
    )
    for shape in [2, 0, 2], [3, 1, 0], [2, 32, 3], [2, 33, 1], [2, 1025, 2], [1, 33_000, 1]:
        x = sample(rng, shape, "int32")
        assert_same(executable(x)[0], running_sums(x, 1, True, True))


def test_a_long_cumsum_does_not_drift():
    x = np.full(2**21, 0.3, "float32")
    assert_same(run(lambda b, x: b.cumsum(x), x)[0], running_sums(x, 0).astype("float32"))


def test_cumsum_keeps_zeros_infinities_and_nan():
    x = np.array([[-0.0, -0.0, 0, 1], [1, np.inf, 1, -np.inf], [1, np.nan, 1, 1]], "float32")
    with np.errstate(invalid="ignore"):
        assert_same(run(lambda b, x: b.cumsum(x), x)[0], x.cumsum(1))


SCANS = {"cumprod": np.multiply, "cummax": np.maximum, "cummin": np.minimum}


@pytest.mark.sampled(15)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", SCANS)
def test_other_running_results(rng, name, dtype):
    x = sample(rng, [3, 70], dtype)
    if is_float(dtype):
        x[1, 40], x[2, 50] = np.nan, np.inf
        limits = {"cumprod": 1, "cummax": -np.inf, "cummin": np.inf}
    else:
        x |= x.dtype.type(name == "cumprod" and dtype != "bool")  # Even factors soon wrap to 0.
        limits = {"cumprod": 1, "cummax": edge_values(dtype)[0], "cummin": edge_values(dtype)[-1]}

    def function(b, x):
        return [
            b._op(name, x),
            b._op(name, x, axis=0),
            b._op(name, x, exclusive=True, reverse=True),
        ]

    def running(x, axis):
        wide = "float64" if is_float(dtype) else dtype
        with np.errstate(all="ignore"):
            return SCANS[name].accumulate(x.astype(wide), axis, wide)

    shifted = np.concatenate([np.full([3, 1], limits[name], dtype), x[:, :0:-1]], 1)
    wanted = [running(x, 1), running(x, 0), running(shifted, 1)[:, ::-1]]
    for got, want in zip(run(function, x), wanted, strict=True):
        assert got.dtype == dtype
        assert_close(got, want)


@pytest.mark.cpu_only
def test_threads_change_nothing(rng, set_num_threads):
    x = sample(rng, [9, 50, 300])
    executable = compiled(lambda b, x: [*all_sorts(1, True, 3)(b, x), b.cumsum(x, 1)], x)
    set_num_threads(3)
    *sorts, sums = executable(x)
    expect_sorts(sorts, x, 1, True, 3)
    assert_same(sums, running_sums(x, 1).astype("float32"))


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda b, x: b.top_k(x, -1, 0, True), "top_k: expected a k of 0 or more, got -1"),
        (lambda b, x: b.sort(x, 2), r"sort: expected an axis in \[-2, 2\), got 2"),
        (lambda b, x: b.cumsum(x, -3), r"cumsum: expected an axis in \[-2, 2\), got -3"),
        (lambda b, x: b.argsort(x, 1), r"argsort: expected fewer than 2\*\*31 positions"),
        (lambda b, x: b._op("scan", x), "scan: expected a dtype of 32 or 64 bits, got int8"),
    ],
)
def test_bad_arguments(function, message):
    builder = NetBuilder()
    with pytest.raises(cinn.Error, match=message):
        function(builder, builder.create_input("int8", [3, 2**31], "x"))
