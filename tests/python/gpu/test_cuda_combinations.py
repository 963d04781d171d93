"""Features of GPU schedules that once gave wrong code where they met."""

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.dtypes import sample
from support.programs import build, modelled

pytestmark = pytest.mark.usefixtures("cuda")


def expect_same(function, *arrays, shapes=None):
    executable = cinn.compile(*build(function, *arrays, shapes=shapes), "cuda")
    for got, want in zip(executable(*arrays), modelled(function, *arrays), strict=True):
        assert_same(np.asarray(got), want)
    return executable


@pytest.mark.parametrize(
    ("shape", "declared", "axis"),
    [((4400, 60), [4400, "n"], 1), ((60, 4400), [60, 4400], 0), ((60, 4400), ["n", 4400], 0)],
    ids=["of symbolic length", "across rows", "both"],
)
def test_partial_columns_beside_a_larger_sweep(shape, declared, axis, rng):
    def function(b, x, y):
        rows = b.add(b.reduce_sum(x, [1]), b.reduce_sum(y, [axis]))
        return [rows, b.reduce_sum(x, [0])]

    x, y = sample(rng, (4400, 40), "int32"), sample(rng, shape, "int32")
    executable = expect_same(function, x, y, shapes=[x.shape, declared])
    assert len(executable.kernels) == 1


def test_the_lanes_of_a_vector_may_span_more_than_32_bits():
    def function(b, x):
        positions = b.slice(b.arange(0, 2**33, 1, "int64"), [0], [0], [2**33], strides=[2**30])
        return b.add(b.cast(x, "int64"), positions)

    x = np.zeros(8, "int32")
    (got,) = cinn.compile(*build(function, x), "cuda")(x)
    assert_same(np.asarray(got), np.arange(8) * 2**30)
