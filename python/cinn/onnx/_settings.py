"""What a session takes from its options, which are cinn's or ONNX Runtime's."""

import contextlib
import copy
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from cinn import _core
from cinn._errors import CinnNotImplementedError, CinnRuntimeError, CinnValueError, unexpected
from cinn.onnx._model import Amendments
from cinn.onnx._options import SessionOptions
from cinn.onnx._providers import Providers

_T = TypeVar("_T")

_PROFILING = "`session.compile(feed).profile(feed)` times the kernels"
_SAVING = "`session.compile(feed).save(path)` keeps the compiled model"
_OTHER_RESULTS = "it would change the results"
_NO_REPORT = "`session.compile(feed).explain()` describes the compiled model"
_REFUSED_ATTRIBUTES = {"enable_profiling": _PROFILING, "optimized_model_filepath": _SAVING}
# Each with the value that asks for nothing. All other entries only tune ONNX Runtime.
_REFUSED_ENTRIES = {
    "session.enable_profiling": ("0", _PROFILING),
    "session.optimized_model_filepath": ("", _SAVING),
    "session.compile_only": ("0", _SAVING),
    "ep.context_enable": ("0", _SAVING),
    "session.collect_node_memory_stats_to_file": ("", _NO_REPORT),
    "session.debug_layout_transformation": ("0", _NO_REPORT),
    "session.record_ep_graph_assignment_info": ("0", _NO_REPORT),
    "session.load_model_format": ("ONNX", "cinn reads only ONNX's format"),
    "session.model_external_initializers_file_folder_path": ("", "load the model by its path"),
    "session.intra_op_thread_affinities": ("", "set the affinity of the process"),
    "session.gqa_value_layout": ("BNSH", _OTHER_RESULTS),
    "session.set_denormal_as_zero": ("0", _OTHER_RESULTS),
    "session.enable_quant_qdq_cleanup": ("0", _OTHER_RESULTS),
    "optimization.enable_gelu_approximation": ("0", _OTHER_RESULTS),
    "optimization.enable_cast_chain_elimination": ("0", _OTHER_RESULTS),
    "mlas.enable_gemm_fastmath_arm64_bfloat16": ("0", _OTHER_RESULTS),
    "mlas.qnbit.force_fp32": ("0", _OTHER_RESULTS),
}


def _entry_of(options: Any, key: str) -> str:
    """Is empty if there is none. ONNX Runtime's options cannot list their entries."""
    with contextlib.suppress(AttributeError, RuntimeError):
        return str(options.get_session_config_entry(key))
    return ""


def _thread_limit_of(options: Any) -> int:
    """0 for none."""
    try:
        count = operator.index(options.intra_op_num_threads)
    except (AttributeError, TypeError):
        wanted = "SessionOptions whose intra_op_num_threads is an int"
        raise unexpected("InferenceSession: sess_options", wanted, options) from None
    if (entry := _entry_of(options, "session.intra_op_num_threads")).isdecimal():
        count = int(entry)
    if count < 0:
        raise CinnValueError.here(
            f"InferenceSession: expected an intra_op_num_threads of 0 or more, got {count}"
        )
    return min(count, _core.MOST_THREADS)


def _check_support(options: Any) -> None:
    refused = [
        f"{name} = {value!r}: {advice}"
        for name, advice in _REFUSED_ATTRIBUTES.items()
        if (value := getattr(options, name, None))
    ]
    refused += [
        f"{key} = {value!r}: {advice}"
        for key, (neutral, advice) in _REFUSED_ENTRIES.items()
        if (value := _entry_of(options, key)) not in ("", neutral)
    ]
    if refused:
        raise CinnNotImplementedError.here(
            f"InferenceSession: cinn does not support the option {'; nor '.join(refused)}"
        )


class Settings:
    """Later changes to the options do not reach it, but for the flag that cancels a load."""

    def __init__(self, options: Any) -> None:
        self.options = SessionOptions() if options is None else options
        self._thread_limit = _thread_limit_of(self.options)
        _check_support(self.options)
        self.may_use_cpu = _entry_of(self.options, "session.disable_cpu_ep_fallback") != "1"
        self.providers: Providers | None = None
        self.amendments = Amendments()
        if isinstance(options, SessionOptions):
            self.providers = list(options._providers.items())
            self.amendments = Amendments(*map(copy.copy, vars(options._amendments).values()))

    def loading(self, work: Callable[[], _T]) -> _T:
        def check() -> None:
            if getattr(self.options, "_is_cancelled", False):
                raise CinnRuntimeError.here("InferenceSession: the load was cancelled")

        return self._watched(check, work)

    def running(self, run_options: Any, function: Callable[..., _T], *arguments: Any) -> _T:
        """Calls `function` on this session's share of the threads, until `terminate` is set."""
        if run_options is None:
            return self._limited(function, *arguments)
        if not hasattr(run_options, "terminate"):
            raise unexpected("run: run_options", "RunOptions or None", run_options)

        def check() -> None:
            if run_options.terminate:
                raise CinnRuntimeError.here("run: stopped, since the terminate flag is set")

        return self._watched(check, partial(function, *arguments))

    def _watched(self, check: Callable[[], None], work: Callable[[], _T]) -> _T:
        check()
        result: _T = self._limited(_core.call_watched, check, work)
        return result

    def _limited(self, function: Callable[..., _T], *arguments: Any) -> _T:
        if not self._thread_limit:
            return function(*arguments)
        earlier = _core.limit_threads(self._thread_limit)
        try:
            return function(*arguments)
        finally:
            _core.limit_threads(earlier)
