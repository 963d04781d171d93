"""The global seed, which random ops without a seed of their own draw from."""

import operator
from typing import SupportsIndex

from cinn import _core
from cinn._errors import CinnValueError, unexpected

__all__ = ["clear_seed", "seed", "set_cinn_cudnn_deterministic"]


def seed(seed: SupportsIndex = 0) -> int:
    """Unless `seed` is 0, sets the global seed, so that the calls that follow can be repeated.

    Gives the global seed, which is 0 if there is none.
    """
    try:
        number = operator.index(seed)
    except TypeError:
        raise unexpected("seed", "an int", seed) from None
    if not 0 <= number < 2**64:
        raise CinnValueError.here(f"seed: expected a number in [0, 2**64), got {number}")
    return _core.seed(number)


def clear_seed() -> int:
    """Makes calls draw numbers that cannot be repeated. Gives the seed that was set."""
    return _core.clear_seed()


def set_cinn_cudnn_deterministic(state: bool = True) -> None:
    """Does nothing: cinn does not use cuDNN, and its kernels are always deterministic."""
