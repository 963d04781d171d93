"""ONNX's ops at the ends of their ranges, and with operands that are computed from lengths."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import cinn
from support.compare import assert_close, assert_same
from support.onnx_models import onnx, parsed, session_of

pytestmark = pytest.mark.filterwarnings("ignore:the model has been compiled")


def result_of(op, *inputs, **attributes):
    node = onnx.helper.make_node(op, [f"x{i}" for i in range(len(inputs))], ["y"], **attributes)
    return cinn.onnx.backend.run_node(node, inputs)[0]


@pytest.mark.parametrize(
    ("dtype", "name", "exponent"),
    [
        ("float16", "float16", np.int32(2049)),
        ("float16", "float16", np.float32(2049)),
        ("float16", "float16", np.int64(70_001)),
        ("float32", "float", np.int32(2**24 + 1)),
        ("float32", "float", np.float64(2**24 + 1)),
        ("float64", "double", np.int64(2**53 + 1)),
        ("float64", "double", np.uint64(2**64 - 1)),
    ],
)
def test_an_odd_exponent_keeps_the_sign(dtype, name, exponent):
    x, want = np.array([[-1, 1, -0.0, -2, 0.5], [-1, 1, -0.0, -np.inf, 0]], dtype)
    constant = session_of(f"g ({name}[5] x) => ({name}[5] y) {{ y = Pow(x, e) }}", e=exponent)
    for got in (result_of("Pow", x, exponent), constant.run(None, {"x": x})[0]):
        assert_same(got, want)
        assert_same(np.signbit(got), np.signbit(want))


def test_an_exponent_is_not_rounded_to_the_dtype_of_the_base():
    x, e = np.float16([1.001]), np.float32([5001.5])
    assert_same(result_of("Pow", x, e), np.float16([float(x[0]) ** 5001.5]))
    x, e = np.int32([0, 1, -1, 2, -1, 3]), np.int64([2**32, -3, -3, -1, 2**32 + 1, 4])
    assert_same(result_of("Pow", x, e), np.int32([0, 1, -1, 0, -1, 81]))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_the_mean_of_integers_does_not_overflow(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    rows = [
        [2**30] * 3,
        [high] * 3,
        [high, high, 0],
        [low, low, low + 1],
        [low, high, 0],
        [1, 2, 2],
    ]
    rows += [[-1, -2, -2], [-3, 1, 0], [-3, -3, -3]] * (low < 0)
    got = result_of("ReduceMean", np.array(rows, dtype), np.int64([1]), keepdims=0)
    assert_same(got, np.array([math.trunc(Fraction(sum(row), 3)) for row in rows], dtype))


def test_a_cast_wraps_and_quantising_saturates():
    x, one = np.float32([-1, 256, 300]), np.float32(1)
    assert_same(result_of("Cast", x, to=onnx.TensorProto.UINT8), np.uint8([255, 0, 44]))
    assert_same(result_of("CastLike", x, np.int8(0)), np.int8([-1, 0, 44]))
    assert_same(result_of("QuantizeLinear", x, one), np.uint8([0, 255, 255]))
    far = np.float32([-np.inf, -1e20, 1e20, np.inf])
    assert_same(result_of("QuantizeLinear", far, one, np.int8(3)), np.int8([-128, -128, 127, 127]))
    a, zero = np.uint8([[200, 200]]), np.uint8(0)
    assert result_of("QLinearMatMul", a, one, zero, a.T, one, zero, one, zero) == 255
    edge = result_of(
        "Resize", np.uint8([0, 0, 255, 255]), np.float32([]), np.float32([2]), mode="cubic"
    )
    assert_same(edge[[1, 2, 5, 6]], np.uint8([0, 0, 255, 255]))


def with_computed(nodes, rank=1, **weights):
    """The function of `x` and two numbers, which the graph has as `a` and `b`, from lengths."""
    lengths = ", ".join("nm"[:rank])
    text = f"""g (float[{lengths}] x, float[p] u, float[q] v) => (float[] y) {{
        su = Shape(u)  sv = Shape(v)  a = Sub(su, nine)  b = Sub(sv, nine)  {nodes}
    }}"""
    session = session_of(text, nine=[9], **weights)

    def function(x, a, b):
        u, v = (np.zeros(n + 9, "float32") for n in (a, b))
        return session.run(None, {"x": x, "u": u, "v": v})[0]

    return function


@pytest.mark.parametrize("step", [-2, -1, 1, 2])
def test_a_slice_between_computed_bounds(step):
    sliced = with_computed("y = Slice(x, a, b, axis, step)", axis=[0], step=[step])
    for n, a, b in itertools.product([0, 1, 2, 5], range(-7, 8), range(-7, 8)):
        x = np.arange(5, 5 + n, dtype="float32")
        start, end = (bound + n * (bound < 0) for bound in (a, b))
        start = min(max(start, 0), n - (step < 0))
        end = min(max(end, -(step < 0)), n - (step < 0))
        assert_same(sliced(x, a, b), x[list(range(start, end, step))])


@pytest.mark.parametrize(
    ("shape", "wanted", "allowzero", "result"),
    [
        ((2, 0), (0, 0), 0, (2, 0)),
        ((2, 0), (0, 0), 1, (0, 0)),
        ((0, 3), (2, 0), 1, (2, 0)),
        ((0, 3), (0, 0), 0, (0, 3)),
        ((2, 3), (0, 3), 0, (2, 3)),
        ((2, 3), (-1, 2), 0, (3, 2)),
        ((2, 3), (0, -1), 0, (2, 3)),
        ((2, 3), (3, 2), 0, (3, 2)),
    ],
)
def test_a_reshape_to_computed_lengths(shape, wanted, allowzero, result):
    nodes = f"s = Concat<axis = 0>(a, b)  y = Reshape<allowzero = {allowzero}>(x, s)"
    x = np.arange(math.prod(shape), dtype="float32")
    assert_same(with_computed(nodes, 2)(x.reshape(shape), *wanted), x.reshape(result))


def test_a_computed_zero_that_copies_a_length_may_not_fit():
    with pytest.raises(ValueError, match="Reshape node"):
        with_computed("s = Concat<axis = 0>(a, b)  y = Reshape(x, s)", 2)(
            np.ones((0, 3), "f"), 2, 0
        )


def padded(x, a, b, mode):
    kept = x[max(-a, 0) : len(x) + min(b, 0)]
    return np.pad(kept, (max(a, 0), max(b, 0)), mode)


COMPUTED = {
    "p = Concat<axis = 0>(a, b)  y = Pad(x, p)": lambda x, a, b: padded(x, a, b, "constant"),
    'p = Concat<axis = 0>(a, b)  y = Pad<mode = "edge">(x, p)': lambda *v: padded(*v, "edge"),
    'p = Concat<axis = 0>(a, b)  y = Pad<mode = "wrap">(x, p)': lambda *v: padded(*v, "wrap"),
    "y = Tile(x, a)": lambda x, a, b: np.tile(x, a),
    "s = Concat<axis = 0>(a, b)  y = Expand(x, s)": lambda x, a, b: x * np.ones((a, b), "f"),
    "y, i = TopK(x, a)": lambda x, a, b: x[::-1][np.arange(np.empty(a).size)],
    "s = Concat<axis = 0>(a, b)  z, y = Split(x, s)": lambda x, a, b: x[np.empty(a).size :].reshape(
        np.empty(b).shape
    ),
    "y = Gather(x, a)": lambda x, a, b: x[[a]],
    "q = Div(a, two)  r = Mod(b, two)  y = Slice(x, q, r)": lambda x, a, b: x[int(a / 2) : b % 2],
    "r = Range(a, b, two)  y = Cast<to = 1>(r)": lambda x, a, b: np.arange(a, b, 2, "float32"),
}


@pytest.mark.parametrize("nodes", COMPUTED)
def test_other_ops_with_computed_operands(nodes):
    function, x = with_computed(nodes, two=[2]), np.float32([1, 2, 3, 4, 5])
    for a, b in [(2, 3), (0, 5), (3, 1), (-2, 1), (1, -2), (-1, -1), (6, 5), (0, 0)]:
        try:
            want = COMPUTED[nodes](x, a, b)
        except (ValueError, IndexError):
            with pytest.raises(cinn.Error):
                function(x, a, b)
        else:
            assert_same(function(x, a, b), want)


def test_a_norm_works_in_float64_if_its_stash_type_says_so():
    x, one = np.float32([3e30, -3e30]), np.ones(2, "float32")
    for op in ("LayerNormalization", "RMSNormalization"):
        assert_close(result_of(op, x, one, stash_type=onnx.TensorProto.DOUBLE), np.float64([1, -1]))


@pytest.mark.parametrize("dtype", ["int8", "int64", "uint64"])
def test_a_scattered_mean_of_integers_does_not_overflow(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x, updates = np.array([high, low, 7], dtype), np.array([high, high - 1, low + 1], dtype)
    got = result_of("ScatterElements", x, np.int64([0, -3, 1]), updates, reduction="mean")
    assert_same(got, np.array([high - 1, low, 7], dtype))


def test_nan_is_quantised_to_the_lowest_integer():
    got = result_of("QuantizeLinear", np.float32([np.nan, 2]), np.float32(1), np.int8(3))
    assert_same(got, np.int8([-128, 5]))


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
def test_an_axis_without_elements(op):
    assert_same(result_of(op, np.ones((2, 0), "float32")), np.ones((2, 0), "float32"))


@pytest.mark.parametrize("step", [-(2**63), -1, 1, 2**63 - 1])
def test_a_slice_between_the_ends_of_int64(step):
    x, bounds = np.float32([1, 2, 3]), [-(2**63), 2**63 - 1][:: 1 if step > 0 else -1]
    text = "g (float[n] x) => (float[] y) { y = Slice(x, start, end, axis, step) }"
    session = session_of(text, start=bounds[:1], end=bounds[1:], axis=[0], step=[step])
    assert_same(session.run(None, {"x": x})[0], x[::step])


def test_a_transposed_convolution_spreads_an_infinity_no_further_than_its_kernel():
    ones, first = np.ones((1, 1, 3), "float32"), np.float32([[[np.inf, 1, 1]]])
    got = result_of("ConvTranspose", first, ones, strides=[2])
    assert_same(got[0, 0], np.float32([np.inf, np.inf, np.inf, 1, 2, 1, 1]))
    assert_same(result_of("ConvTranspose", ones, first)[0, 0], np.float32([np.inf] * 3 + [2, 1]))


def test_a_convolution_of_the_lowest_float_is_finite(rng):
    x = rng.standard_normal((1, 64, 28, 28), "float32")
    x[0, 3, ::5, 1:3] = np.finfo("float32").min
    w = rng.standard_normal((64, 64, 3, 3), "float32") / 100
    text = "g (float[1, 64, 28, 28] x) => (float[] y) { y = Conv<pads = [1, 1, 1, 1]>(x, w) }"
    windows = sliding_window_view(np.pad(x[0], [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))
    want = np.einsum("chwij,ocij->ohw", windows, w.astype("float64"), optimize=True)
    assert_close(session_of(text, w=w).run(None, {"x": x})[0][0], want)


def test_a_product_runs_in_order():
    assert_same(result_of("ReduceProd", np.arange(100, dtype="float32")), np.float32([0]))
    x = np.float32([100, 0.01] * 1000)
    assert_close(result_of("ReduceProd", x), x.prod(keepdims=True))


def test_a_long_window_on_a_free_batch_and_length(rng):
    w, window = rng.standard_normal((80, 1, 1024), "float32"), np.hanning(1024).astype("float32")
    conv = session_of(
        "g (float[b, 1, n] x) => (float[] y) { y = Conv<strides = [256]>(x, w) }", w=w
    )
    stft = session_of(
        "g (float[b, n, 1] x) => (float[] y) { y = STFT(x, step, w) }", step=256, w=window
    )
    for shape in [(1, 16_000), (2, 24_000), (1, 1024)]:
        x = rng.standard_normal(shape, "float32")
        frames = sliding_window_view(x.astype("float64"), 1024, 1)[:, ::256]
        assert_close(conv.run(None, {"x": x[:, None]})[0], w[:, 0] @ frames.mT)
        spectra = np.fft.rfft(frames * window)
        want = np.stack([spectra.real, spectra.imag], -1)
        assert_close(stft.run(None, {"x": x[..., None]})[0], want)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_extremes_over_free_lengths_that_may_be_zero(rng, target, dtype):
    text = f"""g ({dtype.replace("float32", "float")}[n, m] x) => (high, low) {{
        high = ReduceMax<keepdims = 0>(x, last)
        low = ReduceMin<keepdims = 0>(x)
    }}"""
    providers = [f"{target.upper()}ExecutionProvider"]
    session = cinn.onnx.InferenceSession(parsed(text, last=[1]), providers=providers)
    lowest, highest = (-np.inf, np.inf) if dtype == "float32" else (-(2**31), 2**31 - 1)
    for shape in (3, 0), (0, 5), (70, 0), (3, 5), (2, 9000):
        x = rng.integers(-999, 999, shape).astype(dtype)
        high, low = session.run(None, {"x": x})
        assert_same(high, x.max(1, initial=lowest))
        assert_same(low, np.asarray(x.min(initial=highest)))
    assert "pad" not in str(session.compile({"x": x}).explain())
