"""Each kind of loop nest, from tiny shapes to millions of elements, on any number of threads."""

import platform

import numpy as np
import pytest

import cinn
from support.compare import assert_close, assert_same
from support.dtypes import sample, widen
from support.layers import layer_norm, rms_norm, softmax_op
from support.model import shape_of
from support.programs import compiled, expect_close, expect_same

pytestmark = pytest.mark.usefixtures("target")

END = 2**31 - 1
MATRICES = [
    *[(1, 1), (2, 3), (5, 17), (17, 1), (1, 1000), (64, 64), (33, 1000), (1000, 33), (1031, 1021)],
    *[(400_003, 1), (400_003, 3), (100_000, 17), (1, 3_000_001), (3, 100_000), (17, 100_000)],
]
BOXES = [
    (2, 3, 4),
    (7, 1, 19),
    (3, 1000, 17),
    (1000, 17, 3),
    (17, 3, 1000),
    (2, 100_000, 5),
    (130, 67, 129),
]
# The rows of each operand, and their length.
PAIRS = [
    *[(301, 203, 2), (130, 257, 3), (150, 131, 5), (129, 200, 8), (200, 67, 33), (131, 130, 129)],
    *[(3001, 3, 20), (2000, 10, 50), (9, 1001, 64), (70, 65, 1500), (1, 500, 16), (5, 7, 9)],
]


def shapes(options):
    return pytest.mark.parametrize("shape", options, ids=lambda shape: "x".join(map(str, shape)))


@pytest.fixture(params=["static", "symbolic"])
def verify(request, target, set_num_threads):
    """Checks a function against NumPy, and that its bits do not depend on the thread count."""

    def verify(expect, function, *arrays):
        symbolic = [[f"n{length}" if length > 1 else 1 for length in x.shape] for x in arrays]
        executable = compiled(
            function, *arrays, shapes=symbolic if request.param == "symbolic" else None
        )
        print(executable.explain())
        expect(executable, function, *arrays)
        first = executable(*arrays)
        for count in (1, 3, 8) if target == "cpu" else (1,):
            set_num_threads(count)
            for got, want in zip(executable(*arrays), first, strict=True):
                assert got.tobytes() == want.tobytes(), f"other bits on {count} threads"

    return verify


def uniform(rng, shape, dtype="float32"):
    """Positive, so that one element too many or too few shows in a sum."""
    return (rng.random(shape, "float32") + 0.5).astype(dtype)


def sum_and_extremes(axes):
    return lambda b, x: [
        b.reduce_sum(x, axes),
        b.reduce_max(x, axes),
        b.reduce_min(b.abs(x), axes, True),
    ]


@pytest.mark.sampled(45)
@pytest.mark.parametrize("axes", [[1], [0], []], ids=["rows", "columns", "whole"])
@shapes(MATRICES)
def test_matrix_reduction(shape, axes, verify, rng):
    verify(expect_close, sum_and_extremes(axes), uniform(rng, shape))


@pytest.mark.sampled(20)
@pytest.mark.parametrize("axes", [[1], [0, 2], [0, 1], [1, 2]], ids=str)
@shapes(BOXES)
def test_box_reduction(shape, axes, verify, rng):
    verify(expect_close, sum_and_extremes(axes), uniform(rng, shape))


@pytest.mark.sampled(20)
@pytest.mark.parametrize("dtype", ["int8", "int64"])
@shapes(MATRICES)
def test_row_and_column_sums_count_each_element_once(shape, dtype, verify, rng):
    def function(b, x, y):
        total = b.add(x, y)
        return [b.reduce_sum(total, [0]), b.reduce_sum(total, [1]), b.reduce_sum(total), total]

    verify(expect_same, function, sample(rng, shape, dtype), sample(rng, shape, dtype))


@pytest.mark.sampled(24)
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize("result", ["each", "nearest", "both"])
@shapes(PAIRS)
def test_reducing_pairs_of_rows(shape, result, dtype, verify, rng):
    def function(b, x, y):
        gaps = b.abs(b.subtract(x, y))
        distances = b.reduce_sum(gaps, [2])
        if result == "nearest":
            return [b.reduce_min(distances, [1])]
        return [distances] if result == "each" else [distances, b.reduce_max(gaps, [2])]

    # Whole numbers add up exactly, in any order.
    left, right, length = shape
    x, y = (rng.integers(-9, 9, s).astype(dtype) for s in [(left, 1, length), (1, right, length)])
    verify(expect_same, function, x, y)


@pytest.mark.sampled(12)
@pytest.mark.parametrize("axis", [0, 1])
@shapes(MATRICES)
def test_argmax(shape, axis, verify, rng):
    verify(expect_same, lambda b, x: b.argmax(x, axis), np.round(sample(rng, shape)))


@pytest.mark.sampled(50)
@pytest.mark.parametrize("layer", [softmax_op, layer_norm, rms_norm])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [(shape, axis) for shape in MATRICES + BOXES for axis in range(len(shape))],
    ids=str,
)
def test_normalising_each_axis(shape, axis, layer, verify, rng):
    # Alternate signs keep the variance of short rows away from 0, where errors are magnified.
    signs = (-1) ** np.indices(shape, sparse=True)[axis]
    x = (uniform(rng, shape) * signs).astype("float32")
    verify(expect_close, lambda b, x: layer(b, x, axis), x)


@pytest.mark.sampled(12)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@shapes([(2, 3, 4, 5), (64, 1, 33, 1), (3, 130, 7, 7), (8, 3, 250, 251), (40, 40, 40, 40)])
def test_training_batch_norm(shape, layout, dtype, verify, rng):
    x = sample(rng, shape, dtype) + np.array(1, dtype)
    parameters = uniform(rng, (4, shape[1 if layout == "NCHW" else 3]), widen(x).dtype)
    verify(
        expect_close,
        lambda b, *xs: b.batchnorm(*xs, data_layout=layout, is_test=False),
        x,
        *parameters,
    )


@pytest.mark.sampled(20)
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
@shapes(MATRICES)
def test_matrix_transpose(shape, dtype, verify, rng):
    def function(b, x, y):
        return [b.add(x, b.transpose(y, [1, 0])), b.transpose(x, [1, 0])]

    verify(expect_same, function, sample(rng, shape, dtype), sample(rng, shape[::-1], dtype))


@pytest.mark.sampled(16)
@pytest.mark.parametrize("order", [[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]], ids=str)
@shapes(BOXES)
def test_box_transpose(shape, order, verify, rng):
    def function(b, x):
        moved = b.transpose(x, order)
        return [b.negative(moved), b.reduce_sum(moved, [2])]

    verify(expect_same, function, sample(rng, shape, "int32"))


@pytest.mark.sampled(20)
@pytest.mark.parametrize("axis", [0, 1])
@shapes(MATRICES)
def test_concat(shape, axis, verify, rng):
    def function(b, x, y):
        joined = b.concat([b.negative(x), y, x], axis)
        return [joined, b.reduce_sum(joined, [axis])]

    other = (3, shape[1]) if axis == 0 else (shape[0], 3)
    verify(expect_same, function, sample(rng, shape, "int32"), sample(rng, other, "int32"))


@pytest.mark.sampled(20)
@pytest.mark.parametrize("strides", [[1, 2], [2, 1], [3, -1], [-1, -3], [1, 17]], ids=str)
@shapes(MATRICES)
def test_strided_slice(shape, strides, verify, rng):
    def function(b, x):
        starts, ends = (
            [0 if s > 0 else -1 for s in strides],
            [END if s > 0 else -END for s in strides],
        )
        part = b.slice(x, [0, 1], starts, ends, strides=strides)
        return [part, b.reduce_sum(part, [1])]

    verify(expect_same, function, sample(rng, shape, "int32"))


@pytest.mark.sampled(12)
@shapes(MATRICES)
def test_broadcast_rows_and_columns(shape, verify, rng):
    def function(b, x, row, column):
        outer = b.multiply(row, column)
        return [
            b.add(x, outer),
            b.cast(outer, "float16"),
            b.less_than(x, column),
            b.reshape(outer, [-1]),
        ]

    verify(expect_same, function, *[sample(rng, s) for s in (shape, shape[1:], (shape[0], 1))])


@pytest.mark.sampled(10)
@pytest.mark.parametrize("axis", [0, 1])
@shapes(MATRICES)
def test_gather(shape, axis, verify, rng):
    index = rng.integers(-shape[axis], shape[axis], shape[axis] + 2)
    verify(expect_same, lambda b, x, index: b.gather(x, index, axis), sample(rng, shape), index)


@shapes([(16, 16, 16), (300, 8, 257)])
def test_reducing_gathered_rows(shape, verify, rng):
    def function(b, x, index):
        return b.argmin(b.gather(x, index), 2)

    verify(
        expect_same, function, sample(rng, shape, "int64"), rng.integers(shape[0], size=shape[0])
    )


def test_reduction_that_two_phases_read(verify, rng):
    def function(b, x):
        share = b.softmax(x, [0])
        return [b.repeat(share, 3, 0), b.add(share, x)]

    verify(expect_close, function, sample(rng, (114_316, 1)))


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
def test_rotating_halves(dtype, cpu, rng):
    def function(b, x, cos, sin):
        first, second = b.split(x, [2], -1)
        turned = b.concat([b.negative(second), first], -1)
        return b.add(b.multiply(x, cos), b.multiply(b.reshape(turned, shape_of(x)), sin))

    for width in (6, 64, 80):
        arrays = [
            sample(rng, shape, dtype) for shape in [(3, 5, 70, width), (70, width), (70, width)]
        ]
        expect_same(compiled(function, *arrays), function, *arrays)


def test_large_outputs_at_any_alignment(rng):
    """Results too large for the caches may be stored in a way that needs aligned addresses."""
    x = sample(rng, (2051, 4099))
    executable = compiled(lambda b, x, row: b.add(x, row), x, x[0])
    want = x + x[0]
    assert_same(executable(x, x[0])[0], want)
    room = np.zeros(x.size + 2, "float32")
    executable(x, x[0], out=[room[1:-1].reshape(x.shape)])
    assert_same(room, np.pad(want.ravel(), 1))


STREAMED = {
    "rows": lambda x: [x - x[0]],
    "stencil": lambda x: [x[1:, 1:] - x[:-1, :-1]],
    "transposed": lambda x: [x.T.copy()],
    "joined": lambda x: [np.concatenate([x[:, :3], -x, x[:, 5:]], 1)],
    "with_a_mask": lambda x: [x - x[0], x > x[0], (x - x[0]).max(1)],
}


@pytest.mark.cpu_only
@pytest.mark.sampled(8)
@pytest.mark.usefixtures("cpu", "guarded")
@pytest.mark.parametrize("dtype", ["float32", "int64"])
@shapes([(2003, 2002), (15_001, 262), (81, 50_259)])
@pytest.mark.parametrize("name", STREAMED)
def test_large_outputs_whose_rows_are_not_aligned(name, shape, dtype, rng):
    x = rng.integers(-1000, 1000, shape).astype(dtype)
    for got, want in zip(cinn.jit(STREAMED[name])(x), STREAMED[name](x), strict=True):
        assert_same(got, want, signed_zeros=False)


@pytest.mark.cpu_only
@pytest.mark.native
@pytest.mark.parametrize("features", ["avx2,fma,f16c", "avx512f,avx512bw,avx512dq,avx512vl,fma"])
def test_rows_that_are_not_aligned_bypass_the_cache_where_masks_are_quick(features, monkeypatch):
    if platform.machine() != "x86_64":
        pytest.skip("these are features of x86")
    monkeypatch.setenv("CINN_CPU_FEATURES", features)
    executable = cinn.jit(STREAMED["rows"]).compile(np.empty((2003, 2002), "float32"))
    assert ("streaming" in executable.kernels[0].schedule) == ("avx512" in features)


@pytest.mark.cpu_only
@pytest.mark.usefixtures("cpu")
def test_a_vector_through_two_layers_reads_each_weight_in_order(rng):
    x, first, second = (rng.standard_normal(shape) for shape in [(70,), (600, 70), (300, 600)])
    layers = cinn.jit(lambda x, first, second: second @ np.tanh(first @ x))
    np.testing.assert_allclose(layers(x, first, second), second @ np.tanh(first @ x), atol=1e-11)
    assert not any("transposed" in k.schedule for k in layers.compile(x, first, second).kernels)


@pytest.mark.cpu_only
@pytest.mark.parametrize("count", [2**23 - 1, 2**24 + 1])
@pytest.mark.parametrize("value", [np.True_, np.int8(-128), np.uint8(255)])
def test_a_sum_of_bytes_is_exact_on_both_sides_of_32_bits(value, count):
    assert cinn.jit(lambda x: x.sum())(np.full(count, value)) == int(value) * count


@pytest.mark.cpu_only
@pytest.mark.parametrize("shape", [(1001, 4), (1001, 7), (1001, 21), (700, 301)])
def test_math_along_short_rows_and_down_tall_columns(shape, rng):
    def function(x):
        axis = int(x.shape[1] < 100)
        return np.log(np.exp(x - x.max(axis, keepdims=True)).sum(axis))

    x = rng.standard_normal(shape, np.float32)
    assert_close(cinn.jit(function)(x), function(np.float64(x)))
