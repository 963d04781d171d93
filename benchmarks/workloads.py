"""The inputs of each workload, and the constants that every engine's form of it shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EPSILON = 1e-5
MOMENTUM = 0.9
BROADCAST_SHAPE = (32, 12, 128, 128)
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


_LATITUDE = uniform(-math.pi / 2, math.pi / 2, 1_000_000, dtype="float64")
_LONGITUDE = uniform(-math.pi, math.pi, 1_000_000, dtype="float64")

WORKLOADS = {
    "fan_out_tiny": Workload([normal(32, 32)] * 6),
    "fan_out": Workload([normal(2048, 2048)] * 6),
    # Some peers leave out the rounding to float16.
    "cast_broadcast_max": Workload([normal(32, 1, 1, 128)], tolerance=1e-3),
    "sibling_sums": Workload([normal(4096, 1024)] * 2),
    "row_column_sums": Workload([normal(4096, 1024)] * 2),
    "batch_norm_f16": Workload(
        [normal(128, 64, 112, 112, dtype="float16"), *[normal(64)] * 3, uniform(0.5, 2, 64)],
        tolerance=2e-3,
    ),
    "meshgrid_trig": Workload([normal(64)] * 4),
    "masked_softmax": Workload([normal(8, 12, 256, 256), padding_mask(8, 1, 1, 256)]),
    "residual_layer_norm": Workload([*[normal(4096, 768)] * 2, *[normal(768)] * 2]),
    "layer_norm_grad": Workload([*[normal(4096, 768)] * 2, normal(768), uniform(0.5, 2, 4096, 1)]),
    "bias_gelu": Workload([normal(1024, 3072), normal(3072)]),
    "log_sum_exp": Workload([normal(256, 32_000)]),
    "rope": Workload([normal(8, 12, 512, 64), *[uniform(-1, 1, 512, 64)] * 2]),
    "adam": Workload([*[normal(4_000_000)] * 3, uniform(0.01, 1, 4_000_000)]),
    "transpose_add": Workload([normal(2048, 2048)] * 2),
    "haversine_f64": Workload([_LATITUDE, _LONGITUDE] * 2, tolerance=1e-10),
}
