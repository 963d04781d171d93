"""What the default pipeline makes one kernel, and what it says about the rest."""

import numpy as np
import pytest

from support.compare import assert_same
from support.dtypes import FLOATS, sample, widen
from support.layers import SPELLINGS, layer_norm, rms_norm
from support.programs import PIPELINES, check, check_close, compile_program, compiled
from support.random_steps import random_program

pytestmark = pytest.mark.usefixtures("target")


def assert_one_kernel(executable):
    assert len(executable.kernels) == 1, str(executable.explain())


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((64, 300), 1), ((300, 64), 0), ((4, 6, 9, 50), 3), ((4, 60, 90), 1), ((5000,), 0)],
    ids=str,
)
@pytest.mark.parametrize("layer", SPELLINGS)
def test_one_kernel_however_it_is_spelled(layer, shape, axis, rng):
    assert_one_kernel(check_close(lambda b, x: layer(b, x, axis), sample(rng, shape)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_masked_softmax_is_one_kernel(dtype, rng):
    def function(b, x, keep):
        return b.softmax(
            b.select(keep, b.scale(x, 0.125), b.fill_constant([1], -np.inf, dtype=dtype))
        )

    keep = sample(rng, (2, 1, 1, 70), "bool")
    assert_one_kernel(check_close(function, sample(rng, (2, 3, 70, 70), dtype), keep))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("norm", [layer_norm, rms_norm])
def test_residual_norm_with_weights_is_one_kernel(norm, dtype, rng):
    def function(b, x, residual, weight, bias):
        total = b.add(b.cast(x, "float32"), b.cast(residual, "float32"))
        return [b.cast(b.add(b.multiply(norm(b, total, -1), weight), bias), dtype), total]

    arrays = [*sample(rng, (2, 4, 33, 768), dtype), *sample(rng, (2, 768))]
    executable = compiled(function, *arrays)
    total = widen(arrays[0]) + widen(arrays[1])
    centered = total.astype("float64") - total.mean(-1, "float64", keepdims=True) * (
        norm is layer_norm
    )
    want = centered / np.sqrt((centered**2).mean(-1, keepdims=True) + 1e-5) * arrays[2] + arrays[3]
    normalised, kept = executable(*arrays)
    np.testing.assert_allclose(
        widen(normalised), want, rtol=1e-5 if dtype == "float32" else 2**-8, atol=1e-5
    )
    assert_same(kept, total)
    assert_one_kernel(executable)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_training_batch_norm_is_one_kernel(layout, dtype, rng):
    x = (sample(rng, (8, 24, 14, 24)) + 1).astype(dtype)

    def function(b, *xs):
        y, *statistics = b.batchnorm(*xs, data_layout=layout, is_test=False)
        return [b.relu(y), *statistics]

    assert_one_kernel(check_close(function, x, *sample(rng, (4, 24), widen(x).dtype.name)))


@pytest.mark.parametrize("spelling", ["kept axes", "aligned axis", "reshaped", "axis by axis"])
def test_batch_norm_by_hand_is_one_kernel(spelling, rng):
    def mean(b, x):
        if spelling == "kept axes":
            total = b.reduce_sum(x, [0, 2, 3], True)
        elif spelling == "aligned axis":
            total = b.broadcast_to(b.reduce_sum(x, [0, 2, 3]), [8, 24, 14, 14], [1])
        elif spelling == "reshaped":
            total = b.reshape(b.reduce_sum(b.reshape(x, [8, 24, -1]), [0, 2]), [1, 24, 1, 1])
        else:
            total = b.reduce_sum(b.reduce_sum(x, [2, 3], True), [0], True)
        return b.scale(total, 1 / (8 * 14 * 14))

    def function(b, x, weight):
        centered = b.subtract(x, mean(b, x))
        deviation = b.sqrt(b.scale(mean(b, b.multiply(centered, centered)), 1.0, 1e-5))
        return b.multiply(b.divide(centered, deviation), weight, 1)

    assert_one_kernel(check_close(function, sample(rng, (8, 24, 14, 14)), sample(rng, 24)))


def test_row_and_column_sums_of_one_input_are_one_kernel(rng):
    def function(b, x, y):
        return [b.reduce_sum(b.add(x, y), [axis]) for axis in (0, 1)]

    assert_one_kernel(check(function, *sample(rng, (2, 1024, 1024), "int32")))


def widest_of_a_broadcast(out_shape, fetch_cast=False):
    def function(b, x):
        half = b.cast(x, "float16")
        widest = b.reduce_max(b.cast(b.broadcast_to(half, out_shape, [0, 1, 2, 3]), "float32"), [3])
        return [half, widest] if fetch_cast else [widest]

    return function


@pytest.mark.parametrize("fetch_cast", [False, True])
@pytest.mark.parametrize("pipeline", PIPELINES)
def test_maximum_of_a_broadcast(pipeline, fetch_cast, rng):
    function = widest_of_a_broadcast([6, 5, 40, 100], fetch_cast)
    executable = check(function, sample(rng, (6, 1, 1, 100)), passes=PIPELINES[pipeline])
    most = {"default": 1 + fetch_cast, "cautious": 1 + fetch_cast, "unfused": 4}
    assert len(executable.kernels) <= most[pipeline]


def test_no_work_for_axes_that_a_value_does_not_depend_on(rng):
    """Visiting each of these 2**43 elements would take hours."""
    x = sample(rng, (2, 1, 1, 2**21))
    (got,) = compiled(widest_of_a_broadcast([2, 2**10, 2**11, 2**21]), x)(x)
    assert_same(got, np.broadcast_to(x.astype("float16").astype("float32").max(3), got.shape))


def test_report_names_ops_and_their_code(target, rng):
    executable = check_close(lambda b, x: b.reduce_sum(b.exp(x), [1]), sample(rng, (40, 64)))
    (kernel,) = executable.kernels
    assert list(kernel.ops) == ["exp", "reduce_sum"]
    assert {"cpu": " x float>", "cuda": "__global__"}[target] in kernel.source
    assert kernel.name in str(executable.explain())
    assert not executable.explain().boundaries


@pytest.mark.sampled(25)
@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("seed", range(3000, 3040))
def test_every_boundary_has_a_reason(seed, pipeline):
    generated = random_program(seed)
    outputs = [value.variable for value in generated.outputs()]
    report = compile_program(generated.builder.build(), outputs, PIPELINES[pipeline]).explain()
    explained = {frozenset([b.first, b.second]): b.reason for b in report.boundaries}
    neighbours = {
        frozenset([writer.name, reader.name])
        for writer in report.kernels
        for reader in report.kernels
        if writer.name != reader.name and set(writer.writes) & set(reader.reads)
    }
    assert neighbours <= explained.keys()
    for reason in explained.values():
        assert len(reason.split()) > 2
        assert reason in str(report)
