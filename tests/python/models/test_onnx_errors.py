"""Bad models and bad feeds."""

import numpy as np
import pytest

import cinn
from support.onnx_models import onnx, parsed, perceptron
from support.processes import output_of


def message_of(kind, function, *arguments):
    with pytest.raises(kind) as caught:
        function(*arguments)
    assert isinstance(caught.value, cinn.Error)
    return str(caught.value)


def refusal_of(kind, source):
    return message_of(kind, cinn.onnx.InferenceSession, source)


def test_one_error_lists_all_that_is_not_supported():
    model = parsed("""
        g (float[4] x, bool flag, string[1] words) => (float[] y) {
            [first] a = MaxRoiPool(x)
            [second] b = MaxRoiPool(x)
            [third] c = other.Fancy(x)
            [narrow] d = Cast<to = 17>(x)
            [odd] e = Relu<colour = 1>(x)
            [call] f = local.Wrapper(x)
            y = If(flag) <
                then_branch = yes () => (float[] p) { [inside] p = Multinomial(x) },
                else_branch = no () => (float[] q) { q = Neg(x) }
            >
        }
        <domain: "local", opset_import: ["": 21]>
        Wrapper (a) => (b) { [packed] b = ImageDecoder(a) }""")
    assert refusal_of(NotImplementedError, model).splitlines()[1:] == [
        "  MaxRoiPool: 2 uses, as in 'first'",
        "  other.Fancy: 1 use, in 'third'",
        "  the type tensor(float8e4m3fn): 1 use, in 'narrow'",
        "  Relu with the attribute 'colour': 1 use, in 'odd'",
        "  ImageDecoder: 1 use, in 'call/packed'",
        "  Multinomial: 1 use, in 'inside'",
        "  the type tensor(string): 1 use, in 'words'",
    ]


def test_a_file_that_is_cut_off_anywhere(rng, tmp_path):
    model = perceptron(rng)[0]
    del model.opset_import[1:]
    data, path = model.SerializeToString(), tmp_path / "cut.onnx"
    for length in [*range(40), *range(40, len(data), 97), *range(len(data) - 12, len(data))]:
        path.write_bytes(data[:length])
        assert "cut.onnx is cut off" in refusal_of(ValueError, path)


def test_what_is_no_model(tmp_path):
    assert "absent.onnx" in refusal_of(FileNotFoundError, tmp_path / "absent.onnx")
    assert "directory" in refusal_of(OSError, tmp_path)
    assert "a path, bytes or a ModelProto, got int" in refusal_of(TypeError, 3)
    assert "no ONNX model" in refusal_of(ValueError, b"plain text")


@pytest.fixture
def external(rng, tmp_path):
    path = tmp_path / "folder" / "model.onnx"
    path.parent.mkdir()
    onnx.save(perceptron(rng)[0], path, save_as_external_data=True, location="data")
    return path


def test_external_data_that_is_missing_or_short(external):
    data = external.with_name("data")
    assert "load the model by its path" in refusal_of(ValueError, external.read_bytes())
    data.write_bytes(data.read_bytes()[:100])
    assert "'w': its external data 'data' is cut off" in refusal_of(ValueError, external)
    data.unlink()
    assert "'w': its external data 'data' is missing" in refusal_of(ValueError, external)


@pytest.mark.parametrize("location", ["../data", "{outside}", "link", "up/data"])
def test_external_data_outside_the_folder(external, location):
    outside = external.with_name("data").rename(external.parents[1] / "data")
    external.with_name("link").symlink_to(outside)
    external.with_name("up").symlink_to(outside.parent)
    model = onnx.load(external, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.format(outside=outside)
    external.write_bytes(model.SerializeToString())
    assert "is outside the model's folder" in refusal_of(ValueError, external)


X = np.zeros((2, 24), "float32")


@pytest.mark.parametrize(
    ("names", "feed", "kind", "message"),
    [
        (None, {"X": X}, ValueError, "no input 'X': it takes ['x']"),
        (None, {"x": X, "w": X}, ValueError, "no input 'w'"),
        (None, {}, ValueError, "the inputs ['x'] are missing"),
        (None, [X], TypeError, "a dict of arrays by name, got list"),
        (
            None,
            {"x": X.astype("float64")},
            TypeError,
            "'x': expected the dtype float32, got float64",
        ),
        (None, {"x": X[0]}, ValueError, "'x': expected rank 2"),
        (None, {"x": X[:, :5]}, ValueError, "expected the shape ['batch', 24], got [2, 5]"),
        (None, {"x": None}, TypeError, "'x': expected an array, got None"),
        (None, {"x": [[1.0], []]}, ValueError, "the input 'x'"),
        (["z"], {"x": X}, ValueError, "no outputs ['z']: it gives ['y', 'total']"),
        (3, {"x": X}, TypeError, "a list of names or None, got int"),
        ("y", {"x": X}, TypeError, "a list of names or None, got str"),
    ],
)
def test_a_bad_feed(rng, names, feed, kind, message):
    session = cinn.onnx.InferenceSession(perceptron(rng)[0])
    assert message in message_of(kind, session.run, names, feed)


@pytest.mark.parametrize(
    ("nodes", "kind", "message"),
    [
        ("[n] y = Add(x, z)", ValueError, "Add node 'n': no input, initializer or earlier node"),
        ("[n] y = Add(x)", TypeError, "Add node 'n': missing a required argument"),
        ('[n] y = Add("", x)', TypeError, "Add node 'n': missing a required argument"),
        ("[n] y = MatMul(x, x)", ValueError, "MatMul node 'n': matmul: expected as many columns"),
        ("[n] y = Concat<axis = 5>(x, x)", ValueError, "Concat node 'n': axis 5 is out of bounds"),
        ("z = Relu(x)", ValueError, "no input, initializer or earlier node gives 'y'"),
    ],
)
def test_a_wrong_graph(nodes, kind, message):
    assert message in refusal_of(kind, parsed(f"g (float[2, 3] x) => (float[] y) {{ {nodes} }}"))


def test_a_function_that_calls_itself():
    model = parsed("""
        g (float[2] x) => (float[2] y) { y = local.Again(x) }
        <domain: "local", opset_import: ["": 21, "local": 1]>
        Again (a) => (b) { b = local.Again(a) }""")
    assert "local.Again calls itself" in refusal_of(ValueError, model)


def test_an_opset_from_the_future():
    model = parsed("g (float[2] x) => (float[2] y) { y = Relu(x) }", opset=999)
    assert "has opset 999" in refusal_of(NotImplementedError, model)


@pytest.mark.parametrize(
    "node", ["PRelu(x, w)", "Add<broadcast = 1, axis = 1>(x, w)", "Dropout(x)", "Mul(x, x)"]
)
def test_an_op_whose_meaning_changed_before_opset_7(node):
    text = f"g (float[2, 3, 3] x) => (float[] y) {{ y = {node} }}"
    model = parsed(text, opset=6, w=np.float32([1, 2, 3]))
    message = refusal_of(NotImplementedError, model)
    assert "of opset 6: 1 use, in 'y'" in message


@pytest.mark.parametrize(
    "node",
    [
        "Softmax<opset = 9>(x)",
        "Elu<x = 1.0>(x)",
        "Shrink<lamda = 1.0>(x)",
        "RNN<peep = 1>(x, x, x)",
    ],
)
def test_an_attribute_that_the_schema_lacks(node):
    model = parsed(f"g (float[1, 1, 1] x) => (float[] y) {{ y = {node} }}")
    assert "with the attribute" in refusal_of(NotImplementedError, model)


def test_an_index_out_of_range():
    model = parsed("g (int64[n] i) => (float[n] y) { y = Gather(w, i) }", w=np.float32([1, 2, 3]))
    run = cinn.onnx.InferenceSession(model).run
    assert "3" in message_of(IndexError, run, None, {"i": [0, 3]})
    assert run(None, {"i": [-1]})[0] == [3]


def test_the_extras_are_imported_only_when_used_and_named_if_missing():
    output = output_of("""
        assert not {"onnx", "torch", "paddle"} & set(sys.modules)
        sys.modules.update(onnx=None, paddle=None)
        for name in ("onnx", "paddle"):
            try:
                getattr(cinn, name)
            except ImportError as error:
                print(isinstance(error, cinn.Error), error)
    """)
    assert "True cinn.onnx needs the package 'onnx" in output
    assert "cinn[paddle]" in output


def test_a_sparse_weight_with_an_index_outside_it():
    model = parsed("g (float[4] x) => (float[4] y) { y = Add(x, w) }")
    values = onnx.numpy_helper.from_array(np.float32([1]), "w")
    indices = onnx.numpy_helper.from_array(np.int64([9]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [4]))
    assert "the sparse tensor 'w'" in refusal_of(ValueError, model)
