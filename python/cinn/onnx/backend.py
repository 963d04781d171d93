"""The interface of `onnx.backend.base`, which ONNX's own tests drive."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from cinn import _core
from cinn._errors import CinnNotImplementedError, CinnValueError
from cinn.onnx._model import Model
from cinn.onnx._session import InferenceSession, session_on
from cinn.onnx._support import check_support

__all__ = ["is_compatible", "prepare", "run_model", "run_node", "supports_device"]


class _Prepared(base.BackendRep):  # type: ignore[misc]
    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._names = [value.name for value in session.get_inputs()]
        self._results = base.namedtupledict("Outputs", [y.name for y in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a dict by name, a list in the model's order, or the only array."""
        if not isinstance(inputs, Mapping):
            arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(arrays) != len(self._names):
                raise CinnValueError.here(
                    f"run: expected an array for each of {self._names}, got {len(arrays)}"
                )
            inputs = dict(zip(self._names, arrays, strict=True))
        return self._results(*self._session.run(None, inputs))  # type: ignore[no-any-return]


def supports_device(device: str) -> bool:
    return device == "CPU" or (device in ("CUDA", "CUDA:0") and _core.is_compiled_with_cuda())


def is_compatible(model: Any, device: str = "CPU", **kwargs: Any) -> bool:
    try:
        check_support(Model(model))
    except CinnNotImplementedError:
        return False
    return supports_device(device)


def prepare(model: Any, device: str = "CPU", **kwargs: Any) -> _Prepared:
    if device not in ("CPU", "CUDA", "CUDA:0"):
        raise CinnValueError.here(f"prepare: expected the device 'CPU' or 'CUDA', got {device!r}")
    return _Prepared(session_on(device.partition(":")[0].lower(), model))


def run_model(model: Any, inputs: Any, device: str = "CPU", **kwargs: Any) -> tuple[Any, ...]:
    return prepare(model, device).run(inputs)


def run_node(
    node: Any,
    inputs: Sequence[Any] | Mapping[str, Any],
    device: str = "CPU",
    outputs_info: object = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Runs one node, of the opset `opset_version` or else the latest."""
    if not isinstance(inputs, Mapping):
        inputs = dict(zip(filter(None, node.input), inputs, strict=False))
    feed = {name: np.asarray(array) for name, array in inputs.items()}
    declared = [
        onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in feed.items()
    ]
    outputs = list(map(onnx.helper.make_empty_tensor_value_info, filter(None, node.output)))
    opset = onnx.helper.make_opsetid(
        "", kwargs.get("opset_version", onnx.defs.onnx_opset_version())
    )
    graph = onnx.helper.make_graph([node], node.op_type, declared, outputs)
    return run_model(onnx.helper.make_model(graph, opset_imports=[opset]), feed, device)
