"""What becomes of large constants."""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_close


def product_with(weights, widened=lambda b, w: w):
    b = NetBuilder()
    x = b.create_input("float32", [3, len(weights)], "x")
    y = b.matmul(x, widened(b, b.constant(weights)))
    return cinn.compile(b.build(), [y])


def test_packed_weights_are_shared_only_if_they_are_equal(rng):
    first, x = rng.standard_normal((70, 50), "float32"), np.ones((3, 70), "float32")
    second = first.copy()
    second[-1, -1] += 1
    executables = [product_with(weights) for weights in (first, second, first)]
    del executables[0]
    for executable, weights in zip(executables, (second, first), strict=True):
        assert_close(executable(x)[0], x.astype("float64") @ weights)


@pytest.mark.parametrize(("side", "is_folded"), [(64, True), (1100, False)])
def test_large_bytes_are_not_widened_ahead_of_the_call(rng, side, is_folded):
    weights, x = rng.integers(-9, 9, (side, side), "int8"), np.ones((3, side), "float32")
    executable = product_with(weights, lambda b, w: b.scale(b.cast(w, "float32"), 0.5))
    assert all("cast" not in kernel.ops for kernel in executable.kernels) == is_folded
    assert_close(executable(x)[0], x.astype("float64") @ weights / 2)
