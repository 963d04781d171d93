"""Convolutions with fewer multiplications."""

import numpy as np
import pytest

from support.compare import assert_same
from support.dtypes import sample
from support.programs import check_close, compiled, kernel_ops, modelled


def is_transformed(executable):
    return "conv2d" not in kernel_ops(executable)


@pytest.mark.sampled(8)
@pytest.mark.parametrize("batch", [2, "n"])
@pytest.mark.parametrize("padding", [[0, 0], [1, 1], [2, 3]])
@pytest.mark.parametrize("image", [(16, 18), (15, 21), (3, 120)])
@pytest.mark.usefixtures("cpu")
def test_any_size_and_padding_gives_the_plain_sums(image, padding, batch, rng):
    # Small integers have exact sums in any order.
    x = rng.integers(-4, 5, (2, 33, *image)).astype("float32")
    w = rng.integers(-4, 5, (35, 33, 3, 3)).astype("float32")

    def function(b, x):
        return b.relu(b.conv2d(x, b.constant(w), [1, 1], padding))

    executable = compiled(function, x, shapes=[[batch, *x.shape[1:]]])
    assert is_transformed(executable)
    assert_same(executable(x)[0], modelled(function, x)[0], signed_zeros=False)


@pytest.mark.parametrize(("side", "gains"), [(14, False), (24, True)])
def test_a_fed_filter_needs_more_tiles(side, gains, rng):
    x, w = sample(rng, (1, 32, side, side)), sample(rng, (32, 32, 3, 3))
    assert (
        is_transformed(check_close(lambda b, x, w: b.conv2d(x, w, [1, 1], [1, 1]), x, w)) == gains
    )


@pytest.mark.parametrize(
    ("filter_shape", "options"),
    [
        ((32, 64, 3, 3), {"strides": [2, 1]}),
        ((32, 64, 3, 3), {"dilations": [1, 2]}),
        ((32, 32, 3, 3), {"groups": 2}),
        ((32, 64, 3, 5), {}),
        ((8, 64, 3, 3), {}),
    ],
)
def test_other_convolutions_stay(filter_shape, options, rng):
    w, x = sample(rng, filter_shape), sample(rng, (1, 64, 32, 32))
    assert not is_transformed(check_close(lambda b, x: b.conv2d(x, b.constant(w), **options), x))


def test_a_nan_reaches_only_the_windows_that_hold_it(rng):
    w, x = sample(rng, (32, 32, 3, 3)), sample(rng, (1, 32, 20, 20))
    x[0, 0, 4, 4] = x[0, 5, 11, 14] = np.nan

    def function(b, x):
        return b.conv2d(x, b.constant(w), [1, 1], [1, 1])

    executable = compiled(function, x)
    assert is_transformed(executable)
    assert_same(np.isnan(executable(x)[0]), np.isnan(modelled(function, x)[0]))
