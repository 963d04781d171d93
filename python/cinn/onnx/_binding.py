"""`IOBinding`: the inputs and outputs of runs, as memory that the caller owns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cinn import _core
from cinn._errors import CinnTypeError, CinnValueError
from cinn._locks import importing
from cinn._model.refusals import blaming
from cinn.onnx._package import TensorProto, package
from cinn.onnx._providers import CPU
from cinn.onnx._runner import Runner
from cinn.onnx._values import OrtValue, as_value, device_of, layout_of, moved, value_at, write

if TYPE_CHECKING:
    from cinn.onnx._session import InferenceSession


def _subject_of(runner: Runner, name: str) -> str:
    source = f" of node {runner.sources[name]!r}" if name in runner.sources else ""
    return f"run_with_iobinding: the output {name!r}{source}"


def _expect_to_fit(subject: str, result: Any, buffer: Any, feed: Mapping[str, Any]) -> None:
    if not OrtValue(result).is_tensor():
        raise CinnTypeError.here(f"{subject} is no tensor, so bind it to a device alone")
    made, bound = layout_of(result), layout_of(buffer)
    if (made.dtype, made.shape) == (bound.dtype, bound.shape):
        return
    message = f"{subject} is {made}, and it is bound to a buffer of {bound}"
    if made.dtype != bound.dtype:
        raise CinnTypeError.here(message)
    inputs = (name for name, x in feed.items() if OrtValue(x).is_tensor() and layout_of(x) == bound)
    if math.prod(made.shape) > math.prod(bound.shape) and (past := next(inputs, None)):
        message += f", which is also the input {past!r}: the cache is full, so bind a longer one"
    raise CinnValueError.here(message)


def foreign_stand_in(names: Iterable[str]) -> Any:
    """A native session of ONNX Runtime that knows these names, and computes nothing."""
    with importing():
        from onnxruntime.capi import onnxruntime_inference_collection as theirs

    helper = package().helper
    values = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in set(names)]
    graph = helper.make_graph([], "stand-in", values, values)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)])
    options = theirs.C.SessionOptions()
    options.intra_op_num_threads = 1
    return theirs.InferenceSession(model.SerializeToString(), options, [CPU])._sess


class IOBinding:
    """It serves one run at a time. A raw pointer's memory must live for as long as it is bound."""

    __module__ = "cinn.onnx"

    def __init__(self, session: "InferenceSession") -> None:
        runner = session._runner
        self._session = session
        self._input_names = {value.name for value in (*runner.inputs, *runner.optional_inputs)}
        self._positions = {value.name: i for i, value in enumerate(runner.outputs)}
        self._inputs: dict[str, OrtValue] = {}
        # In the order of binding. One that has no buffer is empty until a run has made it.
        self._outputs: dict[str, OrtValue] = {}
        self._devices: dict[str, int] = {}  # Where the outputs that have no buffer are to be.

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        """Each run reads the array as it is then."""
        self._bind_input(name, OrtValue(arr_on_cpu))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_input(name, as_value("bind_ortvalue_input", ortvalue))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        subject = f"bind_input {name!r}"
        device = device_of(subject, device_type, device_id)
        self._bind_input(name, value_at(subject, device, element_type, shape, buffer_ptr))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        value = as_value("bind_ortvalue_output", ortvalue)
        value._tensor("bind_ortvalue_output")
        self._bind_output(name, value)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each run gives new memory on that device, of any shape."""
        subject = f"bind_output {name!r}"
        device = device_of(subject, device_type, device_id)
        if buffer_ptr is None:
            self._bind_output(name, OrtValue(None))
            self._devices[name] = device
        elif element_type is None or shape is None:
            raise CinnValueError.here(f"{subject}: a buffer_ptr needs an element_type and a shape")
        else:
            self._bind_output(name, value_at(subject, device, element_type, shape, buffer_ptr))

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        return list(self._outputs.values())

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [
            _core.host_copy(value._content) if value.is_tensor() else value._content
            for value in self._outputs.values()
        ]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._devices.clear()

    def synchronize_inputs(self) -> None:
        """Waits for the GPU's default stream, on which a session works."""
        if self._session._runner.target == "cuda":
            _core.await_default_stream(0)

    def synchronize_outputs(self) -> None:
        self.synchronize_inputs()

    def _bind_input(self, name: str, value: OrtValue) -> None:
        if name not in self._input_names:
            names = [x.name for x in self._session.get_inputs()]
            raise CinnValueError.here(f"the model has no input {name!r}: it takes {names}")
        self._inputs[name] = value

    def _bind_output(self, name: str, value: OrtValue) -> None:
        if name not in self._positions:
            names = list(self._positions)
            raise CinnValueError.here(f"the model has no output {name!r}: it gives {names}")
        self._outputs[name] = value
        self._devices.pop(name, None)

    def _run(self, runner: Runner) -> None:
        if not self._outputs:
            raise CinnValueError.here("run_with_iobinding: expected an output to be bound")
        feed = {name: value._content for name, value in self._inputs.items()}
        out: list[Any] = [None] * len(runner.outputs)
        for name, value in self._outputs.items():
            if name not in self._devices:
                out[self._positions[name]] = value._content
        results = runner.results_for(feed, out)
        unwritten = [
            (_subject_of(runner, y.name), result, buffer)
            for y, result, buffer in zip(runner.outputs, results, out, strict=True)
            if buffer is not None and result is not buffer
        ]
        for subject, result, buffer in unwritten:
            _expect_to_fit(subject, result, buffer, feed)
        for subject, result, buffer in unwritten:
            with blaming(subject):
                write(result, buffer)
        for name, device in self._devices.items():
            self._outputs[name] = OrtValue(moved(results[self._positions[name]], device))
        self.synchronize_outputs()
