"""The files of the speech models and their inputs. The tests use these too."""

import json
from pathlib import Path
from typing import BinaryIO

import numpy as np

from benchmarks.models.pretrained import Feed

_PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
_PHONEMES = (
    "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ, "  # noqa: RUF001
    "ænd ðˈɛn ɪt ɹˈʌnz bˈæk ˌɪntʊ ðə wˈʊdz. "  # noqa: RUF001
)
LSTM_STEPS, LSTM_WIDTH = 100, 256


def downloaded(repository: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, name))


def _sentence(length: int) -> str:
    return (_PHONEMES * length)[: length - 1] + "."


def piper_file() -> Path:
    return downloaded(*_PIPER)


def piper_feed(phonemes: int) -> Feed:
    """Both scales of noise are 0, so that every engine gives the same sound."""
    voice = json.loads(downloaded(_PIPER[0], f"{_PIPER[1]}.json").read_bytes())
    ids = [voice["phoneme_id_map"][sign][0] for sign in "_".join(f"^{_sentence(phonemes)}$")]
    return {
        "input": np.array([ids], np.int64),
        "input_lengths": np.array([len(ids)], np.int64),
        "scales": np.array([0, 1, 0], np.float32),
    }


def kokoro_file() -> Path:
    return downloaded(KOKORO, "onnx/model.onnx")


def kokoro_feed(phonemes: int) -> Feed:
    """The voice is made up."""
    vocabulary = json.loads(downloaded(KOKORO, "tokenizer.json").read_bytes())["model"]["vocab"]
    ids = [vocabulary[sign] for sign in f"${_sentence(phonemes)}$"]
    return {
        "input_ids": np.array([ids], np.int64),
        "style": np.random.default_rng(0).standard_normal((1, 256), np.float32) / 20,
        "speed": np.ones(1, np.float32),
    }


def cut_at_spectrum(kokoro: Path | BinaryIO) -> tuple[bytes, str]:
    """Kokoro with an input in the place of its STFT's result, and that input's name.

    The STFT's own result becomes a second output. Kokoro takes a phase from the sign of rounding
    noise in it, so two engines give the same sound only from the same spectrum.
    """
    import onnx

    model = onnx.load(kokoro)
    (stft,) = (node for node in model.graph.node if node.op_type == "STFT")
    name, stft.output[0] = stft.output[0], "spectrum"
    for values, each in (model.graph.input, name), (model.graph.output, "spectrum"):
        shape = [1, f"frames of {each}", 11, 2]
        values.append(onnx.helper.make_tensor_value_info(each, onnx.TensorProto.FLOAT, shape))
    del model.graph.value_info[:]
    return model.SerializeToString(), name


def lstm_model() -> bytes:
    """One layer, with any number of steps and any batch size."""
    import onnx

    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 21]>
        lstm (float[steps, batch, {LSTM_WIDTH}] x) => (float[steps, 1, batch, {LSTM_WIDTH}] y) {{
            y = LSTM<hidden_size = {LSTM_WIDTH}>(x, w, r, b)
        }}"""
    )
    rng, matrix = np.random.default_rng(0), (1, 4 * LSTM_WIDTH, LSTM_WIDTH)
    for name, shape in ("w", matrix), ("r", matrix), ("b", (1, 8 * LSTM_WIDTH)):
        weights = rng.uniform(-1, 1, shape).astype(np.float32) / LSTM_WIDTH**0.5
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    return bytes(model.SerializeToString())


def lstm_feed(batch: int) -> Feed:
    shape = (LSTM_STEPS, batch, LSTM_WIDTH)
    return {"x": np.random.default_rng(0).standard_normal(shape, np.float32)}
