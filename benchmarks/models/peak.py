"""The arithmetic that a model needs, and the most that the processor can do."""

import ctypes
import time
from pathlib import Path

from benchmarks import native
from benchmarks.models.pretrained import MODELS

_FLAGS = ["-O3", "-march=native", "-fopenmp", "-ffp-contract=fast"]
_STEPS = 10_000_000


def operations_per_second() -> float:
    run = native.library(Path(__file__).with_suffix(".c"), _FLAGS).MultiplyAndAdd
    run.argtypes, run.restype = [ctypes.c_long, ctypes.c_float], ctypes.c_double

    def speed() -> float:
        start = time.perf_counter()
        return float(run(_STEPS, 0.5)) / (time.perf_counter() - start)

    return max(speed() for _ in range(10))


def operations_of(model: str) -> int:
    """Those of its products and convolutions in their plain form, as PyTorch counts them."""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    module = MODELS[model].load()
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        module(*map(torch.from_numpy, MODELS[model].feed().values()))
    return int(counter.get_total_flops())
