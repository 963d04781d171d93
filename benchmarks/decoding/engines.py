"""How each engine generates text. Each is imported only in the process that runs it."""

import functools
import importlib
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.decoding.files import HEAD_SIZE
from benchmarks.engines import Call
from benchmarks.models.engines import peak_bytes, session_of
from benchmarks.models.pretrained import Feed
from benchmarks.quantized import engines as whole_models
from benchmarks.workloads import Array

ENGINES = whole_models.ENGINES
CAPACITY = 1024
_PACKAGES = {"cinn": "cinn.onnx", "onnxruntime": "onnxruntime"}


class Decoder:
    """A session of cinn or ONNX Runtime, with past and present bound to one buffer each."""

    def __init__(self, engine: str, file: Path, capacity: int = CAPACITY) -> None:
        self.session = session_of(engine, file)
        self.caches: Feed = {}
        self._binding = self.session.io_binding()
        self._binding.bind_output("logits")
        wrap = importlib.import_module(_PACKAGES[engine]).OrtValue.ortvalue_from_numpy
        for x in self.session.get_inputs():
            if x.name.startswith("past"):
                self.caches[x.name] = np.zeros((1, x.shape[1], capacity, HEAD_SIZE), np.float32)
                value = wrap(self.caches[x.name])
                self._binding.bind_ortvalue_input(x.name, value)
                self._binding.bind_ortvalue_output(
                    x.name.replace("past_key_values", "present"), value
                )

    def logits(self, ids: Array, context: int) -> Array:
        """For tokens that follow the first `context` in the cache."""
        for name, array in _tokens(ids, context).items():
            self._binding.bind_cpu_input(name, array)
        self._binding.bind_output("logits")
        self.session.run_with_iobinding(self._binding)
        result: Array = self._binding.get_outputs()[0].numpy()
        return result


def _tokens(ids: Array, context: int) -> Feed:
    return {"input_ids": ids[None], "attention_mask": np.ones((1, context + len(ids)), np.int64)}


_decoder = functools.cache(Decoder)


def prepare(engine: str, file: Path, context: int, arrays: list[Array]) -> Call:
    """The call takes the tokens that follow the first `context`, which are in the cache."""
    (ids,) = arrays
    # OpenVINO cannot share a buffer between past and present, and gets its past from ONNX Runtime.
    decoder = _decoder("onnxruntime" if engine == "openvino" else engine, file)
    if context:
        decoder.logits(ids[:context], 0)
    if engine != "openvino":
        return lambda: [decoder.logits(ids[context:], context)]
    feed = _tokens(ids[context:], context)
    # With fixed shapes, it wants the past to have room for the new tokens.
    feed |= {name: cache[:, :, : len(ids)].copy() for name, cache in decoder.caches.items()}
    call = whole_models.prepare(engine, file, list(feed), list(feed.values()))
    return lambda: call()[:1]


def first_token(engine: str, file: Path, ids: Any) -> tuple[float, int]:
    """The seconds from before the import to the token after a prompt, and the peak memory."""
    start = time.perf_counter()
    Decoder(engine, file).logits(ids, 0)[0, -1].argmax()
    return time.perf_counter() - start, peak_bytes()
