"""Execution providers, which decide where a session runs."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from cinn import _core
from cinn._errors import CinnNotImplementedError, CinnValueError, unexpected, user_stack_level

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[str, Any]]
Chosen: TypeAlias = dict[str, dict[str, str]]
"""The options of each provider that a session has, from the one that it runs on."""

# The options of the GPU's provider that only tune ONNX Runtime's own kernels are passed over.
_MUST_BE_0 = {
    "device_id": "choose the GPU with CUDA_VISIBLE_DEVICES",
    "user_compute_stream": "a session works on the default stream",
}


def get_all_providers() -> list[str]:
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    return [CUDA, CPU] if _core.is_compiled_with_cuda() else [CPU]


def get_device() -> str:
    return "GPU" if _core.is_compiled_with_cuda() else "CPU"


def _requested(providers: Providers, options: ProviderOptions | None) -> Chosen:
    if not isinstance(providers, list | tuple):
        raise unexpected("InferenceSession: providers", "a list", providers)
    entries: Sequence[Any] = providers
    if options is not None:
        if not isinstance(options, list | tuple) or len(options) != len(providers):
            raise CinnValueError.here(
                f"InferenceSession: expected a dict in provider_options for each of {providers}, "
                f"got {options!r}"
            )
        entries = list(zip(providers, options, strict=True))
    requested: Chosen = {}
    for entry in entries:
        match (entry, {}) if isinstance(entry, str) else entry:
            case str(name), Mapping() as settings:
                requested.setdefault(name, {str(k): str(v) for k, v in settings.items()})
            case _:
                raise CinnValueError.here(
                    "InferenceSession: expected a provider's name, alone or with a dict of its "
                    f"options, got {entry!r}"
                )
    return requested


def _gpu_options(settings: dict[str, str]) -> dict[str, str]:
    for name, advice in _MUST_BE_0.items():
        if settings.get(name, "0") != "0":
            raise CinnNotImplementedError.here(f"InferenceSession: {name} must be 0: {advice}")
    return {"device_id": "0", **settings}


def chosen_providers(
    providers: Providers | None, options: ProviderOptions | None, may_use_cpu: bool
) -> Chosen:
    """As in ONNX Runtime, the CPU's comes last unless it is listed before."""
    requested = {} if providers is None else _requested(providers, options)
    on_cpu = {CPU: requested.get(CPU, {})}
    for name, settings in requested.items():
        if name == CPU:
            break
        # Where nothing else will do, the compile says why the GPU cannot be used.
        if name == CUDA and (not may_use_cpu or _core.is_compiled_with_cuda()):
            return {CUDA: _gpu_options(settings), **on_cpu}
        warnings.warn(
            f"the provider {name!r} is not available, and is passed over: "
            f"cinn has {get_all_providers()}, and the first needs a GPU that it can use",
            stacklevel=user_stack_level(),
        )
    if not may_use_cpu:
        raise CinnValueError.here(
            "InferenceSession: session.disable_cpu_ep_fallback forbids the CPU, "
            f"so {CUDA!r} must come first among the providers, got {list(requested)}"
        )
    return on_cpu
