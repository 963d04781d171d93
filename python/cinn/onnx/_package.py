"""The package onnx, which is imported only for the models that need more than its messages.

It imports ml_dtypes, which can take longer than a compile does. The generated module of messages
depends on nothing but protobuf, so that is loaded alone.
"""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any

from cinn._locks import importing

KNOWN_OPSET = 29
"""The oldest release that cinn allows has the schemas up to this one."""


def package() -> Any:
    with importing():
        return importlib.import_module("onnx")


def _messages() -> Any:
    """Protobuf takes one definition twice as it does once, so the package may still follow."""
    found = None if "onnx" in sys.modules else importlib.util.find_spec("onnx")
    file = Path(found.origin).with_name("onnx_ml_pb2.py") if found and found.origin else None
    spec = file and file.exists() and importlib.util.spec_from_file_location("onnx", file)
    if not (spec and spec.loader):
        return package()
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_MESSAGES = _messages()
AttributeProto = _MESSAGES.AttributeProto
FunctionProto = _MESSAGES.FunctionProto
ModelProto = _MESSAGES.ModelProto
TensorProto = _MESSAGES.TensorProto
TypeProto = _MESSAGES.TypeProto


def is_message(value: object, kind: Any) -> bool:
    """Protobuf's pure Python form would give the package classes of its own."""
    return getattr(type(value), "DESCRIPTOR", None) is kind.DESCRIPTOR
