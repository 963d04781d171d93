"""`InferenceSession`."""

import functools
import os
import sys
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cinn import _core
from cinn._errors import CinnNotImplementedError, CinnValueError, unexpected, user_stack_level
from cinn.onnx._binding import IOBinding, foreign_stand_in
from cinn.onnx._feeds import fed_inputs
from cinn.onnx._graph import NodeArg
from cinn.onnx._model import Model, ModelMetadata
from cinn.onnx._options import SessionOptions
from cinn.onnx._providers import CUDA, Chosen, ProviderOptions, Providers, chosen_providers
from cinn.onnx._runner import Runner
from cinn.onnx._settings import Settings
from cinn.onnx._values import OrtValue, as_value, on_host


@functools.cache
def _background(process_id: int) -> ThreadPoolExecutor:
    """The threads of `run_async`. A forked child has none of its parent's, so it gets its own."""
    return ThreadPoolExecutor(thread_name_prefix="cinn.onnx")


def _target_of(providers: Chosen) -> str:
    return "cuda" if CUDA in providers else "cpu"


class InferenceSession:
    """A compiled ONNX model, with ONNX Runtime's interface. Many threads may run it at once.

    Named dimensions are symbols, so one compile serves all their sizes.

    Args:
        path_or_bytes: A path, the bytes of a model, or a `ModelProto`.
        sess_options: cinn's `SessionOptions` or ONNX Runtime's.
        providers: The first that can be used, of "CUDAExecutionProvider" and
            "CPUExecutionProvider", decides where the model runs. The default is the CPU.
        provider_options: A dict for each provider. A `device_id` other than 0 is refused.
        disabled_optimizers: They name ONNX Runtime's, none of which cinn has.
        enable_fallback: A session never changes its provider by itself, whatever this is.
        read_config_from_model: Is refused for a model that holds options.
    """

    __module__ = "cinn.onnx"

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes | Any,
        sess_options: object = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        *,
        disabled_optimizers: Iterable[str] | None = None,
        enable_fallback: object = True,
        read_config_from_model: int | str = False,
        **unknown: object,
    ) -> None:
        if unknown:  # ONNX Runtime takes any.
            message = f"InferenceSession: the keywords {list(unknown)} have no effect"
            warnings.warn(message, stacklevel=user_stack_level())
        self._settings = Settings(sess_options)
        self._providers = self._chosen(providers, provider_options)
        is_path = isinstance(path_or_bytes, str | os.PathLike)
        # Libraries read this member of ONNX Runtime's class, to find the files beside a model.
        self._model_path = os.fspath(path_or_bytes) if is_path else None
        self._file = self._model_path and os.path.abspath(self._model_path)
        self._load(lambda: Model(path_or_bytes, self._settings.amendments), self._providers)
        if int(read_config_from_model) and "ort_config" in self._metadata.custom_metadata_map:
            raise CinnNotImplementedError.here(
                "InferenceSession: read_config_from_model is not supported: pass SessionOptions"
            )

    def _chosen(self, providers: Providers | None, options: ProviderOptions | None) -> Chosen:
        if not providers:
            providers, options = self._settings.providers, None
        return chosen_providers(providers, options, self._settings.may_use_cpu)

    def _load(self, read: Callable[[], Model], providers: Chosen) -> None:
        model = read()
        runner = Runner(model, _target_of(providers))
        metadata, while_held = model.metadata, weakref.ref(model)
        del model
        self._settings.loading(runner.compile_declared)
        self._runner, self._metadata, self._model = runner, metadata, while_held

    def get_inputs(self) -> list[NodeArg]:
        """Each has a `name`, a `type` such as "tensor(float)", and a `shape`."""
        return list(self._runner.inputs)

    def get_outputs(self) -> list[NodeArg]:
        """What the model leaves open is filled in, if the compile at its load has found it."""
        return list(self._runner.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The initializers that a feed may replace."""
        return list(self._runner.optional_inputs)

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_session_options(self) -> Any:
        return self._settings.options

    def get_providers(self) -> list[str]:
        """The whole model runs on the first."""
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: dict(options) for name, options in self._providers.items()}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """To move between the CPU and the GPU, it compiles again, and may read the file again."""
        chosen = self._chosen(providers, provider_options)
        if _target_of(chosen) != self._runner.target:
            self._load(self._model_again, chosen)
        self._providers = chosen

    def _model_again(self) -> Model:
        if (model := self._model()) is None and self._file is None:
            raise CinnNotImplementedError.here(
                "set_providers: the session has freed its model, and has no file to read it from: "
                "make a new session"
            )
        return model or Model(self._file, self._settings.amendments)

    def enable_fallback(self) -> None:
        """Does nothing: a run that fails raises, and is not tried on another provider."""

    def disable_fallback(self) -> None:
        """Does nothing, since there is no fallback."""

    def end_profiling(self) -> str:
        """No file's name, as in ONNX Runtime without `enable_profiling`, which is refused."""
        return ""

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
    ) -> list[Any]:
        """Gives the named outputs, or all, as NumPy arrays.

        A sequence is a list of arrays, and an optional value that is empty is None.
        """
        runner = self._runner
        positions = None if output_names is None else self._positions_of(output_names)
        results = self._settings.running(run_options, runner.results_for, input_feed)
        wanted = [results[position] for position in positions] if positions else list(results)
        return wanted if runner.target == "cpu" else list(map(on_host, wanted))

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: object = None,
    ) -> list[OrtValue]:
        """The results are on the host."""
        feed = {
            name: as_value(f"run_with_ort_values: the input {name!r}", value)._content
            for name, value in input_dict_ort_values.items()
        }
        return list(map(OrtValue, self.run(output_names, feed, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: object = None,
    ) -> None:
        """Returns at once. Another thread runs the model, and then calls `callback`.

        That gets the results, `user_data` and "", or else no results and the error's message.
        """
        if not callable(callback):
            raise unexpected("run_async: callback", "a function", callback)
        fed_inputs(input_feed, self._runner.inputs, self._runner.optional_inputs)
        names, feed = list(output_names or ()), dict(input_feed)

        def work() -> None:
            try:
                results, message = self.run(names, feed, run_options), ""
            except Exception as error:
                results, message = [], str(error) or repr(error)
            try:
                callback(results, user_data, message)
            except Exception as error:  # Nothing waits for this work, so nothing else would tell.
                sys.excepthook(type(error), error, error.__traceback__)

        _background(os.getpid()).submit(work)

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: object = None) -> None:
        """Reads the bound inputs and writes the bound outputs. On a GPU it waits for the work."""
        if not isinstance(iobinding, IOBinding) or iobinding._session is not self:
            raise CinnValueError.here(
                "run_with_iobinding: expected a binding from this session's io_binding(). "
                "If a library makes an onnxruntime.IOBinding, replace that class with cinn's too"
            )
        self._settings.running(run_options, iobinding._run, self._runner)

    def compile(self, input_feed: Mapping[str, Any]) -> _core.Executable:
        """The executable that serves this feed, which is run once to find that out.

        It takes the inputs in the order of `get_inputs`, or one dict, and gives all the outputs.
        For a sequence or an optional value, it takes or gives the arrays that stand for that.
        """
        return self._settings.running(None, self._runner.code_for, input_feed)

    @functools.cached_property
    def _sess(self) -> Any:
        """ONNX Runtime's `IOBinding` needs it, and optimum makes one even where it uses none."""
        return foreign_stand_in(x.name for x in (*self._runner.inputs, *self._runner.outputs))

    def _positions_of(self, output_names: Sequence[str]) -> list[int]:
        if not isinstance(output_names, list | tuple):
            raise unexpected("run: output_names", "a list of names or None", output_names)
        names = [value.name for value in self._runner.outputs]
        if unknown := [name for name in output_names if name not in names]:
            raise CinnValueError.here(f"run: the model has no outputs {unknown}: it gives {names}")
        return list(map(names.index, output_names))


def session_on(target: str, source: object) -> InferenceSession:
    """A session that runs on "cpu" or "cuda", or raises why it cannot."""
    options = SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(target != "cpu")))
    return InferenceSession(source, options, [f"{target.upper()}ExecutionProvider"])
