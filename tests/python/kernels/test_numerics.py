"""The rules that fusion must not bend, and inputs that have broken other compilers."""

import gc

import numpy as np
import pytest

from cinn.frontend import NetBuilder
from support.compare import assert_same, assert_within
from support.dtypes import DTYPES, FLOATS, HALVES, NUMBERS, SIGNED, edge_values, sample
from support.layers import layer_norm
from support.literals import INF, NAN, f32, i32, number
from support.programs import PIPELINES, check, check_close, compile_program, compiled, modelled, run

pytestmark = pytest.mark.usefixtures("target")


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("dtype", FLOATS)
def test_each_op_rounds_to_its_dtype(dtype, pipeline, cpu, rng):
    def function(b, x, y, z):
        third = b.divide(b.add(b.multiply(x, y), z), number(b, 3, dtype))
        return b.subtract(b.sqrt(b.abs(third)), b.multiply(z, z))

    check(function, *sample(rng, (3, 1003), dtype), passes=PIPELINES[pipeline])


@pytest.mark.parametrize("dtype", HALVES)
def test_16_bit_sums_accumulate_in_float32(dtype):
    check(
        lambda b, x: [b.reduce_sum(x, [0]), b.reduce_sum(x, [1])], np.full((4096, 1024), 1, dtype)
    )


def test_index_arithmetic():
    def function(b):
        positions = b.arange(0, 3, 1, "int64")
        parity = b.mod(b.subtract(number(b, 4, "int64"), positions), number(b, 2, "int64"))
        halved = b.floor_divide(b.negative(positions), number(b, 2, "int64"))
        return [parity, halved, b.multiply(positions, number(b, 2**31, "int64"))]

    assert [x.tolist() for x in run(function)] == [[0, 1, 0], [0, -1, -1], [0, 2**31, 2**32]]


def test_padding_is_zero_and_not_minus_infinity():
    (got,) = run(lambda b, x: b.reduce_max(b.concat([number(b, 0), x, number(b, 0)])), f32(-3))
    assert_same(got, f32(0))


def test_variance_does_not_cancel():
    x = f32(30000, 30001, 30002, 30003)
    results = run(
        lambda b, x, p: b.batchnorm(x, p, p, p, p, is_test=False), x.reshape(4, 1, 1, 1), f32(1)
    )
    assert_same(results[2], f32(1.25))
    check_close(lambda b, x: layer_norm(b, x, 0), x)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((2**21,), [0]),
        ((2, 2**21), [1]),
        ((2**21, 2), [0]),
        ((2**21, 17), [0]),
        ((2**11, 3, 2**10), [0, 2]),
    ],
)
def test_long_sum_does_not_drift(shape, axes, cpu):
    (got,) = run(lambda b, x: b.reduce_sum(x, axes), np.full(shape, 0.3, "float32"))
    np.testing.assert_allclose(got, 629145.6, rtol=1e-6)


@pytest.mark.parametrize("length", [100, 4099, 300_001])
def test_error_after_a_sum_is_within_four_times_numpys(length, rng):
    def softmax(x):
        exp = np.exp(x - x.max(-1, keepdims=True))
        return exp / exp.sum(-1, keepdims=True)

    def normalised(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)

    x = sample(rng, (2_400_008 // length, length)) + 3
    results = run(lambda b, x: [b.reduce_sum(x, [1]), b.softmax(x), layer_norm(b, x, 1)], x)
    for got, function in zip(results, [lambda x: x.sum(-1), softmax, normalised], strict=True):
        exact = function(x.astype("float64"))
        assert np.linalg.norm(got - exact) <= 4 * np.linalg.norm(function(x) - exact)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dividing_by_an_extreme_sum(dtype, axis):
    """The reciprocal of such a sum overflows, or is subnormal and has lost its last bits."""
    info = np.finfo(dtype)
    sums = np.array(
        [0, -0.0, INF, -INF, NAN, info.smallest_subnormal * 3, info.tiny / 8, 2, info.max], dtype
    )
    terms = np.zeros((len(sums), 37), dtype)
    terms[:, 5] = sums
    x = np.resize(
        np.array([0, 1, -1, INF, info.tiny, info.smallest_subnormal * 6, info.max], dtype),
        terms.shape,
    )
    arrays = [x, terms] if axis == 1 else [x.T.copy(), terms.T.copy()]

    def function(b, x, terms):
        return b.divide(x, b.reduce_sum(terms, [axis], True))

    (got,), (want,) = run(function, *arrays), modelled(function, *arrays)
    assert_within(got, want, np.abs(want) * (8 * info.eps) + info.smallest_subnormal)


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_recomputed_value_is_not_contracted(pipeline):
    (got,) = run(
        lambda b, x: b.softmax(b.multiply(x, number(b, 0.3))),
        f32(7e10, 1),
        passes=PIPELINES[pipeline],
    )
    assert_same(got, f32(1, 0))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_idle_lanes_stay_out_of_reductions(dtype):
    def function(b, x):
        results = [
            b.reduce_min(x),
            b.reduce_sum(b.cast(b.less_than(x, number(b, 9, dtype)), "int32")),
        ]
        return results + [b.reduce_max(b.negative(x))] * (dtype in SIGNED + FLOATS)

    check(function, np.arange(3, 40).astype(dtype))
    assert run(lambda b: b.reduce_min(b.arange(3, 40, 1, dtype)))[0].tolist() == [3]


@pytest.mark.parametrize("length", [1, 5, 64, 131, 200_003])
def test_a_nan_anywhere_reaches_the_extremum(length, rng):
    def function(b, x):
        return [b.reduce_max(x), b.reduce_min(x), b.argmax(x, 0), b.argmin(x, 0)]

    executable = compiled(function, sample(rng, length))
    for position in {length - 1, *rng.permutation(length)[:131]}:
        x = sample(rng, length) if length < 1000 else np.ones(length, "float32")
        x[[position, rng.integers(position, length)]] = NAN
        np.testing.assert_array_equal(np.concatenate(executable(x)), [NAN, NAN, position, position])


def test_offsets_past_32_bits():
    x = np.zeros((65537, 32768), "int8")  # Pages that nothing touches take no memory.
    x[-1] = np.arange(32768) % 101

    last, gathered = run(
        lambda b, x, i: [b.slice(x, [0], [-1], [65537]), b.gather(x, i)], x, i32(65536)
    )
    assert_same(last, x[-1:])
    assert_same(gathered, x[-1:])


@pytest.mark.parametrize("bad", [5, -6, 2**31, 2**32 + 1, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("position", [0, 40, 66])
def test_index_out_of_range(bad, position, rng):
    x, index = sample(rng, 5), rng.integers(-5, 5, 67)
    executable = compiled(lambda b, x, index: b.gather(x, index), x, index)
    with pytest.raises(IndexError, match=str(bad)):
        executable(x, np.where(np.arange(67) == position, bad, index))
    assert_same(executable(x, index)[0], x[index])


def test_idle_lanes_and_unused_branches_raise_no_index_error(rng):
    def function(b, x, index):
        picked = b.gather(x, b.add(index, number(b, 1000, "int64")))
        return [picked, b.concat([x, picked, x])]

    check(function, sample(rng, 5), rng.integers(-1000, -995, 19))


@pytest.mark.parametrize("dtype", DTYPES)
def test_reduction_of_nothing_is_its_identity(dtype):
    names = ["reduce_sum", "reduce_prod"] + ["reduce_all", "reduce_any"] * (dtype == "bool")
    empty = np.zeros((3, 0), dtype)
    check(
        lambda b, x: [getattr(b, name)(x, axes) for name in names for axes in ([], [0], [1])], empty
    )


@pytest.mark.parametrize("name", ["reduce_max", "reduce_min", "argmax", "argmin"])
def test_extremum_of_nothing_is_an_error(name):
    def along(axis):
        return lambda b, x: getattr(b, name)(x, axis if name.startswith("arg") else [axis])

    empty = np.zeros((3, 0), "float32")
    check(along(0), empty)
    with pytest.raises(ValueError, match=name):
        run(along(1), empty)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2)])
def test_scalars_and_empty_tensors(shape, rng):
    def function(b, x):
        return [b.add(b.abs(x), x), b.cast(x, "int8"), b.reshape(x, [-1]), b.expand_dims(x, [0])]

    check(function, sample(rng, shape))


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_fusion_makes_no_cycle(pipeline, rng):
    def function(b, x):
        def times_x(v):
            return b.reduce_sum(b.multiply(b.expand_dims(v, [2]), x), [1])

        p, q = b.scale(x, 1, 1), b.scale(x, 2)
        return [b.add(p, times_x(q)), b.add(q, times_x(p))]

    check(function, sample(rng, (19, 19), "int32"), passes=PIPELINES[pipeline])


def test_shared_values_are_not_inlined_twice(rng):
    def iterated(count):
        def function(b, v):
            for _ in range(count):
                v = b.add(b.multiply(v, v), v)
            return v

        executable = check(function, -rng.random(100, "float32"))
        return sum(len(kernel.source) for kernel in executable.kernels)

    assert iterated(60) < 3 * iterated(30)


def test_shared_values_under_views_are_not_inlined_twice(rng):
    def function(b, v):
        for _ in range(40):
            v = b.add(b.slice(v, [0], [1], [1000]), b.slice(b.reverse(v, [0]), [0], [1], [1000]))
        return v

    check(function, sample(rng, 100, "int32"))


def test_deep_graph():
    def function(b, v):
        one = number(b, 1)
        for _ in range(50_000):
            v = b.add(v, one)
        return v

    assert_same(run(function, f32(0, 0.5))[0], f32(50_000, 50_000.5))
    gc.collect()


def test_names_never_reach_generated_code_unquoted():
    b = NetBuilder('b\n"*/')
    y = b.negative(b.create_input("float32", [2], 'a*/"b'))
    assert_same(compile_program(b.build(), [y])({'a*/"b': f32(1, 2)})[0], f32(-1, -2))


def test_constants_that_differ_in_one_element(rng):
    first = sample(rng, 5000)
    second = first.copy()
    second[2500] += 1
    for tables in ([first], [second], [first, second]):
        results = run(
            lambda b, tables=tables: [
                b.abs(b.constant(t.tolist(), dtype="float32")) for t in tables
            ]
        )
        assert_same(np.stack(results), np.abs(tables))


@pytest.mark.parametrize("dtype", FLOATS)
def test_selecting_ignores_the_other_branch(dtype):
    def function(b, x):
        return b.select(b.greater_than(x, number(b, 0, dtype)), b.sqrt(x), b.negative(x))

    check(function, edge_values(dtype))
