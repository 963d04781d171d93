"""Rows shorter than a vector, or that end inside one, on buffers beside guard pages."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.dtypes import sample

FUNCTIONS = {
    "by_column": lambda x, row: np.maximum(x, row),
    "by_row": lambda x, row: (np.minimum(x, x.max(1, keepdims=True)), x < row),
    "transposed": lambda x, row: np.maximum(x, row).T.copy(),
    "pairs_of_rows": lambda x, row: np.maximum(x[:-1:2], x[1::2]),
    "columns": lambda x, row: (x.max(0), x.min(0)),
    "positions": lambda x, row: (x.argmax(1), x.argmin(1), x.argmax(0)),
    "joined": lambda x, row: np.concatenate([x, np.maximum(x, row)[:, 1:]], 1),
    "gathered_into_rows": lambda x, row: np.maximum(x.reshape(len(row), -1).T, row).copy(),
    "every_nth": lambda x, row: (x.ravel()[1 :: len(row)].copy(), x.ravel()[:: -len(row)].copy()),
    "rotated": lambda x, row: np.concatenate([np.maximum(x, row)[:, 1:], x[:, :1]], 1),
    "two_columns": lambda x, row: np.maximum(x[1:, 0], x[:-1, -1]),
    "off_the_records": lambda x, row: x.ravel()[1 : 1 - len(row)].reshape(-1, len(row)).max(1),
    "blocks": lambda x, row: x[: len(x) // 2 * 2].reshape(-1, 2, len(row)).swapaxes(1, 2).copy(),
    "stacked": lambda x, row: np.stack([x[:, 0], x[:, 1], x[:, -1]], 1),
}


@pytest.mark.sampled(160)
@pytest.mark.usefixtures("guarded", "cpu")
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
@pytest.mark.parametrize("length", [2, 3, 4, 5, 6, 7, 8, 10, 12, 13, 16, 19])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_short_rows(name, length, dtype, rng):
    x, row = sample(rng, (int(rng.integers(8, 600)), length), dtype), sample(rng, (length,), dtype)
    got, want = cinn.jit(FUNCTIONS[name])(x, row), FUNCTIONS[name](x, row)
    for pair in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
        assert_same(*pair, signed_zeros=False)


SYMBOLIC = {"x": {0: "m", 1: "n"}, "row": {0: "n"}}


@pytest.mark.usefixtures("guarded", "cpu")
@pytest.mark.parametrize(
    "name", ["by_column", "by_row", "transposed", "columns", "positions", "joined", "rotated"]
)
def test_many_rows_of_a_symbolic_length(name, full, rng):
    jitted = cinn.jit(FUNCTIONS[name], dynamic=SYMBOLIC)
    for length in [*range(1, 20), 64, 65] if full else [1, 2, 7, 65]:
        for count in (1500, 5):
            x, row = sample(rng, (count, length), "float32"), sample(rng, (length,), "float32")
            got, want = jitted(x, row), FUNCTIONS[name](x, row)
            for pair in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
                assert_same(*pair, signed_zeros=False)


@pytest.mark.usefixtures("cpu")
def test_threads_may_bring_a_short_length_at_once_and_get_the_same_bits(rng):
    jitted = cinn.jit(lambda x, row: (x * row).sum(1), dynamic=SYMBOLIC)
    x, row = rng.random((3000, 11), "float32"), rng.random(11, "float32")
    assert "or for many rows and n up to 64" in str(jitted.explain(x[:, :9].copy(), row[:9]))
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda _: jitted(x, row), range(8)))
    for each in sums:
        assert_same(each, sums[0])
    np.testing.assert_allclose(sums[0], np.float64(x) @ row, rtol=1e-6)
    zeros = np.full((3000, 1), -0.0, "float32")
    assert_same(jitted(zeros, row[:1]), (zeros * row[:1]).sum(1))


@pytest.mark.usefixtures("guarded", "cpu")
@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
@pytest.mark.parametrize("amounts", [((2, 1), (3, 5)), ((0, 0), (90, 0)), ((4, 50), (0, 0))])
def test_borders_of_long_rows(amounts, mode, rng):
    x = sample(rng, (21, 37), "float32")
    assert_same(cinn.jit(lambda x: np.pad(x, amounts, mode))(x), np.pad(x, amounts, mode))
