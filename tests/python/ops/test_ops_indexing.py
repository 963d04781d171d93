"""Padding, windows, tiling and the ops that pick or replace elements, against NumPy."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_same
from support.dtypes import DTYPES, INTEGERS, convert, sample
from support.programs import compiled, run

pytestmark = pytest.mark.usefixtures("target")

END = 2**31 - 1
PAD_MODES = ["constant", "edge", "reflect", "wrap"]


def expect(results, *wanted):
    for got, want in zip(results, wanted, strict=True):
        assert_same(got, want)


def padded(x, paddings, value=0, mode="constant"):
    """np.pad, after which negative amounts cut."""
    options = {"constant_values": convert(value, x.dtype)} if mode == "constant" else {}
    x = np.pad(x, np.maximum(paddings, 0), mode, **options)
    cuts = np.maximum(np.negative(paddings), 0)
    return x[tuple(slice(first, n - last) for (first, last), n in zip(cuts, x.shape, strict=True))]


@pytest.mark.sampled(12)
@pytest.mark.parametrize("mode", PAD_MODES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_pad(rng, mode, dtype):
    x = sample(rng, (3, 1, 21), dtype)
    amounts = [[(0, 0), (0, 0), (2, 19)], [(9, 6), (2, 1), (0, 0)], [(-1, 2), (0, 0), (3, -5)]]
    results = run(lambda b, x: [b.pad(x, each, 3, mode) for each in amounts], x)
    expect(results, *[padded(x, each, 3, mode) for each in amounts])


@pytest.mark.parametrize("mode", PAD_MODES)
def test_pad_symbolic_sizes(rng, mode):
    amounts = [(1, 0), (4, -1)]
    function = lambda b, x: b.pad(x, amounts, -np.inf, mode)  # noqa: E731
    executable = compiled(function, np.float32(0), shapes=[["m", "n"]])
    for shape in [(1, 1), (2, 3), (5, 40)]:
        x = sample(rng, shape)
        expect(executable(x), padded(x, amounts, -np.inf, mode))


def test_pad_by_a_symbol_and_of_nothing(rng):
    def function(b, x, empty):
        return [b.pad(x, [("n", 1)], 7), b.pad(empty, [(1, 1), (0, 0)], 7)]

    x, empty = sample(rng, 19), sample(rng, (0, 2))
    results = run(function, x, empty, shapes=[["n"], [0, 2]])
    expect(results, padded(x, [(19, 1)], 7), np.full((2, 2), 7, "float32"))


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(
    ("axes", "window", "stride", "dilation"),
    [([-1], [3], [2], [1]), ([1, 0], [2, 5], [1, 3], [4, 1]), ([0, 1], [1, 23], [2, 9], [1, 1])],
)
def test_windows(rng, symbolic, axes, window, stride, dilation):
    def function(b, x):
        return b._op("windows", x, axes=axes, window=window, stride=stride, dilation=dilation)

    x = want = sample(rng, (8, 23))
    for axis, size, step, gap in zip(np.mod(axes, 2), window, stride, dilation, strict=True):
        want = sliding_window_view(want, (size - 1) * gap + 1, axis)[..., ::gap]
        want = want.take(range(0, want.shape[axis], step), axis)
    expect(run(function, x, shapes=[["m", "n"]] if symbolic else None), want)


@pytest.mark.sampled(8)
@pytest.mark.parametrize("shape", [(), (19,), (2, 1, 5), (0, 3)], ids=str)
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64"])
def test_tile(rng, shape, dtype):
    x, repeats = sample(rng, shape, dtype), [[], [3], [2, 1], [2, 0], [2, 1, 3, 2]]
    results = run(lambda b, x: [b.tile(x, each) for each in repeats], x)
    expect(results, *[np.tile(x, each) for each in repeats])


def assigned(x, index, values):
    x = x.copy()
    x[index] = values
    return x


@pytest.mark.sampled(4)
@pytest.mark.parametrize("stride", [1, 2, 5, 40, -1, -2, -7])
def test_slice_assign_has_pythons_bounds(stride):
    x = np.arange(19, dtype="int32")
    slices = [slice(*ends, stride) for ends in itertools.product([-END, -4, 0, 3, 19], repeat=2)]

    def function(b, x):
        def one(s):
            values = b.negative(b.arange(1, len(range(19)[s]) + 1, 1, "int32"))
            return b.slice_assign(x, values, [0], [s.start], [s.stop], [stride])

        return b.concat([one(s) for s in slices])

    wanted = [assigned(x, s, -1 - np.arange(x[s].size)) for s in slices]
    expect(run(function, x), np.concatenate(wanted))


@pytest.mark.sampled(5)
@pytest.mark.parametrize("dtype", DTYPES)
def test_slice_assign(rng, dtype):
    def function(b, x, block, row):
        return [
            b.slice_assign(x, block, [-1, 0], [-2, 1], [2, END], [-3, 2]),
            b.slice_assign(x, row, [], [1, 2], [3, 3]),
        ]

    x, block, row = (sample(rng, shape, dtype) for shape in [(5, 3, 37), (2, 3, 11), (37,)])
    wanted = assigned(x, np.s_[1::2, :, -2:2:-3], block), assigned(x, np.s_[1:3, 2:3], row)
    expect(run(function, x, block, row), *wanted)


def test_tile_and_slice_assign_of_symbolic_sizes(rng):
    def function(b, x, values):
        return [b.tile(x, [2, 3]), b.slice_assign(x, values, [1], [-1], [-END], [-2])]

    executable = compiled(function, *[np.float32(0)] * 2, shapes=[["m", "n"], ["m", "k"]])
    for m, n in [(1, 1), (3, 20), (2, 0), (2, 7)]:
        x, values = sample(rng, (m, n)), sample(rng, (m, (n + 1) // 2))
        expect(executable(x, values), np.tile(x, [2, 3]), assigned(x, np.s_[:, ::-2], values))
    with pytest.raises(ValueError, match="slice_assign: expected values"):
        executable(x, x)


@pytest.mark.sampled(10)
@pytest.mark.parametrize("dtype", ["bool", "uint8", "bfloat16", "float32", "int64"])
@pytest.mark.parametrize("shape", [(1,), (3,), (19, 1), (2, 9, 2), (21, 3), (0, 2)], ids=str)
def test_gather_nd(rng, dtype, shape):
    x = sample(rng, (4, 1, 19), dtype)
    extents = np.array(x.shape[: shape[-1]])
    index = rng.integers(-extents, extents, shape).astype(rng.choice(["int32", "int64"]))
    expect(run(lambda b, *xs: b.gather_nd(*xs), x, index), x[tuple(np.moveaxis(index, -1, 0))])


def test_gather_nd_of_no_coordinates_copies(rng):
    x = sample(rng, 5)
    expect(run(lambda b, *xs: b.gather_nd(*xs), x, np.zeros((2, 0), "int32")), np.stack([x, x]))


@pytest.mark.parametrize("padding", [-1, 0, 3, -100])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_lookup_table(rng, padding, dtype):
    table, ids = sample(rng, (7, 19), dtype), rng.choice([*range(7), padding], (3, 11, 1))
    want = table[ids[..., 0] % 7]
    want[(ids[..., 0] == padding) & (padding != -1)] = 0
    shapes = [["rows", 19], ["n", 11, 1]]
    expect(run(lambda b, *xs: b.lookup_table(*xs, padding), table, ids, shapes=shapes), want)


@pytest.mark.parametrize(
    ("name", "arguments", "index", "message"),
    [
        ("gather_nd", [], [[0, 0], [1, 1]], r"\[-1, 1\), got 1"),
        ("gather_nd", [], [[-4, 0], [0, 0]], r"\[-3, 3\), got -4"),
        ("lookup_table", [0], [[0], [3]], r"\[-3, 3\), got 3"),
    ],
)
def test_an_index_out_of_range_fails_the_call(name, arguments, index, message):
    with pytest.raises(IndexError, match=f"{name}: .*{message}"):
        run(lambda b, *xs: getattr(b, name)(*xs, *arguments), np.zeros((3, 1)), np.array(index))


@pytest.mark.sampled(10)
@pytest.mark.parametrize("index_dtype", INTEGERS)
@pytest.mark.parametrize(("shape", "axis"), [((), 0), ((19,), -1), ((3, 17), 0), ((3, 17), -2)])
def test_one_hot(rng, index_dtype, shape, axis):
    indices = np.asarray(rng.integers(-2, 23, shape)).astype(index_dtype)
    on, off, dtype = np.array([2.5], "float32"), np.array([0], "int64"), str(rng.choice(DTYPES))
    hot = np.moveaxis(indices[..., None] == np.arange(21), -1, axis)
    results = run(lambda b, *xs: b.one_hot(*xs, 21, axis, dtype), indices, on, off)
    expect(results, convert(np.where(hot, on, off), dtype))


def ints(b, *shape):
    return b.create_input("int32", shape)


# Each takes a builder and a float32 [3, 4].
BAD_CALLS = {
    "pad: .*two amounts for each axis": lambda b, x: b.pad(x, [(1, 1)]),
    r"pad: .*\(before, after\)": lambda b, x: b.pad(x, [1, 1]),
    "pad: .*cut no more": lambda b, x: b.pad(x, [(-2, -2), (0, 0)]),
    "pad: .*mode": lambda b, x: b.pad(x, [(0, 0)] * 2, mode="mirror"),
    "pad: .*elements to pad with": lambda b, x: b.pad(ints(b, 0), [(1, 0)], mode="edge"),
    "windows: .*fits": lambda b, x: b._op(
        "windows", x, axes=[0], window=[2], stride=[1], dilation=[3]
    ),
    "windows: .*for each of": lambda b, x: b._op("windows", x, axes=[0], window=[2]),
    "tile: .*0 or more repeats": lambda b, x: b.tile(x, [-1]),
    r"slice_assign: .*shape \[2, 4\]": lambda b, x: b.slice_assign(x, x, [0], [0], [2]),
    "slice_assign: .*one dtype": lambda b, x: b.slice_assign(x, ints(b, 4), [0], [0], [1]),
    "slice_assign: .*not zero": lambda b, x: b.slice_assign(x, x, [0], [0], [3], [0]),
    "gather_nd: .*up to 2 coordinates": lambda b, x: b.gather_nd(x, ints(b, 3)),
    r"gather_nd: .*got int32\[\]": lambda b, x: b.gather_nd(x, ints(b)),
    "gather_nd: the index: .*integer": lambda b, x: b.gather_nd(x, x),
    "gather_nd: .*elements to pick": lambda b, x: b.gather_nd(ints(b, 0), ints(b, 1)),
    "lookup_table: .*length 1": lambda b, x: b.lookup_table(x, ints(b, 2), -1),
    "one_hot: .*one element": lambda b, x: b.one_hot(ints(b, 2), x, x, 3),
    "one_hot: .*depth": lambda b, x: b.one_hot(*[ints(b, 1)] * 3, -1),
    "one_hot: .*axis": lambda b, x: b.one_hot(*[ints(b, 1)] * 3, 3, 2),
}


@pytest.mark.cpu_only
@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_arguments(message):
    b = NetBuilder()
    with pytest.raises(cinn.Error, match=message):
        BAD_CALLS[message](b, b.create_input("float32", [3, 4]))
