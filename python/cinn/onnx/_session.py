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
from cinn.onnx._containers import FlatFeed, declared_parts, flat_feeds, results_of
from cinn.onnx._feeds import (
    Signature,
    declared_signature,
    fed_inputs,
    is_fixed,
    narrower_signatures,
)
from cinn.onnx._graph import NodeArg
from cinn.onnx._keys import KEYS, Keys
from cinn.onnx._model import Model
from cinn.onnx._options import CUDA, Providers, chosen_provider, thread_limit_of, with_thread_limit
from cinn.onnx._support import check_support, draws_numbers
from cinn.onnx._versions import NeedsFeed, Version, Versions

_T = TypeVar("_T")


class InferenceSession:
    """A compiled ONNX model, with ONNX Runtime's interface. Many threads may run it at once.

    Named dimensions are symbols, so one compile serves all their sizes.

    Args:
        path_or_bytes: A path, the bytes of a model, or a `ModelProto`.
        sess_options: cinn's `SessionOptions` or ONNX Runtime's, for `intra_op_num_threads`.
        providers: The first that can be used, of "CUDAExecutionProvider" and
            "CPUExecutionProvider", decides where the model runs. The default is the CPU.
        provider_options: A dict for each provider. A `device_id` other than 0 is refused.
    """

    __module__ = "cinn.onnx"

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes | Any,
        sess_options: object = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        self._provider = chosen_provider(providers, provider_options)
        self._thread_limit = thread_limit_of(sess_options)
        self._loaded_code: _core.Executable | None = None
        self._load(Model(path_or_bytes))
        with_thread_limit(self._thread_limit, self._compile_declared)

    def _load(self, model: Model) -> None:
        check_support(model)
        graph, target = model.graph, "cuda" if self._provider == CUDA else "cpu"
        self._inputs = [value for value in graph.inputs if value.name not in graph.weights]
        defaults = [value for value in graph.inputs if value.name in graph.weights]
        self._optional_inputs = defaults if model.lets_feeds_replace_weights else []
        self._outputs = graph.outputs
        self._keys = Keys(target) if draws_numbers(model) else None
        self._parts = declared_parts(self._inputs)
        self._signature = declared_signature(self._parts)
        # If not, a feed is not what the executable takes.
        self._takes_only_tensors = not (
            self._keys or any(x._is_sequence or x._is_optional for x in self._inputs)
        )
        is_plain = self._takes_only_tensors and not self._optional_inputs
        may_vary = not (is_plain and is_fixed(self._signature))
        self._versions = Versions(model, target, has_one_signature=not may_vary)

    def _compile_declared(self) -> None:
        signature = declared_signature([*self._parts, KEYS]) if self._keys else self._signature
        if signature is not None:
            # What fails for symbols may still work for the sizes of a call.
            excused = () if is_fixed(signature) else (CinnTraceError, CinnValueError)
            try:
                with contextlib.suppress(NeedsFeed, *excused):
                    version = self._versions.find(signature, None)
                    if self._takes_only_tensors and version.forms is None:
                        self._loaded_code = version.code
            except (CinnTraceError, CinnValueError):
                if not self._versions.has_run_time_sizes:
                    raise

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
    ) -> list[Any]:
        """Gives the named outputs, or all, as NumPy arrays. `run_options` has no effect.

        A sequence is a list of arrays, and an optional value that is empty is None.
        """
        positions = None if output_names is None else self._positions_of(output_names)
        if self._thread_limit:
            results = with_thread_limit(self._thread_limit, self._results_for, input_feed)
        else:
            results = self._results_for(input_feed)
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
            with contextlib.suppress(CinnTypeError, CinnValueError):
                return self._on_host(self._loaded_code(feed))
        return self._with_code_for(feed, self._results_of, self._keys)

    def _on_host(self, results: Sequence[Any]) -> Sequence[Array]:
        return tuple(map(_core.host_copy, results)) if self._provider == CUDA else results

    def _results_of(self, version: Version, arrays: list[Any]) -> Sequence[Any]:
        results = self._on_host(version.code(*arrays))
        return results if version.forms is None else results_of(results, version.forms)

    def compile(self, input_feed: Mapping[str, Any]) -> _core.Executable:
        """The executable that serves this feed, which is run once to find that out.

        It takes the inputs in the order of `get_inputs`, or one dict, and gives all the outputs.
        For a sequence or an optional value, it takes or gives the arrays that stand for that.
        """

        def tried(version: Version, arrays: list[Any]) -> _core.Executable:
            version.code(*arrays)
            return version.code

        return with_thread_limit(self._thread_limit, lambda: self._with_code_for(input_feed, tried))

    def _code_for_shapes(self, feed: Mapping[str, Any]) -> _core.Executable:
        """One that is right for any values in the feed. For a session that has not run."""
        for signature, _ in self._candidates(self._flat_feeds(feed)):
            try:
                return self._versions.find(signature, None).code
            except (CinnTraceError, CinnValueError) as error:
                failure: Exception = error
            except NeedsFeed:
                failure = CinnNotImplementedError(
                    "the values of an input decide a rank or an axis in this model, so no one "
                    "program serves it: make that input a constant of the model"
                )
        raise failure

    def _with_code_for(
        self,
        feed: Mapping[str, Any],
        use: Callable[[Version, list[Any]], _T],
        keys: Keys | None = None,
    ) -> _T:
        feeds = self._flat_feeds(feed)
        if keys:
            fed_keys = KEYS, keys.for_next_run()
            feeds = [[*flat, fed_keys] for flat in feeds]
        # A size that data decides is fixed only if no symbol will do, as when it must broadcast.
        for fixes_sizes in False, True:
            for signature, arrays in self._candidates(feeds):
                try:
                    return use(self._versions.find(signature, arrays, fixes_sizes), arrays)
                except (CinnTraceError, CinnValueError) as error:
                    failure: Exception = error
                except CinnNotImplementedError as error:
                    if len(feeds) == 1:
                        raise
                    failure = error
            if not self._versions.has_run_time_sizes:
                break
        raise failure

    def _flat_feeds(self, feed: Mapping[str, Any]) -> list[FlatFeed]:
        return flat_feeds(fed_inputs(feed, self._inputs, self._optional_inputs), feed)

    def _candidates(self, feeds: list[FlatFeed]) -> Iterator[tuple[Signature, list[Any]]]:
        """Each signature with its arrays. To fix the size of a packed sequence would not help."""
        for flat in feeds:
            inputs, arrays = [x for x, _ in flat], [array for _, array in flat]
            signatures = self._signatures(inputs, arrays)
            for signature in signatures if flat is feeds[-1] else [next(signatures)]:
                yield signature, arrays

    def _signatures(self, inputs: list[NodeArg], arrays: list[Any]) -> Iterator[Signature]:
        declared = self._signature if inputs == self._parts else declared_signature(inputs)
        if declared is not None:
            yield declared
        yield from (other for other in narrower_signatures(inputs, arrays) if other != declared)
