"""How each engine runs a file. Each is imported only in the process that runs it."""

import functools
from pathlib import Path

from benchmarks.engines import Call
from benchmarks.models.engines import first_result, peak_bytes, session_of, with_openvino
from benchmarks.models.pretrained import Feed
from benchmarks.workloads import Array

ENGINES = ["cinn", "onnxruntime", "openvino"]

_session_of = functools.cache(session_of)


def prepare(engine: str, file: Path, names: list[str], arrays: list[Array]) -> Call:
    """A session serves all the sizes of its file."""
    feed = dict(zip(names, arrays, strict=True))
    if engine == "openvino":
        return with_openvino(file, feed)
    return functools.partial(_session_of(engine, file).run, None, feed)


def first_outputs(file: Path, feeds: list[Feed]) -> list[Array]:
    session = session_of("onnxruntime", file)
    return [session.run(None, feed)[0] for feed in feeds]


def peak_memory(engine: str, file: Path, feed: Feed) -> tuple[int, int]:
    """That of a new process up to its first result, and how much of it follows the imports."""
    rise = first_result(engine, feed, file)[2]
    return peak_bytes(), rise
