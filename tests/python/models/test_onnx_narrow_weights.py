"""Weights of 2 to 16 bits give what their decoded values would, and are held as they are."""

import numpy as np
import pytest

import cinn
from support.compare import assert_same, assert_within
from support.onnx_models import executable_of, result_of


def packed(codes, bits):
    per_byte = 8 // bits
    padded = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % per_byte)])
    fields = padded.reshape(*codes.shape[:-1], -1, per_byte) << bits * np.arange(per_byte)
    return fields.sum(-1).astype("uint8")


class Layer:
    def __init__(self, rng, depth, columns, size=32, bits=4, zeros="none", dtype="float32"):
        blocks = -(-depth // size)
        self.attributes = {"K": depth, "N": columns, "block_size": size, "bits": bits}
        self.dtype = dtype
        codes = rng.integers(2**bits, size=(columns, blocks, size))
        scales = rng.uniform(-0.1, 0.1, (columns, blocks)).astype(dtype)
        points = rng.integers(2**bits, size=scales.shape)
        self.weights = {"w": packed(codes, bits), "s": scales}
        if zeros == "none":
            points = np.full_like(points, 2 ** (bits - 1))
        elif zeros == "packed":
            self.weights["z"] = packed(points, bits)
        else:
            points = self.weights["z"] = (points + 0.25).astype(dtype)
        self.centred = codes - np.float64(points)[..., None]
        self.matrix = (self.centred * scales[..., None]).reshape(columns, -1)[:, :depth].T

    def compile(self, rows="n", target="cpu", operands=None, **attributes):
        name = {"float32": "float", "float16": "float16"}[self.dtype]
        given = ", ".join(f"{key} = {n}" for key, n in (self.attributes | attributes).items())
        text = f"""g ({name}[{rows}, {self.attributes["K"]}] x) => ({name}[{rows}, c] y) {{
            [dense] y = com.microsoft.MatMulNBits<{given}>(x, {operands or ", ".join(self.weights)})
        }}"""
        return executable_of(text, target, **self.weights)


def on_a_grid(rng, rows, depth, size):
    """Values that int8 holds exactly, with another power of two as the step in each block."""
    steps = rng.integers(-127, 128, (rows, -(-depth // size), size))
    steps[..., 0] = 127
    return (steps * 2.0 ** rng.integers(-9, -4, (*steps.shape[:2], 1))).reshape(rows, -1)[:, :depth]


@pytest.mark.sampled(36)
@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("zeros", ["none", "packed", "floats"])
@pytest.mark.parametrize("bits", [4, 8, 2])
@pytest.mark.parametrize(
    ("depth", "columns", "size"),
    [(96, 200, 32), (16, 1, 16), (100, 45, 16), (2304, 19, 128), (600, 33, 512), (64, 150, 64)],
)
def test_blocks(rng, cpu, target, depth, columns, size, bits, zeros, dtype, level):
    layer = Layer(rng, depth, columns, size, bits, zeros, dtype)
    product = layer.compile(target=target, accuracy_level=level)
    for rows in 1, 2, 3, 29:
        x = on_a_grid(rng, rows, depth, size).astype(dtype)
        want = x @ layer.matrix
        tolerance = 1e-3 if dtype == "float16" else 1e-5
        assert_within(result_of(product, x), want, tolerance * (abs(x) @ abs(layer.matrix)).max())


@pytest.mark.parametrize("rows", ["n", 1, 5])
@pytest.mark.parametrize(("level", "how"), [(0, "decoding the weights"), (4, "words of bytes")])
def test_weights_stay_narrow_and_are_saved(rng, tmp_path, level, how, rows):
    layer = Layer(rng, 2048, 1000, zeros="packed")
    product = layer.compile(rows, accuracy_level=level)
    assert how in str(product.explain())
    product.save(tmp_path / "saved")
    assert (tmp_path / "saved").stat().st_size < layer.matrix.size
    x = rng.standard_normal((1 if rows == 1 else 5, 2048), "float32")
    assert_same(cinn.load(tmp_path / "saved")(x)[0], result_of(product, x))


@pytest.mark.parametrize("level", range(5))
def test_activations_are_quantised_only_if_the_level_allows(rng, level):
    layer = Layer(rng, 128, 40)
    x = rng.standard_normal((4, 128), "float32")
    seen = np.float64(x).reshape(4, -1, 32)
    if level == 4:
        step = abs(seen).max(-1, keepdims=True) / 127
        seen = np.rint(seen / step) * step
    got = layer.compile(accuracy_level=level)(x)[0]
    assert_within(got, seen.reshape(4, -1) @ layer.matrix, 1e-4)


def test_blocks_of_zeros_and_of_nan(rng):
    layer = Layer(rng, 64, 9)
    x = np.zeros((2, 64), "float32")
    x[1, 40] = np.nan
    assert_same(layer.compile(accuracy_level=4)(x)[0], np.float32([[0] * 9, [np.nan] * 9]))


def test_a_bias_and_a_block_for_each_step(rng):
    layer = Layer(rng, 64, 9, zeros="none")
    blocks, bias = rng.integers(2, size=64, dtype="int32"), rng.standard_normal(9, "float32")
    layer.weights |= {"i": blocks, "b": bias}
    x = rng.standard_normal((3, 64), "float32")
    want = x @ (layer.centred.reshape(9, 64) * layer.weights["s"][:, blocks]).T + bias
    assert_within(layer.compile(operands='w, s, "", i, b')(x)[0], want, 1e-4)


@pytest.mark.parametrize(
    ("shortened", "attributes", "message"),
    [
        ("w", {}, r"packed weights of the shape \[9, 2, 16\], got \[8, 2, 16\]"),
        ("s", {}, r"scales of the shape \[9, 2\], got \[8, 2\]"),
        ("z", {}, r"packed zero points of the shape \[9, 1\], got \[8, 1\]"),
        (None, {"block_size": 24}, "a power of two from 16 on as block_size, got 24"),
        (None, {"block_size": 8}, "a power of two from 16 on as block_size, got 8"),
        (None, {"bits": 3}, "as bits, got 3"),
        (None, {"weight_prepacked": 1}, "as weight_prepacked, got 1"),
    ],
)
def test_bad_input_names_its_node(rng, shortened, attributes, message):
    layer = Layer(rng, 64, 9, zeros="packed")
    if shortened:
        layer.weights[shortened] = layer.weights[shortened][:-1]
    with pytest.raises(cinn.Error, match=f"MatMulNBits node 'dense'.*{message}"):
        layer.compile(**attributes)


@pytest.mark.parametrize("rows", ["n", 1])
@pytest.mark.parametrize("decoding", ["Cast<to = 1>(halves)", "DequantizeLinear(w, s, z)"])
def test_other_narrow_weights(rng, tmp_path, cpu, decoding, rows):
    w, z = rng.integers(256, size=(700, 210), dtype="uint8"), rng.integers(256, size=210)
    s, halves = rng.uniform(0.01, 0.1, 210).astype("float32"), np.float16(w / 77)
    text = f"g (float[{rows}, 700] x) => (float[{rows}, 210] y) {{v = {decoding} y = MatMul(x, v)}}"
    product = executable_of(text, w=w, s=s, z=np.uint8(z), halves=halves)
    assert "decoding the weights" in str(product.explain())
    product.save(tmp_path / "saved")
    matrix = np.float64(halves) if "Cast" in decoding else (w - z) * np.float64(s)
    for count in [1] if rows == 1 else [1, 2, 15]:
        x = rng.standard_normal((count, 700), "float32")
        for executable in product, cinn.load(tmp_path / "saved"):
            assert_within(executable(x)[0], x @ matrix, 1e-5 * (abs(x) @ abs(matrix)).max())


def test_weights_that_several_products_read_are_not_decoded_in_each_call(rng):
    w = rng.standard_normal((100, 100)).astype("float16")
    body = "{v = Cast<to = 1>(w) h = MatMul(x, v) y = MatMul(h, v)}"
    twice = executable_of("g (float[n, 100] x) => (float[n, 100] y)" + body, w=w)
    assert all("cast" not in kernel.ops for kernel in twice.kernels)
    x = rng.standard_normal((3, 100), "float32")
    assert_within(twice(x)[0], np.float64(x) @ w @ w, 1e-3)
