"""Pretrained models from Hugging Face against eager PyTorch. Only --full runs them."""

import functools
import runpy
from pathlib import Path

import numpy as np
import pytest

import cinn
from benchmarks.models.pretrained import MODELS
from support.compare import assert_within

torch = pytest.importorskip("torch")
pytestmark = [pytest.mark.sampled(0), pytest.mark.filterwarnings("error:cinn leaves")]

SIZES = [(1, 128), (2, 17), (3, 40)]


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
    example = runpy.run_path(f"{Path(__file__).parents[2]}/examples/embed_sentences.py")
    example["main"]()
    output, sentences = capsys.readouterr().out, example["SENTENCES"]
    assert "6 sentences, 1 compile" in output
    assert all(f"{s}\n    -> {sentences[i ^ 1]}" in output for i, s in enumerate(sentences))
