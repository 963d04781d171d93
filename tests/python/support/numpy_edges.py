"""The values of each dtype at which implementations tend to differ."""

import ml_dtypes
import numpy as np

from support.dtypes import is_float


def awkward_values(dtype, can_overflow=True):
    """Without `can_overflow`, the order of a few sums or products of floats hardly matters."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([True, False])
    if not is_float(dtype):
        ends = np.iinfo(dtype)
        negative = [-1, -2, ends.min] if ends.min else []
        return np.array([0, 1, 2, 3, ends.max, ends.max - 1, *negative], dtype)
    ends = ml_dtypes.finfo(dtype)
    extremes = [ends.max, -ends.max, ends.smallest_subnormal, 300] if can_overflow else []
    return np.array([0, -0.0, 1, -1, 0.5, 2.5, -3, np.inf, -np.inf, np.nan, *extremes], dtype)
