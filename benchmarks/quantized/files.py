"""The files, each with the float32 file that it is made from. The tests use these too."""

import logging
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from benchmarks.models.pretrained import MODELS, Feed
from benchmarks.speech import models as speech
from benchmarks.workloads import Array

_MINILM = "Xenova/all-MiniLM-L6-v2"
_CALIBRATION_IMAGES = 4


def _cached(file: Path, write: Callable[[Path], object]) -> Path:
    """The file appears last and whole, so a run that is interrupted leaves nothing to mend."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            write(Path(folder, file.name))
            for part in sorted(Path(folder).iterdir(), key=lambda part: part.name == file.name):
                part.replace(file.with_name(part.name))
    return file


def _exported(model: str, dynamo: bool, folder: Path) -> Path:
    file = folder / f"{model}{'' if dynamo else '-torchscript'}.onnx"
    return _cached(file, lambda path: MODELS[model].export(MODELS[model].load(), path, dynamo))


def _in_4_bits(source: Path, file: Path) -> None:
    """With the settings of the files that are published as q4."""
    from onnxruntime.quantization import matmul_nbits_quantizer

    matmul_nbits_quantizer.logger.setLevel(logging.WARNING)
    quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(
        str(source), block_size=32, is_symmetric=True
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(file))


def _quantized_statically(form: str, source: Path, file: Path) -> None:
    from onnxruntime import quantization

    images = MODELS["resnet-50"].feed(_CALIBRATION_IMAGES)["pixel_values"]
    feeds = ({"pixel_values": image[None]} for image in images)
    quantization.quantize_static(
        source,
        file,
        SimpleNamespace(get_next=partial(next, feeds, None)),
        quantization.QuantFormat[form],
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )


def _optimized(kind: str, heads: int, width: int, source: Path, file: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    optimize_model(str(source), kind, heads, width).save_model_to_file(str(file))


def _minilm_feed(batch: int, length: int) -> Feed:
    feed = MODELS["all-MiniLM-L6-v2"].feed(batch, length)
    return feed | {"token_type_ids": np.zeros_like(feed["input_ids"])}


def distance(got: Array, exact: Array) -> float:
    """The norm of the error over that of the result."""
    if got.shape != exact.shape:
        return np.inf
    return float(np.linalg.norm(got.astype(np.float64) - exact) / np.linalg.norm(exact))


class File(NamedTuple):
    group: str
    original: Callable[[Path], Path]  # Given the folder for files that are made.
    feed: Callable[..., Feed]
    sizes: list[tuple[int, ...]]
    published: tuple[str, str] | None = None
    convert: Callable[[Path, Path], None] | None = None  # Of the original, if none is published.
    is_repeatable: bool = True  # If not, only the length of its result is compared.

    def distance(self, got: Array, exact: Array) -> float:
        return distance(got, exact) if self.is_repeatable else abs(got.size / exact.size - 1)


def _minilm(_: Path) -> Path:
    return speech.downloaded(_MINILM, "onnx/model.onnx")


def _resnet(form: str) -> File:
    original, convert = partial(_exported, "resnet-50", True), partial(_quantized_statically, form)
    return File("int8", original, MODELS["resnet-50"].feed, [(1,)], convert=convert)


FILES = {
    "minilm-int8": File(
        "int8",
        _minilm,
        _minilm_feed,
        [(1, 16), (1, 128), (32, 24)],
        published=(_MINILM, "onnx/model_quantized.onnx"),
    ),
    "resnet-50-qdq": _resnet("QDQ"),
    "resnet-50-qop": _resnet("QOperator"),
    "kokoro-int8": File(
        "int8",
        lambda _: speech.kokoro_file(),
        speech.kokoro_feed,
        [(15,)],
        published=(speech.KOKORO, "onnx/model_quantized.onnx"),
        is_repeatable=False,
    ),
    "minilm-q4": File("4-bit", _minilm, _minilm_feed, [(1, 16), (1, 128)], convert=_in_4_bits),
    "minilm-optimized": File(
        "optimised", _minilm, _minilm_feed, [(1, 128)], convert=partial(_optimized, "bert", 12, 384)
    ),
    "distilgpt2-optimized": File(
        "optimised",
        partial(_exported, "distilgpt2", False),
        MODELS["distilgpt2"].feed,
        [(1, 128)],
        convert=partial(_optimized, "gpt2", 12, 768),
    ),
}


def paths_of(name: str, folder: Path) -> tuple[Path, Path]:
    """Those of the file and of its original. They are downloaded, or made in `folder`, once."""
    file, original = FILES[name], FILES[name].original(folder)
    if file.published:
        return speech.downloaded(*file.published), original
    assert file.convert
    return _cached(folder / f"{name}.onnx", partial(file.convert, original)), original
