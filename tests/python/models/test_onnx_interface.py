"""What a session tells of its model, its providers, and runs in the background."""

import queue
import sys

import numpy as np
import pytest

import cinn
from support.compare import assert_close, assert_same
from support.onnx_models import parsed, perceptron
from support.processes import output_of

ort, onnxruntime = cinn.onnx, pytest.importorskip("onnxruntime")

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
NEG = "g (float[3] x) => (float[3] y) { y = Neg(x) }"
X = np.float32([0.5, -1, 2])


def both_sessions(model):
    return [each.InferenceSession(model.SerializeToString()) for each in (ort, onnxruntime)]


def described(values):
    return [(value.name, value.type, value.shape) for value in values]


@pytest.mark.parametrize("is_filled", [False, True])
def test_the_metadata_are_those_of_onnx_runtime(is_filled):
    model = parsed(NEG)
    if is_filled:
        model.producer_name, model.domain, model.model_version = "a tool", "org.example", 7
        model.doc_string, model.graph.doc_string = "Of the model.", "Of the graph."
        model.metadata_props.add(key="sample_rate", value="22050")
    ours, theirs = (session.get_modelmeta() for session in both_sessions(model))
    assert vars(ours) == {name: getattr(theirs, name) for name in dir(theirs) if name[0] != "_"}


def test_initializers_that_a_feed_may_replace():
    model = parsed("g (float[3] x, float[3] w) => (float[3] y) { y = Mul(x, w) }", w=X)
    ours, theirs = (described(s.get_overridable_initializers()) for s in both_sessions(model))
    assert ours == theirs == [("w", "tensor(float)", [3])]


@pytest.mark.parametrize(
    ("output", "nodes", "shape"),
    [
        ("float[]", "y = MatMul(x, w)", ["the batch", 5]),
        ("float[rows, columns]", "y = MatMul(x, w)", ["rows", 5]),
        ("float[?, ?]", "y = Transpose(x)", [4, "the batch"]),
        ("float[]", "y = Concat<axis = 0>(x, z)", [None, 4]),
        ("float[]", "y = Add(x, z)", [None, 4]),  # Either length may be 1.
        ("int64[]", "y = NonZero(x)", [2, None]),
        ("int64[]", "y = Shape(x)", [2]),
    ],
)
def test_output_shapes_are_inferred_as_in_onnx_runtime(output, nodes, shape):
    text = f'g (float["the batch", 4] x, float[m, 4] z) => ({output} y) {{ {nodes} }}'
    sessions = both_sessions(parsed(text, w=np.ones((4, 5), "float32")))
    assert [session.get_outputs()[0].shape for session in sessions] == [shape, shape]


def test_an_output_without_a_type_gets_one():
    model = parsed("g (float[n] x) => (float[] y) { y = Cast<to = 16>(x) }")
    model.graph.output[0].ClearField("type")
    assert described(ort.InferenceSession(model).get_outputs()) == [
        ("y", "tensor(bfloat16)", ["n"])
    ]


@pytest.mark.parametrize("rest", [[], [CPU], [(CPU, {})]])
def test_an_unknown_provider_is_passed_over_with_a_warning(rest):
    with pytest.warns(UserWarning, match="'CoreMLExecutionProvider' is not available") as caught:
        session = ort.InferenceSession(parsed(NEG), providers=["CoreMLExecutionProvider", *rest])
    assert caught[0].filename == __file__
    assert (session.get_providers(), session.get_provider_options()) == ([CPU], {CPU: {}})
    assert_same(session.run(None, {"x": X})[0], -X)


def test_without_a_gpu_a_session_takes_the_cpu_unless_it_may_not(monkeypatch):
    monkeypatch.setattr(cinn._core, "is_compiled_with_cuda", lambda: False)
    assert (ort.get_available_providers(), ort.get_device()) == ([CPU], "CPU")
    with pytest.warns(UserWarning, match=CUDA):
        assert ort.InferenceSession(parsed(NEG), providers=[CUDA]).get_providers() == [CPU]
    options = ort.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    with pytest.raises(ValueError, match="forbids the CPU"):
        ort.InferenceSession(parsed(NEG), options)


@pytest.mark.parametrize("arguments", [(CPU,), ([1],), ([(CPU, 1)],), ([CPU], []), ([CPU], [1])])
def test_providers_that_make_no_sense(arguments):
    with pytest.raises(cinn.Error, match="provider"):
        ort.InferenceSession(parsed(NEG), None, *arguments)


def test_the_providers_of_a_gpu(cuda):
    assert (ort.get_available_providers(), ort.get_device()) == ([CUDA, CPU], "GPU")
    options = ort.SessionOptions()
    options.add_provider(CUDA, {"arena_extend_strategy": "kSameAsRequested"})
    session = ort.InferenceSession(parsed(NEG), options)
    assert session.get_providers() == [CUDA, CPU]
    assert session.get_provider_options()[CUDA]["device_id"] == "0"
    for arguments in [([(CUDA, {"device_id": 1})],), ([CUDA], [{"device_id": 1}])]:
        with pytest.raises(NotImplementedError, match="CUDA_VISIBLE_DEVICES"):
            ort.InferenceSession(parsed(NEG), None, *arguments)


def test_a_session_moves_between_providers(cuda, llvm, rng, tmp_path):
    (tmp_path / "model.onnx").write_bytes(parsed(NEG).SerializeToString())
    model, function = perceptron(rng)
    x = rng.standard_normal((2, 24), "float32")
    for source, feed, want in (tmp_path / "model.onnx", X, -X), (model, x, function(x)):
        session = ort.InferenceSession(source)
        for provider in CUDA, CPU:
            session.set_providers([provider])
            assert session.get_providers()[0] == provider
            assert_close(session.run(None, {"x": feed})[0], want)
            source = session.compile({"x": feed}).kernels[0].source
            assert ("__global__" in source) == (provider == CUDA)
    session = ort.InferenceSession(parsed(NEG))
    with pytest.raises(NotImplementedError, match="make a new session"):
        session.set_providers([CUDA])
    assert session.get_providers() == [CPU]


def test_runs_in_the_background_report_results_and_errors():
    session, reports = ort.InferenceSession(parsed(NEG)), queue.Queue()
    for i in range(20):
        session.run_async(["y"], {"x": X * i}, lambda *report: reports.put(report), i)
    seen = set()
    for _ in range(20):
        (y,), i, error = reports.get()
        assert_same(y, -(X * i))
        seen.add((i, error))
    assert seen == {(i, "") for i in range(20)}
    session.run_async(None, {"x": X[:2]}, lambda *report: reports.put(report), "mine")
    results, data, error = reports.get()
    assert (results, data) == ([], "mine")
    assert "expected the shape [3]" in error
    with pytest.raises(ValueError, match="missing"):
        session.run_async(None, {}, print, None)


def test_an_error_in_a_callback_is_shown(monkeypatch):
    shown = queue.Queue()
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: shown.put(kind))
    ort.InferenceSession(parsed(NEG)).run_async(None, {"x": X}, lambda *_: 1 / 0, None)
    assert shown.get() is ZeroDivisionError


@pytest.mark.native
def test_a_forked_child_runs_in_the_background_too():
    script = f"""
        import os, queue
        from support.onnx_models import session_of

        session, reports = session_of({NEG!r}), queue.Queue()

        def report():
            session.run_async(None, dict(x=np.ones(3, "f")), lambda y, *_: reports.put(y), None)
            print(reports.get()[0].sum(), flush=True)

        report()
        if os.fork() == 0:
            report()
            os._exit(0)
        os.wait()
    """
    assert output_of(script).split() == ["-3.0", "-3.0"]
