"""The functions of ONNX Runtime that concern the whole process."""

from cinn import _core, runtime

__version__ = "1.32.0"
"""The release of ONNX Runtime whose interface this follows. Libraries compare it with theirs."""


def get_version_string() -> str:
    return __version__


def set_seed(seed: int) -> None:
    """Is `cinn.runtime.seed`, for any integer of 64 bits."""
    # cinn takes a seed of 0 for none, so the bits are inverted. Only -1 then needs a stand-in.
    runtime.seed(~seed % 2**64 or 1)


def set_global_thread_pool_sizes(intra_op_num_threads: int, inter_op_num_threads: int) -> None:
    """All sessions share one pool, whose size is the first number unless that is 0."""
    if intra_op_num_threads:
        _core.set_num_threads(intra_op_num_threads)


def set_default_logger_severity(severity: int, /) -> None:
    """Does nothing: cinn writes no log, and its warnings are Python's."""


def set_default_logger_verbosity(verbosity: int, /) -> None:
    """Does nothing: cinn writes no log, and its warnings are Python's."""


def disable_telemetry_events() -> None:
    """Does nothing: cinn sends no telemetry."""


def enable_telemetry_events() -> None:
    """Does nothing: cinn sends no telemetry."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """Does nothing: cinn finds NVIDIA's libraries when it first needs them."""
