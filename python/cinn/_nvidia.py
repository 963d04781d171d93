"""Loads a library from wherever NVIDIA's packages put it. The extension asks when it needs one."""

import contextlib
import functools


@functools.cache
def preload(library: str) -> None:
    """If this finds nothing, the extension tries the system's and says what to install."""
    with contextlib.suppress(ImportError):
        from cuda import pathfinder

        with contextlib.suppress(pathfinder.DynamicLibNotFoundError):
            pathfinder.load_nvidia_dynamic_lib(library)
