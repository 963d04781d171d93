"""One module for each engine. Its `prepare` turns a workload and its inputs into a call to time."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

from benchmarks.workloads import Array

Call = Callable[[], Sequence[Any]]
Prepare = Callable[[str, list[Array]], Call]

# name: (module, function). The modules load only in the process that runs them.
_ENTRY_POINTS = {
    "cinn": ("with_cinn", "prepare"),
    "numpy": ("with_numpy", "prepare"),
    "eager": ("with_torch", "prepare_eager"),
    "inductor": ("with_torch", "prepare_inductor"),
    "xla": ("with_jax", "prepare"),
    "onnxruntime": ("with_onnxruntime", "prepare"),
    "streaming": ("streaming", "prepare"),
}
ENGINES = list(_ENTRY_POINTS)
# OpenVINO runs only whole models.
PEERS = [name for name in ENGINES if name not in ("cinn", "streaming")] + ["openvino"]


def load(engine: str) -> tuple[Prepare, str]:
    """The engine's `prepare`, and its version."""
    module_name, function = _ENTRY_POINTS[engine]
    module = importlib.import_module(f"{__name__}.{module_name}")
    return getattr(module, function), module.VERSION
