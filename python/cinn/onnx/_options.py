"""The options of a session: where it runs, and on how many threads."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from cinn import _core
from cinn._errors import CinnNotImplementedError, CinnValueError, unexpected

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]]
_T = TypeVar("_T")


@dataclass
class SessionOptions:
    """The one of ONNX Runtime's options that means something to cinn.

    Attributes:
        intra_op_num_threads: The most threads for a session's calls and compiles, unless it is 0.
    """

    __module__ = "cinn.onnx"

    intra_op_num_threads: int = 0


def chosen_provider(
    providers: Providers | None, options: Sequence[Mapping[str, Any]] | None
) -> str:
    if not isinstance(providers, list | tuple | None):
        raise unexpected("InferenceSession: providers", "a list", providers)
    names = [entry[0] if isinstance(entry, tuple) else entry for entry in providers or [CPU]]
    usable = [n for n in names if n == CPU or (n == CUDA and _core.is_compiled_with_cuda())]
    if not usable and CUDA not in names:
        raise CinnValueError.here(
            f"InferenceSession: expected {CPU!r} or {CUDA!r} among the providers, got {names}"
        )
    chosen = usable[0] if usable else CUDA  # Which then says why it cannot be used.
    pairs = [entry for entry in providers or () if isinstance(entry, tuple)]
    settings = dict([*zip(names, options or (), strict=False), *pairs]).get(chosen)
    if chosen == CUDA and settings and str(settings.get("device_id", 0)) != "0":
        raise CinnNotImplementedError.here(
            "InferenceSession: device_id must be 0: choose the GPU with CUDA_VISIBLE_DEVICES"
        )
    return chosen


def thread_limit_of(options: Any) -> int:
    """0 for none. `options` may also be ONNX Runtime's."""
    if options is None:
        return 0
    try:
        count = operator.index(options.intra_op_num_threads)
    except (AttributeError, TypeError):
        wanted = "SessionOptions whose intra_op_num_threads is an int"
        raise unexpected("InferenceSession: sess_options", wanted, options) from None
    if count < 0:
        raise CinnValueError.here(
            f"InferenceSession: expected an intra_op_num_threads of 0 or more, got {count}"
        )
    return min(count, _core.MOST_THREADS)


def with_thread_limit(limit: int, function: Callable[..., _T], *arguments: Any) -> _T:
    if not limit:
        return function(*arguments)
    earlier = _core.limit_threads(limit)
    try:
        return function(*arguments)
    finally:
        _core.limit_threads(earlier)
