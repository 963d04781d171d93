"""Quantised models are as near their float32 ones as in ONNX Runtime. Only --full runs them."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.models.engines import session_of
from benchmarks.quantized.files import FILES, distance, paths_of, spectrogram
from support.onnx_models import onnx

pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.sampled(0)

FOLDER = Path(__file__).parents[3] / "build/benchmarks/onnx"
ROUNDING = 1e-5


def assert_as_near(file, original, feeds, essence=np.asarray):
    """Over all the feeds, since quantising makes one result's distance a matter of chance."""

    def results(engine, model):
        session = session_of(engine, model)
        return np.concatenate([essence(session.run(None, feed)[0]).ravel() for feed in feeds])

    exact = results("onnxruntime", original)
    ours, theirs = (distance(results(engine, file), exact) for engine in ("cinn", "onnxruntime"))
    print(ours, theirs)
    assert theirs < 0.5  # Else the bound would hold for any result.
    assert ours <= 1.1 * theirs + ROUNDING


@pytest.mark.parametrize("name", [name for name in FILES if name != "kokoro-int8"])
def test_it_is_no_further_from_float32(name):
    feeds = [FILES[name].feed(*size) for size in [(1, 16), (1, 128), (5, 24)]]
    assert_as_near(*paths_of(name, FOLDER), feeds)


def with_durations_as_output(file):
    """Kokoro up to the durations that it rounds."""
    model = onnx.load(file)
    (node,) = (node for node in model.graph.node if node.op_type == "Round")
    model.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info(node.input[0]))
    return model.SerializeToString()


def with_durations_as_input(file):
    """One duration that is rounded another way would shift all the sound after it."""
    model = onnx.load(file)
    (node,) = (node for node in model.graph.node if node.op_type == "Round")
    node.input[0] = "durations"
    shape = [n.dim_value or n.dim_param for n in model.graph.input[0].type.tensor_type.shape.dim]
    model.graph.input.append(onnx.helper.make_tensor_value_info("durations", 1, shape))
    return model.SerializeToString()


@pytest.mark.parametrize("part", ["durations", "sound"])
def test_kokoro_is_no_further_from_float32(part):
    paths = paths_of("kokoro-int8", FOLDER)
    feeds = list(map(FILES["kokoro-int8"].feed, [9, 15, 22, 30, 41]))
    if part == "durations":
        assert_as_near(*map(with_durations_as_output, paths), feeds)
        return
    exact = session_of("onnxruntime", with_durations_as_output(paths[1]))
    feeds = [feed | {"durations": exact.run(None, feed)[0]} for feed in feeds]
    assert_as_near(*map(with_durations_as_input, paths), feeds, spectrogram)
