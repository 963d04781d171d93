"""Norms, dropout, resize and the gradient ops, against NumPy in float64."""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_close, assert_same, assert_within
from support.dtypes import DTYPES, FLOATS, NUMBERS, convert, edge_values, is_float, sample, widen
from support.model import Model
from support.programs import PIPELINES, build, compiled, op_names, run
from support.resizing import resized

pytestmark = pytest.mark.usefixtures("target")


def normalized(x, first, epsilon, centres):
    x, axes = x.astype("float64"), tuple(range(first % x.ndim, x.ndim))
    x = x - centres * x.mean(axes, keepdims=True)
    return x / np.sqrt((x * x).mean(axes, keepdims=True) + epsilon)


@pytest.mark.sampled(8)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("first", [-1, 1, 0])
@pytest.mark.parametrize("flat_and_wide", [False, True])
def test_layer_norm_and_rms_norm(rng, dtype, first, flat_and_wide):
    x = sample(rng, (3, 2, 37), dtype)
    parameters = [sample(rng, x.shape[first:], dtype) for _ in range(2)]
    scale, bias = (v.astype("float64") for v in parameters)
    if flat_and_wide:
        parameters = [widen(v).ravel() for v in parameters]

    def function(b, x, scale, bias):
        given = [(scale, bias), (scale, None), (None, bias), (None, None)]
        layer = [b.layer_norm(x, *each, 0.25, first) for each in given]
        return layer + [b.rms_norm(x, each, 0.5, first) for each in (scale, None)]

    layer, rms = normalized(x, first, 0.25, True), normalized(x, first, 0.5, False)
    wanted = [layer * scale + bias, layer * scale, layer + bias, layer, rms * scale, rms]
    for got, want in zip(run(function, x, *parameters), wanted, strict=True):
        assert got.dtype == dtype
        assert_close(got, want)


def test_layer_norm_is_one_kernel_for_any_size_and_does_not_cancel(rng):
    executable = compiled(lambda b, x: b.layer_norm(x), np.float32(0), shapes=[["m", "n"]])
    assert len(executable.kernels) == 1
    for x in [sample(rng, (5, 300)), sample(rng, (0, 3)), np.float32([30000 + np.arange(4)])]:
        assert_close(executable(x)[0], normalized(x, -1, 1e-5, True))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(), (3, 19)], ids=str)
def test_dropout_infer(rng, dtype, shape):
    def function(b, x):
        kept = b.dropout_infer(x, 0.3, "upscale_in_train")
        return [kept, b.dropout_infer(x), b.dropout_infer(x, 0.3), b.dropout_infer(x, 1.0)]

    x = sample(rng, shape, dtype)
    for got, factor in zip(run(function, x), [1, 0.5, 1 - 0.3, 0], strict=True):
        assert_same(got, np.asarray(widen(x) * widen(x).dtype.type(factor)).astype(dtype))


@pytest.mark.sampled(15)
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("dtype", ["int32", "uint8", *FLOATS])
@pytest.mark.parametrize("lengths", [[12, 20], [3, 4], [6, 33], [1, 1], [23], [2, 3, 9]], ids=str)
def test_resize(rng, mode, dtype, lengths):
    x = sample(rng, (2, 3, *[4, 6, 10][-len(lengths) :]), dtype)
    (got,) = run(lambda b, x: b.resize(x, lengths, mode), x)
    want = resized(x, lengths, mode)
    assert got.dtype == dtype
    if is_float(dtype):
        assert_close(got, want)
    else:
        assert_within(got, np.clip(want, np.iinfo(dtype).min, np.iinfo(dtype).max), 0.501)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_resize_symbolic_sizes(rng, mode):
    def function(b, x):
        return b.resize(x, [5, "m"], mode)

    executable = compiled(function, np.float32(0), shapes=[["n", 1, "m", "w"]])
    for shape in [(1, 1, 1, 1), (2, 1, 19, 4), (0, 1, 2, 2), (1, 1, 5, 9)]:
        x = sample(rng, shape)
        assert_close(executable(x)[0], resized(x, [5, shape[2]], mode))


@pytest.mark.sampled(5)
@pytest.mark.parametrize("dtype", NUMBERS)
def test_relu_grad(dtype):
    dout, x = np.meshgrid(edge_values(dtype), edge_values(dtype))
    (got,) = run(lambda b, *xs: b.relu_grad(*xs), dout, x)
    assert_same(got, np.where(widen(x) > 0, dout, convert(0, dtype)))


@pytest.mark.parametrize(
    ("x", "y", "axis", "dout", "x_sums", "y_sums"),
    [
        ((), (), -1, (), (), ()),
        ((1,), (), -1, (1,), (), (0,)),
        ((3, 19), (3, 19), -1, (3, 19), (), ()),
        ((), (3, 19), -1, (3, 19), (0, 1), ()),
        ((2, 3, 19), (3,), 1, (2, 3, 19), (), (0, 2)),
        ((3, 1), (3, 3, 3), 0, (3, 3, 3), (1, 2), ()),
        ((2, 1, 19), (5, 1), -1, (2, 5, 19), (1,), (0, 2)),
        ((0, 3), (1, 3), -1, (0, 3), (), (0,)),
    ],
)
def test_elementwise_add_grad(rng, x, y, axis, dout, x_sums, y_sums):
    dtype = rng.choice(DTYPES[1:])
    dout, x, y = (np.asarray(rng.integers(0, 4, shape)).astype(dtype) for shape in (dout, x, y))
    dx, dy = run(lambda b, *xs: b.elementwise_add_grad(*xs, axis), dout, x, y)
    assert_same(dx, widen(dout).sum(x_sums).reshape(x.shape).astype(dtype))
    assert_same(dy, widen(dout).sum(y_sums).reshape(y.shape).astype(dtype))


def derivative(function, x, step=1e-5):
    """Of a scalar function, by central differences."""
    steps = step * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([function(x + h) - function(x - h) for h in steps], x.shape) / (2 * step)


@pytest.mark.sampled(10)
@pytest.mark.parametrize("passes", PIPELINES.values(), ids=PIPELINES)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_batch_norm_grad_is_the_derivative(rng, passes, dtype, layout):
    dy, x = sample(rng, (2, 2, 3, 2, 5), dtype)
    scale = widen(sample(rng, x.shape[1 if layout == "NCHW" else 3], dtype))

    def function(b, dy, x, scale):
        _, mean, variance, _, _ = b.batchnorm(x, *[scale] * 4, 0.1, 0.9, layout, False)
        return b.batch_norm_grad(dy, x, scale, mean, variance, 0.1, layout)

    def loss(x, scale, bias):
        y = Model().batchnorm(x, scale, bias, bias, bias, 0.1, 0.9, layout, False)[0]
        return (y * dy.astype("float64")).sum()

    shape = ["n", *x.shape[1:]]
    results = run(function, dy, x, scale, shapes=[shape, shape, scale.shape], passes=passes)
    assert [got.dtype for got in results] == [x.dtype, scale.dtype, scale.dtype]
    x, scale = x.astype("float64"), scale.astype("float64")
    wanted = [
        derivative(lambda v: loss(v, scale, scale), x),
        derivative(lambda v: loss(x, v, scale), scale),
        derivative(lambda v: loss(x, scale, v), scale),
    ]
    for got, want in zip(results, wanted, strict=True):
        assert_close(got.astype("float32") if dtype == "float64" else got, want)


@pytest.mark.parametrize(("dtype", "parameters"), [("float64", "float32"), ("float16", "float16")])
def test_batch_norm_parameters_are_float32_or_as_x(dtype, parameters):
    def function(b, x, two):
        trained = b.batchnorm(x, *[two] * 4, epsilon=0, momentum=0.5, is_test=False)
        gradients = b.batch_norm_grad(x, x, two, *trained[1:3], epsilon=0)
        return [*b.batchnorm(x, *[two] * 4, epsilon=2), *trained, *gradients]

    x = np.array([[1], [5]], dtype)
    results = run(function, x, np.full(1, 2, parameters))
    wanted = [[[1], [5]], [[0], [4]], [3], [4], [2.5], [3], [[0], [0]], [4], [6]]
    for got, want in zip(results, wanted, strict=True):
        assert_same(got, np.array(want, dtype if np.ndim(want) == 2 else parameters))


@pytest.mark.cpu_only
def test_what_autocast_widens_and_the_decomposer_leaves():
    def function(b, x, s):
        y = b.pool2d(b.resize(b.dropout_infer(x), [4, 4]), "max", [3])
        return b.batch_norm_grad(*b.elementwise_add_grad(b.relu_grad(y, y), y, y), s, s, s)

    program, outputs = build(function, np.ones((1, 1, 2, 2), "float16"), np.ones(1, "float32"))
    before, fetched = op_names(program), {str(output) for output in outputs}
    program.apply_pass(fetched, cinn.common.DefaultHostTarget(), ["AutoCast"])
    widened = ["cast", "cast", "batch_norm_grad", "cast", "identity", "identity"]
    assert op_names(program) == before[:-1] + widened
    program.apply_pass(fetched, cinn.common.DefaultHostTarget(), ["Decomposer"])
    assert set(before) & set(op_names(program)) == {"dropout_infer", "resize", "pool2d"}


def floats(b, *shape):
    return b.create_input("float32", shape)


# Each takes a builder and a float32 [2, 3, 4, 5].
BAD_CALLS = {
    r"layer_norm: .*parameters of shape \[5\]": lambda b, x: b.layer_norm(x, floats(b, 4)),
    "layer_norm: .*one dtype": lambda b, x: b.layer_norm(b.cast(x, "float64"), floats(b, 5)),
    "layer_norm: .*axis": lambda b, x: b.layer_norm(x, begin_norm_axis=4),
    "rms_norm: .*floating-point": lambda b, x: b.rms_norm(b.cast(x, "int32")),
    "rms_norm: .*1 to 2 operands": lambda b, x: b._op("rms_norm"),
    "dropout_infer: .*from 0 to 1": lambda b, x: b.dropout_infer(x, 1.5),
    "dropout_infer: .*upscale_in_train": lambda b, x: b.dropout_infer(x, 0.5, "upscale"),
    "resize: .*one for each axis": lambda b, x: b.resize(x, [4]),
    'resize: .*"bilinear" or "bicubic"': lambda b, x: b.resize(x, [4, 4], "area"),
    "resize: .*-1": lambda b, x: b.resize(x, [4, -1]),
    "resize: .*elements to scale": lambda b, x: b.resize(floats(b, 1, 1, 0, 2), [4, 4]),
    "relu_grad: .*dout of shape": lambda b, x: b.relu_grad(floats(b, 5), x),
    "add_grad: .*dout of shape": lambda b, x: b.elementwise_add_grad(floats(b, 5), x, x),
    "add_grad: .*broadcast": lambda b, x: b.elementwise_add_grad(x, x, floats(b, 3)),
    "norm_grad: .*dy of shape": lambda b, x: b.batch_norm_grad(floats(b), x, *[floats(b, 3)] * 3),
    r"norm_grad: .*float32\[3\]": lambda b, x: b.batch_norm_grad(x, x, *[floats(b, 5)] * 3),
    r"batch_norm: .*float32\[3\]": lambda b, x: b.batchnorm(x, *[b.constant([1.0] * 3)] * 4),
    "layer_norm: .*a 0-D one": lambda b, x: b.layer_norm(floats(b)),
    "norm_grad: .*data_layout": lambda b, x: b.batch_norm_grad(*[x] * 5, 0.1, "CHWN"),
}


@pytest.mark.cpu_only
@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_arguments(message):
    b = NetBuilder()
    with pytest.raises(cinn.Error, match=message):
        BAD_CALLS[message](b, floats(b, 2, 3, 4, 5))
