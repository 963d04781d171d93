"""`InferenceSession`."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from cinn import _core
from cinn._errors import (
    CinnNotImplementedError,
    CinnTraceError,
    CinnTypeError,
    CinnValueError,
    unexpected,
)
from cinn._typing import Array
from cinn.onnx._feeds import (
    Signature,
    checked_array,
    declared_signature,
    fed_inputs,
    narrower_signatures,
)
from cinn.onnx._graph import NodeArg
from cinn.onnx._model import Model
from cinn.onnx._support import check_support
from cinn.onnx._versions import NeedsFeed, Versions

_T = TypeVar("_T")
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def _chosen_provider(providers: Sequence[str | tuple[str, object]] | None) -> str:
    if not isinstance(providers, list | tuple | None):
        raise unexpected("InferenceSession: providers", "a list", providers)
    names = [entry[0] if isinstance(entry, tuple) else entry for entry in providers or [_CPU]]
    usable = [n for n in names if n == _CPU or (n == _CUDA and _core.is_compiled_with_cuda())]
    if not usable and _CUDA not in names:
        raise CinnValueError.here(
            f"InferenceSession: expected {_CPU!r} or {_CUDA!r} among the providers, got {names}"
        )
    return usable[0] if usable else _CUDA  # Which then says why it cannot be used.


class InferenceSession:
    """A compiled ONNX model, with ONNX Runtime's interface. Many threads may run it at once.

    Named dimensions are symbols, so one compile serves all their sizes.

    Args:
        path_or_bytes: A path, the bytes of a model, or a `ModelProto`.
        sess_options: Has no effect.
        providers: The first that can be used, of "CUDAExecutionProvider" and
            "CPUExecutionProvider", decides where the model runs. The default is the CPU.
        provider_options: Has no effect.
    """

    __module__ = "cinn.onnx"

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes | Any,
        sess_options: object = None,
        providers: Sequence[str | tuple[str, object]] | None = None,
        provider_options: object = None,
    ) -> None:
        self._provider = _chosen_provider(providers)
        self._load(Model(path_or_bytes))
        self._loaded_code: _core.Executable | None = None
        if self._signature is not None:
            has_symbols = any(isinstance(n, str) for x in self._signature for n in x.shape)
            # What fails for symbols may still work for the sizes of a call.
            with contextlib.suppress(NeedsFeed, *[CinnTraceError, CinnValueError] * has_symbols):
                self._loaded_code = self._versions.find(self._signature, None)

    def _load(self, model: Model) -> None:
        check_support(model)
        graph = model.graph
        self._inputs = [value for value in graph.inputs if value.name not in graph.weights]
        defaults = [value for value in graph.inputs if value.name in graph.weights]
        self._optional_inputs = defaults if model.lets_feeds_replace_weights else []
        self._outputs = graph.outputs
        self._mapped = model.mapped
        self._signature = declared_signature(self._inputs)
        self._versions = Versions(model, "cuda" if self._provider == _CUDA else "cpu")

    def get_inputs(self) -> list[NodeArg]:
        """Each has a `name`, a `type` such as "tensor(float)", and a `shape`."""
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_providers(self) -> list[str]:
        return [self._provider]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
    ) -> list[Array]:
        """Gives the named outputs, or all, as NumPy arrays. `run_options` has no effect."""
        positions = None if output_names is None else self._positions_of(output_names)
        results = self._results_for(input_feed)
        if self._provider == _CUDA:
            results = tuple(map(_core.host_copy, results))
        return [results[position] for position in positions] if positions else list(results)

    def _positions_of(self, output_names: Sequence[str]) -> list[int]:
        if not isinstance(output_names, list | tuple):
            raise unexpected("run: output_names", "a list of names or None", output_names)
        names = [value.name for value in self._outputs]
        if unknown := [name for name in output_names if name not in names]:
            raise CinnValueError.here(f"run: the model has no outputs {unknown}: it gives {names}")
        return list(map(names.index, output_names))

    def _results_for(self, feed: Mapping[str, Any]) -> Sequence[Any]:
        # Checking the feed here takes ten times as long as a small model does. So that waits until
        # the executable has refused it, and then finds other code or a better message.
        if self._loaded_code is not None and type(feed) is dict:
            self._mapped.check()
            with contextlib.suppress(CinnTypeError, CinnValueError):
                return self._loaded_code(feed)
        return self._with_code_for(feed, lambda code, arrays: code(*arrays))

    def compile(self, input_feed: Mapping[str, Any]) -> _core.Executable:
        """The executable that serves this feed, which is run once to find that out.

        It takes the inputs in the order of `get_inputs`, or one dict, and gives all the outputs.
        """
        return self._with_code_for(input_feed, lambda code, arrays: (code, code(*arrays)))[0]

    def _code_for_shapes(self, feed: Mapping[str, Any]) -> _core.Executable:
        """One that is right for any values in the feed. For a session that has not run."""
        inputs = fed_inputs(feed, self._inputs, self._optional_inputs)
        arrays = [checked_array(value, feed[value.name]) for value in inputs]
        for signature in self._signatures(inputs, arrays):
            try:
                return self._versions.find(signature, None)
            except (CinnTraceError, CinnValueError) as error:
                failure: Exception = error
            except NeedsFeed:
                failure = CinnNotImplementedError(
                    "the values of an input decide a shape or a branch of this model, so no one "
                    "program serves it: make that input a constant of the model"
                )
        raise failure

    def _with_code_for(
        self, feed: Mapping[str, Any], use: Callable[[_core.Executable, list[Any]], _T]
    ) -> _T:
        self._mapped.check()
        inputs = fed_inputs(feed, self._inputs, self._optional_inputs)
        arrays = [checked_array(value, feed[value.name]) for value in inputs]
        for signature in self._signatures(inputs, arrays):
            try:
                return use(self._versions.find(signature, arrays), arrays)
            except (CinnTraceError, CinnValueError) as error:
                failure = error
        raise failure

    def _signatures(self, inputs: list[NodeArg], arrays: list[Any]) -> Iterator[Signature]:
        declared = self._signature if inputs == self._inputs else declared_signature(inputs)
        if declared is not None:
            yield declared
        yield from (other for other in narrower_signatures(inputs, arrays) if other != declared)
