"""`OrtValue`, and runs on bound memory."""

import gc

import ml_dtypes
import numpy as np
import pytest

import cinn
from support.compare import assert_close, assert_same
from support.onnx_models import onnx, parsed, perceptron, session_of

ort, onnxruntime = cinn.onnx, pytest.importorskip("onnxruntime")
OrtValue = ort.OrtValue

PAIR = """g (float[n, 3] x) => (float[n, 3] y, float[3, n] t) {
    [negate] y = Neg(x)  t = Transpose(x)
}"""
X = np.arange(6, dtype="float32").reshape(2, 3)


def pointer_to(array):
    return "cpu", 0, array.dtype.type, array.shape, array.ctypes.data


@pytest.mark.parametrize("array", [X, X[:0], np.array(True), np.int64([[7]]), X.astype("float16")])
def test_a_value_describes_itself_as_in_onnx_runtime(array):
    ours, theirs = (each.OrtValue.ortvalue_from_numpy(array) for each in (ort, onnxruntime))
    questions = "shape data_type element_type tensor_size_in_bytes device_name has_value is_tensor"
    for name in [*questions.split(), "is_sparse_tensor", "is_tensor_sequence", "__dlpack_device__"]:
        assert getattr(ours, name)() == getattr(theirs, name)(), name
    assert_same(ours.numpy(), array)


def test_a_value_on_the_host_shares_its_memory():
    array = X.copy()
    for value in OrtValue.ortvalue_from_numpy(array), OrtValue.from_dlpack(array):
        views = value.numpy(), np.asarray(value), np.from_dlpack(value)
        assert {value.data_ptr(), *(view.ctypes.data for view in views)} == {array.ctypes.data}
    value.update_inplace(X.T)
    assert_same(array, X.T.reshape(2, 3))
    value.update_inplace(OrtValue.ortvalue_from_numpy(X + 1))
    assert_same(array, X + 1)
    assert_same(OrtValue.ortvalue_from_numpy(X.T).numpy(), X.T)


def test_types_are_numpys_or_the_numbers_of_onnx():
    for element_type in np.int16, np.dtype("int16"), onnx.TensorProto.INT16:
        value = OrtValue.ortvalue_from_shape_and_type([2, 5], element_type)
        assert_same(value.numpy(), np.zeros((2, 5), "int16"))
    bits = np.uint16([0x3F80, 0xC000])
    value = OrtValue.ortvalue_from_numpy_with_onnx_type(bits, onnx.TensorProto.BFLOAT16)
    assert value.data_type() == "tensor(bfloat16)"
    assert_same(value.numpy(), np.array([1, -2], ml_dtypes.bfloat16))


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: OrtValue.ortvalue_from_numpy(X, "npu"), "'cpu' or 'cuda'"),
        (lambda: OrtValue.ortvalue_from_numpy(X, "cuda", 1), "CUDA_VISIBLE_DEVICES"),
        (lambda: OrtValue.ortvalue_from_numpy(np.array(["a"])), "ortvalue_from_numpy"),
        (lambda: OrtValue.ortvalue_from_shape_and_type([-1], np.float32), "0 or more"),
        (lambda: OrtValue.ortvalue_from_shape_and_type([1], "colour"), "element_type"),
        (lambda: OrtValue.ortvalue_from_numpy_with_onnx_type(X, 16), "as wide as bfloat16"),
        (lambda: OrtValue.from_dlpack(X.T), "contiguous"),
        (lambda: OrtValue.from_dlpack(X.copy()).update_inplace(X[0]), r"got float32\[3\]"),
    ],
)
def test_values_that_make_no_sense(action, message):
    with pytest.raises(cinn.Error, match=message):
        action()


@pytest.mark.parametrize("library", [ort, onnxruntime], ids=["ours", "theirs"])
def test_runs_take_the_values_of_either_library(library):
    session, x = session_of(PAIR), library.OrtValue.ortvalue_from_numpy(X)
    assert_same(session.run(["t"], {"x": x})[0], X.T)
    t, y = session.run_with_ort_values(["t", "y"], {"x": x})
    assert_same(t.numpy(), X.T)
    assert_same(y.numpy(), -X)
    binding, y = session.io_binding(), library.OrtValue.ortvalue_from_shape_and_type([2, 3], 1)
    binding.bind_ortvalue_input("x", library.OrtValue.ortvalue_from_numpy(X + 1))
    binding.bind_ortvalue_output("y", y)
    gc.collect()
    session.run_with_iobinding(binding)
    assert_same(y.numpy(), -(X + 1))


@pytest.mark.parametrize("library", [ort, onnxruntime], ids=["ours", "theirs"])
def test_a_binding_behaves_as_in_onnx_runtime(library):
    session = library.InferenceSession(parsed(PAIR).SerializeToString())
    binding, x, y = session.io_binding(), X.copy(), np.empty_like(X)
    binding.bind_input("x", *pointer_to(x))
    binding.bind_output("t")
    binding.bind_output("y", *pointer_to(y))
    for _ in range(2):
        x += 1
        session.run_with_iobinding(binding)
        assert_same(y, -x)
        assert_same(binding.get_outputs()[0].numpy(), x.T)
        assert binding.get_outputs()[1].data_ptr() == y.ctypes.data
    copies = binding.copy_outputs_to_cpu()
    assert_same(copies[1], y)
    assert not np.shares_memory(copies[1], y)
    binding.clear_binding_outputs()
    binding.bind_cpu_input("x", X[:1])
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    (result,) = binding.copy_outputs_to_cpu()
    assert_same(result, -X[:1])


def test_a_bound_output_is_written_by_the_code_itself(monkeypatch, rng):
    monkeypatch.delattr("cinn.onnx._binding.write")
    model, function = perceptron(rng)
    binding = (session := ort.InferenceSession(model)).io_binding()
    x, y = rng.standard_normal((5, 24), "float32"), np.empty((5, 40), "float32")
    binding.bind_cpu_input("x", x)
    binding.bind_output("y", *pointer_to(y))
    session.run_with_iobinding(binding)
    assert_close(y, function(x))


def test_an_output_may_overlap_an_input_or_be_unaligned():
    session, memory = session_of(PAIR), np.arange(14, dtype="float32")
    x, t, y = memory[:6].reshape(2, 3), memory[:6].reshape(3, 2), memory[7:13].reshape(2, 3)
    binding = session.io_binding()
    binding.bind_input("x", *pointer_to(x))
    binding.bind_output("t", *pointer_to(t))
    binding.bind_output("y", *pointer_to(y))
    session.run_with_iobinding(binding)
    assert_same(memory, np.float32([*X.T.flat, 6, *(-X).flat, 13]))


def test_buffers_serve_other_versions_and_sizes_from_data():
    session = session_of("""g (float[n] a, float[m] b) => (float[] y, int64[] where) {
        y = Mul(a, b)  where = NonZero(y)
    }""")
    binding, y, where = session.io_binding(), np.empty(3, "float32"), np.empty((1, 2), "int64")
    binding.bind_cpu_input("a", np.float32([2]))
    binding.bind_cpu_input("b", X[0])
    binding.bind_output("y", *pointer_to(y))
    binding.bind_output("where", *pointer_to(where))
    session.run_with_iobinding(binding)
    assert (y.tolist(), where.tolist()) == ([0, 2, 4], [[1, 2]])
    binding.bind_cpu_input("b", X[1])
    with pytest.raises(ValueError, match=r"'where' .* is int64\[1, 3\]"):
        session.run_with_iobinding(binding)


def test_a_sequence_is_bound_to_a_device():
    session = session_of("""g (float[2, 3] x) => (seq(float[3]) rows, float[2, 3] y) {
        rows = SplitToSequence<keepdims = 0>(x)  y = Neg(x)
    }""")
    binding, y = session.io_binding(), np.empty_like(X)
    binding.bind_cpu_input("x", X)
    binding.bind_output("rows")
    binding.bind_output("y", *pointer_to(y))
    session.run_with_iobinding(binding)
    assert_same(y, -X)
    rows = binding.get_outputs()[0]
    assert (rows.is_tensor(), rows.data_type()) == (False, "seq(tensor(float))")
    reader = session_of(
        "g (seq(float[3]) s) => (float[] y) { y = ConcatFromSequence<axis = 0>(s) }"
    )
    assert_same(reader.run(None, {"s": rows})[0], X.ravel())
    binding.bind_output("rows", *pointer_to(y))
    with pytest.raises(TypeError, match=r"'rows' .* is no tensor"):
        session.run_with_iobinding(binding)


@pytest.mark.parametrize(
    ("shape", "dtype", "kind"),
    [([3, 3], "float32", ValueError), ([6], "float32", ValueError), ([2, 3], "int32", TypeError)],
)
def test_a_bound_output_that_does_not_fit_names_its_node(shape, dtype, kind, monkeypatch):
    session, buffer = session_of(PAIR), np.zeros(shape, dtype)
    monkeypatch.delattr("cinn.onnx._versions.compile_model")  # No other version would help.
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("y", *pointer_to(buffer))
    with pytest.raises(kind) as caught:
        session.run_with_iobinding(binding)
    wanted = f"'y' of node 'negate' is float32[2, 3], and it is bound to a buffer of {dtype}{shape}"
    assert wanted in str(caught.value)
    assert not buffer.any()


def test_bindings_that_make_no_sense():
    session, frozen = session_of(PAIR), np.frombuffer(X.tobytes(), "float32").reshape(2, 3)
    binding = session.io_binding()
    run = lambda: session.run_with_iobinding(binding)  # noqa: E731
    for action, message in [
        (lambda: binding.bind_cpu_input("z", X), "no input 'z'"),
        (lambda: binding.bind_output("z"), "no output 'z'"),
        (lambda: binding.bind_input("x", "cpu", 0, np.float32, [2, 3], 0), "'x': buffer_ptr"),
        (lambda: binding.bind_input("x", "cpu", 0, np.float32, [-2], 64), "0 or more"),
        (lambda: binding.bind_output("y", buffer_ptr=X.ctypes.data), "needs an element_type"),
        (lambda: binding.bind_ortvalue_input("x", X), "expected an OrtValue"),
        (lambda: session_of(PAIR).run_with_iobinding(binding), "this session's"),
        (run, "an output to be bound"),
    ]:
        with pytest.raises(cinn.Error, match=message):
            action()
    binding.bind_ortvalue_output("y", OrtValue.ortvalue_from_numpy(frozen))
    with pytest.raises(ValueError, match=r"\['x'\] are missing"):
        run()
    binding.bind_cpu_input("x", X)
    with pytest.raises(ValueError, match=r"'y' .*read-only"):
        run()


def test_a_binding_of_onnx_runtime_can_be_made_but_not_run():
    binding = onnxruntime.IOBinding(session := session_of(PAIR))
    binding.bind_input("x", *pointer_to(X))
    binding.bind_output("y")
    with pytest.raises(ValueError, match="replace that class"):
        session.run_with_iobinding(binding)


def test_values_stay_on_the_gpu(cuda):
    session = ort.InferenceSession(parsed(PAIR), providers=["CUDAExecutionProvider"])
    x = OrtValue.ortvalue_from_numpy(X, "cuda")
    y = OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32, "cuda")
    binding = session.io_binding()
    binding.bind_input("x", "cuda", 0, np.float32, x.shape(), x.data_ptr())
    binding.bind_ortvalue_output("y", y)
    for device in "cuda", "cpu":
        x.update_inplace(y.numpy() + X)
        want = x.numpy()
        binding.bind_output("t", device)
        session.run_with_iobinding(binding)
        assert [value.device_name() for value in binding.get_outputs()] == ["cuda", device]
        assert_same(y.numpy(), -want)
        assert_same(binding.copy_outputs_to_cpu()[1], want.T)
    y.update_inplace(X)
    assert_same(session.run(["t"], {"x": y})[0], X.T)
    binding.bind_ortvalue_output("t", y)
    with pytest.raises(ValueError, match=r"is float32\[3, 2\]"):
        session.run_with_iobinding(binding)
