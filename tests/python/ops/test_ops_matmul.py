"""matmul and mul against NumPy. Small whole numbers give the same bits in any order of summing."""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_same
from support.dtypes import DTYPES
from support.programs import PIPELINES, compiled, run

pytestmark = pytest.mark.usefixtures("target")

LENGTHS = [1, 2, 3, 4, 5, 7, 12, 16, 17, 33, 48, 64, 65, 100, 128, 200]


def whole(rng, shape, dtype="float32"):
    return rng.integers(-3, 4, shape).astype(dtype)


def product(x, y):
    """Rounded, or wrapped, once."""
    exact = "int64" if x.dtype.kind in "iu" else "float64"
    return np.atleast_1d(np.matmul(x.astype(exact), y.astype(exact))).astype(x.dtype)


def expect(function, operands, *wanted, **options):
    executable = compiled(function, *operands, **options)
    for got, want in zip(executable(*operands), wanted, strict=True):
        assert_same(got, want, signed_zeros=False)
    return executable


def swapped(x, transposed=True):
    return np.ascontiguousarray(x.swapaxes(-1, -2)) if transposed else x


def check_random_case(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice(LENGTHS, 3)
    sizes[rng.integers(3)] *= rng.choice([1, 1, 3, 11])
    (m, k, n), batch = sizes, rng.choice([1, 2, 3], rng.choice([0, 0, 0, 1, 2]))
    dtype = str(rng.choice(["float32"] * 12 + DTYPES))
    x, y = [
        whole(
            rng, [*np.where(rng.random(len(batch)) < 0.3, 1, batch)[rng.integers(2) :], *s], dtype
        )
        for s in ([m, k], [k, n])
    ]
    transpose_x, transpose_y, transpose_result = (rng.random(3) < 0.35).tolist()
    operands = [swapped(x, transpose_x), swapped(y, transpose_y)]
    constant = rng.choice([-1, -1, 0, 1])

    def function(b, *xs):
        xs = [b.constant(operands[i]) if i == constant else x for i, x in enumerate(xs)]
        z = b.matmul(*xs, transpose_x, transpose_y)
        rank = len(z.shape())
        return b.transpose(z, [*range(rank - 2), -1, -2]) if transpose_result else z

    expect(function, operands, swapped(product(x, y), transpose_result))


@pytest.mark.sampled(100)
@pytest.mark.parametrize("seed", range(300))
def test_shapes_layouts_and_dtypes(seed):
    check_random_case(seed)


@pytest.mark.cpu_only
@pytest.mark.sampled(30)
@pytest.mark.parametrize("seed", range(600, 700))
def test_each_instruction_set(seed, cpu):
    check_random_case(seed)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([5], [5]),
        ([5], [5, 3]),
        ([3, 5], [5]),
        ([5], [2, 5, 3]),
        ([2, 4, 3, 5], [5]),
        ([2, 1, 3, 4, 5], [6, 1, 5, 2]),
        ([1000, 3, 3], [1000, 3, 3]),
        ([3, 0], [0, 4]),
        ([0, 3], [3, 4]),
        ([0, 2, 3], [3, 4]),
        ([3, 1], [1, 4]),
        ([20, 9000], [9000, 33]),
        ([4, 70], [70, 2048]),
    ],
)
@pytest.mark.parametrize(
    "passes", [PIPELINES["default"], ["OpFusionPass"]], ids=["default", "bare"]
)
def test_ranks_and_extremes(rng, x, y, passes):
    x, y = whole(rng, x), whole(rng, y)
    expect(lambda b, x, y: b.matmul(x, y), [x, y], product(x, y), passes=passes)


@pytest.mark.parametrize(("dtype", "alpha"), [("float32", 0.25), ("float16", -0.5), ("int32", 3)])
def test_alpha(rng, dtype, alpha):
    x, y = whole(rng, [7, 9], dtype), whole(rng, [9, 20], dtype)
    want = (product(x, y) * alpha).astype(dtype)
    expect(lambda b, x, y: b.matmul(x, y, alpha=alpha), [x, y], want)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_floats_are_summed_in_float32(dtype):
    x, y = np.ones([8, 3072], dtype), np.ones([3072, 16], dtype)
    expect(lambda b, x, y: b.matmul(x, y), [x, y], np.full([8, 16], 3072, dtype))


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "shape", [(64, 4096, 64), (8, 200_000, 8), (3, 20_000, 512), (1, 50_000, 40)]
)
def test_the_error_is_like_numpys(rng, shape):
    m, k, n = shape
    x, y = rng.random([m, k], "float32"), rng.random([k, n], "float32")
    exact = x.astype("float64") @ y.astype("float64")
    (got,) = run(lambda b, x, y: b.matmul(x, y), x, y)
    least = np.finfo("float32").eps * exact.max()
    assert np.abs(got - exact).max() <= 4 * max(np.abs(x @ y - exact).max(), least)


def test_infinity_and_nan_stay_in_their_rows_and_columns(rng):
    x, y = whole(rng, [13, 21]), whole(rng, [21, 19])
    x[12, 20], y[0, 18] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        expect(lambda b, x, y: b.matmul(x, y), [x, y], (x[:, :, None] * y).sum(1))


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("depth", [40, 1100])
def test_an_epilogue_is_part_of_the_kernel(rng, constant, depth):
    x, w = whole(rng, [2, 25, depth]), whole(rng, [70, depth])
    bias, residual = whole(rng, [70]), whole(rng, [2, 25, 70])

    def function(b, x, weights, bias, residual):
        y = b.matmul(x, b.transpose(b.constant(w) if constant else weights, [1, 0]))
        return [y, b.cast(b.add(b.relu(b.add(y, bias)), residual), "float16")]

    y = product(x, w.T)
    activated = (np.maximum(y + bias, 0) + residual).astype("float16")
    assert len(expect(function, [x, w, bias, residual], y, activated).kernels) == 1


def test_heads_are_split_and_joined_in_place(rng):
    x, w = whole(rng, [2, 9, 24]), whole(rng, [24, 24])

    def function(b, x, w):
        heads = b.transpose(b.reshape(b.matmul(x, w), [2, 9, 3, 8]), [0, 2, 1, 3])
        return b.matmul(heads, heads, transpose_y=True)

    heads = product(x, w).reshape(2, 9, 3, 8).transpose(0, 2, 1, 3)
    assert len(expect(function, [x, w], product(heads, swapped(heads))).kernels) == 2


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_transposed_operand_has_rows_that_only_padding_reads(rng, dtype):
    x, y = whole(rng, [3, 40], dtype), whole(rng, [3, 40], dtype)

    def function(b, x, y):
        return b.pad(b.matmul(x, y, transpose_y=True), [(0, 0), (1, 1)])

    expect(function, [x, y], np.pad(product(x, y.T), [(0, 0), (1, 1)]))


def test_what_is_no_epilogue_gets_a_kernel_of_its_own(rng):
    x, y = whole(rng, [30, 20]), whole(rng, [20, 40])

    def function(b, x, y):
        return b.reduce_sum(b.matmul(b.abs(x), y), [1])

    executable = expect(function, [x, y], product(np.abs(x), y).sum(1))
    assert [kernel.ops for kernel in executable.kernels] == [["abs"], ["matmul"], ["reduce_sum"]]
    assert "takes only elementwise ops on its result" in str(executable.explain())


def test_a_constant_on_both_sides_and_in_the_epilogue(rng):
    w, x = whole(rng, [20, 20]), whole(rng, [20, 20])

    def function(b, x):
        c = b.constant(w)
        return b.add(b.matmul(x, c), c)

    expect(function, [x], product(x, w) + w)


def test_products_that_would_make_a_cycle_if_fused(rng):
    x = whole(rng, [20, 20])

    def function(b, x):
        p, q = b.scale(x, 1, 1), b.scale(x, 2)
        return [b.add(p, b.matmul(q, x)), b.add(q, b.matmul(p, x))]

    expect(function, [x], x + 1 + product(2 * x, x), 2 * x + product(x + 1, x))


@pytest.mark.sampled(16)
@pytest.mark.parametrize("symbols", ["m", "k", "n", "b", "mn", "mk", "bmkn"])
@pytest.mark.parametrize("transpose_x", [False, True])
@pytest.mark.parametrize("transpose_y", [False, True])
def test_symbolic_sizes(rng, symbols, transpose_x, transpose_y):
    fixed = {"b": 2, "m": 13, "k": 20, "n": 70}
    axes = ["bkm" if transpose_x else "bmk", "bnk" if transpose_y else "bkn"]
    shapes = [[name if name in symbols else fixed[name] for name in names] for names in axes]
    example = np.zeros([], "float32")
    executable = compiled(
        lambda b, x, y: b.matmul(x, y, transpose_x, transpose_y), example, example, shapes=shapes
    )
    for lengths in [(1, 1, 1, 1), (0, 5, 0, 3), (3, 0, 7, 0), (2, 107, 530, 131), (1, 5, 9000, 16)]:
        sizes = {s: n if s in symbols else fixed[s] for s, n in zip("bmkn", lengths, strict=True)}
        x, y = [whole(rng, [sizes[name] for name in names]) for names in axes]
        want = product(swapped(x, transpose_x), swapped(y, transpose_y))
        assert_same(executable(x, y)[0], want, signed_zeros=False)


@pytest.mark.cpu_only
@pytest.mark.parametrize("shape", [(300, 700, 200), (16, 40_000, 16)])
def test_the_bits_do_not_depend_on_the_threads(rng, shape, set_num_threads):
    x, y = rng.random(shape[:2], "float32"), rng.random(shape[1:], "float32")
    results = []
    for threads in [1, 2, 3, 8]:
        set_num_threads(threads)
        results += run(lambda b, x, y: b.matmul(x, y), x, y)
    assert all(np.array_equal(result, results[0]) for result in results)


@pytest.mark.parametrize(
    ("x", "y", "x_dims", "y_dims", "is_infer", "shape"),
    [
        ([6, 4], [4, 5], 1, 1, False, [6, 5]),
        ([2, 3, 4], [12, 5], 1, 1, False, [2, 5]),
        ([2, 3, 4], [2, 2, 5, 3], 2, 2, False, [2, 3, 5, 3]),
        ([2, 3, 4], [5, 2, 2], -1, 1, True, [2, 3, 5]),
        ([2, 0], [0, 3], 1, 1, False, [2, 3]),
    ],
)
def test_mul(rng, x, y, x_dims, y_dims, is_infer, shape):
    x, y = whole(rng, x), whole(rng, y)
    left = x.reshape(np.prod(x.shape[:x_dims]), np.prod(x.shape[x_dims:]))
    right = y.reshape(np.prod(y.shape[:y_dims]), np.prod(y.shape[y_dims:]))
    want = product(left, swapped(right, is_infer)).reshape(shape)
    expect(lambda b, x, y: b.mul(x, y, x_dims, y_dims, is_infer), [x, y], want)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("name", "x", "y", "options", "message"),
    [
        ("matmul", [2, 3], [4, 5], {}, r"as many columns .* \[2, 3\] and \[4, 5\]"),
        ("matmul", [2, 3], [3, 5], {"transpose_y": True}, r"\[3, 5\] transposed"),
        ("matmul", [2, 2, 3], [3, 3, 5], {}, "batch axes that broadcast"),
        ("matmul", [], [3], {}, "at least 1 dimension"),
        ("matmul", [3], [3], {"alpha": 0.5}, "whole alpha"),
        ("mul", [2, 3, 4], [4, 5], {}, "got 12 of .* and 4 of"),
        ("mul", [2, 3], [3, 5], {"x_num_col_dims": 3}, "x_num_col_dims from 1 to 2"),
    ],
)
def test_bad_arguments(name, x, y, options, message):
    b = NetBuilder()
    with pytest.raises(cinn.Error, match=f"{name}: .*{message}"):
        getattr(b, name)(b.create_input("int32", x), b.create_input("int32", y), **options)
