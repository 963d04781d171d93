"""The array API's rules for the arguments of `__dlpack__`. A device is a GPU's ordinal, or HOST."""

from cinn._errors import CinnBufferError, CinnValueError, unexpected

HOST = -1
_CPU, _CUDA, _CUDA_MANAGED = 1, 2, 13
_LEGACY_STREAM = 1


def device_pair(device: int) -> tuple[int, int]:
    return (_CPU, 0) if device == HOST else (_CUDA, device)


def is_on_gpu(array: object) -> bool:
    describe = getattr(array, "__dlpack_device__", None)
    return describe is not None and describe()[0] in (_CUDA, _CUDA_MANAGED)


def destination(device: int, dl_device: tuple[int, int] | None, copy: bool | None) -> int:
    """The device on which the consumer gets a tensor that is on `device`."""
    if dl_device is None or _pair("dl_device", dl_device) == device_pair(device):
        return device
    if dl_device != device_pair(HOST):
        raise CinnBufferError.here(
            f"__dlpack__: cannot move a tensor from the device {device_pair(device)} to "
            f"{dl_device}: take it where it is, and move it with the consumer's library"
        )
    if copy is False:
        raise CinnBufferError.here("__dlpack__: the tensor is on a GPU, so the host needs a copy")
    return HOST


def stream_number(stream: int | None, device: int) -> int:
    """A stream's handle, or -1 if nothing is to wait."""
    if stream is None:
        return _LEGACY_STREAM
    if not isinstance(stream, int) or isinstance(stream, bool):
        raise unexpected("__dlpack__: stream", "an integer or None", stream)
    if device == HOST:
        raise CinnValueError.here(f"__dlpack__: stream: expected None on the host, got {stream}")
    if stream == 0 or not -1 <= stream < 2**63:
        raise CinnValueError.here(
            "__dlpack__: stream: expected a handle, 1 for the legacy default stream, 2 for the "
            f"thread's own, or -1 for no waiting, got {stream}"
        )
    return stream


def is_versioned(max_version: tuple[int, int] | None) -> bool:
    return max_version is not None and _pair("max_version", max_version)[0] >= 1


def _pair(name: str, value: tuple[int, int]) -> tuple[int, int]:
    if not (isinstance(value, tuple) and [isinstance(x, int) for x in value] == [True, True]):
        raise unexpected(f"__dlpack__: {name}", "a tuple of two integers or None", value)
    return value
