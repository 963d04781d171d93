"""The options of a session and of a run."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

import cinn
from support.compare import assert_close
from support.onnx_models import onnx, parsed
from support.processes import output_of

ort, onnxruntime = cinn.onnx, pytest.importorskip("onnxruntime")

EXP = "g (float[n] x) => (float[n] y) { y = Exp(x) }"
X = np.float32([0.5, -1, 2])


@pytest.mark.native
def test_a_limit_on_threads_holds_for_the_calls_and_compiles_of_one_session():
    script = '''
        import os
        from support.onnx_models import parsed

        model = parsed("""g (float[n, 64] x, float[m, 64] b) => (float[] y) {
            t = Transpose(x)  square = MatMul(t, x)  z = MatMul(x, square)  y = Add(z, b)
        }""")
        x = np.ones((20_000, 64), "float32")
        cinn.set_num_threads(4)
        before = len(os.listdir("/proc/self/task"))
        for limit in (1, 2, 1, 9, 0):
            options = cinn.onnx.SessionOptions()
            options.intra_op_num_threads = limit
            session = cinn.onnx.InferenceSession(model, options)
            session.compile({"x": x, "b": x[:1]})
            for b in (x, x[:1]):
                assert (session.run(None, {"x": x, "b": b})[0] == 64 * 20_000 + 1).all()
            print(len(os.listdir("/proc/self/task")) - before + 1, cinn._core.num_threads())
    '''
    assert output_of(script).splitlines() == ["1 4", "2 4", "2 4", "4 4", "4 4"]


def test_a_failed_run_leaves_no_limit_behind(set_num_threads):
    set_num_threads(3)
    session = cinn.onnx.InferenceSession(parsed(EXP), SimpleNamespace(intra_op_num_threads=1))
    with pytest.raises(TypeError):
        session.run(None, {"x": np.ones(2, "int8")})
    assert cinn._core.num_threads() == 3


@pytest.mark.parametrize(
    "options",
    [{"intra_op_num_threads": 1}, *(SimpleNamespace(intra_op_num_threads=n) for n in (-1, 1.5))],
)
def test_options_that_make_no_sense(options):
    with pytest.raises(cinn.Error, match="intra_op_num_threads"):
        cinn.onnx.InferenceSession(parsed(EXP), options)


@pytest.fixture(params=["cinn.onnx", "onnxruntime"])
def library(request):
    """A session takes the options of either."""
    return pytest.importorskip(request.param)


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_the_members_and_defaults_are_those_of_onnx_runtime(name):
    ours, theirs = getattr(ort, name)(), getattr(onnxruntime, name)()
    for member in (m for m in dir(theirs) if not m.startswith("_")):
        got, want = getattr(ours, member), getattr(theirs, member)
        assert callable(got) if callable(want) else got == getattr(want, "value", want), member
    with pytest.raises(AttributeError):
        ours.misspelt = 1


@pytest.mark.parametrize("name", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
def test_the_enumerations_are_those_of_onnx_runtime(name):
    theirs = getattr(onnxruntime, name).__members__
    assert getattr(ort, name).__members__ == {key: x.value for key, x in theirs.items()}


def test_options_that_only_tune_change_nothing(library):
    options, run_options = library.SessionOptions(), library.RunOptions()
    options.graph_optimization_level = library.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.execution_mode = library.ExecutionMode.ORT_PARALLEL
    options.inter_op_num_threads, options.enable_cpu_mem_arena = 3, False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.set_denormal_as_zero", "0")
    run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    assert run_options.get_run_config_entry("memory.enable_memory_arena_shrinkage") == "cpu:0"
    with pytest.raises(RuntimeError):
        options.get_session_config_entry("absent")
    session = ort.InferenceSession(parsed(EXP), options, disabled_optimizers=["ConstantFolding"])
    assert session.get_session_options() is options
    assert_close(session.run(None, {"x": X}, run_options)[0], np.exp(X))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("enable_profiling", True),
        ("optimized_model_filepath", "optimised.onnx"),
        ("session.set_denormal_as_zero", "1"),
        ("session.load_model_format", "ORT"),
        ("ep.context_enable", "1"),
    ],
)
def test_an_option_that_would_be_without_its_effect_is_refused(library, name, value):
    options = library.SessionOptions()
    options.add_session_config_entry(name, value) if "." in name else setattr(options, name, value)
    with pytest.raises(NotImplementedError, match=f"{name} = {value!r}"):
        ort.InferenceSession(parsed(EXP), options)


def test_other_things_that_are_refused():
    with pytest.raises(NotImplementedError, match="register_custom_ops_library"):
        ort.SessionOptions().register_custom_ops_library("ops.so")
    with pytest.raises(NotImplementedError, match="add_active_adapter"):
        ort.RunOptions().add_active_adapter(None)
    model = parsed(EXP)
    with pytest.warns(UserWarning, match="colour"):
        ort.InferenceSession(model, read_config_from_model=1, colour="red")
    model.metadata_props.add(key="ort_config", value="{}")
    with pytest.raises(NotImplementedError, match="read_config_from_model"):
        ort.InferenceSession(model, read_config_from_model=1)


def test_free_dimensions_are_overridden_as_in_onnx_runtime():
    model = parsed("g (float[n, m, k] x) => (float[n, m, k] y) { y = Neg(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[1].denotation = "DATA_CHANNEL"
    shapes = []
    for each in onnxruntime, ort:
        options = each.SessionOptions()
        options.add_free_dimension_override_by_name("n", 2)
        options.add_free_dimension_override_by_denotation("data_channel", 3)
        session = each.InferenceSession(model.SerializeToString(), options)
        shapes.append([v.shape for v in session.get_inputs() + session.get_outputs()])
    assert shapes[0] == shapes[1] == [[2, 3, "k"]] * 2
    with pytest.raises(ValueError, match=r"expected the shape \[2, 3, 'k'\]"):
        session.run(None, {"x": np.ones((4, 3, 1), "float32")})
    options.add_free_dimension_override_by_name("m", 5)
    with pytest.raises(ValueError, match="axis 1 of the input 'x' at 5"):
        ort.InferenceSession(model, options)


def test_options_replace_initializers_whose_file_is_gone(tmp_path):
    text = "g (float[3] x) => (float[3] y) { s = Mul(x, w)  y = Add(s, b) }"
    model = parsed(text, w=np.ones(3, "float32"), b=np.ones(3, "float32"))
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="data", size_threshold=0)
    (tmp_path / "data").unlink()
    options = ort.SessionOptions()
    options.add_initializer("w", ort.OrtValue.ortvalue_from_numpy(X + 1))
    options.add_external_initializers(["b"], [ort.OrtValue.ortvalue_from_numpy(X * 4)])
    assert_close(ort.InferenceSession(path, options).run(None, {"x": X})[0], X * (X + 1) + X * 4)
    options.add_initializer("w", ort.OrtValue.ortvalue_from_numpy(X[:2]))
    with pytest.raises(ValueError, match=r"'w': expected float32\[3\], got float32\[2\]"):
        ort.InferenceSession(path, options)


def test_a_load_can_be_cancelled():
    options = ort.SessionOptions()
    options.set_load_cancellation_flag(True)
    with pytest.raises(RuntimeError, match="cancelled"):
        ort.InferenceSession(parsed(EXP), options)


ENDLESS = """g (bool go) => (float y) {
    zero = Constant<value_float = 0.0>()
    y = Loop("", go, zero) <body = b (int64 i, bool on, float s) => (bool still, float t) {
        still = Identity(on)  t = Cos(s)
    }>
}"""


def test_terminate_stops_a_loop_that_would_never_end(library):
    session, options = ort.InferenceSession(parsed(ENDLESS)), library.RunOptions()
    threading.Timer(0.1, setattr, (options, "terminate", True)).start()
    for go in True, False:  # The second does not start.
        with pytest.raises(RuntimeError, match="terminate flag"):
            session.run(None, {"go": np.array(go)}, options)
    options.terminate = False
    assert session.run(None, {"go": np.array(False)}, options) == [0]


def test_terminate_stops_a_run_between_its_kernels():
    class SetOnceStarted:
        reads = 0

        @property
        def terminate(self):
            self.reads += 1
            return self.reads > 1

    # These products are 2 TFLOP, and so outlast the wait for the next look at the flag.
    nodes = "".join(f"x{i + 1} = MatMul(x{i}, x0) " for i in range(128))
    model = parsed(f"g (float[2048, 2048] x0) => (float[] x128) {{ {nodes} }}")
    with pytest.raises(RuntimeError, match="terminate flag"):
        ort.InferenceSession(model).run(None, {"x0": np.eye(2048, dtype="f")}, SetOnceStarted())


def test_a_seed_repeats_the_draws():
    session = ort.InferenceSession(
        parsed("g (float[3] x) => (float[3] y) { y = RandomUniformLike(x) }")
    )
    draws = []
    try:
        for seed in 0, 0, 1:
            ort.set_seed(seed)
            draws.append(session.run(None, {"x": X})[0].tolist())
    finally:
        cinn.runtime.clear_seed()
    assert draws[0] == draws[1] != draws[2]
