"""What the whole process shares: the seed of random ops, and memory and errors on GPUs."""

import operator
from typing import SupportsIndex

from cinn import _core
from cinn._errors import CinnValueError, unexpected

__all__ = ["check_indices", "clear_seed", "empty_cache", "seed", "set_cinn_cudnn_deterministic"]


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


def empty_cache() -> None:
    """Gives the driver the device memory and code that cinn holds and no longer uses.

    It may wait for the GPUs that cinn has run on, and touches no other.
    """
    _core.empty_cache()


def check_indices() -> None:
    """Waits for the calls of `torch.compile` on GPUs, and raises if one has met a bad index."""
    _core.check_indices()


def set_cinn_cudnn_deterministic(state: bool = True) -> None:
    """Does nothing: cinn does not use cuDNN, and its kernels are always deterministic."""
