"""Products of bytes are exact, whichever instructions make them, and their weights stay bytes."""

import itertools
import platform

import numpy as np
import pytest

import cinn
from support.compare import assert_same, assert_within
from support.convolution import Convolution
from support.onnx_models import executable_of, result_of

PAIRINGS = list(itertools.product(["uint8", "int8"], repeat=2))
SHAPES = [(1, 64, 40), (7, 3, 5), (13, 70, 33), (50, 4100, 17), (130, 96, 300), (2, 1, 2)]


def any_bytes(rng, dtype, shape):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def bell_shaped(spread):
    """Small weights, with a few at the limits, side by side as they saturate a 16-bit sum."""

    def draw(rng, dtype, shape):
        w = rng.normal(0, spread, shape).clip(-128, 127)
        for sign in 127, -128:
            for column in rng.integers(shape[-1], size=3):
                start = rng.integers(shape[-2])
                w[..., start : start + 4, column] = sign
        return (w + (128 if dtype == "uint8" else 0)).astype(dtype)

    return draw


def schedules(executable):
    return str(executable.explain())


def wide(x):
    return np.asarray(x, "int64")


@pytest.mark.sampled(40)
@pytest.mark.parametrize("draw", [any_bytes, bell_shaped(8), bell_shaped(28)])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("left", "right"), PAIRINGS)
def test_constant_weights(rng, cpu, target, left, right, shape, draw):
    rows, depth, columns = shape
    w, zeros = draw(rng, right, (depth, columns)), any_bytes(rng, right, columns)
    text = f"g ({left}[n, {depth}] x, {left} p) => (int32[n, {columns}] y)"
    product = executable_of(text + "{y = MatMulInteger(x, w, p, q)}", target, w=w, q=zeros)
    limits = np.iinfo(left)
    for x in any_bytes(rng, left, (rows, depth)), np.full((3, depth), limits.max, left):
        p = any_bytes(rng, left, ())
        assert_same(result_of(product, x, p), np.int32((wide(x) - p) @ (wide(w) - zeros)))


@pytest.mark.parametrize("spread", [8, 28])
@pytest.mark.parametrize("rows", [1, 9])
def test_sums_that_saturate_are_corrected(rng, monkeypatch, rows, spread):
    if platform.machine() != "x86_64":
        pytest.skip("only x86 has those instructions")
    monkeypatch.setenv("CINN_CPU_FEATURES", "sse4.2")
    w = bell_shaped(spread)(rng, "int8", (3, 2104, 90))
    text = f"g (uint8[3, {rows}, 2104] x) => (int32[3, {rows}, 90] y) {{y = MatMulInteger(x, w)}}"
    product = executable_of(text, w=w)
    assert "with corrections" in schedules(product)
    x = any_bytes(rng, "uint8", (3, rows, 2104)) | 0xC0
    assert_same(result_of(product, x), np.int32(wide(x) @ wide(w)))


@pytest.mark.parametrize("zero", [0, 45, 80, 190, 255])
def test_weights_that_lie_around_a_far_zero_point(rng, cpu, zero):
    w = rng.normal(zero, 6, (512, 50)).clip(0, 255).astype("uint8")
    w[100:104, 7], w[200:204, 33] = 255, 0
    text = "g (uint8[n, 512] x, uint8 p) => (int32[n, 50] y) {y = MatMulInteger(x, w, p, q)}"
    product = executable_of(text, w=w, q=np.uint8(zero))
    x, p = any_bytes(rng, "uint8", (9, 512)), any_bytes(rng, "uint8", ())
    x[0], x[1] = 0, 255
    assert_same(result_of(product, x, p), np.int32((wide(x) - p) @ (wide(w) - zero)))
    assert cpu != "sse4.2" or "with corrections" in schedules(product)


@pytest.mark.sampled(12)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize(("left", "right"), PAIRINGS)
def test_two_inputs_of_any_sizes(rng, cpu, target, left, right, is_transposed, shape):
    rows, depth, columns = shape
    x, w = any_bytes(rng, left, (2, rows, depth)), any_bytes(rng, right, (2, depth, columns))
    order = [0, 2, 1] if is_transposed else [0, 1, 2]
    axes = "n, k" if is_transposed else "k, n"
    product = executable_of(
        f"""g ({left}[2, m, k] x, {right}[2, {axes}] v) => (int32[2, m, n] y) {{
            w = Transpose<perm = {order}>(v)
            y = MatMulInteger(x, w)
        }}""",
        target,
    )
    assert_same(result_of(product, x, w.transpose(order).copy()), np.int32(wide(x) @ wide(w)))


@pytest.mark.sampled(16)
@pytest.mark.parametrize("is_centred", [False, True])
@pytest.mark.parametrize(
    ("channels", "filters", "size", "stride", "groups"),
    [(3, 20, 7, 2, 1), (16, 24, 3, 1, 1), (8, 40, 1, 1, 1), (24, 12, 3, 2, 3), (6, 6, 3, 1, 6)],
)
@pytest.mark.parametrize(("left", "right"), PAIRINGS)
def test_convolutions_pad_with_the_zero_point(
    rng, target, left, right, channels, filters, size, stride, groups, is_centred
):
    x, p = any_bytes(rng, left, (2, channels, 11, 9)), any_bytes(rng, left, ())
    w = bell_shaped(12)(rng, right, (filters, channels // groups, size, size))
    q = np.array(128 * (right == "uint8"), right) if is_centred else any_bytes(rng, right, ())
    pad = size // 2
    attributes = f"strides = {[stride] * 2}, pads = {[pad] * 4}, group = {groups}"
    convolve = executable_of(
        f"""g ({left}[n, {channels}, 11, 9] x, {left} p) => (int32[n, {filters}, h, v] y) {{
            y = ConvInteger<{attributes}>(x, w, p, q)
        }}""",
        target,
        w=w,
        q=q,
    )
    plain = Convolution([stride] * 2, [pad] * 2, [pad] * 2, [1, 1], groups)
    assert_same(result_of(convolve, x, p), np.int32(plain.forward(wide(x) - p, wide(w) - q)))


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize(("scaled_axis", "is_in_integers"), [(0, True), (1, False)])
def test_dequantised_operands(rng, dtype, scaled_axis, is_in_integers):
    """Scales that change along the depth cannot wait for the sum."""
    w, x = any_bytes(rng, "int8", (90, 90)), any_bytes(rng, dtype, (21, 90))
    scales, p = rng.uniform(0.01, 0.1, 90).astype("float32"), np.array(9, dtype)
    product = executable_of(
        f"""g ({dtype}[n, 90] x) => (float[n, 90] y) {{
            a = DequantizeLinear(x, s, p)
            b = DequantizeLinear<axis = {scaled_axis}>(w, scales)
            y = Gemm<transB = 1>(a, b)
        }}""",
        w=w,
        scales=scales,
        s=np.float32(0.25),
        p=p,
    )
    assert ("words of bytes" in schedules(product)) == is_in_integers
    want = (wide(x) - p) * 0.25 @ (w * np.expand_dims(np.float64(scales), 1 - scaled_axis)).T
    assert_within(result_of(product, x), want, 1e-5 * abs(want).max())


@pytest.mark.parametrize("depth", [256, 255])
def test_packed_bytes_are_saved(rng, tmp_path, depth):
    w, x = bell_shaped(10)(rng, "int8", (depth, 77)), any_bytes(rng, "uint8", (5, depth))
    text = f"g (uint8[n, {depth}] x) => (int32[n, 77] y) {{y = MatMulInteger(x, w)}}"
    executable_of(text, w=w).save(tmp_path / "saved")
    assert_same(cinn.load(tmp_path / "saved")(x)[0], np.int32(wide(x) @ wide(w)))


def test_bytes_pass_between_layers(rng):
    """The sum reads the first layer's result as bytes, and dequantises that itself."""
    layers = executable_of(
        """g (uint8[n, 64] x) => (float[n, 64] y) {
            a = DequantizeLinear(x, s)
            v = DequantizeLinear(w, s)
            b = MatMul(a, v)
            c = QuantizeLinear(b, s)
            d = DequantizeLinear(c, s)
            e = MatMul(d, v)
            y = Add(d, e)
        }""",
        w=any_bytes(rng, "int8", (64, 64)),
        s=np.float32(0.01),
    )
    assert [len(kernel.writes) for kernel in layers.kernels] == [1, 1]


@pytest.mark.parametrize("features", ["avx2,avxvnni", "avx512bw,avx512vnni", "avx512bw", "avx512f"])
def test_other_processors_get_their_instructions(rng, monkeypatch, features):
    if platform.machine() != "x86_64":
        pytest.skip("only x86 has those instructions")
    monkeypatch.setenv("CINN_CPU_FEATURES", features)
    b = cinn.frontend.NetBuilder()
    x = b.create_input("uint8", ["n", 64])
    y = b._op("integer_matmul", x, b.constant(bell_shaped(8)(rng, "int8", (64, 80))))
    source = cinn.compile(b.build(), [y]).kernels[0].source
    assert ("vpdpbusd" if "vnni" in features else "pmadd") in source
