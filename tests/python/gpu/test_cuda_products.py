"""Which products are generated as tiles on a GPU, their values there, and their registers."""

import re
from dataclasses import dataclass

import numpy as np
import pytest

import cinn
from support.compare import assert_close, assert_same
from support.convolution import Convolution
from support.device_arrays import DeviceArray
from support.dtypes import is_float, sample
from support.programs import build

pytestmark = pytest.mark.usefixtures("cuda")


@dataclass
class Case:
    function: object
    reference: object
    shapes: list
    schedule: str  # A regular expression, for sm_90.
    dtype: str = "float32"

    def compile(self, architecture=None, shapes=None):
        target = cinn.DefaultNVGPUTarget()
        target.features = [architecture] if architecture else []
        scalars = [np.zeros((), self.dtype)] * len(self.shapes)
        return cinn.compile(*build(self.function, *scalars, shapes=shapes or self.shapes), target)

    def expect_values(self, executable, rng, shapes=None):
        arrays = [sample(rng, shape, self.dtype) for shape in shapes or self.shapes]
        want = self.reference(*[x.astype("float64") if is_float(x.dtype) else x for x in arrays])
        # Arrays of the exact size, so that an overrun shows.
        out = DeviceArray(np.zeros(want.shape, self.dtype))
        executable(*map(DeviceArray, arrays), out=[out])
        assert_close(out.whole(), want)


def schedule_of(executable):
    return "\n".join(kernel.schedule for kernel in executable.kernels)


def matmul(x, y, schedule, dtype="int32", transposed=False):
    def reference(x, y):
        return x.swapaxes(-1, -2) @ y.swapaxes(-1, -2) if transposed else x @ y

    return Case(
        lambda b, x, y: b.matmul(x, y, transposed, transposed), reference, [x, y], schedule, dtype
    )


def forward(x, w, schedule, dtype="float32", stride=1, padding=0, groups=1):
    loops = Convolution([stride] * 2, [padding] * 2, [padding] * 2, [1, 1], groups)

    def function(b, x, w):
        return b.conv2d(x, w, [stride], [padding], groups=groups)

    return Case(function, loops.forward, [x, w], schedule, dtype)


def gradient(kind, shapes, result, schedule, stride=1):
    loops = Convolution([stride] * 2, [1, 1], [1, 1], [1, 1])
    return Case(
        lambda b, x, y: b.conv(x, y, [stride], [1], conv_type=kind, output_shape=result),
        lambda x, y: getattr(loops, kind)(x, y, result),
        shapes,
        schedule,
    )


PLAIN = Convolution([1, 1], [0, 0], [0, 0], [1, 1])
LAYER = [(2, 5, 9, 10), (20, 5, 3, 3)]


def channels_last(x, w):
    return np.moveaxis(PLAIN.forward(np.moveaxis(x, 3, 1), np.moveaxis(w, 3, 1)), 1, 3)


def tanh_of(function, x, times):
    return x if times == 0 else function(tanh_of(function, x, times - 1))


CASES = {
    "whole_tiles": matmul((64, 32), (32, 128), r"^2 blocks .*\[64, 32\] @ \[32, 128\].*64 by 64"),
    "ragged": matmul((67, 35), (35, 71), "tiles of 64 by 64"),
    "transposed": matmul((35, 67), (20, 35), "tiles of 128 by 32", transposed=True),
    "smallest_tiles": matmul((9, 70), (70, 11), "of 64: .*tiles of 16 by 16"),
    "large_tiles": matmul((265, 70, 3), (265, 3, 40), "265 of .*tiles of 128 by 64"),
    "broadcast_batch": matmul((2, 1, 17, 20), (3, 20, 19), "product"),
    "bytes": matmul((33, 40), (40, 36), "product", "int8"),
    "shorts": matmul((33, 40), (40, 30), "product", "uint16"),
    "longs": matmul((33, 40), (40, 36), "product", "int64"),
    "deep": matmul((9, 1100), (1100, 12), r"in 4 chunks\).*\n.*down a column"),
    "forward": forward(*LAYER, r"\[20, 45\] @ \[45, 112\]"),
    "padded_and_strided": forward(*LAYER, "product", stride=2, padding=1),
    "halves": forward(*LAYER, "product", "float16"),
    "doubles": forward(*LAYER, "product", "float64"),
    "groups": forward((2, 6, 9, 9), (18, 3, 3, 3), r"product\(2 of", groups=2),
    "long_sum": forward((1, 40, 6, 6), (8, 40, 3, 3), r"\[8, 360\]"),
    "channels_last": Case(
        lambda b, x, w: b.conv2d(x, w, data_format="NHWC"),
        channels_last,
        [(2, 9, 10, 5), (20, 3, 3, 5)],
        r"\[112, 45\] @ \[45, 20\]",
    ),
    "epilogue": Case(
        lambda b, x, w, bias: b.relu(b.add(b.conv2d(x, w), bias)),
        lambda x, w, bias: np.maximum(PLAIN.forward(x, w) + bias, 0),
        [*LAYER, (1, 20, 1, 1)],
        r"\A.*product.*\Z",
    ),
    "long_epilogue": Case(
        lambda b, x, w: tanh_of(b.tanh, b.scale(b.conv2d(x, w), 0.125), 12),
        lambda x, w: tanh_of(np.tanh, PLAIN.forward(x, w) / 8, 12),
        LAYER,
        "product.*\n.*loops",
    ),
    "input_gradient": gradient(
        "backward_data", [(12, 5, 3, 3), (2, 12, 5, 5)], [2, 5, 9, 10], "cuBLAS", stride=2
    ),
    "filter_gradient": gradient(
        "backward_filter", [(3, 2, 20, 21), (3, 9, 20, 21)], [9, 2, 3, 3], r"product.*in 4 chunks"
    ),
    "depthwise": forward((2, 8, 20, 20), (8, 1, 3, 3), r"\A(?!.*product)", groups=8),
    "with_a_vector": matmul((70, 90), (90,), r"\A(?!.*product)"),
    "tiny": matmul((8, 8), (8, 8), r"\A(?!.*(product|cuBLAS))", "float32"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_schedule_and_the_values(name, rng):
    case = CASES[name]
    schedule = schedule_of(case.compile("sm_90"))
    assert re.search(case.schedule, schedule), schedule
    case.expect_values(case.compile(), rng)


def test_one_compile_serves_every_size_of_an_integer_product(rng):
    case = matmul(["b", "m", "k"], ["b", "k", "n"], "")
    executable = case.compile()
    assert "product(" in schedule_of(executable)
    for b, m, k, n in [(1, 1, 1, 1), (2, 130, 17, 65), (2, 3, 0, 5), (0, 3, 4, 5), (2, 0, 4, 5)]:
        x, y = sample(rng, (b, m, k), "int32"), sample(rng, (b, k, n), "int32")
        assert_same(np.asarray(executable(x, y)[0]), x @ y)


def test_a_convolution_of_any_image(rng):
    case = forward(["n", 5, "h", "w"], LAYER[1], "", padding=1)
    executable = case.compile()
    assert "product(" in schedule_of(executable)
    for shape in [(1, 5, 1, 1), (3, 5, 11, 9)]:
        case.expect_values(executable, rng, [shape, LAYER[1]])


def test_a_filters_gradient_over_any_batch(rng):
    case = gradient("backward_filter", [["n", 2, 12, 12], ["n", 9, 12, 12]], [9, 2, 3, 3], "")
    executable = case.compile()
    assert "chunks" in schedule_of(executable)
    for n in [1, 9]:
        case.expect_values(executable, rng, [(n, 2, 12, 12), (n, 9, 12, 12)])
    (got,) = executable(*(np.zeros((0, c, 12, 12), "float32") for c in (2, 9)))
    assert_same(np.asarray(got), np.zeros((9, 2, 3, 3), "float32"))


def test_a_long_sum_does_not_drift():
    # A symbolic batch leaves the whole depth to one block. One running sum would be off by 2e-5.
    case = forward(["n", 250, 4, 4], (8, 250, 3, 3), "")
    x, w = np.full((1, 250, 4, 4), 0.3, "float32"), np.ones((8, 250, 3, 3), "float32")
    executable = case.compile()
    assert re.search(r"product\((?!.*chunks)", schedule_of(executable))
    np.testing.assert_allclose(executable(x, w)[0], float(x.flat[0]) * 2250, rtol=4e-6)


def test_an_infinity_reaches_only_its_own_sums():
    x, w = np.ones(LAYER[0], "float32"), np.ones(LAYER[1], "float32")
    x[-1, -1, -1, -1] = w[-1, -1, -1, -1] = np.inf
    assert_same(np.asarray(CASES["forward"].compile()(x, w)[0]), PLAIN.forward(x, w))


IMAGES, FILTERS = (32, 64, 56, 56), (64, 64, 3, 3)
LARGE = {
    "forward": forward(IMAGES, FILTERS, "", padding=1),
    "stem": forward((32, 3, 224, 224), (64, 3, 7, 7), "", stride=2, padding=3),
    "few_filters": forward(IMAGES, (24, 64, 3, 3), "", "bfloat16"),
    "doubles": forward(IMAGES, (16, 64, 3, 3), "", "float64"),
    "symbolic": forward(["n", 64, "h", "w"], FILTERS, ""),
    "input_gradient": gradient("backward_data", [FILTERS, IMAGES], IMAGES, ""),
    "filter_gradient": gradient("backward_filter", [IMAGES, IMAGES], FILTERS, ""),
    "integers": matmul((4096, 4096), (4096, 4096), ""),
    "symbolic_longs": matmul(["m", "k"], ["k", 16], "", "int64"),
}


@pytest.mark.sampled(6)
@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize("architecture", ["sm_80", "sm_90", "sm_100"])
def test_no_product_spills(name, architecture):
    schedule = schedule_of(LARGE[name].compile(architecture))
    assert re.search(r"product\(.* registers$", schedule, re.MULTILINE), schedule
