"""int4 and uint4, blocks of any dtype, and tables that are quantised in blocks."""

import ml_dtypes
import numpy as np
import pytest

import cinn
from support.compare import assert_same, assert_within
from support.onnx_models import executable_of, onnx, parsed

from onnx.reference import ReferenceEvaluator  # isort: skip

onnxruntime = pytest.importorskip("onnxruntime")

INT4, UINT4 = np.dtype(ml_dtypes.int4), np.dtype(ml_dtypes.uint4)
both_types = pytest.mark.parametrize("dtype", [INT4, UINT4], ids=str)


def drawn(rng, dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return rng.integers(limits.min, limits.max + 1, shape).astype(dtype)


def scales_for(rng, shape, axis, block_size):
    blocks = list(shape)
    blocks[axis] = -(-shape[axis] // block_size)
    return rng.uniform(0.5, 2, blocks).astype("float32")


def dequantized(x, scale, zero, axis, block_size):
    blocks = np.arange(x.shape[axis]) // block_size
    steps = x.astype("float32") - np.take(zero.astype("float32"), blocks, axis)
    return steps * np.take(scale, blocks, axis)


def run(model, target="cpu", **feed):
    providers = [f"{target.upper()}ExecutionProvider"]
    return cinn.onnx.InferenceSession(model, providers=providers).run(None, feed)


@both_types
@pytest.mark.parametrize(
    ("shape", "axis", "block_size"),
    [((8, 6), 0, 4), ((3, 8), -1, 2), ((7, 3), 0, 3), ((2, 5, 3), 1, 9), ((9,), 0, 2)],
)
def test_blocks_with_and_without_zero_points(rng, dtype, shape, axis, block_size):
    x, scale = drawn(rng, dtype, *shape), scales_for(rng, shape, axis, block_size)
    zero, how = drawn(rng, dtype, *scale.shape), f"<axis = {axis}, block_size = {block_size}>"
    text = f"""g () => (y, z) {{
        y = DequantizeLinear{how}(x, scale, zero)
        z = DequantizeLinear{how}(x, scale)
    }}"""
    y, z = run(parsed(text, x=x, scale=scale, zero=zero))
    assert_same(y, dequantized(x, scale, zero, axis, block_size))
    assert_same(z, dequantized(x, scale, np.zeros(scale.shape), axis, block_size))


@both_types
@pytest.mark.parametrize("form", ["raw", "int32_data", "external", "attribute"])
def test_each_form_of_a_constant(rng, tmp_path, dtype, form):
    x = drawn(rng, dtype, 5, 3)
    model = parsed("g () => (y) { y = Cast<to = 6>(x) }", x=x)
    (tensor,) = model.graph.initializer
    if form == "int32_data":
        tensor.int32_data.extend(tensor.raw_data)
        tensor.ClearField("raw_data")
    if form == "attribute":
        model.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["x"], value=tensor))
        del model.graph.initializer[:]
    file = tmp_path / "model.onnx"
    onnx.save(model, file, save_as_external_data=form == "external", size_threshold=0)
    assert len(list(tmp_path.iterdir())) == 1 + (form == "external")
    assert_same(run(file)[0], x.astype("int32"))


@both_types
def test_computed_values_saturate_or_wrap_and_may_be_rearranged(rng, target, dtype):
    code = onnx.helper.np_dtype_to_tensor_dtype(dtype)
    text = f"""g (float[n, 6] x) => (y, z, wrapped, lengths) {{
        q = QuantizeLinear(x, scale, zero)
        turned = Transpose(q)
        y = DequantizeLinear<axis = 0>(turned, scale, zero)
        centred = QuantizeLinear<output_dtype = {code}>(x, scale)
        z = CastLike(centred, x)
        whole = Cast<to = 7>(x)
        low = Cast<to = {code}>(whole)
        wrapped = Cast<to = 3>(low)
        lengths = Shape(turned)
    }}"""
    model = parsed(text, scale=rng.uniform(1, 2, 6).astype("float32"), zero=drawn(rng, dtype, 6))
    x = rng.integers(-80, 80, (7, 6)).astype("float32") / 2
    wanted = ReferenceEvaluator(model).run(None, {"x": x})
    for got, want in zip(run(model, target, x=x), wanted, strict=True):
        assert_same(got, want)


@both_types
@pytest.mark.parametrize("block_size", [0, 32])
def test_the_weights_of_a_product_stay_4_bits(rng, tmp_path, dtype, block_size):
    w = drawn(rng, dtype, 256, 2048)
    scale = scales_for(rng, w.shape, 0, block_size or 256)
    zero = drawn(rng, dtype, *scale.shape)
    how = f"<axis = 0, block_size = {block_size}>" if block_size else ""
    text = f"""g (float[n, 256] x) => (y) {{
        wide = DequantizeLinear{how}(w, scale, zero)
        y = MatMul(x, wide)
    }}"""
    session = cinn.onnx.InferenceSession(
        parsed(text, w=w, scale=scale.squeeze(), zero=zero.squeeze())
    )
    for rows in 1, 19:
        x = rng.standard_normal((rows, 256), "float32")
        want = x.astype("float64") @ dequantized(w, scale, zero, 0, block_size or 256)
        assert_within(session.run(None, {"x": x})[0], want, 1e-5 * abs(want).max())
    session.compile({"x": x}).save(tmp_path / "saved")
    assert (tmp_path / "saved").stat().st_size < w.size


@pytest.mark.parametrize("op", ["DequantizeLinear", "MatMulNBits"])
def test_like_weights_without_zero_points_are_each_decoded_by_their_product(rng, op):
    if op == "MatMulNBits":
        layer = "{1} = com.microsoft.MatMulNBits<K=512, N=512, block_size=32>({0}, w{1}, s{1})"
        w, scale = drawn(rng, np.uint8, 2, 512, 16, 16), rng.random((2, 512, 16), "float32")
    else:
        layer = "v{1} = DequantizeLinear<axis=0, block_size=32>(w{1}, s{1}) {1} = MatMul({0}, v{1})"
        w, scale = drawn(rng, INT4, 2, 512, 512), rng.random((2, 16, 512), "float32")
    text = f"g (float[n, 512] x) => (z) {{ {layer.format('x', 'y')} {layer.format('y', 'z')} }}"
    kernels = executable_of(text, wy=w[0], wz=w[1], sy=scale[0], sz=scale[1]).explain().kernels
    assert ["decoding the weights" in kernel.schedule for kernel in kernels] == [True, True]


def test_inputs_and_outputs(rng, target):
    model = parsed("g (int4[n, 3] x) => (int4[3, n] y, z) { y = Transpose(x) z = Cast<to = 1>(x) }")
    x = drawn(rng, INT4, 5, 3)
    y, z = run(model, target, x=x)
    assert y.dtype == INT4 and y.tolist() == x.T.tolist()
    assert_same(z, x.astype("float32"))
    with pytest.raises(TypeError, match="the input 'x': expected a NumPy array of int4"):
        run(model, target, x=x.view("uint8"))


def gathering(how, index_type="int64", **weights):
    rest = ", ".join(list(weights)[1:])
    text = f"""g ({index_type}[a, b] index) => (y) {{
        [node] y = com.microsoft.GatherBlockQuantized<{how}>(data, index, {rest})
    }}"""
    return parsed(text, **weights)


def check_gathering(model, index, target):
    (want,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"index": index})
    assert_same(run(model, target, index=index)[0], want)


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("dtype", "shape", "along", "blocked"),
    [
        (INT4, (9, 64), 0, 1),
        (UINT4, (9, 37), 0, -1),
        (INT4, (37, 3), 0, 0),
        (UINT4, (35, 3, 9), -1, 0),
        (INT4, (3, 9, 17), 1, 2),
    ],
    ids=str,
)
def test_a_table_of_4_bit_elements(rng, target, dtype, shape, along, blocked, has_zeros):
    scales = scales_for(rng, shape, blocked, 16)
    zeros = {"zeros": drawn(rng, dtype, *scales.shape)} if has_zeros else {}
    how = f"block_size = 16, gather_axis = {along}, quantize_axis = {blocked}"
    model = gathering(how, "int32", data=drawn(rng, dtype, *shape), scales=scales, **zeros)
    check_gathering(model, rng.integers(-shape[along], shape[along], (2, 5), "int32"), target)


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_a_table_of_packed_bytes(rng, bits, has_zeros):
    data = drawn(rng, np.uint8, 9, 96 * bits // 8)
    scales = scales_for(rng, (9, 96), 1, 32).astype("float16" if bits == 8 else "float32")
    zeros = {"zeros": drawn(rng, np.uint8, 9, -(-3 * bits // 8))} if has_zeros else {}
    model = gathering(f"bits = {bits}, block_size = 32", data=data, scales=scales, **zeros)
    check_gathering(model, rng.integers(-9, 9, (2, 5)), "cpu")


def test_a_row_that_a_table_lacks_raises(rng):
    model = gathering("block_size = 16", data=drawn(rng, INT4, 9, 16), scales=np.ones((9, 1), "f"))
    with pytest.raises(IndexError):
        run(model, index=np.array([[9]]))


def ones(dtype, *shape):
    return np.ones(shape, dtype)


@pytest.mark.parametrize(
    ("how", "changes", "message"),
    [
        ("block_size = 24", {}, "power of two .* got 24"),
        ("block_size = 32", {}, r"scales of the shape \[9, 1\], got \[9, 2\]"),
        ("block_size = 16, bits = 8", {}, "as bits, got 8"),
        ("block_size = 16", {"zeros": ones(INT4, 9, 1)}, r"zero points of the shape \[9, 2\]"),
        ("block_size = 16", {"zeros": ones(UINT4, 9, 2)}, "zero point of int4, got uint4"),
        ("block_size = 16", {"data": ones("u1", 9, 16), "zeros": ones("u1", 9, 2)}, r"\[9, 1\]"),
        ("block_size = 16, gather_axis = 1", {"data": ones("u1", 9, 16)}, "gather_axis"),
    ],
)
def test_a_bad_table_names_its_node(how, changes, message):
    model = gathering(how, **{"data": ones(INT4, 9, 32), "scales": ones("f", 9, 2)} | changes)
    with pytest.raises(cinn.Error, match=f"GatherBlockQuantized node 'node': .*{message}"):
        run(model, index=np.array([[0]]))


@pytest.mark.parametrize("dtype", [INT4, np.dtype("int8")], ids=str)
@pytest.mark.parametrize(
    ("how", "scales", "zeros", "message"),
    [
        ("block_size = -2", (4, 3), (4, 3), "positive block_size, got -2"),
        ("block_size = 3", (4, 3), (4, 3), r"blocks of 3 .* \[4, 2\], got \[4, 3\]"),
        ("block_size = 2", (1, 3), (4, 3), r"\[4, 3\], got \[1, 3\]"),
        ("block_size = 2", (4, 3), (4, 2), r"\[4, 3\], got \[4, 2\]"),
        ("axis = 0", (6,), (6,), r"along axis 0 .* \[4\], got \[6\]"),
    ],
)
def test_bad_blocks_name_their_node(dtype, how, scales, zeros, message):
    text = f"g () => (y) {{ [node] y = DequantizeLinear<{how}>(x, scale, zero) }}"
    model = parsed(text, x=ones(dtype, 4, 6), scale=ones("f", *scales), zero=ones(dtype, *zeros))
    with pytest.raises(ValueError, match=f"DequantizeLinear node 'node': .*{message}"):
        run(model)


def test_packed_data_of_the_wrong_size_names_its_node():
    model = parsed("g () => (y) { [node] y = Cast<to = 1>(x) }", x=ones(INT4, 3, 3))
    model.graph.initializer[0].raw_data = bytes(4)
    with pytest.raises(ValueError, match=r"Cast node 'node': expected 5 bytes .* got 4"):
        run(model)


def test_other_ops_refuse_them():
    model = parsed("g () => (y) { [node] y = Neg(x) }", x=ones(INT4, 3))
    with pytest.raises(NotImplementedError, match="Neg node 'node': int4 and uint4"):
        run(model)
