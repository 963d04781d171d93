"""Libraries that wrap ONNX Runtime give their usual results with cinn's session in its place.

`make test-wrappers` installs them, and runs this. It downloads the models.
"""

import contextlib
import sys

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from optimum import onnxruntime as optimum

import cinn.onnx

ENCODER = "Xenova/all-MiniLM-L6-v2"
TEXTS = ["A compiler fuses loops.", "Hi", "The quick brown fox jumps over the lazy dog, twice."]
SESSION, BINDING = "InferenceSession", "IOBinding"


@contextlib.contextmanager
def replaced(*names):
    """As if the classes had been replaced before the libraries imported them."""
    packages = "onnxruntime", "optimum", "fastembed"
    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            theirs = getattr(onnxruntime, name)
            for path, module in list(sys.modules.items()):
                is_user = path.startswith(packages) and not path.startswith("onnxruntime.")
                if is_user and vars(module).get(name) is theirs:
                    patch.setattr(module, name, getattr(cinn.onnx, name))
        yield


def loaded(kind, source, binds, **keywords):
    """On ONNX Runtime, and on cinn."""
    theirs = kind.from_pretrained(source, **keywords)
    with replaced(SESSION, BINDING) if binds else replaced(SESSION):
        return theirs, kind.from_pretrained(source, use_io_binding=binds, **keywords)


def test_fastembed():
    source = ModelSource(hf=ENCODER)
    TextEmbedding.add_custom_model(ENCODER, PoolingType.MEAN, True, source, dim=384)
    want = list(TextEmbedding(ENCODER).embed(TEXTS, batch_size=2))
    with replaced(SESSION):
        embedder = TextEmbedding(ENCODER, threads=2)
    assert isinstance(embedder.model.model, cinn.onnx.InferenceSession)
    np.testing.assert_allclose(list(embedder.embed(TEXTS, batch_size=2)), want, atol=1e-5)


@pytest.mark.parametrize("binds", [False, True])
def test_optimum_extracts_features(binds):
    kind = optimum.ORTModelForFeatureExtraction
    theirs, ours = loaded(kind, ENCODER, binds, subfolder="onnx", file_name="model.onnx")
    assert isinstance(ours.session, cinn.onnx.InferenceSession)
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    for texts in TEXTS, TEXTS[1:2]:
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        got, want = (model(**batch).last_hidden_state for model in (ours, theirs))
        torch.testing.assert_close(got, want, atol=1e-4, rtol=0)


@pytest.fixture(
    scope="module",
    params=[
        (optimum.ORTModelForCausalLM, "distilbert/distilgpt2"),
        (optimum.ORTModelForSeq2SeqLM, "google-t5/t5-small"),
    ],
    ids=["gpt2", "t5"],
)
def exported(request, tmp_path_factory):
    (kind, name), folder = request.param, tmp_path_factory.mktemp("exported")
    kind.from_pretrained(name, export=True).save_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return kind, folder, tokenizer


@pytest.mark.parametrize("binds", [False, True])
def test_optimum_generates(exported, binds):
    kind, folder, tokenizer = exported
    theirs, ours = loaded(kind, folder, binds)
    assert isinstance(getattr(ours, "decoder", ours).session, cinn.onnx.InferenceSession)
    prompts = ["translate English to German: The house is small.", "Once upon a time"]
    for texts, beams in (prompts[:1], 1), (prompts, 1), (prompts[1:], 2):
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        got, want = (
            model.generate(**batch, max_new_tokens=12, min_new_tokens=4, num_beams=beams).tolist()
            for model in (ours, theirs)
        )
        assert got == want
