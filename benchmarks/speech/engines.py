"""How each engine runs a model. A process loads each model once, for all its lengths."""

import functools
import importlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.engines import Call
from benchmarks.models.engines import session_of
from benchmarks.models.pretrained import Feed
from benchmarks.speech import models
from benchmarks.workloads import Array

ENGINES = ["cinn", "onnxruntime"]


class Model(NamedTuple):
    source: Callable[[], Path | bytes]
    feed: Callable[[int], Feed]
    unit: str  # Of the sizes.
    sizes: tuple[int, ...]
    is_repeatable: bool = True  # If not, only the length of its result is compared.


MODELS = {
    "piper": Model(models.piper_file, models.piper_feed, "signs", (15, 60, 240)),
    "kokoro": Model(models.kokoro_file, models.kokoro_feed, "signs", (15, 60, 240), False),
    "lstm": Model(models.lstm_model, models.lstm_feed, "rows", (1, 32)),
}

_sessions: dict[str, Any] = {}


def load(engine: str, model: str) -> float:
    """Gives the seconds that it took."""
    source = MODELS[model].source()
    importlib.import_module("cinn.onnx" if engine == "cinn" else engine)
    start = time.perf_counter()
    _sessions[model] = session_of(engine, source)
    return time.perf_counter() - start


def prepare(model: str, names: list[str], arrays: list[Array]) -> Call:
    run = functools.partial(_sessions[model].run, None, dict(zip(names, arrays, strict=True)))
    return run if MODELS[model].is_repeatable else lambda: [np.array(run()[0].shape)]
