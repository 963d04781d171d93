"""How each engine runs a file. Each is imported only in the process that runs it."""

import functools
import importlib.util
import os
from pathlib import Path

from benchmarks.engines import Call
from benchmarks.models.engines import first_result, peak_bytes, session_of
from benchmarks.models.pretrained import Feed
from benchmarks.workloads import Array

ENGINES = ["cinn", "onnxruntime", "openvino"]

_session_of = functools.cache(session_of)


def _with_openvino(file: Path, feed: Feed) -> Call:
    """It is fastest when it compiles for one shape."""
    if importlib.util.find_spec("openvino_telemetry"):
        raise NotImplementedError("it would report its use: uninstall openvino-telemetry")
    if not importlib.util.find_spec("openvino"):
        raise NotImplementedError("it is not installed: pip install --no-deps openvino")
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": len(os.sched_getaffinity(0)),
        "ENABLE_HYPER_THREADING": True,
        # By default it rounds floats to bfloat16 or to bytes where the model asks for neither.
        "INFERENCE_PRECISION_HINT": "f32",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    }
    try:
        core = openvino.Core()
        model = core.read_model(file)
        model.reshape({name: list(x.shape) for name, x in feed.items()})
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        request.infer(feed)
    except Exception as error:  # Its front end's errors share no narrower class.
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        raise NotImplementedError(lines[-1]) from None
    return lambda: request.infer(feed, share_inputs=True, share_outputs=True).to_tuple()


def prepare(engine: str, file: Path, names: list[str], arrays: list[Array]) -> Call:
    """A session serves all the sizes of its file."""
    feed = dict(zip(names, arrays, strict=True))
    if engine == "openvino":
        return _with_openvino(file, feed)
    return functools.partial(_session_of(engine, file).run, None, feed)


def first_outputs(file: Path, feeds: list[Feed]) -> list[Array]:
    session = session_of("onnxruntime", file)
    return [session.run(None, feed)[0] for feed in feeds]


def peak_memory(engine: str, file: Path, feed: Feed) -> tuple[int, int]:
    """That of a new process up to its first result, and how much of it follows the imports."""
    rise = first_result(engine, feed, file)[2]
    return peak_bytes(), rise
