"""Convolution, its gradients and its transpose against plain loops.

The operands are small whole numbers, so every order of summing gives the same bits.
"""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_same
from support.convolution import Convolution
from support.programs import PIPELINES, compiled, run

pytestmark = pytest.mark.usefixtures("target")

LAYOUTS = ["NCHW", "NHWC"]
LIKELY_DTYPES = ["float32"] * 5 + ["float64", "float16", "bfloat16", "int32", "int8"]


def whole(rng, shape):
    return rng.integers(-3, 4, shape).astype("float64")


def laid_out(x, layout, dtype="float32"):
    x = x.astype("int64") if "int" in dtype else x  # It wraps, where a float would saturate.
    return (x if layout == "NCHW" else np.moveaxis(x, 1, -1)).astype(dtype, order="C")


def expect(function, operands, want, layout="NCHW", dtype="float32", **options):
    (got,) = run(function, *[laid_out(x, layout, dtype) for x in operands], **options)
    assert_same(got, laid_out(want, layout, dtype), signed_zeros=False)


class Case:
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        rank = rng.choice([1, 2, 2, 2, 3])
        kernel, strides, dilations, before, after = [
            rng.choice(options, rank).tolist()
            for options in ([1, 2, 3, 3, 5], [1, 1, 2, 3], [1, 1, 1, 2], *[[0, 0, 1, 4]] * 2)
        ]
        groups, batch = int(rng.choice([1, 1, 2, 5])), rng.choice([1, 1, 3])
        inputs, outputs = rng.choice([1, 2, 3, 16, 21, 70] if rank < 3 else [1, 3, 17], 2)
        spare = rng.integers(0, [40, 12, 4][rank - 1], rank)
        lengths = (np.array(kernel) - 1) * dilations + 1 + spare
        self.conv = Convolution(strides, before, after, dilations, groups)
        self.arguments = [strides, before + after, dilations, groups]
        self.x = whole(rng, [batch, groups * inputs, *lengths])
        self.w = whole(rng, [groups * outputs, inputs, *kernel])
        self.y = self.conv.forward(self.x, self.w)
        self.dy = whole(rng, self.y.shape)
        self.layout, self.dtype = str(rng.choice(LAYOUTS)), str(rng.choice(LIKELY_DTYPES))

    def expect(self, conv_type, operands, want):
        shape = laid_out(want, self.layout).shape

        def function(b, *xs):
            return b.conv(*xs, *self.arguments, conv_type, self.layout, output_shape=shape)

        expect(function, operands, want, self.layout, self.dtype)


@pytest.mark.sampled(60)
@pytest.mark.parametrize("seed", range(150))
def test_forward(seed):
    c = Case(seed)
    c.expect("forward", [c.x, c.w], c.y)


@pytest.mark.sampled(30)
@pytest.mark.parametrize("seed", range(300, 380))
def test_backward_data(seed):
    c = Case(seed)
    c.expect("backward_data", [c.w, c.dy], c.conv.backward_data(c.w, c.dy, c.x.shape))


@pytest.mark.sampled(30)
@pytest.mark.parametrize("seed", range(450, 530))
def test_backward_filter(seed):
    c = Case(seed)
    c.expect("backward_filter", [c.x, c.dy], c.conv.backward_filter(c.x, c.dy, c.w.shape))


@pytest.mark.sampled(20)
@pytest.mark.parametrize("seed", range(600, 650))
def test_constant_filters_and_an_epilogue(seed):
    c = Case(seed)
    bias = whole(np.random.default_rng(seed), c.y.shape[1])
    channel = 1 if c.layout == "NCHW" else -1

    def function(b, x, residual):
        y = b.conv2d(x, b.constant(laid_out(c.w, c.layout)), *c.arguments, c.layout)
        return b.relu(b.add(b.add(y, b.constant(bias.astype("float32")), channel), residual))

    want = np.maximum(c.y + bias.reshape(-1, *[1] * (c.y.ndim - 2)) + c.dy, 0)
    expect(function, [c.x, c.dy], want, c.layout)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("passes", PIPELINES.values(), ids=PIPELINES)
def test_conv2d_has_cinns_defaults(rng, layout, passes):
    x, w = whole(rng, [2, 3, 7, 6]), whole(rng, [4, 3, 3, 2])
    want = Convolution([1, 1], [0, 0], [0, 0], [1, 1]).forward(x, w)
    expect(lambda b, *xs: b.conv2d(*xs, data_format=layout), [x, w], want, layout, passes=passes)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("groups", [1, 6])
@pytest.mark.parametrize("multiplier", [1, 2])
def test_depthwise(rng, layout, groups, multiplier):
    x, w = whole(rng, [2, 6, 9, 20]), whole(rng, [6 * multiplier, 1, 3, 3])
    want = Convolution([2, 1], [1, 2], [1, 2], [1, 2], 6).forward(x, w)

    def function(b, x, w):
        return b.depthwise_conv2d(x, w, [2, 1], [1, 2], [1, 2], groups, layout)

    expect(function, [x, w], want, layout)


@pytest.mark.parametrize(
    ("algorithm", "before", "after"), [("SAME", [1, 0], [2, 1]), ("VALID", [0, 0], [0, 0])]
)
def test_a_padding_algorithm_replaces_the_paddings(rng, algorithm, before, after):
    x, w = whole(rng, [1, 2, 7, 8]), whole(rng, [3, 2, 4, 3])
    want = Convolution([1, 2], before, after, [1, 1]).forward(x, w)
    expect(lambda b, *xs: b.conv2d(*xs, [1, 2], [5, 5], padding_algorithm=algorithm), [x, w], want)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("stride", "padding", "dilation", "groups", "extra"),
    [(1, 0, 1, 1, 0), (2, 1, 1, 1, 1), (3, 0, 1, 2, 2), (1, 1, 2, 2, 1), (4, 2, 3, 1, 0)],
)
def test_transposed(rng, layout, stride, padding, dilation, groups, extra):
    x, w = whole(rng, [2, 4, 5, 6]), whole(rng, [4, 3, 3, 3])
    lengths = [(n - 1) * stride - 2 * padding + 2 * dilation + 1 + extra for n in x.shape[2:]]
    conv = Convolution([stride] * 2, [padding] * 2, [padding] * 2, [dilation] * 2, groups)
    want = conv.backward_data(w, x, [2, 3 * groups, *lengths])

    def function(b, x, w):
        return b.conv2d_transpose(x, w, [stride], [padding], [dilation], groups, layout, [extra])

    expect(function, [x, w], want, layout)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("stride", [1, 2])
def test_symbolic_batch_and_image(rng, layout, stride):
    w = whole(rng, [20, 9, 3, 3])
    conv = Convolution([stride] * 2, [1, 1], [1, 1], [1, 1])

    def function(b, x, w):
        y = b.conv2d(x, w, [stride], [1], data_format=layout)
        back = {"strides": [stride], "paddings": [1], "data_format": layout}
        return [
            y,
            b.conv(w, y, conv_type="backward_data", output_shape=x.shape(), **back),
            b.conv(x, y, conv_type="backward_filter", output_shape=w.shape(), **back),
        ]

    shape = ["n", 9, "h", "w"] if layout == "NCHW" else ["n", "h", "w", 9]
    filters = laid_out(w, layout)
    executable = compiled(function, filters, filters, shapes=[shape, filters.shape])
    for n, height, width in [(1, 1, 1), (2, 5, 18), (0, 3, 3)]:
        x = whole(rng, [n, 9, height, width])
        y = conv.forward(x, w)
        wanted = [y, conv.backward_data(w, y, x.shape), conv.backward_filter(x, y, w.shape)]
        for got, want in zip(executable(laid_out(x, layout), filters), wanted, strict=True):
            assert_same(got, laid_out(want, layout), signed_zeros=False)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("x", "w", "options", "message"),
    [
        ([1, 3, 4, 4], [2, 3, 5, 3], {}, "kernel no larger than its padded input.* 5 of 4"),
        ([1, 3, 4, 4], [2, 3, 3, 3], {"dilations": [1, 2]}, "spans 5 of 4 along axis 3"),
        ([1, 3, 4, 4], [2, 1, 1, 1], {"groups": 2}, "groups that divide the channels"),
        ([1, 4, 4, 4], [3, 2, 1, 1], {"groups": 2}, "groups that divide the channels"),
        ([1, 4, 4, 4], [2, 3, 1, 1], {}, r"expected \[1, 3, 4, 4\] for filters"),
        ([1, 3, 4, 4], [2, 3, 1, 1], {"groups": 0}, "1 or more groups"),
        ([1, 3, 4, 4], [2, 3, 1], {}, "one rank"),
        ([1, 3, 4, 4], [2, 3, 0, 1], {}, "kernel of 1 element or more"),
        ([1, 3, 4, 4], [2, 3, 1, 1], {"strides": [0, 1]}, "as the stride"),
        ([1, 3, 4, 4], [2, 3, 1, 1], {"paddings": [1, 1, 1]}, "as the padding"),
        ([1, 3, 4, 4], [2, 3, 1, 1], {"data_format": "CHWN"}, "data_format"),
        ([1, 3, 4, 4], [2, 3, 1, 1], {"padding_algorithm": "FULL"}, "padding_algorithm"),
        ([1, 3, 4, 4], [2, 3, 1, 1], {"conv_type": "sideways"}, "conv_type"),
        ([1, 3, 4, 4], [1, 2, 4, 4], {"conv_type": "backward_filter"}, "output_shape"),
        (
            [2, 3, 1, 1],
            [1, 2, 4, 4],
            {"conv_type": "backward_data", "output_shape": [1, 3, 5, 4]},
            r"expected \[1, 2, 5, 4\]",
        ),
    ],
)
def test_bad_arguments(x, w, options, message):
    b = NetBuilder()
    with pytest.raises(cinn.Error, match=f"conv2d: .*{message}"):
        b.conv(b.create_input("float32", x), b.create_input("float32", w), **options)
