"""InferenceSession: its interface, and which calls share a compile."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cinn
from support.compare import assert_close, assert_same
from support.onnx_models import onnx, parsed, perceptron, session_of


def floats(rng, *shape):
    return rng.standard_normal(shape).astype("float32")


def compiles_for(session, *feeds):
    return len({session.compile(feed) for feed in feeds})


@pytest.mark.parametrize("source", ["path", "text", "bytes", "proto", "external"])
def test_each_kind_of_source(rng, tmp_path, source):
    model, function = perceptron(rng)
    path = tmp_path / "model.onnx"
    sources = {"text": str(path), "bytes": model.SerializeToString(), "proto": model}
    onnx.save(model, path, save_as_external_data=source == "external", size_threshold=0)
    session = cinn.onnx.InferenceSession(sources.get(source, path))
    for file in tmp_path.iterdir():
        file.unlink()
    model.Clear()
    x = floats(rng, 3, 24)
    assert_close(session.run(None, {"x": x})[0], function(x))


def test_a_model_and_its_data_may_be_links_into_one_folder(rng, tmp_path):
    model, function = perceptron(rng)
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    onnx.save(model, blobs / "1", save_as_external_data=True, location="data")
    (blobs / "data").rename(blobs / "2")
    (snapshot / "model.onnx").symlink_to(blobs / "1")
    (snapshot / "data").symlink_to(blobs / "2")
    x = floats(rng, 2, 24)
    session = cinn.onnx.InferenceSession(snapshot / "model.onnx")
    assert_close(session.run(None, {"x": x})[0], function(x))


def test_the_interface_is_that_of_onnx_runtime(rng):
    model, function = perceptron(rng)
    session = cinn.onnx.InferenceSession(model, None, providers=["CPUExecutionProvider"])
    described = [(v.name, v.type, v.shape) for v in session.get_inputs() + session.get_outputs()]
    assert described == [
        ("x", "tensor(float)", ["batch", 24]),
        ("y", "tensor(float)", ["batch", 40]),
        ("total", "tensor(float)", ["batch"]),
    ]
    assert session.get_providers() == ["CPUExecutionProvider"]
    x = floats(rng, 24, 5).T
    total, y = session.run(["total", "y"], {"x": x})
    assert_close(y, function(x))
    assert_close(total, function(x).sum(1))
    assert_same(session.run([], {"x": x.tolist()})[0], y)


def test_the_standard_back_end(rng):
    model, function = perceptron(rng)
    backend, x = cinn.onnx.backend, floats(rng, 2, 24)
    assert backend.supports_device("CPU")
    assert backend.is_compatible(model)
    assert not backend.is_compatible(parsed("g (float[2] x) => (int64 y) { y = Multinomial(x) }"))
    for inputs in (x, [x], {"x": x}):
        assert_close(backend.prepare(model).run(inputs)["y"], function(x))
    assert_close(backend.run_model(model, [x])[0], function(x))
    assert_same(backend.run_node(onnx.helper.make_node("Neg", ["a"], ["b"]), [x])[0], -x)


def test_a_model_runs_on_the_gpu(cuda, rng):
    model, function = perceptron(rng)
    session = cinn.onnx.InferenceSession(model, providers=["CUDAExecutionProvider"])
    x = floats(rng, 3, 24)
    assert_close(session.run(None, {"x": x})[0], function(x))
    assert any("__global__" in kernel.source for kernel in session.compile({"x": x}).kernels)


def test_a_report_names_the_nodes(rng):
    session = cinn.onnx.InferenceSession(perceptron(rng)[0])
    report = session.compile({"x": floats(rng, 1, 24)}).explain()
    assert ("dense", 0) in report.kernels[0].lines
    assert "activation" in str(report)
    assert "activation" in report._repr_html_()


HEADS = """
    heads (float[batch, "past + 1", 8] x) => (float[] y, int64[] counted) {
        shape = Shape(x)
        zero = Constant<value_int = 0>()
        one = Constant<value_int = 1>()
        two = Constant<value_ints = [2]>()
        lead = Shape<end = 2>(x)
        width = Shape<start = -1>(x)
        half = Div(width, two)
        split = Concat<axis = 0>(lead, two, half)
        parts = Reshape(x, split)
        free = Constant<value_ints = [-1, -1, -1, -1]>()
        is_free = Equal(split, free)
        wanted = Where(is_free, one, split)
        y = Expand(parts, wanted)
        length = Gather(shape, one)
        counted = Range(zero, length, one)
    }"""


def test_one_compile_serves_every_size(rng):
    session = session_of(HEADS)
    feeds = [{"x": floats(rng, b, n, 8)} for b, n in [(2, 5), (1, 1), (3, 40), (0, 2)]]
    for feed in feeds:
        y, counted = session.run(None, feed)
        assert_same(y, feed["x"].reshape(*feed["x"].shape[:2], 2, 4))
        assert_same(counted, np.arange(feed["x"].shape[1]))
    assert compiles_for(session, *feeds) == 1


def test_positions_may_be_counted_in_floats(rng):
    session = session_of("""
        g (float[n] x) => (float[n] y) {
            size = Size(x)
            limit = Cast<to = 1>(size)
            zero = Constant<value_float = 0.0>()
            one = Constant<value_float = 1.0>()
            y = Range(zero, limit, one)
        }""")
    feeds = [{"x": floats(rng, n)} for n in (3, 7)]
    assert_same(session.run(None, feeds[1])[0], np.arange(7, dtype="float32"))
    assert compiles_for(session, *feeds) == 1


def test_an_input_that_decides_a_shape_causes_no_compile(rng):
    session = session_of("""
        g (float[batch, 12] x, int64[2] tail) => (float[] y) {
            lead = Shape<end = 1>(x)
            shape = Concat<axis = 0>(lead, tail)
            y = Reshape(x, shape)
        }""")
    cases = [(2, [3, 4]), (5, [3, 4]), (2, [6, 2]), (1, [3, 4])]
    feeds = [{"x": floats(rng, n, 12), "tail": np.array(tail)} for n, tail in cases]
    for feed in feeds:
        assert_same(session.run(None, feed)[0], feed["x"].reshape(-1, *feed["tail"]))
    assert compiles_for(session, *feeds) == 1


def test_a_size_from_data_may_broadcast(rng):
    session = session_of("""
        g (float[3] x, int64[1] n) => (float[] y) {
            ones = ConstantOfShape<value = float[1] {1}>(n)
            y = Add(x, ones)
        }""")
    x = floats(rng, 3)
    for n in (3, 1, 3):
        assert_same(session.run(None, {"x": x, "n": [n]})[0], x + 1)
    with pytest.raises(ValueError, match="broadcast"):
        session.run(None, {"x": x, "n": [2]})


COLLATZ = """
    g (int64 first, int64 most) => (int64 last, int64[] seen) {
        one = Constant<value_int = 1>()
        starts = Greater(first, one)
        last, seen = Loop(most, starts, first) <
            body = step (int64 i, bool go, int64 n) => (bool again, int64 next, int64 old) {
                two = Constant<value_int = 2>()
                rest = Mod(n, two)
                odd = Equal(rest, one)
                next = If(odd) <
                    then_branch = up () => (int64 a) { a = Sum(n, n, n, one) },
                    else_branch = down () => (int64 b) { b = Div(n, two) }
                >
                again = Greater(next, one)
                old = Identity(n)
            }
        >
    }"""


def test_a_loop_runs_until_its_test_fails_or_its_count_is_reached():
    session = session_of(COLLATZ)
    feeds = [{"first": n, "most": most} for n, most in [(27, 2**63 - 1), (27, 40), (1, 9), (6, 0)]]
    for feed in feeds:
        n, seen = feed["first"], []
        while n > 1 and len(seen) < feed["most"]:
            seen.append(n)
            n = 3 * n + 1 if n % 2 else n // 2
        assert [y.tolist() for y in session.run(None, feed)] == [n, seen]
    assert compiles_for(session, *feeds) == 1


def test_a_scan_of_any_length_is_compiled_once(rng):
    session = session_of("""
        g (float[2] zero, float[n, 2] x) => (float[2] total, float[n, 2] totals) {
            total, totals = Scan(zero, x) <
                num_scan_inputs = 1,
                body = step (float[2] a, float[2] b) => (float[2] c, float[2] d) {
                    c = Add(a, b)
                    d = Identity(c)
                }
            >
        }""")
    feeds = [{"zero": np.zeros(2, "float32"), "x": floats(rng, n, 2)} for n in (0, 1, 3000)]
    for feed in feeds:
        assert_same(session.run(None, feed)[1], feed["x"].cumsum(0))
    assert compiles_for(session, *feeds) == 1


def test_branches_of_different_ranks_get_code_of_their_own(rng):
    session = session_of(BRANCHES.format("Identity(flag)").replace("Neg(x)", "Identity(total)"))
    x = floats(rng, 1)
    assert_same(session.run(None, {"x": x, "flag": True})[0], np.tile(x, 2))
    assert_same(session.run(None, {"x": x, "flag": False})[0], x.reshape(()))


BRANCHES = """
    g (float[n] x, bool flag) => (float[] y) {{
        zero = Constant<value_float = 0.0>()
        one = Constant<value_int = 1>()
        size = Size(x)
        total = ReduceSum<keepdims = 0>(x)
        condition = {}
        y = If(condition) <
            then_branch = yes () => (float[] a) {{ a = Concat<axis = 0>(x, x) }},
            else_branch = no () => (float[] b) {{ b = Neg(x) }}
        >
    }}"""


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("Identity(flag)", lambda x, flag: flag),
        ("Equal(size, one)", lambda x, flag: x.size == 1),
        ("Greater(total, zero)", lambda x, flag: x.sum() > 0),
    ],
)
def test_one_compile_serves_both_branches(rng, condition, holds):
    session = session_of(BRANCHES.format(condition))
    feeds = [{"x": floats(rng, 1 + i % 4), "flag": np.array(i % 3 == 0)} for i in range(16)]
    for feed in feeds:
        x = feed["x"]
        assert_same(session.run(None, feed)[0], np.tile(x, 2) if holds(**feed) else -x)
    assert compiles_for(session, *feeds) == 1


def test_threads_may_run_and_compile_at_once(rng):
    session = session_of(BRANCHES.format("Greater(total, zero)"))
    arrays = [floats(rng, 1 + i % 5) for i in range(64)]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda x: session.run(None, {"x": x, "flag": True})[0], arrays)
        for x, y in zip(arrays, results, strict=True):
            assert_same(y, np.tile(x, 2) if x.sum() > 0 else -x)


SUM = "g (float[{}, 3] a, float[{}, 3] b) => (float[] y) {{ y = Add(a, b) }}"


@pytest.mark.parametrize("names", [("n", "m"), ("n", "n"), ("?", "?")])
def test_a_free_length_of_one_broadcasts(rng, tmp_path, names):
    onnx.save(parsed(SUM.format(*names)), tmp_path / "sum.onnx")
    session = cinn.onnx.InferenceSession(tmp_path / "sum.onnx")
    lengths = [(4, 4), (1, 1), (5, 1), (6, 1), (1, 2)]
    feeds = [{"a": floats(rng, n, 3), "b": floats(rng, m, 3)} for n, m in lengths]
    for feed in feeds:
        assert_same(session.run(None, feed)[0], feed["a"] + feed["b"])
    assert compiles_for(session, *feeds) == 3
    with pytest.raises(ValueError, match=r"Add node 'y'.*\(2, 3\) and \(4, 3\)"):
        session.run(None, {"a": floats(rng, 2, 3), "b": floats(rng, 4, 3)})


@pytest.mark.parametrize(
    "nodes", ["sum = Add(a, b) shape = Shape(sum)", "shape = Shape(b)"], ids=["sum", "expand"]
)
def test_a_broadcast_counts_even_if_only_its_shape_is_read(rng, nodes):
    session = session_of(
        f"g (float[n] a, float[m] b) => (float[] y) {{ {nodes} y = Expand(a, shape) }}"
    )
    for n, m in [(3, 3), (1, 3), (3, 1)]:
        a = floats(rng, n)
        assert_same(session.run(None, {"a": a, "b": floats(rng, m)})[0], np.broadcast_to(a, 3))
    with pytest.raises(ValueError, match="broadcast"):
        session.run(None, {"a": floats(rng, 2), "b": floats(rng, 3)})


def test_a_backward_slice_from_before_the_start_takes_the_first_element(rng):
    text = "g (float[n] x) => (float[] y) { y = Slice(x, start, end, axis, step) }"
    session = session_of(text, start=[-3], end=[-(2**63)], axis=[0], step=[-1])
    for n in range(6):
        x = floats(rng, n)
        assert_same(session.run(None, {"x": x})[0], x[max(n - 3, 0) :: -1])


def test_a_fraction_beside_a_length_is_rounded(rng):
    text = """g (float[n] x) => (float[] y) {
        shape = Shape(x)
        length = Cast<to = 1>(shape)
        both = Concat<axis = 0>(length, fraction)
        whole = Ceil(both)
        sizes = Cast<to = 7>(whole)
        y = ConstantOfShape(sizes)
    }"""
    session = session_of(text, fraction=np.float32([2.5]))
    assert session.run(None, {"x": floats(rng, 4)})[0].shape == (4, 3)


def test_an_input_of_any_rank(rng):
    session = session_of("g (float[] x) => (float[] y) { y = Abs(x) }")
    for shape in [(), (3,), (2, 5)]:
        x = floats(rng, *shape)
        assert_same(session.run(None, {"x": x})[0], abs(x))


def test_a_feed_may_replace_an_initializer_that_is_an_input(rng):
    w, x = floats(rng, 3), floats(rng, 3)
    session = session_of("g (float[3] x, float[3] w) => (float[3] y) { y = Mul(x, w) }", w=w)
    assert [value.name for value in session.get_inputs()] == ["x"]
    assert_same(session.run(None, {"x": x, "w": x})[0], x * x)
    assert_same(session.run(None, {"x": x})[0], x * w)


def test_results_share_nothing_with_weights_or_inputs(rng):
    w, x = floats(rng, 100), floats(rng, 100)
    session = session_of("g (float[100] x) => (float[100] w, float[100] x) {}", w=w)
    for _ in range(2):
        results = session.run(None, {"x": x})
        assert_same(results[0], w)
        assert not np.shares_memory(results[1], x)
        results[0][:] = 0


def test_local_functions_take_attributes_and_call_each_other(rng):
    session = session_of("""
        g (float[n] x) => (float[n] y, float[n] z) {
            y = local.Twice<slope = 0.5>(x)
            z = local.Twice(x)
        }
        <domain: "local", opset_import: ["": 21, "local": 1]>
        Twice <slope: float = 0.25> (a) => (c) {
            b = local.Leak<by: float = @slope>(a)
            c = local.Leak<by: float = @slope>(b)
        }
        <domain: "local", opset_import: ["": 21]>
        Leak <by> (a) => (b) { b = LeakyRelu<alpha: float = @by>(a) }""")
    x = floats(rng, 9)
    for got, slope in zip(session.run(None, {"x": x}), (0.25, 0.0625), strict=True):
        assert_same(got, np.where(x < 0, x * slope, x))


@pytest.mark.parametrize(
    ("opset", "node", "function"),
    [
        (9, "Slice<starts = [1], ends = [-1], axes = [2]>(x)", lambda x: x[:, :, 1:-1]),
        (9, "Clip<min = -0.5>(x)", lambda x: np.maximum(x, -0.5)),
        (9, "Unsqueeze<axes = [0, 3]>(x)", lambda x: x[None, :, :, None]),
        (9, "Pad<pads = [0, 0, 1, 0, 0, 0], value = 2.0>(x)", lambda x: np.insert(x, 0, 2, 2)),
        (11, "ReduceSum<axes = [1]>(x)", lambda x: x.sum(1, keepdims=True)),
        (11, "Softmax(x)", lambda x: np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)),
        (13, "Softmax(x)", lambda x: np.exp(x) / np.exp(x).sum(2, keepdims=True)),
    ],
)
def test_older_opsets(rng, opset, node, function):
    session = session_of(f"g (float[n, 3, 4] x) => (float[] y) {{ y = {node} }}", opset)
    x = floats(rng, 2, 3, 4)
    assert_close(session.run(None, {"x": x})[0], function(x.astype("float64")))


def test_the_variance_of_a_norm_does_not_cancel():
    text = "g (float[4] x) => (float[4] y) { y = LayerNormalization<epsilon = 0.0>(x, w) }"
    session = session_of(text, w=np.ones(4, "float32"))
    (y,) = session.run(None, {"x": np.float32([30000, 30001, 30002, 30003])})
    assert_close(y, (np.arange(4) - 1.5) / 1.25**0.5)


def test_it_warns_once_if_it_keeps_compiling(recwarn):
    session = session_of("g (float[2] x, int64[n] axes) => (float[] y) { y = Unsqueeze(x, axes) }")

    def rank_with(n):
        return session.run(None, {"x": [1, 2], "axes": np.arange(n)})[0].ndim

    ranks = list(map(rank_with, range(8)))
    assert not recwarn
    with pytest.warns(UserWarning, match="compiled 8 times") as caught:
        ranks += map(rank_with, range(8, 12))
    assert ranks == list(range(1, 13))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.filterwarnings("ignore")  # The exporter's.
@pytest.mark.parametrize("kind", ["LSTM", "GRU", "RNN"])
def test_a_recurrent_layer_takes_any_length_with_one_compile(rng, tmp_path, kind):
    torch = pytest.importorskip("torch")
    layer, path = getattr(torch.nn, kind)(5, 7, 2, bidirectional=True), tmp_path / "layer.onnx"
    axes = {"x": {0: "time", 1: "batch"}}
    torch.onnx.export(
        layer, (torch.ones(3, 1, 5),), path, input_names=["x"], dynamic_axes=axes, dynamo=False
    )
    session = cinn.onnx.InferenceSession(path)
    feeds = [{"x": floats(rng, *lead, 5)} for lead in [(1, 1), (4, 3), (300, 2)]]
    for feed in feeds:
        want = torch.utils._pytree.tree_leaves(layer.double()(torch.tensor(feed["x"]).double()))
        for ours, theirs in zip(session.run(None, feed), want, strict=True):
            assert_close(ours, theirs.detach().numpy())
    assert compiles_for(session, *feeds) == 1


def test_each_sequence_of_a_recurrent_layer_has_its_own_length(rng):
    text = """g (float[t, b, 3] x, int32[b] lengths) => (float[] y, float[] h) {
        y, h = RNN<hidden_size = 2, direction = "bidirectional">(x, w, r, "", lengths)
    }"""
    w, r, x, lengths = floats(rng, 2, 2, 3), floats(rng, 2, 2, 2), floats(rng, 4, 3, 3), [4, 0, 2]
    want, last = np.zeros((4, 2, 3, 2)), np.zeros((2, 3, 2))
    for d, b in np.ndindex(2, 3):
        for t in range(lengths[b])[:: 1 - 2 * d]:
            want[t, d, b] = last[d, b] = np.tanh(w[d] @ x[t, b] + r[d] @ last[d, b])
    y, h = session_of(text, w=w, r=r).run(None, {"x": x, "lengths": lengths})
    assert_close(y, want)
    assert_close(h, last)


def test_sequences_within_a_graph(rng):
    session = session_of("""
        g (float[3, n] x) => (float[] y, float[] z, int64 count) {
            rows = SplitToSequence<keepdims = 0>(x)
            last = Constant<value_int = -1>()
            row = SequenceAt(rows, last)
            negated = Neg(row)
            more = SequenceInsert(rows, negated, last)
            y = ConcatFromSequence<axis = 1, new_axis = 1>(more)
            two = Constant<value_int = 2>()
            pairs = SplitToSequence<axis = 1>(x, two)
            z = SequenceAt(pairs, last)
            count = SequenceLength(pairs)
        }""")
    for n in (5, 6, 2):
        x = floats(rng, 3, n)
        y, z, count = session.run(None, {"x": x})
        assert_same(y, np.stack([x[0], x[1], -x[2], x[2]], 1))
        assert_same(z, x[:, (n - 1) // 2 * 2 :])
        assert count == (n + 1) // 2
