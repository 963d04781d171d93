"""cinn in a long-lived process: memory over time, idle CPU, growth with size, and loading."""

import argparse
import multiprocessing
import os
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import cinn
from benchmarks.scaling import compile_seconds, status_bytes
from cinn.frontend import NetBuilder, Variable

MEGABYTE = 1e6


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    """There, no memory that was freed earlier can hide an allocation."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def normalized(x: Any, offset: int = 0) -> Any:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1) + offset


def megabytes_over(action: Callable[[int], object], count: int) -> str:
    """The process's size after each fifth."""
    sizes = []
    for fifth in range(5):
        for i in range(fifth * count // 5, (fifth + 1) * count // 5):
            action(i)
        sizes.append(f"{status_bytes('VmRSS') / MEGABYTE:.1f}")
    return ", ".join(sizes)


def over_calls() -> str:
    function = cinn.jit(normalized, dynamic={"x": {0: "n"}})
    x = np.ones((64, 100), "float32")
    return megabytes_over(lambda i: function(x[: i % 64]), 1_000_000)


def over_compiles() -> str:
    x = np.ones((64, 100), "float32")
    return megabytes_over(lambda i: cinn.jit(normalized)(x, i), 5000)


def idle_cpu_seconds() -> float:
    cinn.set_num_threads(8)
    cinn.jit(normalized)(np.ones((4096, 1024), "float32"))
    time.sleep(1)
    before = time.process_time()
    time.sleep(5)
    return time.process_time() - before


def kernels_seconds(count: int) -> float:
    """Of products with activations, which cannot fuse with each other. No two are the same code."""
    b = NetBuilder()
    x: Variable = b.create_input("float32", [64, 64], "x")
    weights = b.create_input("float32", [64, 64], "weights")
    for i in range(count):
        x = b.relu(b.scale(b.matmul(x, weights), 1 + i / count))
    start = time.perf_counter()
    cinn.compile(b.build(), [x])
    return time.perf_counter() - start


def compile_cost(measure: Callable[[int], float], size: int) -> dict[str, float]:
    cinn.jit(normalized)(np.ones(3))  # Starts LLVM.
    before = status_bytes("VmRSS")
    seconds = measure(size)
    return {"compile s": seconds, "MB": (status_bytes("VmHWM") - before) / MEGABYTE}


def tensor_cost(rows: int) -> dict[str, float]:
    cinn.jit(normalized)(np.ones(3))
    before = status_bytes("VmRSS")
    x, function = np.ones((rows, 1024), "float32"), cinn.jit(normalized)
    compiling = timeit.timeit(lambda: function.compile(x), number=1)
    running = min(timeit.repeat(lambda: function(x), number=1, repeat=7))
    megabytes = (status_bytes("VmHWM") - before) / MEGABYTE
    return {"compile s": compiling, "MB": megabytes, "run s": running}


def print_growth(name: str, size: int, cost: Callable[..., Any], *arguments: object) -> None:
    usual, large = (in_new_process(cost, *arguments, n) for n in (size, 10 * size))
    figures = [f"{k} {usual[k]:.3g} to {large[k]:.3g} ({large[k] / usual[k]:.1f}x)" for k in usual]
    print(f"{size:,} to {10 * size:,} {name}: {', '.join(figures)}")


def compile_and_save(model: Path, path: Path) -> tuple[float, float]:
    from cinn.onnx import InferenceSession

    start = time.perf_counter()
    executable = InferenceSession(model)._runner.loaded_code
    compiled = time.perf_counter()
    assert executable is not None
    executable.save(path)
    return compiled - start, time.perf_counter() - compiled


def load_cost(path: Path) -> tuple[float, float]:
    before = status_bytes("VmRSS")
    seconds = timeit.timeit(lambda: cinn.load(path), number=1)
    return seconds, (status_bytes("VmHWM") - before) / MEGABYTE


def print_saving(model: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.cinn"
        compiling, saving = in_new_process(compile_and_save, model, path)
        loading, megabytes = in_new_process(load_cost, path)
        print(
            f"{model.stem}: compile {compiling:.2f} s, save {saving:.2f} s, load {loading:.2f} s "
            f"and {megabytes:.0f} MB at its peak, file {path.stat().st_size / MEGABYTE:.0f} MB"
        )


def main() -> None:
    argparse.ArgumentParser("python -m benchmarks.service", description=__doc__).parse_args()
    os.environ["CINN_CACHE_DIR"] = ""
    print(f"MB after each 200,000 calls: {in_new_process(over_calls)}")
    print(f"MB after each 1,000 cycles of compile, call and drop: {in_new_process(over_compiles)}")
    print(f"CPU time in 5 idle seconds: {1000 * in_new_process(idle_cpu_seconds):.2f} ms")
    print_growth("ops", 1000, compile_cost, compile_seconds)
    print_growth("kernels", 100, compile_cost, kernels_seconds)
    print_growth("rows of 4 KiB", 32768, tensor_cost)
    for model in sorted(Path("build/benchmarks/onnx").glob("*.onnx")):  # benchmarks.models's.
        print_saving(model)


if __name__ == "__main__":
    main()
