"""The inputs of each workload, and the constants that every engine's form of it shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EPSILON = 1e-5
MOMENTUM = 0.9
STRETCHED = (12, 128, 128)  # What cast_broadcast_max broadcasts each item of its batch to.
GELU_SCALE, GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715
BETA1, BETA2, STEP_SIZE, ADAM_EPSILON = 0.9, 0.999, 1e-3, 1e-8
EARTH_DIAMETER_KM = 12_742.0


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    dtype: str
    draw: Callable[[np.random.Generator], Array]


def normal(*shape: int, dtype: str = "float32") -> Input:
    return Input(shape, dtype, lambda rng: rng.standard_normal(shape, np.float32))


def uniform(low: float, high: float, *shape: int, dtype: str = "float32") -> Input:
    return Input(shape, dtype, lambda rng: rng.uniform(low, high, shape))


def padding_mask(*shape: int) -> Input:
    return Input(shape, "float32", lambda rng: np.where(rng.random(shape) < 0.1, -10_000.0, 0.0))


@dataclass(frozen=True)
class Workload:
    inputs: list[Input]
    tolerance: float = 2e-5  # Against float64, as a share of the largest value of each result.

    def draw(self) -> list[Array]:
        rng = np.random.default_rng(0)
        return [x.draw(rng).astype(x.dtype, copy=False) for x in self.inputs]

    def as_bfloat16(self) -> "Workload":
        """A workload that is about float64 stays so, as do float32 statistics of float16 data."""
        data = self.inputs[0].dtype
        if data == "float64":
            return self
        inputs = [replace(x, dtype="bfloat16") if x.dtype == data else x for x in self.inputs]
        return Workload(inputs, tolerance=3e-2)


def _workloads(size: Callable[[int, int], int]) -> dict[str, Workload]:
    """`size` chooses between a CPU's extent and a GPU's."""
    rows, batch, values = size(4096, 65_536), size(8, 128), size(4_000_000, 32_000_000)
    side, points = size(2048, 8192), size(1_000_000, 16_000_000)
    latitude = uniform(-math.pi / 2, math.pi / 2, points, dtype="float64")
    longitude = uniform(-math.pi, math.pi, points, dtype="float64")
    return {
        "fan_out_tiny": Workload([normal(32, 32)] * 6),
        "fan_out": Workload([normal(size(2048, 16_384), 2048)] * 6),
        # Some peers leave out the rounding to float16.
        "cast_broadcast_max": Workload([normal(size(32, 16_384), 1, 1, 128)], tolerance=1e-3),
        "sibling_sums": Workload([normal(rows, 1024)] * 2),
        "row_column_sums": Workload([normal(rows, 1024)] * 2),
        "batch_norm_f16": Workload(
            [normal(128, 64, 112, 112, dtype="float16"), *[normal(64)] * 3, uniform(0.5, 2, 64)],
            tolerance=2e-3,
        ),
        "meshgrid_trig": Workload([normal(size(64, 96))] * 4),
        "masked_softmax": Workload([normal(batch, 12, 256, 256), padding_mask(batch, 1, 1, 256)]),
        "residual_layer_norm": Workload([*[normal(rows, 768)] * 2, *[normal(768)] * 2]),
        "layer_norm_grad": Workload(
            [*[normal(rows, 768)] * 2, normal(768), uniform(0.5, 2, rows, 1)]
        ),
        "bias_gelu": Workload([normal(size(1024, 32_768), 3072), normal(3072)]),
        "log_sum_exp": Workload([normal(size(256, 4096), 32_000)]),
        "rope": Workload([normal(size(8, 256), 12, 512, 64), *[uniform(-1, 1, 512, 64)] * 2]),
        "adam": Workload([*[normal(values)] * 3, uniform(0.01, 1, values)]),
        "transpose_add": Workload([normal(side, side)] * 2),
        "haversine_f64": Workload([latitude, longitude] * 2, tolerance=1e-10),
    }


WORKLOADS = _workloads(lambda cpu, gpu: cpu)
# All but the tiny one move 100 MB or more, even as bfloat16: twice the L2 cache of an H100.
GPU_WORKLOADS = _workloads(lambda cpu, gpu: gpu)
DTYPES = ["float32", "bfloat16"]


def find_workload(name: str, dtype: str = "float32", gpu_size: bool = False) -> Workload:
    workload = (GPU_WORKLOADS if gpu_size else WORKLOADS)[name]
    return workload.as_bfloat16() if dtype == "bfloat16" else workload
