"""ONNX models, through ONNX Runtime's interface or the standard one for back ends."""

import importlib as _importlib
from typing import TYPE_CHECKING
from typing import Any as _Any

from cinn._errors import needing_extra

if TYPE_CHECKING:
    from cinn.onnx import backend

with needing_extra("onnx"):
    from cinn.onnx._binding import IOBinding
    from cinn.onnx._graph import NodeArg
    from cinn.onnx._model import ModelMetadata
    from cinn.onnx._options import (
        ExecutionMode,
        ExecutionOrder,
        GraphOptimizationLevel,
        RunOptions,
        SessionOptions,
    )
    from cinn.onnx._process import (
        __version__,
        disable_telemetry_events,
        enable_telemetry_events,
        get_version_string,
        preload_dlls,
        set_default_logger_severity,
        set_default_logger_verbosity,
        set_global_thread_pool_sizes,
        set_seed,
    )
    from cinn.onnx._providers import get_all_providers, get_available_providers, get_device
    from cinn.onnx._session import InferenceSession
    from cinn.onnx._values import OrtValue

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "__version__",
    "backend",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "get_version_string",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
]


def __getattr__(name: str) -> _Any:
    """The back end imports the package onnx, which most sessions do without."""
    if name == "backend":
        return _importlib.import_module("cinn.onnx.backend")
    raise AttributeError(f"module 'cinn.onnx' has no attribute {name!r}")
