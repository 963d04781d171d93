"""No rewrite makes an infinity or a NaN where the plain order gives a finite value."""

import numpy as np
import pytest

import cinn
from support.compare import assert_same, assert_within
from support.convolution import Convolution
from support.dtypes import FLOATS, sample, widen
from support.programs import PIPELINES, compiled, kernel_ops, modelled_in_float64, run

pytestmark = pytest.mark.usefixtures("target")

LOWEST = np.finfo("float32").min
FACTORS = {
    "zero_first": np.arange(100),
    "balanced": [100, 0.01] * 1000,
    "underflow_first": [1e-4] * 100 + [1e4] * 300,
    "few": [0, 6e4, 6e4, 6e4, 6e4, 6e4, 6e4, 6e4],
}


def running_product(x, axis):
    with np.errstate(all="ignore"):
        return np.multiply.accumulate(widen(x), axis).astype(x.dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("factors", FACTORS.values(), ids=FACTORS)
def test_products_keep_their_order(factors, dtype):
    x = np.array(factors).astype(dtype)
    total, running = run(lambda b, x: [b.reduce_prod(x), b._op("cumprod", x)], x)
    assert_same(running, running_product(x, 0))
    assert_same(total, running[-1:])
    assert np.isfinite(total).all()


@pytest.mark.parametrize("passes", [*PIPELINES.values(), ["OpFusionPass"]])
@pytest.mark.parametrize("shape", [[19, 30, 21], ["a", "b", "c"]])
@pytest.mark.parametrize("axes", [[0], [1], [2], [0, 1], [0, 2]])
def test_products_along_any_axes(axes, shape, passes, rng):
    x = np.exp(sample(rng, (19, 30, 21)))
    rows = np.moveaxis(x, axes, range(len(axes)))
    want = running_product(rows.reshape(-1, *rows.shape[len(axes) :]), 0)[-1]
    assert_same(run(lambda b, x: b.reduce_prod(x, axes), x, shapes=[shape], passes=passes)[0], want)


def test_a_product_of_nothing_on_a_symbolic_axis():
    x = np.ones((3, 0), "float32")
    products = run(lambda b, x: [b.reduce_prod(x, [d]) for d in (0, 1)], x, shapes=[["m", "n"]])
    assert [product.tolist() for product in products] == [[], [1, 1, 1]]


@pytest.mark.cpu_only
def test_products_through_jit():
    product = cinn.jit(lambda x: x.prod())
    for factors in FACTORS.values():
        assert_same(np.asarray(product(np.float32(factors))), np.float32(factors).prod())


@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2), (2, 3), (4, 1)])
@pytest.mark.parametrize("infinite", ["x", "w"])
@pytest.mark.parametrize("channels", [1, 3])
def test_an_infinity_reaches_only_its_window_of_a_transposed_convolution(
    stride, dilation, infinite, channels
):
    x, w = np.ones((1, channels, 5), "float32"), np.ones((channels, 2, 3), "float32")
    {"x": x, "w": w}[infinite][0, 0, 0] = np.inf
    shape = [1, 2, 4 * stride + 2 * dilation + 1]
    with np.errstate(invalid="ignore"):
        want = Convolution([stride], [0], [0], [dilation]).backward_data(w, x, shape)
    (got,) = run(lambda b, x, w: b.conv2d_transpose(x, w, [stride], [0], [dilation]), x, w)
    assert_same(got, want)


@pytest.mark.parametrize("is_fed", [False, True])
@pytest.mark.parametrize("scale", [1e-3, 0.1])
def test_the_lowest_float_in_a_convolution_by_winograd(scale, is_fed, rng, target):
    x, w = sample(rng, (1, 64, 28, 28)), sample(rng, (64, 64, 3, 3)) * np.float32(scale)
    x[0, 3, ::2, ::3] = LOWEST

    def function(b, x, fed):
        return b.conv2d(x, fed if is_fed else b.constant(w), [1, 1], [1, 1])

    executable = compiled(function, x, w)
    assert target == "cuda" or "conv2d" not in kernel_ops(executable)
    (want,) = modelled_in_float64(function, x, w)
    assert np.abs(want).max() < -LOWEST
    assert_within(executable(x, w)[0], want, 1e-5 * scale * -float(LOWEST))


@pytest.mark.parametrize("is_fed", [False, True])
@pytest.mark.parametrize("padding", [0, 1])
def test_infinities_and_nans_in_a_convolution_by_winograd(padding, is_fed, rng, target):
    x, w = sample(rng, (2, 32, 19, 20)), sample(rng, (40, 32, 3, 3))
    w[::3, :, 1] = 0
    images = [x.copy() for _ in range(6)]
    images[0][0, 0, 0, 0], images[1][1, 31, -1, -1], images[2][0, 5, 7, 8] = np.inf, -np.inf, np.nan
    images[3][1, 2, 4, 4:7] = [np.inf, np.inf, -np.inf]
    images[4][rng.random(x.shape) < 0.002] = -np.inf
    filters = [w, w.copy()]
    filters[1][[3, 4, 5], 6, [0, 1, 2], 2] = [np.inf, -np.inf, np.nan]
    plain = Convolution([1, 1], [padding] * 2, [padding] * 2, [1, 1])
    for w in filters:

        def function(b, x, fed, w=w):
            y = b.conv2d(x, fed if is_fed else b.constant(w), [1, 1], [padding] * 2)
            return y, b.relu(y)

        shapes = [x.shape if is_fed else ["n", *x.shape[1:]], w.shape]
        executable = compiled(function, x, w, shapes=shapes)
        assert target == "cuda" or "conv2d" not in kernel_ops(executable)
        for image in images:
            with np.errstate(invalid="ignore"):
                want = plain.forward(image.astype("float64"), w.astype("float64"))
            for got, wanted in zip(executable(image, w), [want, np.maximum(want, 0)], strict=True):
                np.testing.assert_allclose(got, wanted, 1e-4, 1e-4)


def test_a_folded_batch_norm_does_not_enlarge_terms_that_cancel():
    x = np.float32([[2.0**127, -(2.0**127), 0], [1, 2, 3]])

    def function(b, x):
        scale, bias, mean, variance = (b.constant(np.float32([v, v])) for v in (8, 1, 0, 1))
        y = b.matmul(x, b.constant(np.ones((3, 2), "float32")))
        return b.batchnorm(y, scale, bias, mean, variance, 0.0, data_layout="NHWC")[0]

    assert_same(run(function, x)[0], np.float32([[1, 1], [49, 49]]))
