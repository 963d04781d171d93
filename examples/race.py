"""What the examples share: checking a jitted function against plain NumPy, and timing both."""

import inspect
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np


def assert_agree(got: Any, expected: Any) -> None:
    """Sums may be added in another order, so the last few digits may differ."""
    if isinstance(expected, tuple):
        for pair in zip(got, expected, strict=True):
            assert_agree(*pair)
        return
    tolerance = 500 * np.finfo(expected.dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance, strict=True)


def race(jitted: Callable[..., Any], *arguments: Any) -> None:
    def milliseconds(function: Callable[..., Any]) -> float:
        return 1000 * min(timeit.repeat(lambda: function(*arguments), number=1, repeat=10))

    plain = inspect.unwrap(jitted)
    start = time.perf_counter()
    results = jitted(*arguments)
    first = 1000 * (time.perf_counter() - start)
    fast, slow = milliseconds(jitted), milliseconds(plain)
    assert_agree(results, plain(*arguments))
    print(f"{plain.__name__} agrees with NumPy. Its first call took {first:.0f} ms.")
    print(f"NumPy {slow:.2f} ms, cinn {fast:.2f} ms: {slow / fast:.1f} times as fast.")
