"""The ops of `NetBuilder` that draw random numbers."""

from cinn._core import Variable
from cinn._typing import DtypeLike, ShapeLike
from cinn.frontend._builder import Builder


class RandomOps(Builder):
    """A `seed` gives the same numbers in each call. With 0, each call draws new ones."""

    def gaussian_random(
        self,
        shape: ShapeLike,
        mean: float = 0.0,
        std: float = 1.0,
        seed: int = 0,
        dtype: DtypeLike = "float32",
    ) -> Variable:
        return self._op("gaussian_random", shape=shape, mean=mean, std=std, seed=seed, dtype=dtype)

    def uniform_random(
        self,
        shape: ShapeLike,
        min: float = -1.0,
        max: float = 1.0,
        seed: int = 0,
        dtype: DtypeLike = "float32",
        diag_num: int = 0,
        diag_step: int = 0,
        diag_val: float = 1.0,
    ) -> Variable:
        """From [min, max). `diag_num` flat positions, `diag_step + 1` apart, get `diag_val`."""
        return self._op(
            "uniform_random",
            shape=shape,
            min=min,
            max=max,
            seed=seed,
            dtype=dtype,
            diag_num=diag_num,
            diag_step=diag_step,
            diag_val=diag_val,
        )

    def randint(
        self,
        shape: ShapeLike,
        min: int = 0,
        max: int = 0,
        seed: int = 0,
        dtype: DtypeLike = "int64",
    ) -> Variable:
        """From [min, max)."""
        return self._op("randint", shape=shape, min=min, max=max, seed=seed, dtype=dtype)
