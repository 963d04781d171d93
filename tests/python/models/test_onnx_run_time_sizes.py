"""Shapes that come from data. Each model is compiled once, whatever the values."""

import itertools

import numpy as np
import pytest

import cinn
from support.compare import assert_close, assert_same
from support.onnx_models import parsed, session_of

from onnx.reference import ReferenceEvaluator  # isort: skip


def floats(rng, *shape):
    return rng.standard_normal(shape, "float32")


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


def check_one_compile(session, feeds, function):
    for feed in feeds:
        assert_close(session.run(None, feed)[0], function(**feed))
    assert len(set(map(session.compile, feeds))) == 1


@pytest.mark.parametrize(("kind", "unit"), [("int32", 1), ("int64", 1), ("float", 0.25)])
def test_a_range(kind, unit):
    session = session_of(
        f"g ({kind} a, {kind} b, {kind} c) => ({kind}[n] y) {{ y = Range(a, b, c) }}"
    )
    dtype = "float32" if kind == "float" else kind
    cases = [(0, 5, 1), (2, 11, 3), (2, 12, 3), (7, -4, -2), (5, 1, 2), (1, 2, 0)]
    *feeds, wrong = [
        {k: np.array(n * unit, dtype) for k, n in zip("abc", x, strict=True)} for x in cases
    ]
    check_one_compile(session, feeds, lambda a, b, c: np.arange(a, b, c, dtype=dtype))
    with pytest.raises(ValueError, match="a step that is not zero"):
        session.run(None, wrong)


def test_a_slice_with_any_step(rng):
    text = """g (float[2, n] x, int64[1] a, int64[1] b, int64[1] c) => (float[2, m] y) {
        y = Slice(x, a, b, axis, c)
    }"""
    x, bounds = floats(rng, 2, 7), [-7, -2, 0, 3, 7, 2**63 - 1]
    cases = itertools.product(bounds, [*bounds, -(2**63)], [1, 3, -1, -2])
    feeds = [{"x": x, "a": [a], "b": [b], "c": [c]} for a, b, c in cases]
    check_one_compile(session_of(text, axis=[1]), feeds, lambda x, a, b, c: x[:, slice(*a, *b, *c)])


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_a_resize_by_any_scales(rng, mode):
    model = parsed(
        f"""g (float[1, 2, h, w] x, float[2] s) => (float[1, 2, ?, ?] y) {{
            scales = Concat<axis = 0>(ones, s)
            y = Resize<mode = "{mode}">(x, "", scales)
        }}""",
        ones=np.ones(2, "float32"),
    )
    session, reference = cinn.onnx.InferenceSession(model), ReferenceEvaluator(model)
    feeds = [{"x": floats(rng, 1, 2, 8, 6), "s": np.float32(s)} for s in [(2, 3), (0.75, 1.5)]]
    check_one_compile(session, feeds, lambda **feed: reference.run(None, feed)[0])
    with pytest.raises(ValueError, match="scales above 0"):
        session.run(None, feeds[0] | {"s": np.float32([1, -1])})


def test_the_positions_in_one_mask_are_found_once():
    text = """g (bool[n] mask) => (int64[1, m] y) {
        a = NonZero(mask)
        b = NonZero(mask)
        y = Add(a, b)
    }"""
    session, feed = session_of(text), {"mask": np.array([False, True, True])}
    assert_same(session.run(None, feed)[0], np.array([[2, 4]]))
    assert str(session.compile(feed).explain()).count("finds the size") == 1
