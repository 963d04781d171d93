"""SmolLM2 as ONNX Runtime's tools write it. As a command, it makes the int4 file's folder."""

import importlib.util
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.workloads import Array

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
PRECISIONS = ["int4", "int8", "float32"]
FOLDER = Path("build/benchmarks/onnx")
HEAD_SIZE = 64


def _build(precision: str, folder: Path) -> None:
    from huggingface_hub import snapshot_download

    source = snapshot_download(REPOSITORY, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    package = importlib.util.find_spec("onnxruntime_genai")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("the files are made by the package onnxruntime-genai")
    # As a script, the builder does not load its package's native library, which has telemetry.
    builder = Path(package.origin).parent / "models" / "builder.py"
    with tempfile.TemporaryDirectory() as scratch:
        options = ["-i", source, "-o", str(folder), "-p", precision, "-e", "cpu", "-c", scratch]
        command = [sys.executable, str(builder), *options, "--extra_options", "hf_token=false"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"the model builder failed:\n{done.stderr[-2000:]}")


def _quantize(source: Path, file: Path) -> None:
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic

    # ONNX cannot infer the types of what ONNX Runtime's own ops give.
    options = {"DefaultTensorType": TensorProto.FLOAT}
    quantize_dynamic(source, file, use_external_data_format=True, extra_options=options)


def file_of(precision: str, folder: Path = FOLDER) -> Path:
    """Makes it, unless it is there."""
    whole = folder / f"smollm2-{precision}"
    if not whole.exists():
        (partial := whole.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        if precision == "int8":
            _quantize(file_of("float32", folder), partial / "model.onnx")
        else:
            _build("fp32" if precision == "float32" else precision, partial)
        partial.rename(whole)
    return whole / "model.onnx"


def sample_tokens(file: Path, count: int = 501) -> Array:
    """Those of the licence, since a model's errors on random tokens say little."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(file.with_name("tokenizer.json")))
    text = " ".join((Path(__file__).parents[2] / "LICENSE").read_text().split())
    return np.resize(tokenizer.encode(text).ids, count)


def bytes_for_a_token(file: Path, context: int) -> int:
    """What a step must read: the weights of its products, and the used part of the cache."""
    import onnx

    graph = onnx.load(file, load_external_data=False).graph
    operands = {name for node in graph.node if "MatMul" in node.op_type for name in node.input}
    # A table that also serves the last product may come to that through a view.
    views = (node for node in graph.node if node.op_type in ("Reshape", "Transpose"))
    operands |= {node.input[0] for node in views if node.output[0] in operands}
    weights = sum(
        math.prod(x.dims) * onnx.helper.tensor_dtype_to_np_dtype(x.data_type).itemsize
        for x in graph.initializer
        if x.name in operands
    )
    caches = (x.type.tensor_type.shape.dim[1] for x in graph.input if x.name.startswith("past"))
    return int(weights + sum(heads.dim_value * (context + 1) * HEAD_SIZE * 4 for heads in caches))


if __name__ == "__main__":
    print(file_of("int4").parent)
