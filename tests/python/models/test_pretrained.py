"""Models from Hugging Face against eager PyTorch or ONNX Runtime. Only --full runs them."""

import functools
import runpy
from pathlib import Path

import numpy as np
import pytest

import cinn
from benchmarks.models.pretrained import MODELS
from benchmarks.speech import models as speech
from support.compare import assert_within

torch = pytest.importorskip("torch")
pytestmark = [pytest.mark.sampled(0), pytest.mark.filterwarnings("error:cinn leaves")]

SIZES = [(1, 128), (2, 17), (3, 40)]
PHONEMES = [2, 15, 70]


@functools.lru_cache(1)
def loaded(name):
    """The module, and a feed of each size with its result."""
    module = MODELS[name].load()
    feeds = [MODELS[name].feed(*size) for size in SIZES]
    return module, [(f, module(*map(torch.from_numpy, f.values())).numpy()) for f in feeds]


def assert_agrees(got, want):
    assert_within(got, want, 1e-4 * np.abs(want).max())


def check_session(session, cases, **more):
    executables = set()
    for feed, want in cases:
        feed = feed | {name: make(feed) for name, make in more.items()}
        assert_agrees(session.run(None, feed)[0], want)
        executables.add(session.compile(feed))
    assert len(executables) == 1


@pytest.mark.parametrize("way", ["torch.export", "TorchScript", "compile", "frozen"])
@pytest.mark.parametrize("name", MODELS)
def test_it_agrees_with_eager_mode(tmp_path, name, way):
    module, cases = loaded(name)
    if way in ("torch.export", "TorchScript"):
        MODELS[name].export(module, tmp_path / "model.onnx", dynamo=way == "torch.export")
        session = cinn.onnx.InferenceSession(tmp_path / "model.onnx")
        for file in tmp_path.iterdir():
            file.unlink()
        check_session(session, cases)
        return
    torch.compiler.reset()
    compiled = torch.compile(module, backend="cinn", options={"freeze": way == "frozen"})
    for feed, want in cases[: 1 if way == "frozen" else None]:
        assert_agrees(compiled(*map(torch.from_numpy, feed.values())).numpy(), want)


def test_the_published_file_of_minilm():
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    cases = loaded("all-MiniLM-L6-v2")[1]
    session = cinn.onnx.InferenceSession(path)
    check_session(session, cases, token_type_ids=lambda feed: 0 * feed["input_ids"])


def test_the_example_pairs_its_sentences(capsys):
    example = runpy.run_path(f"{Path(__file__).parents[3]}/examples/embed_sentences.py")
    example["main"]()
    output, sentences = capsys.readouterr().out, example["SENTENCES"]
    assert "6 sentences, 1 compile" in output
    assert all(f"{s}\n    -> {sentences[i ^ 1]}" in output for i, s in enumerate(sentences))


def test_piper_agrees_with_onnx_runtime_at_any_length():
    onnxruntime = pytest.importorskip("onnxruntime")
    ours, theirs = (x.InferenceSession(speech.piper_file()) for x in (cinn.onnx, onnxruntime))
    feeds = list(map(speech.piper_feed, PHONEMES))
    for feed in feeds:
        (want,) = theirs.run(None, feed)
        assert_within(ours.run(None, feed)[0], want, 1e-3 * np.abs(want).max())
    assert len(set(map(ours.compile, feeds))) == 1


def test_kokoro_agrees_with_onnx_runtime_up_to_its_spectrum_and_from_there_on():
    onnxruntime = pytest.importorskip("onnxruntime")
    model, name = speech.cut_at_spectrum(speech.kokoro_file())
    ours, theirs = (x.InferenceSession(model) for x in (cinn.onnx, onnxruntime))
    whole, executables = cinn.onnx.InferenceSession(speech.kokoro_file()), set()
    for feed in map(speech.kokoro_feed, PHONEMES):
        (sound,) = whole.run(None, feed)
        executables.add(whole.compile(feed))
        feed[name] = np.ones((1, sound.size // 5 + 1, 11, 2), "float32")
        (feed[name],) = theirs.run(["spectrum"], feed)
        got, want = ours.run(None, feed), theirs.run(None, feed)
        assert_within(got[0], want[0], 1e-4 * np.abs(want[0]).max())
        # The spectrum is that of sines of float32 angles, which reach tens of thousands.
        assert_within(got[1], want[1], 2e-2 * np.abs(want[1]).max())
        feed[name] = got[1]
        (same,) = theirs.run(["waveform"], feed)
        assert_within(sound, same, 1e-3 * np.abs(same).max())
    assert len(executables) == 1
