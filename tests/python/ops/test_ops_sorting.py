"""Sorts and partitions of rows that are long enough for each path of the CPU's routines."""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support import programs
from support.compare import assert_same

DTYPES = ["float32", "float64", "int32", "int64", "uint32", "uint64", "int16"]
SHAPES = [(2, n, 1) for n in (0, 1, 5, 33, 64, 65, 129, 700)] + [(2, 300, 19), (1, 70_000, 1)]


def shapes():
    """The emulator is too slow for the longest rows."""
    return SHAPES[:6] if programs.target == "cuda" else SHAPES


def samples(dtype, shape):
    """Any bits, few values, values that differ only in their low bits, and sorted ones."""
    rng, dtype = np.random.default_rng(shape[1]), np.dtype(dtype)
    unsigned = np.dtype(f"u{dtype.itemsize}")
    bits = rng.integers(0, np.iinfo(unsigned).max, shape, unsigned, endpoint=True)
    if dtype.kind == "f":
        few = np.array([0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1], dtype)
    else:
        few = np.array([np.iinfo(dtype).min, 0, 1, np.iinfo(dtype).max], dtype)
    close = rng.choice(few, shape).view(unsigned) ^ (bits & 0xFFF)
    return [
        bits.view(dtype),
        rng.choice(few, shape),
        close.view(dtype),
        np.sort(bits.view(dtype), 1),
    ]


def compiled(dtype, outputs):
    b = NetBuilder()
    x, places = (
        b.create_input(dtype, ["a", "n", "c"], "x"),
        b.create_input("int64", ["m"], "places"),
    )
    fetched = outputs(b, x, places)
    return cinn.compile(b.build(), fetched, target=programs.target)


def stable_order(x, ascending):
    if ascending:
        return np.argsort(x, 1, kind="stable")
    return x.shape[1] - 1 - np.argsort(x[:, ::-1], 1, kind="stable")[:, ::-1]


@pytest.mark.sampled(16)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("ascending", [True, False])
def test_sorts_are_stable_to_the_bit(dtype, ascending, cpu):
    run = compiled(dtype, lambda b, x, _: [b.sort(x, 1, ascending), *b.argsort(x, 1, ascending)])
    for shape in shapes():
        for x in samples(dtype, shape):
            values, positions, ranks = map(np.asarray, run(x, np.int64([])))
            order = stable_order(x, ascending)
            assert values.tobytes() == np.take_along_axis(x, order, 1).tobytes()
            assert_same(positions, order.astype("int32"))
            assert_same(ranks, order.argsort(1).astype("int32"))


@pytest.mark.sampled(10)
@pytest.mark.parametrize("dtype", DTYPES)
def test_partitions_have_the_sorted_values_at_their_places(dtype, cpu, target):
    names = "partition", "argpartition"
    run = compiled(dtype, lambda b, *operands: [b._op(name, *operands, axis=1) for name in names])
    for shape in shapes()[1:]:
        n = shape[1]
        choices = [[n // 2], [-1, 0, n // 3, n // 3], [n // 9], np.arange(40) * n // 40]
        for x, places in zip(samples(dtype, shape), choices, strict=True):
            for wanted in np.int64(places), np.int64([n * 2 // 3, n, -n - 1]):
                values, positions = map(np.asarray, run(x, wanted))
                assert (np.sort(positions, 1) == np.arange(n)[:, None]).all()
                cuts = np.unique(wanted[(wanted >= -n) & (wanted < n)] % n)
                for got in values, np.take_along_axis(x, positions, 1):
                    pieces = np.split(got, np.sort([*cuts, *cuts + 1]), 1)
                    joined = np.concatenate([np.sort(piece, 1) for piece in pieces], 1)
                    np.testing.assert_array_equal(joined, np.sort(x, 1))


@pytest.mark.parametrize(
    ("dtype", "shape", "error"), [("int32", [1], TypeError), ("int64", [1, 1], ValueError)]
)
def test_a_partition_refuses_other_places(dtype, shape, error):
    b = NetBuilder()
    with pytest.raises(error, match=r"partition: expected .*places"):
        b._op("partition", b.create_input("float32", [9], "x"), b.create_input(dtype, shape, "k"))
