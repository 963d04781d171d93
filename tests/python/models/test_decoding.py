"""SmolLM2 in three precisions, against ONNX Runtime. Only --full runs them."""

import functools
import runpy
from pathlib import Path

import numpy as np
import pytest

from benchmarks.decoding import files
from benchmarks.decoding.engines import Decoder
from benchmarks.quantized.files import distance

pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.sampled(0)

ROOT = Path(__file__).parents[3]
# A prompt, single tokens, and a prompt with a past.
COUNTS = [150, *[1] * 100, 50]


def file_of(precision):
    return files.file_of(precision, ROOT / files.FOLDER)


@functools.cache
def logits_of(engine, precision):
    decoder = Decoder(engine, file_of(precision), sum(COUNTS))
    ids, ends = files.sample_tokens(file_of("float32")), np.cumsum(COUNTS)
    steps = zip(ends - COUNTS, ends, strict=True)
    return np.concatenate([decoder.logits(ids[start:end], start) for start, end in steps], 1)


@pytest.mark.parametrize("precision", files.PRECISIONS)
def test_it_is_as_near_to_float32_as_onnx_runtime_is(precision):
    exact = logits_of("onnxruntime", "float32")
    ours, theirs = (distance(logits_of(e, precision), exact) for e in ("cinn", "onnxruntime"))
    assert ours <= 1.1 * theirs + 1e-5


def test_the_example_answers(capsys):
    example = runpy.run_path(f"{ROOT}/examples/generate_text.py")
    example["main"]([str(file_of("int4").parent), "What is the capital of France?"])
    assert "Paris" in capsys.readouterr().out
