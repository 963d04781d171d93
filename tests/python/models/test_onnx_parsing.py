"""Reading a model field by field gives what protobuf makes of the whole."""

import io
import os

import numpy as np
import pytest

import cinn
from cinn.onnx._support import USUAL_ATTRIBUTES
from support.onnx_models import onnx, parsed, perceptron
from support.processes import output_of

DecodeError = pytest.importorskip("google.protobuf.message").DecodeError


def reassembled(data):
    from cinn.onnx._parsing import parse

    proto, raw_data = parse(io.BytesIO(data))
    assert not any(tensor.HasField("raw_data") for tensor in proto.graph.initializer)
    for position, weights in raw_data.items():
        proto.graph.initializer[position].raw_data = weights
    return proto


def test_fields_of_every_kind_and_a_graph_in_two_pieces(rng):
    more = onnx.ModelProto()
    more.graph.initializer.append(onnx.helper.make_tensor("t", onnx.TensorProto.FLOAT, [2], [1, 2]))
    more.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(0), "empty"))
    # Field 99 as a varint, as 8 bytes and as 4, and the graph's number with another kind.
    unknown = b"\x98\x06\xff\x01" + b"\x99\x0612345678" + b"\x9d\x061234" + b"\x38\x05"
    data = perceptron(rng)[0].SerializeToString() + unknown + more.SerializeToString()
    assert reassembled(data) == onnx.load_model_from_string(data)


def test_damaged_files_are_refused_or_read_as_protobuf_reads_them(rng):
    model = perceptron(rng)[0]
    for tensor in model.graph.initializer:
        tensor.raw_data = tensor.raw_data[:8]  # So that most damage falls on the structure.
    whole, accepted = model.SerializeToString(), 0
    for _ in range(2000):
        data = bytearray(whole)
        data[rng.integers(len(data))] = rng.integers(256)
        try:
            got = reassembled(bytes(data))
        except DecodeError:
            continue
        assert got == onnx.load_model_from_string(bytes(data))
        accepted += 1
    assert 0 < accepted < 2000


def test_weights_of_the_wrong_size(rng):
    model = perceptron(rng)[0]
    model.graph.initializer[0].raw_data = b"12345"
    with pytest.raises(ValueError, match="cannot read the tensor 'w'"):
        cinn.onnx.InferenceSession(model.SerializeToString())


def test_a_model_from_a_pipe(rng):
    model, function = perceptron(rng)
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as pipe:
            pipe.write(model.SerializeToString())
        session = cinn.onnx.InferenceSession(f"/dev/fd/{reading}")
    x = np.ones((2, 24), "float32")
    np.testing.assert_allclose(session.run(None, {"x": x})[0], function(x), atol=1e-5)


@pytest.mark.parametrize("protobuf", ["upb", "python"])
def test_the_package_onnx_is_not_imported_for_a_plain_model(tmp_path, monkeypatch, protobuf):
    """The package can still be imported afterwards, and its own models are taken."""
    text = "g (float[2] x) => (float[2] y) { z = LeakyRelu<alpha = 0.5>(x)  y = Sub(z, w) }"
    onnx.save(parsed(text, w=np.float32([1, 3])), tmp_path / "plain.onnx")
    monkeypatch.setenv("PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION", protobuf)
    script = f"""
        path = {str(tmp_path / "plain.onnx")!r}
        print(cinn.onnx.InferenceSession(path).run(None, {{"x": -X}})[0], "onnx" in sys.modules)
        import onnx
        onnx.checker.check_model(model := onnx.load(path))
        print(cinn.onnx.backend.prepare(model).run([-X])[0])
    """
    assert output_of(script).splitlines() == ["[-1.5 -4. ] False", "[-1.5 -4. ]"]
    assert onnx.defs.onnx_opset_version() >= cinn.onnx._package.KNOWN_OPSET


def test_the_attributes_that_spare_that_import_are_in_the_schemas():
    schemas = [x for x in onnx.defs.get_all_schemas_with_history() if not x.domain]
    defined = {(schema.name, name) for schema in schemas for name in schema.attributes}
    assert {(op, name) for op, names in USUAL_ATTRIBUTES.items() for name in names} <= defined
