"""The losses of the benchmark have NumPy's values and PyTorch's gradients, at small sizes."""

import numpy as np
import pytest

from benchmarks.gradients import engines
from benchmarks.gradients.cases import CASES
from benchmarks.measure import relative_error

pytest.importorskip("torch")


@pytest.mark.sampled(3)
@pytest.mark.parametrize("name", CASES)
def test_it_agrees_with_pytorch(name, rng):
    parameters, data = CASES[name](rng, False)
    count, arrays = len(parameters), parameters + data
    results = engines.prepare("cinn", name, count, arrays)()
    for got, exact in zip(results, engines.exact(name, count, arrays), strict=True):
        assert got.dtype == arrays[0].dtype
        assert relative_error(np.asarray(got), exact) < 1000 * np.finfo(got.dtype).eps
