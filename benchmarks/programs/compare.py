"""Compares what two runs of a program returned, or left in their arguments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def assert_same(got: Any, expected: Any, tolerance: float, where: str = "value") -> None:
    """Raises AssertionError, naming the place, unless types, dtypes, shapes and values agree.

    Floats may differ by `tolerance` times the largest finite magnitude in the expected array or
    scalar. Everything else must be equal, and so must infinities and the places of NaNs.
    """
    if type(got) is not type(expected):
        raise AssertionError(f"{where} has type {_type_name(got)}, not {_type_name(expected)}")
    if isinstance(expected, np.ndarray | np.generic | float | complex):
        _assert_close(np.asarray(got), np.asarray(expected), tolerance, where)
    elif isinstance(expected, tuple | list):
        if len(got) != len(expected):
            raise AssertionError(f"{where} has length {len(got)}, not {len(expected)}")
        for index, item in enumerate(expected):
            assert_same(got[index], item, tolerance, f"{where}[{index}]")
    elif isinstance(expected, dict):
        if list(got) != list(expected):
            raise AssertionError(f"{where} has keys {list(got)}, not {list(expected)}")
        for key, item in expected.items():
            assert_same(got[key], item, tolerance, f"{where}[{key!r}]")
    elif isinstance(expected, np.random.Generator):
        assert_same(got.bit_generator.state, expected.bit_generator.state, 0, f"{where}.state")
    elif hasattr(expected, "__dict__") and not callable(expected):
        names, expected_names = sorted(vars(got)), sorted(vars(expected))
        if names != expected_names:
            raise AssertionError(f"{where} has attributes {names}, not {expected_names}")
        for name in names:
            assert_same(vars(got)[name], vars(expected)[name], tolerance, f"{where}.{name}")
    elif got != expected:
        raise AssertionError(f"{where} is {got!r}, not {expected!r}")


def _type_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}".removeprefix("builtins.")


def _assert_close(got: NDArray[Any], expected: NDArray[Any], tolerance: float, where: str) -> None:
    if got.dtype != expected.dtype:
        raise AssertionError(f"{where} has dtype {got.dtype}, not {expected.dtype}")
    if got.shape != expected.shape:
        raise AssertionError(f"{where} has shape {got.shape}, not {expected.shape}")
    if expected.dtype.kind in "fc":
        allowed = tolerance * float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        same = np.isclose(got, expected, rtol=0, atol=allowed, equal_nan=True)
    else:
        same = got == expected
    if not np.all(same):
        wrong = np.argwhere(~same)
        first = tuple(wrong[0].tolist())
        place = f"{where}{list(first)}" if first else where
        count = f" ({len(wrong)} of {expected.size} differ)" if first else ""
        raise AssertionError(f"{place} is {got[first]}, not {expected[first]}{count}")
