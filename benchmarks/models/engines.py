"""How each engine runs a model. Each is imported only in the process that runs it."""

import importlib.util
import os
import time
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.engines import Call
from benchmarks.models.pretrained import MODELS, Feed
from benchmarks.workloads import Array

# "cinn" takes the ONNX file, and "cinn_torch" the module, under `torch.compile`.
ENGINES = ["cinn", "cinn_torch", "eager", "inductor", "onnxruntime", "openvino"]


def session_of(engine: str, file: Path | bytes) -> Any:
    if engine == "cinn":
        import cinn.onnx

        return cinn.onnx.InferenceSession(file)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    # Without VNNI, its products of bytes may otherwise saturate. It leaves 7-bit weights alone.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])


def with_openvino(file: Path, feed: Feed) -> Call:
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


def prepare(engine: str, model: str, file: Path, arrays: list[Array]) -> Call:
    feed = dict(zip(MODELS[model].feed(), arrays, strict=True))
    if engine == "openvino":
        return with_openvino(file, feed)
    if engine in ("cinn", "onnxruntime"):
        return partial(session_of(engine, file).run, None, feed)
    import torch

    torch.compiler.reset()
    torch.set_grad_enabled(False)
    module, tensors = MODELS[model].load(), list(map(torch.from_numpy, arrays))
    if engine == "inductor":
        module = torch.compile(module)
    elif engine == "cinn_torch":
        module = torch.compile(module, backend="cinn")
    return lambda: [module(*tensors)]


def export(model: str, file: Path) -> Array:
    """Writes the file unless it is there, and gives the model's result in float64."""
    import torch

    module = MODELS[model].load()
    if not file.exists():
        MODELS[model].export(module, file)
    tensors = map(torch.from_numpy, MODELS[model].feed().values())
    wide = [x.double() if x.is_floating_point() else x for x in tensors]
    exact: Array = module.double()(*wide).numpy()
    return exact


def save_as_one_file(file: Path, whole: Path) -> None:
    import onnx

    onnx.save(onnx.load(file), whole)


def peak_bytes() -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def first_result(engine: str, feed: Feed, file: Path) -> tuple[float, float, int]:
    """The seconds to import, those from then to the result, and the rise in peak memory."""
    start = time.perf_counter()
    importlib.import_module("cinn.onnx" if engine == "cinn" else engine)
    imported, before = time.perf_counter(), peak_bytes()
    session_of(engine, file).run(None, feed)
    return imported - start, time.perf_counter() - imported, peak_bytes() - before
