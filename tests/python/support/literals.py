"""Short ways to write small arrays and constants."""

import numpy as np

NAN, INF = np.nan, np.inf


def f32(*values):
    return np.array(values, "float32")


def i32(*values):
    return np.array(values, "int32")


def number(b, value, dtype="float32"):
    return b.fill_constant([1], value, dtype=dtype)
