"""Loads NVRTC from wherever NVIDIA's packages put it. The extension asks before it needs NVRTC."""

import contextlib
import functools


@functools.cache
def preload() -> None:
    """If this finds nothing, the extension tries the system's and says what to install."""
    with contextlib.suppress(ImportError):
        from cuda import pathfinder

        with contextlib.suppress(pathfinder.DynamicLibNotFoundError):
            pathfinder.load_nvidia_dynamic_lib("nvrtc")
