"""The calls of onnx.txt and torch.txt, and the arrays that they name.

A line has ops, and then the arguments of each call to time, or "untimed:" and the reason.
"""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.table.cases import calls_in
from benchmarks.workloads import Array

PEERS = {"onnx": "onnxruntime", "torch": "eager"}
MATRIX = 500, 1000


class Case(NamedTuple):
    table: str
    family: str
    op: str
    arguments: str

    def __str__(self) -> str:
        return f"{self.op}({self.arguments})"

    @property
    def is_timed(self) -> bool:
        return not self.arguments.startswith("untimed: ")

    def evaluated(self, **more: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments by position, and those by name."""
        names = _names() | more | {"call": lambda *args, **keywords: (args, keywords)}
        return eval(f"call({self.arguments})", names)  # type: ignore[no-any-return]


def cases_of(table: str) -> list[Case]:
    lines = Path(__file__).with_name(f"{table}.txt").read_text().splitlines()
    return [Case(table, *call) for call in calls_in(lines)]


def _floats(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, "float32")


def _integers(low: int, high: int, dtype: str) -> Callable[..., Array]:
    return lambda *shape: np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


def _boxes(count: int, extent: int) -> Array:
    """Each row has the two corners of a box."""
    starts, sizes = np.random.default_rng(count).uniform(1, extent / 2, (2, count, 2))
    return np.hstack([starts, starts + sizes / 2]).astype("float32")


@functools.cache
def _names() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    return {
        "np": np,
        "floats": _floats,
        "weights": lambda *shape: _floats(*shape) / math.sqrt(math.prod(shape) / shape[0]),
        "below": lambda high, *shape: _integers(0, high, "int64")(*shape),
        "u8": _integers(0, 256, "uint8"),
        # With all 8 bits, ONNX Runtime's products saturate on a CPU without VNNI.
        "s7": _integers(-64, 64, "int8"),
        "boxes": _boxes,
        "x": _floats(*MATRIX),
        "y": _floats(*MATRIX, seed=1),
        "r": _floats(MATRIX[1]),
        "p": rng.uniform(0.1, 0.9, MATRIX).astype("float32"),
        "m": rng.random(MATRIX) < 0.5,
        "n": rng.random(MATRIX) < 0.5,
        "i": rng.integers(0, 10_000, MATRIX, "int32"),
        "j": rng.permuted(np.indices(MATRIX)[1], axis=1),  # Each row is a permutation.
        "k": rng.permutation(MATRIX[0]),
        "t": _floats(4, 128, 512),  # Tokens.
        "h": _floats(2, 8, 128, 64),  # Tokens, by head.
        "g": _floats(2, 64, 56, 56),  # Images.
        "c": rng.uniform(0.5, 1.5, 64).astype("float32"),  # A number for each of their channels.
        "v": _floats(1, 16, 16, 32, 32),  # A volume.
        "b": rng.integers(0, 256, MATRIX, "uint8"),
        "q": rng.integers(0, 256, (2, 64, 56, 56), "uint8"),
        "z": np.uint8(128),
    }
