"""A model on one target: finds the code that serves a feed, and runs it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar

from cinn import _core
from cinn._errors import CinnNotImplementedError, CinnTraceError, CinnTypeError, CinnValueError
from cinn.onnx._containers import FlatFeed, declared_parts, flat_feeds, results_of
from cinn.onnx._feeds import (
    Signature,
    declared_signature,
    fed_inputs,
    is_fixed,
    narrower_signatures,
)
from cinn.onnx._graph import NodeArg
from cinn.onnx._inferring import inferred_outputs
from cinn.onnx._keys import KEYS, Keys
from cinn.onnx._model import Model
from cinn.onnx._ops.operands import is_about_values
from cinn.onnx._support import check_support, draws_numbers
from cinn.onnx._values import content_of, on_host
from cinn.onnx._versions import NeedsFeed, Version, Versions

_T = TypeVar("_T")
Buffers: TypeAlias = Sequence[Any] | None
"""For each output, an array to write it to, or None."""

# An executable's complaints about its `out` start with this.
_ABOUT_A_BUFFER = "out for "


def _called(code: _core.Executable, arguments: Sequence[Any], out: Buffers) -> Sequence[Any]:
    """If a buffer does not fit, all results are new, and the caller can say how they differ."""
    try:
        return code(*arguments, out=out)
    except (CinnTypeError, CinnValueError) as error:
        if not str(error).startswith(_ABOUT_A_BUFFER):
            raise
    return code(*arguments)


def _results_of(out: Buffers, version: Version, arrays: list[Any]) -> Sequence[Any]:
    if version.forms is None:
        return _called(version.code, arrays, out)
    return results_of(list(map(on_host, version.code(*arrays))), version.forms)


class Runner:
    """Many threads may use it at once."""

    def __init__(self, model: Model, target: str) -> None:
        check_support(model)
        graph, self.target = model.graph, target
        self.inputs = [value for value in graph.inputs if value.name not in graph.weights]
        defaults = [value for value in graph.inputs if value.name in graph.weights]
        self.optional_inputs = defaults if model.lets_feeds_replace_weights else []
        self.outputs = graph.outputs
        names = {value.name for value in graph.outputs}
        self.sources = {y: node.label for node in graph.nodes for y in node.outputs if y in names}
        self.loaded_code: _core.Executable | None = None
        self._keys = Keys(target) if draws_numbers(model) else None
        self._parts = declared_parts(self.inputs)
        self._signature = declared_signature(self._parts)
        # If not, a feed is not what the executable takes.
        self._takes_only_tensors = not (
            self._keys
            or any(x._is_sequence or x._is_optional or x._is_four_bit for x in self.inputs)
        )
        is_plain = self._takes_only_tensors and not self.optional_inputs
        may_vary = not (is_plain and is_fixed(self._signature))
        self._versions = Versions(model, target, has_one_signature=not may_vary)

    def compile_declared(self) -> None:
        """The caller has let go of the model by now, so that packed weights can be freed."""
        signature = declared_signature([*self._parts, KEYS]) if self._keys else self._signature
        if signature is not None:
            # What fails for symbols may still work for the sizes of a call.
            excused = () if is_fixed(signature) else (CinnTraceError, CinnValueError)
            try:
                with contextlib.suppress(NeedsFeed, *excused):
                    self._adopt(self._versions.find(signature, None), signature)
            except (CinnTraceError, CinnValueError):
                if not self._versions.has_run_time_sizes:
                    raise

    def _adopt(self, version: Version, signature: Signature) -> None:
        if version.forms is None:
            self.outputs = inferred_outputs(self.outputs, version.code, self._parts, signature)
            if self._takes_only_tensors:
                self.loaded_code = version.code

    def results_for(self, feed: Mapping[str, Any], out: Buffers = None) -> Sequence[Any]:
        """All the outputs, which may be on a GPU. One that went to its buffer is that buffer."""
        # Checking the feed here takes ten times as long as a small model does. So that waits until
        # the executable has refused it, and then finds other code or a better message.
        if self.loaded_code is not None and type(feed) is dict:
            try:
                return _called(self.loaded_code, (feed,), out)
            except (CinnTypeError, CinnValueError) as error:
                if is_about_values(error):
                    raise
        return self._with_code_for(feed, partial(_results_of, out), self._keys)

    def code_for(self, feed: Mapping[str, Any]) -> _core.Executable:
        def tried(version: Version, arrays: list[Any]) -> _core.Executable:
            version.code(*arrays)
            return version.code

        return self._with_code_for(feed, tried)

    def code_for_shapes(self, feed: Mapping[str, Any]) -> _core.Executable:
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
        inputs = fed_inputs(feed, self.inputs, self.optional_inputs)
        return flat_feeds(inputs, {name: content_of(value) for name, value in feed.items()})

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
