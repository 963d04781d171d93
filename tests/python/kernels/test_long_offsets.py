"""Offsets, windows and strides in the thousands, on axes whose lengths are symbols."""

import numpy as np
import pytest

import cinn
from support.compare import assert_close
from support.dtypes import sample
from support.programs import compile_program, compiled, expect_close

pytestmark = pytest.mark.usefixtures("target")


@pytest.mark.parametrize("offset", [511, 512, 513, 5000])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_product_after_a_slice(offset, axis, rng):
    def function(b, x, w):
        return b.matmul(b.slice(x, [axis], [offset], [2**31 - 1]), w, axis == 1)

    x, w = sample(rng, (offset + 188, 64)), sample(rng, (64, 5))
    x, shape = (x, ["n", "d"]) if axis == 0 else (x.T.copy(), ["d", "n"])
    expect_close(compiled(function, x, w, shapes=[shape, ["d", 5]]), function, x, w)


@pytest.mark.cpu_only
def test_the_same_through_jit(rng):
    function = cinn.jit(lambda x, w: x[512:] @ w, dynamic={"x": {0: "n", 1: "d"}})
    x, w = sample(rng, (700, 64)), sample(rng, (64, 8))
    assert_close(function(x, w), np.float64(x[512:]) @ w)


@pytest.mark.parametrize("batch", [1, "batch"])
@pytest.mark.parametrize(("size", "stride"), [(1024, 256), (513, 1), (4096, 3000)])
def test_a_convolution_with_a_long_window(batch, size, stride, rng):
    w = sample(rng, (20, 1, size))

    def function(b, x):
        return b.conv2d(x, b.constant(w), [stride], [0], [1])

    signals = [sample(rng, (1, 1, size + stride * count + 7)) for count in (0, 30)]
    executable = compiled(function, signals[0], shapes=[[batch, 1, "n"]])
    for x in signals:
        expect_close(executable, function, x)


def test_a_length_that_shrinks_as_its_symbol_grows(rng):
    """The rows that fill x up to 100 are the product's rows, and are reshaped with its columns."""
    x, w = sample(rng, (30, 6)), sample(rng, (100, 6))
    b = cinn.frontend.NetBuilder()
    given = b.create_input("float32", ["n", "m"], "x")
    rest = b._op("pad", b.create_input("float32", [100, "m"], "w"), before=["-n", 0], after=[0, 0])
    columns = b.transpose(rest, [1, 0])
    outputs = [b.matmul(rest, given, False, True), b.reshape(columns, [-1])]
    product, flat = compile_program(b.build(), outputs)(x, w)
    assert_close(product, np.float64(w[30:]) @ x.T)
    assert_close(flat, w[30:].T.ravel())


@pytest.mark.parametrize("columns", [1, 3, 40])
@pytest.mark.parametrize("length", [256, 512, 4096])
def test_sums_over_whole_blocks_of_an_axis_that_may_be_empty(length, columns, rng):
    def function(b, x, w):
        return [b.conv2d(x, w, [1], [0], [1]), b.reduce_sum(x, [1, 2]), b.reduce_sum(w, [1, 2])]

    shapes = [[2, "channels", length + 20], [columns, "channels", length]]
    executable = None
    for channels in (2, 0):
        x, w = (sample(rng, [channels if n == "channels" else n for n in s]) for s in shapes)
        executable = executable or compiled(function, x, w, shapes=shapes)
        expect_close(executable, function, x, w)
