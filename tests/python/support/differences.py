"""Derivatives by central differences, which owe nothing to a gradient rule."""

import numpy as np

STEP = 1e-6


def differences(function, arrays, position):
    """The derivative of the number `function(*arrays)` for each element of one of the arrays."""
    x = np.asarray(arrays[position])
    derivative = np.zeros_like(x)

    def at(index, step):
        moved = [np.array(a) if isinstance(a, np.ndarray) else a for a in arrays]
        moved[position] = x.copy()
        moved[position][index] += step
        return np.reshape(function(*moved), ())

    for index in np.ndindex(x.shape):
        for unit in [1, 1j] if x.dtype.kind == "c" else [1]:
            derivative[index] += (
                unit * (at(index, STEP * unit) - at(index, -STEP * unit)) / (2 * STEP)
            )
    return derivative


def assert_near(got, wanted):
    assert np.shape(got) == np.shape(wanted)
    scale = max(np.abs(wanted).max(initial=0), 1)
    np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6 * scale)
