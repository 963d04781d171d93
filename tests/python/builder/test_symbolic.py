"""One compile of a program with symbolic dimensions serves every shape."""

import itertools

import numpy as np
import pytest

from support.compare import assert_same
from support.dtypes import sample
from support.layers import layer_norm
from support.model import shape_of
from support.programs import PIPELINES, compiled, expect_close, expect_same

pytestmark = pytest.mark.usefixtures("target")

END = 2**31 - 1
LENGTHS = [0, 1, 2, 7, 16, 33, 130]
SHAPES = [*itertools.product(LENGTHS, repeat=2), (3, 100_003), (50_001, 3), (700, 1025)]


def over_symbols(function, *shapes, dtype="float32", passes=()):
    return compiled(function, *[np.zeros(0, dtype)] * len(shapes), shapes=shapes, passes=passes)


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("axis", [0, 1])
def test_softmax_serves_every_shape(axis, pipeline, rng):
    def function(b, x):
        return b.softmax(x, [axis])

    executable = over_symbols(function, ["b", "n"], passes=PIPELINES[pipeline])
    for shape in SHAPES:
        expect_close(executable, function, sample(rng, shape))
    assert pipeline != "default" or len(executable.kernels) == 1


def test_layer_norm_over_a_symbolic_batch_is_one_kernel(rng):
    def function(b, x, weight):
        return b.multiply(layer_norm(b, x, -1), weight)

    executable = over_symbols(function, ["batch", "tokens", 96], [96])
    for batch, tokens in [(0, 5), (1, 1), (3, 0), (2, 77), (9, 300)]:
        expect_close(executable, function, sample(rng, (batch, tokens, 96)), sample(rng, 96))
    assert len(executable.kernels) == 1


def test_training_batch_norm(rng):
    def function(b, x, p):
        return b.batchnorm(x, p, p, p, p, is_test=False)

    executable = over_symbols(function, ["n", "c", "h", "w"], ["c"])
    for shape in [(4, 1, 3, 1), (3, 5, 7, 9), (16, 19, 30, 30)]:
        expect_close(executable, function, sample(rng, shape) + 1, sample(rng, shape[1]))


# Each takes an int32 matrix of shape [m, n].
MATRIX_FUNCTIONS = {
    "sums": lambda b, x: [b.reduce_sum(x, axes) for axes in ([0], [1], [])],
    "product": lambda b, x: b.reduce_prod(b.scale(x, 2, 1), [1]),
    "transpose": lambda b, x: b.abs(b.transpose(x, [1, 0])),
    "flatten": lambda b, x: b.reshape(b.transpose(x, [1, 0]), [-1]),
    "concat": lambda b, x: [b.concat([x, b.negative(x), x], axis) for axis in (0, 1)],
    "reverse": lambda b, x: b.subtract(x, b.reverse(x, [0, 1])),
    "repeat": lambda b, x: b.repeat(x, 3, 1),
    "differences": lambda b, x: b.subtract(b.slice(x, [1], [1], [END]), b.slice(x, [1], [0], [-1])),
    "slices": lambda b, x: [
        b.slice(x, [0, 1], [1, -5], [-1, END]),
        b.slice(x, [1], [0], [20], strides=[3]),
        b.slice(x, [0, 1], [-1, 9], [-END, 0], strides=[-2, -1]),
    ],
    "broadcast": lambda b, x: b.broadcast_to(b.reduce_sum(x, [1]), [2, *shape_of(x)], [1]),
    "sum of a broadcast": lambda b, x: b.reduce_sum(
        b.broadcast_to(b.reduce_sum(x, [1]), shape_of(x), [0]), [1]
    ),
    "fill": lambda b, x: b.add(x, b.fill_constant(shape_of(x), 3, dtype="int32")),
}


@pytest.mark.parametrize("name", MATRIX_FUNCTIONS)
def test_matrix_function(name, rng):
    function = MATRIX_FUNCTIONS[name]
    executable = over_symbols(function, ["m", "n"], dtype="int32")
    for shape in SHAPES:
        expect_same(executable, function, sample(rng, shape, "int32"))


def test_reshape_that_swaps_two_lengths(rng):
    executable = over_symbols(
        lambda b, x: b.transpose(b.reshape(x, ["n", "m"]), [1, 0]), ["m", "n"]
    )
    for m, n in SHAPES:
        x = sample(rng, (m, n))
        assert_same(executable(x)[0], x.reshape(n, m).T)


def test_outer_product_and_concat_of_two_lengths(rng):
    def function(b, x, y):
        return [b.multiply(*b.meshgrid([x, y])), b.reverse(b.concat([x, y]), [0])]

    executable = over_symbols(function, ["m"], ["n"])
    for m, n in SHAPES:
        expect_same(executable, function, sample(rng, m), sample(rng, n))


def test_splitting_heads(rng):
    def function(b, x):
        return b.transpose(b.reshape(x, [0, 0, 4, 6]), [0, 2, 1, 3])

    executable = over_symbols(function, ["batch", "tokens", 24])
    for batch, tokens in itertools.product([0, 1, 3], [0, 1, 50]):
        expect_same(executable, function, sample(rng, (batch, tokens, 24)))


def test_gather_checks_against_the_length_of_each_call(rng):
    def function(b, x, index):
        return b.gather(x, index)

    executable = over_symbols(function, ["rows", 5], ["count"], dtype="int32")
    index = np.array([8, -9, 0], "int32")
    expect_same(executable, function, sample(rng, (9, 5), "int32"), index)
    with pytest.raises(IndexError):
        executable(sample(rng, (8, 5), "int32"), index)


def test_a_symbol_has_one_value_and_never_broadcasts(rng):
    executable = over_symbols(lambda b, x, y: b.add(x, y), ["n"], ["n"])
    for other in (1, 5):
        with pytest.raises(ValueError, match="n"):
            executable(sample(rng, 4), sample(rng, other))


@pytest.mark.parametrize(
    ("function", "good", "bad"),
    [
        (lambda b, x: b.reshape(x, [-1, 4]), 12, 13),
        (lambda b, x: b.split(x, [3]), 12, 13),
        (lambda b, x: b.split(x, [5, -1]), 5, 4),
        (lambda b, x: b.reduce_max(x), 1, 0),
        (lambda b, x: b.argmin(x, 0), 1, 0),
    ],
    ids=["reshape", "equal split", "split", "max", "argmin"],
)
def test_what_a_shape_must_satisfy_is_checked_at_each_call(function, good, bad, rng):
    executable = over_symbols(function, ["n"])
    with pytest.raises(ValueError, match="expected"):
        executable(sample(rng, bad))
    expect_same(executable, function, sample(rng, good))


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_an_output_that_may_bypass_the_cache_is_right_for_rows_of_any_alignment(dtype, rng):
    def function(b, x, y):
        return b.add(*b.meshgrid([x, y]))

    executable = over_symbols(function, ["m"], ["n"], dtype=dtype)
    assert "streaming if large" in executable.kernels[0].schedule
    rows = 26_000 // np.dtype(dtype).itemsize
    for m, n in [(5, 1024), (rows, 1024), (rows, 1025), (rows, 1028), (rows, 1040)]:
        expect_same(executable, function, sample(rng, m, dtype), sample(rng, n, dtype))


@pytest.mark.cpu_only
@pytest.mark.parametrize("shape", [(1, 70), (65, 1), (100_003, 70), (300_001, 3)], ids=str)
@pytest.mark.parametrize("symbols", [["m", "n"], None], ids=["symbolic", "static"])
def test_column_sums_beside_row_sums_do_not_drift(shape, symbols):
    executable = over_symbols(lambda b, x: [b.reduce_sum(x, [i]) for i in (0, 1)], symbols or shape)
    for got, count in zip(executable(np.full(shape, 0.3, "float32")), shape, strict=True):
        np.testing.assert_allclose(got, 0.3 * count, rtol=1e-6)
