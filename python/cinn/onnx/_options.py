"""The options of a session and of a run, with ONNX Runtime's names and defaults."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NoReturn

from cinn._errors import CinnNotImplementedError, CinnRuntimeError, CinnValueError, expect
from cinn.onnx._model import Amendments
from cinn.onnx._values import OrtValue, as_value


class GraphOptimizationLevel(IntEnum):
    """cinn compiles alike at every level."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """In both, kernels run in turn, each on many threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    """cinn chooses its own."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise CinnRuntimeError.here(f"the options have no entry {key!r}")
    return entries[key]


def _length(subject: str, length: int) -> int:
    if operator.index(length) < 0:
        raise CinnValueError.here(f"{subject}: expected a length of 0 or more, got {length}")
    return operator.index(length)


def _refuse(method: str, advice: str) -> NoReturn:
    raise CinnNotImplementedError.here(f"{method} is not supported: {advice}")


@dataclass(slots=True, eq=False)
class SessionOptions:
    """A session reads them when it is made. Those not named here only tune ONNX Runtime.

    Attributes:
        intra_op_num_threads: The most threads for a session's calls and compiles, unless it is 0.
        enable_profiling: Is refused. `session.compile(feed).profile(feed)` times the kernels.
        optimized_model_filepath: Is refused. `session.compile(feed).save(path)` keeps the code.
    """

    __module__ = "cinn.onnx"

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _providers: dict[str, Mapping[str, str]] = field(default_factory=dict, init=False, repr=False)
    _amendments: Amendments = field(default_factory=Amendments, init=False, repr=False)
    _is_cancelled: bool = field(default=False, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = expect("add_session_config_entry", value, str)

    def get_session_config_entry(self, key: str, /) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, length: int, /) -> None:
        """The code is then made for that length alone."""
        self._amendments.lengths_by_name[name] = _length(name, length)

    def add_free_dimension_override_by_denotation(self, denotation: str, length: int, /) -> None:
        self._amendments.lengths_by_denotation[denotation.lower()] = _length(denotation, length)

    def add_initializer(self, name: str, value: OrtValue, /) -> None:
        """Sessions take a copy of the value in place of the model's initializer."""
        self._amendments.initializers[name] = as_value("add_initializer", value).numpy().copy()

    def add_external_initializers(
        self, names: Sequence[str], values: Sequence[OrtValue], /
    ) -> None:
        if len(names) != len(values):
            raise CinnValueError.here(
                f"add_external_initializers: expected {len(names)} values, got {len(values)}"
            )
        for name, value in zip(names, values, strict=True):
            self.add_initializer(name, value)

    def add_provider(self, name: str, options: Mapping[str, str], /) -> None:
        """It counts for a session that is given no `providers`."""
        self._providers[name] = dict(options)

    def has_providers(self) -> bool:
        return bool(self._providers)

    def set_load_cancellation_flag(self, is_cancelled: bool, /) -> None:
        """Another thread may set it to stop the compile of a session that is being made."""
        self._is_cancelled = is_cancelled

    def add_external_initializers_from_files_in_memory(self, *arguments: Any) -> NoReturn:
        _refuse("add_external_initializers_from_files_in_memory", "use add_external_initializers")

    def register_custom_ops_library(self, path: str, /) -> NoReturn:
        _refuse("register_custom_ops_library", "cinn cannot call ONNX Runtime's kernels")

    def add_provider_for_devices(self, *arguments: Any) -> NoReturn:
        _refuse("add_provider_for_devices", "name the providers")

    def set_provider_selection_policy(self, policy: object, /) -> NoReturn:
        _refuse("set_provider_selection_policy", "name the providers")

    def set_provider_selection_policy_delegate(self, delegate: object, /) -> NoReturn:
        _refuse("set_provider_selection_policy_delegate", "name the providers")

    def set_ep_context_data_read_func(self, *arguments: Any, **keywords: Any) -> NoReturn:
        _refuse("set_ep_context_data_read_func", "cinn cannot read what other providers compiled")

    def clear_ep_context_data_read_func(self) -> None:
        """Does nothing, since none can be set."""


@dataclass(slots=True, eq=False)
class RunOptions:
    """The attributes and entries that are not named here only tune ONNX Runtime.

    Attributes:
        terminate: Any thread may set it. The runs that have these options then stop with a
            `RuntimeError`, between two kernels or within a loop, and no new one starts.
    """

    __module__ = "cinn.onnx"

    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = expect("add_run_config_entry", value, str)

    def get_run_config_entry(self, key: str, /) -> str:
        return _entry(self._entries, key)

    def add_active_adapter(self, adapter: object, /) -> NoReturn:
        _refuse("add_active_adapter", "feed the adapter's weights as inputs")
