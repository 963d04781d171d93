"""`cinn info` and `cinn cache`."""

import argparse
import platform
import textwrap

from cinn import _core
from cinn._errors import CinnFileError, Error, without_place


def _cpu() -> str:
    features, bits = _core.describe_cpu()
    listed = " ".join(name.removeprefix("+") for name in features.split(","))
    return f"{platform.machine()}, with vectors of {bits} bits\n{textwrap.fill(listed, 88)}"


def _gpus() -> str:
    return "\n".join(f"{i}: sm_{number}" for i, number in enumerate(_core.gpu_capabilities()))


def _cache() -> str:
    if (cache := _core.describe_cache()) is None:
        return "off"
    folder, entries, size = cache
    return f"{folder}: {entries} entries, {_core.bytes_text(size)}"


def info(_: argparse.Namespace) -> None:
    facts = {
        "cinn": lambda: _core.__version__,
        "CPU": _cpu,
        "threads": lambda: str(_core.num_threads()),
        "GPU": _gpus,
        "cache": _cache,
    }
    for title, describe in facts.items():
        try:
            text = describe()
        except Error as error:
            text = f"none that can be used: {without_place(error)}"
        print(f"{title + ':':9}{textwrap.indent(text, ' ' * 9).lstrip()}")


def clear_cache(_: argparse.Namespace) -> None:
    if (before := _core.describe_cache()) is None:
        print("the cache is off")
        return
    folder, entries, size = before
    _core.clear_cache()
    if (after := _core.describe_cache()) and after[1]:
        raise CinnFileError(f"{after[1]} entries in {folder} could not be deleted, or are new")
    print(f"removed {entries} entries, {_core.bytes_text(size)}, from {folder}")
