"""Quantised models are as near their float32 ones as in ONNX Runtime. Only --full runs them."""

import io
from pathlib import Path

import numpy as np
import pytest

from benchmarks.models.engines import session_of
from benchmarks.quantized.files import FILES, distance, paths_of
from benchmarks.speech.models import cut_at_spectrum
from support.onnx_models import onnx

pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.sampled(0)

FOLDER = Path(__file__).parents[3] / "build/benchmarks/onnx"
ROUNDING = 1e-5


def assert_as_near(file, original, feeds):
    """Over all the feeds, since quantising makes one result's distance a matter of chance."""

    def results(engine, model):
        session = session_of(engine, model)
        return np.concatenate([session.run(None, feed)[0].ravel() for feed in feeds])

    exact = results("onnxruntime", original)
    ours, theirs = (distance(results(engine, file), exact) for engine in ("cinn", "onnxruntime"))
    print(ours, theirs)
    assert ours <= 1.1 * theirs + ROUNDING < 1  # A result of zeros has the distance 1.


@pytest.mark.parametrize("name", [name for name in FILES if name != "kokoro-int8"])
def test_it_is_no_further_from_float32(name):
    feeds = [FILES[name].feed(*size) for size in [(1, 16), (1, 128), (5, 24)]]
    assert_as_near(*paths_of(name, FOLDER), feeds)


def up_to_durations(file):
    """Kokoro's nodes that give the durations, before they are rounded."""
    model = onnx.load(file)
    (name,) = (node.input[0] for node in model.graph.node if node.op_type == "Round")
    model.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info(name))
    needed = {name}
    for position, node in reversed(list(enumerate(model.graph.node))):
        if needed.isdisjoint(node.output):
            del model.graph.node[position]
        else:
            needed.update(node.input)
    for position, tensor in reversed(list(enumerate(model.graph.initializer))):
        if tensor.name not in needed:
            del model.graph.initializer[position]
    return model.SerializeToString()


def from_durations_and_spectrum(file):
    """One duration that is rounded another way would shift all the sound after it."""
    model = onnx.load(file)
    (node,) = (node for node in model.graph.node if node.op_type == "Round")
    node.input[0] = "durations"
    shape = [n.dim_value or n.dim_param for n in model.graph.input[0].type.tensor_type.shape.dim]
    model.graph.input.append(onnx.helper.make_tensor_value_info("durations", 1, shape))
    return cut_at_spectrum(io.BytesIO(model.SerializeToString()))


@pytest.mark.parametrize("part", ["durations", "sound"])
def test_kokoro_is_no_further_from_float32(part):
    paths, feed_of = paths_of("kokoro-int8", FOLDER), FILES["kokoro-int8"].feed
    if part == "durations":
        assert_as_near(*map(up_to_durations, paths), list(map(feed_of, range(8, 88, 2))))
        return
    (file, name), (original, _) = map(from_durations_and_spectrum, paths)
    timing, exact = (session_of("onnxruntime", x) for x in (up_to_durations(paths[1]), original))
    feeds = list(map(feed_of, [9, 12, 15]))
    for feed in feeds:
        (feed["durations"],) = timing.run(None, feed)
        frames = int(feed["durations"].round().clip(1).sum())
        feed[name] = np.ones((1, 120 * frames + 1, 11, 2), "float32")
        (feed[name],) = exact.run(["spectrum"], feed)
    assert_as_near(file, original, feeds)
