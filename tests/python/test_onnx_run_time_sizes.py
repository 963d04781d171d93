"""Shapes that come from data. Each model is compiled once, whatever the values."""

import numpy as np
import pytest

from support.compare import assert_close, assert_same
from support.onnx_models import session_of


def test_the_positions_in_a_constant_mask_are_constants():
    """An inverse STFT divides by its window where that is not 0, as far as the signal is long."""
    text = """
        divided (float[n] x) => (float[m] y) {
            padded = Pad(x, pads)
            length = Shape(padded)
            part = Slice(window, first, length)
            is_open = Greater(part, zero)
            places = NonZero(is_open)
            y = Gather(padded, places)
        }"""
    window, x = np.float32([0, 1, 0, 2]), np.float32([5, 6, 7])
    session = session_of(text, window=window, zero=np.float32(0), first=[0], pads=[0, 4])
    assert_same(session.run(None, {"x": x})[0], np.float32([[6, 0]]))
    assert "read_size" not in str(session.compile({"x": x}).explain())


@pytest.mark.xfail(strict=True, reason="Merging products moves ops before a size that they use.")
def test_a_size_is_found_before_it_is_used_when_products_are_merged(rng):
    text = """
        merged (float[100, 8] x, bool[n] mask) => (float[100, 4] y, int64[2, k] i, int64[1, m] z) {
            a = MatMul(x, v)
            b = MatMul(x, w)
            y = Mul(a, b)
            is_positive = Greater(y, zero)
            i = NonZero(is_positive)
            z = NonZero(mask)
        }"""
    x, v, w = (rng.standard_normal(shape, "float32") for shape in [(100, 8), (8, 4), (8, 4)])
    mask = np.array([False, True, True])
    y, _, z = session_of(text, v=v, w=w, zero=np.float32(0)).run(None, {"x": x, "mask": mask})
    assert_same(z, np.array([[1, 2]]))
    assert_close(y, (x @ v) * (x @ w))
