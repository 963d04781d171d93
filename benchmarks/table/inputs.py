"""The arguments that the letters of a case stand for."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.workloads import Array


class Size(NamedTuple):
    rows: int
    columns: int
    side: int  # Of the matrices that are multiplied.
    equations: int
    grid: int

    @property
    def matrix(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def elements(self) -> int:
        return self.rows * self.columns


SIZES = {
    "tiny": Size(4, 4, 3, 3, 5),
    "cached": Size(150, 100, 120, 100, 100),
    "large": Size(2500, 2000, 800, 400, 1000),
}
DTYPES = ["float64", "float32", "int32"]
ORDERS = ["C", "F"]


class _Source:
    """Random arrays of one dtype. Integers are floats that were scaled up and cut off."""

    def __init__(self, seed: int, dtype: str) -> None:
        self.rng, self.dtype = np.random.default_rng(seed), np.dtype(dtype)

    def typed(self, x: Array, scale: int) -> Array:
        return (x * scale if self.dtype.kind == "i" else x).astype(self.dtype)

    def normal(self, *shape: int) -> Array:
        return self.typed(self.rng.standard_normal(shape), 1000)

    def positive(self, *shape: int) -> Array:
        return self.typed(self.rng.uniform(0.1, 0.9, shape), 10)

    def near_one(self, *shape: int) -> Array:
        return self.typed(
            np.exp(self.rng.uniform(-1e-3, 1e-3, shape)) + (self.dtype.kind == "i"), 1
        )

    def with_nan(self, *shape: int) -> Array:
        x = self.normal(*shape)
        if self.dtype.kind == "f":
            x[1:, 1:][self.rng.random(x[1:, 1:].shape) < 0.1] = np.nan
        return x

    def on_circle(self, *shape: int) -> Array:
        angles = self.rng.uniform(0, 2 * np.pi, shape)
        return np.exp(1j * angles).astype(np.result_type(self.dtype, 1j))  # type: ignore[no-any-return]

    def definite(self, *shape: int) -> Array:
        x = self.rng.uniform(-0.5, 0.5, shape) / shape[-1]
        return self.typed(x + x.mT + np.eye(shape[-1]), 2)


# Those whose dtype is the variant's.
TYPED: dict[str, Callable[[_Source, Size], Array]] = {
    **dict.fromkeys("xy", lambda draw, size: draw.normal(*size.matrix)),
    **dict.fromkeys("ab", lambda draw, size: draw.normal(size.side, size.side)),
    **dict.fromkeys("zw", lambda draw, size: draw.on_circle(*size.matrix)),
    "p": lambda draw, size: draw.positive(*size.matrix),
    "o": lambda draw, size: draw.near_one(*size.matrix),
    "n": lambda draw, size: draw.with_nan(*size.matrix),
    "r": lambda draw, size: draw.normal(size.columns),
    "c": lambda draw, size: draw.normal(size.rows),
    "v": lambda draw, size: draw.normal(size.elements),
    "u": lambda draw, size: np.sort(draw.normal(size.elements)),
    "g": lambda draw, size: draw.typed(np.linspace(-3, 3, size.grid), 1000),
    "e": lambda draw, size: draw.normal(5),
    "s": lambda draw, size: draw.definite(size.equations, size.equations),
    "q": lambda draw, size: draw.definite(size.elements // 10, 3, 3),
}
OTHERS: dict[str, Callable[[_Source, Size], Any]] = {
    "m": lambda draw, size: draw.rng.random(size.matrix) < 0.5,
    "i": lambda draw, size: draw.rng.integers(0, 10_000, size.matrix, "int32"),
    "j": lambda draw, size: draw.rng.integers(0, size.columns, size.matrix),
    "h": lambda draw, size: draw.rng.integers(0, size.columns, size.columns),
    "k": lambda draw, size: draw.rng.integers(0, size.elements, size.elements),
    "l": lambda draw, size: draw.rng.integers(0, size.grid, size.elements),
    "f": lambda draw, size: 2.0,
}
LETTERS = TYPED | OTHERS
WITH_SEVERAL_AXES = set("xyabzwponsqmij")


@functools.lru_cache(maxsize=24)
def _drawn(letter: str, size: str, dtype: str) -> Any:
    return LETTERS[letter](_Source(ord(letter), dtype), SIZES[size])


def argument(letter: str, size: str, dtype: str, order: Any) -> Any:
    """A new copy in each call, since a case may write to it."""
    value = _drawn(letter, size, dtype if letter in TYPED else DTYPES[0])
    return value.copy(order) if isinstance(value, np.ndarray) else value
