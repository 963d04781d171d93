"""Pooling and its gradient against plain loops.

The operands are a few whole numbers, so most windows have several maxima.
"""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_close, assert_same
from support.dtypes import DTYPES, FLOATS, INTEGERS, convert, sample
from support.pooling import Pooling, adaptive, sliding
from support.programs import PIPELINES, compiled, run

pytestmark = pytest.mark.usefixtures("target")

KINDS = ["max", "avg"]
LAYOUTS = ["NCHW", "NHWC"]


def whole(rng, shape):
    return rng.integers(-3, 3, shape).astype("float64")


def laid_out(x, layout, dtype="float32"):
    return (x if layout == "NCHW" else np.moveaxis(x, 1, -1)).astype(dtype, order="C")


def with_gradient(kind, **options):
    """The square of the result stands in for dy, so that its shape need not be known."""

    def function(b, x):
        y = b.pool2d(x, kind, **options)
        return [y, b.pool2d_grad(x, y, b.multiply(y, y), kind, **options)]

    return function


def expect(rng, x, pooling, layout="NCHW", dtype="float32", passes=(), **options):
    y = pooling.forward(x)
    dy = whole(rng, y.shape)

    def function(b, x, dy):
        y = b.pool2d(x, pooling.kind, data_format=layout, **options)
        return [y, b.pool2d_grad(x, y, dy, pooling.kind, data_format=layout, **options)]

    results = run(function, *[laid_out(v, layout, dtype) for v in (x, dy)], passes=passes)
    for got, want in zip(results, [y, pooling.backward(x, dy)], strict=True):
        assert got.dtype == dtype
        assert_close(got, laid_out(want, layout, "float64"))


@pytest.mark.sampled(40)
@pytest.mark.parametrize("seed", range(300))
def test_sliding_windows(seed):
    rng = np.random.default_rng(seed)
    rank = rng.choice([1, 2, 2, 2, 3])
    kernel, stride, before, after = [
        rng.choice(options, rank).tolist()
        for options in ([1, 2, 3, 3, 5], [1, 2, 2, 3], *[[0, 0, 1, 2]] * 2)
    ]
    lengths = kernel + rng.integers(0, [60, 20, 3][rank - 1], rank)
    ceil_mode, exclusive = (rng.random(2) < 0.5).tolist()
    axes = zip(lengths, kernel, stride, before, after, strict=True)
    expect(
        rng,
        whole(rng, [rng.choice([1, 2]), rng.choice([1, 3, 17] if rank == 1 else [1, 3]), *lengths]),
        Pooling(str(rng.choice(KINDS)), [sliding(*axis, ceil_mode, exclusive) for axis in axes]),
        str(rng.choice(LAYOUTS)),
        str(rng.choice(["float32"] * 3 + FLOATS)),
        kernel_size=kernel,
        stride=stride,
        padding=before + after,
        ceil_mode=ceil_mode,
        exclusive=exclusive,
    )


@pytest.mark.sampled(12)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("counts", [[1, 1], [3, 4], [4, 5], [9, 7], [11, 30]], ids=str)
def test_adaptive_ignores_stride_and_padding(rng, layout, kind, counts):
    pooling = Pooling(kind, [adaptive(9, counts[0]), adaptive(20, counts[1])])
    options = {"kernel_size": counts, "stride": [2, 2], "padding": [1, 1], "exclusive": False}
    expect(rng, whole(rng, [2, 3, 9, 20]), pooling, layout, adaptive=True, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_global_ignores_kernel_and_padding(rng, layout, kind):
    pooling = Pooling(kind, [sliding(7, 7), sliding(5, 5)])
    options = {"kernel_size": [2, 2], "padding": [1, 1], "global_pooling": True}
    expect(rng, whole(rng, [2, 19, 7, 5]), pooling, layout, **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("options", "rows", "columns"),
    [
        ({}, (1, 0, 0), (1, 0, 0)),
        ({"stride": [2], "padding": [1, 2]}, (2, 1, 1), (2, 2, 2)),
        ({"stride": [1, 2], "padding": [2, 2], "padding_algorithm": "VALID"}, (1,), (2,)),
        ({"stride": [2, 2], "padding_algorithm": "SAME"}, (2, 1, 1), (2, 0, 1)),
        ({"stride": [4, 4], "padding_algorithm": "SAME", "ceil_mode": True}, (4,), (4,)),
    ],
)
def test_ways_to_give_the_windows(rng, kind, options, rows, columns):
    pooling = Pooling(kind, [sliding(7, 3, *rows), sliding(8, 3, *columns)])
    expect(rng, whole(rng, [1, 2, 7, 8]), pooling, kernel_size=[3], **options)


@pytest.mark.parametrize("passes", PIPELINES.values(), ids=PIPELINES)
def test_each_pipeline(rng, passes):
    pooling = Pooling("max", [sliding(6, 3, 2, 1, 1)] * 2)
    options = {"kernel_size": [3, 3], "stride": [2, 2], "padding": [1, 1]}
    expect(rng, whole(rng, [2, 2, 6, 6]), pooling, passes=passes, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_max_passes_nan_on_and_never_picks_padding(rng, layout):
    x = np.full([1, 2, 5, 19], -np.inf)
    x[0, 1, 2, 7] = np.nan
    pooling = Pooling("max", [sliding(5, 3, 1, 1, 1), sliding(19, 3, 1, 1, 1)])
    expect(rng, x, pooling, layout, kernel_size=[3, 3], padding=[1, 1])


@pytest.mark.sampled(5)
@pytest.mark.parametrize("dtype", DTYPES)
def test_max_of_each_dtype(rng, dtype):
    x = sample(rng, (1, 2, 4, 21), dtype)
    (got,) = run(lambda b, x: b.pool2d(x, "MAX", [2], padding=[0, 0, 1, 1]), x)
    padded = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 2), (2, 3))
    assert_same(got, windows.max((4, 5)))


@pytest.mark.parametrize("dtype", [name for name in INTEGERS if name.endswith(("8", "32"))])
def test_an_average_of_integers_truncates_and_does_not_wrap(rng, dtype):
    x = sample(rng, (1, 2, 4, 6), dtype)
    (got,) = run(lambda b, x: b.pool2d(x, "Avg", [2], [2]), x)
    assert_same(got, convert(x.reshape(1, 2, 2, 2, 3, 2).mean((3, 5)), dtype))


SYMBOLIC = {
    "padded": (
        {"stride": [2], "padding": [1], "ceil_mode": True},
        lambda n: sliding(n, 2, 2, 1, 1, True),
    ),
    "same": ({"stride": [2], "padding_algorithm": "SAME"}, lambda n: sliding(n, 2, 2, 0, n % 2)),
    "adaptive": ({"adaptive": True}, lambda n: adaptive(n, 2)),
    "global": ({"global_pooling": True}, lambda n: sliding(n, n)),
}


@pytest.mark.sampled(8)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SYMBOLIC)
def test_symbolic_sizes(rng, layout, kind, name):
    options, windows = SYMBOLIC[name]
    function = with_gradient(kind, kernel_size=[2], data_format=layout, **options)
    executable = compiled(function, np.float32(0), shapes=[list("abcd")])
    for shape in [(1, 1, 1, 1), (2, 3, 5, 18), (0, 2, 3, 3)]:
        x = whole(rng, shape)
        pooling = Pooling(kind, [windows(length) for length in shape[2:]])
        y = pooling.forward(x)
        wanted = [y, pooling.backward(x, y * y)]
        for got, want in zip(executable(laid_out(x, layout)), wanted, strict=True):
            assert_close(got, laid_out(want, layout, "float64"))


def test_a_symbolic_image_smaller_than_the_kernel_fails_the_call():
    x = np.zeros([1, 1, 2, 5], "float32")
    executable = compiled(lambda b, x: b.pool2d(x, "max", [3]), x, shapes=[[1, 1, "h", 5]])
    with pytest.raises(ValueError, match="pool2d: expected a kernel no larger"):
        executable(x)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ([1, 1, 4, 4], {"kernel_size": [2, 7], "padding": [0, 1]}, "7 for 6 along axis 3"),
        ([1, 1, 4, 4], {"kernel_size": [0, 2]}, "1 or more as the kernel_size"),
        ([1, 1, 4, 4], {"kernel_size": []}, "a kernel_size"),
        ([1, 1, 4, 4], {"kernel_size": [1, 2, 3]}, "2 numbers"),
        ([1, 1, 4, 4], {"stride": [1, 0]}, "as the stride"),
        ([1, 1, 4, 4], {"padding": [-1, 0]}, "as the padding"),
        ([1, 1, 4, 4], {"padding": [1, 1, 1]}, "as the padding"),
        ([1, 1, 4, 4], {"pooling_type": "min"}, "pooling_type"),
        ([1, 1, 4, 4], {"data_format": "CHWN"}, "data_format"),
        ([1, 1, 4, 4], {"padding_algorithm": "FULL"}, "padding_algorithm"),
        ([1, 1, 0, 4], {"global_pooling": True}, "elements to pool along axis 2"),
        ([4, 4], {}, "rank from 3 to 5"),
    ],
)
def test_bad_arguments(shape, options, message):
    b = NetBuilder()
    options = {"pooling_type": "max", "kernel_size": [2, 2], **options}
    with pytest.raises(cinn.Error, match=f"pool2d: .*{message}"):
        b.pool2d(b.create_input("float32", shape), **options)


@pytest.mark.cpu_only
def test_the_gradient_checks_its_operands():
    b = NetBuilder()
    x = b.create_input("float32", [1, 1, 4, 4])
    y = b.pool2d(x, "max", [2])
    with pytest.raises(ValueError, match=r"pool2d_grad: expected dy of shape \[1, 1, 3, 3\]"):
        b.pool2d_grad(x, y, x, "max", [2])
    with pytest.raises(ValueError, match="pool2d_grad: expected y of shape"):
        b.pool2d_grad(x, x, y, "max", [2])
    with pytest.raises(TypeError, match="one dtype"):
        b.pool2d_grad(x, y, b.cast(y, "float64"), "max", [2])
