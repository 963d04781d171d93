"""The cases: a pattern, its inputs and its other arguments."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from benchmarks.workloads import Input, Workload, normal, uniform

F16, F32, F64 = "float16", "float32", "float64"
TOLERANCES = {F16: 4e-3, F64: 1e-10}


@dataclass(frozen=True)
class Case:
    pattern: str
    inputs: list[Input]
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        shapes = dict.fromkeys("x".join(map(str, x.shape)) for x in self.inputs[:2])
        options = [f"{name}={value}".replace(" ", "") for name, value in self.options.items()]
        return " ".join([self.pattern, *shapes, *options, self.inputs[0].dtype])

    @property
    def workload(self) -> Workload:
        return Workload(self.inputs, TOLERANCES.get(self.inputs[0].dtype, Workload.tolerance))


def _case(pattern: str, *inputs: Input, **options: Any) -> Case:
    return Case(pattern, list(inputs), options)


def _integers(end: int, *shape: int, dtype: str = "int64") -> Input:
    return Input(shape, dtype, lambda rng: rng.integers(0, end, shape))


def _pointwise() -> Iterator[Case]:
    for size, dtype in [(1001, F32), (100_003, F32), (8_000_000, F32), (2_000_000, F64)]:
        yield _case("axpy", *[normal(size, dtype=dtype)] * 2)
    yield _case("axpy", *[normal(4_000_000, dtype=F16)] * 2)
    for size, dtype in [(50_000, F32), (4_000_000, F32), (500_001, F64)]:
        yield _case("polynomial", normal(size, dtype=dtype))
        yield _case("gaussian", normal(size, dtype=dtype))
    for rows, length in [(500_000, 3), (30_000, 17), (512, 1000)]:
        yield _case("scale_shift_relu", normal(rows, length), *[normal(length)] * 2)
    yield _case("scale_shift_relu", normal(16, 256, 7, 7), *[normal(256, 1, 1)] * 2)
    yield _case("leaky_clip", normal(1000, 999))
    for dtype in (F32, F64):
        x, positive = normal(1_000_000, dtype=dtype), uniform(0.01, 1, 1_000_000, dtype=dtype)
        yield _case("softplus", x)
        yield _case("damped_wave", x, positive)
        yield _case("polar", x, x)
        yield _case("gamma_curve", positive)
    for dtype in ("int32", "int64"):
        yield _case("hash_mix", *[_integers(2**20, 1_000_000, dtype=dtype)] * 2)
    pixels = _integers(256, 1080, 1920, 3, dtype="uint8")
    yield _case("normalize_pixels", pixels, *[uniform(0.2, 0.5, 3)] * 2)


def _norms() -> Iterator[Case]:
    rows = [(300_000, 3), (100_000, 10), (20_000, 49), (64, 128), (4096, 1000), (40, 100_000)]
    for shape in rows:
        yield _case("softmax", normal(*shape), axis=-1)
        yield _case("layer_norm", normal(*shape), *[normal(shape[1])] * 2)
    for dtype in (F16, F64):
        yield _case("softmax", normal(2048, 512, dtype=dtype), axis=-1)
        yield _case("layer_norm", normal(2048, 768, dtype=dtype), *[normal(768, dtype=dtype)] * 2)
    yield _case("softmax", normal(1, 50_257), axis=-1)
    yield _case("softmax", normal(2000, 1000), axis=0)
    yield _case("softmax", normal(100_000, 8), axis=0)
    yield _case("softmax", normal(4, 21, 128, 128), axis=1)
    for shape in [(50_000, 10), (128, 50_257)]:
        yield _case("log_softmax", normal(*shape), axis=-1)
    yield _case("softmax_grad", uniform(0, 1, 8192, 197), normal(8192, 197))
    for count, length in [(1, 4096), (2048, 4096), (65_536, 64)]:
        yield _case("rms_norm", normal(count, length), normal(length))
    yield _case("group_norm", normal(2, 320, 64, 64), groups=32)
    yield _case("standardize", normal(200_000, 13, dtype=F64), axis=0)
    yield _case("standardize", normal(4096, 1024), axis=0)
    yield _case("standardize", normal(32, 64, 28, 28), axis=(0, 2, 3))
    yield _case("standardize", normal(8, 96, 56, 56), axis=1)
    yield _case("unit_vectors", normal(500_000, 3), axis=-1)
    yield _case("unit_vectors", normal(10_000, 384), axis=-1)
    yield _case("min_max_scale", normal(100_000, 30), axis=0)


def _reductions() -> Iterator[Case]:
    for shape in [(1_000_000, 3), (100_000, 31), (300, 300), (4001, 4001), (16, 100_000)]:
        for axis in (0, 1):
            yield _case("sum", normal(*shape), axis=axis)
    for size, dtype in [(10_000, F32), (16_000_000, F32), (1_000_001, F64)]:
        yield _case("sum", uniform(0, 1, size, dtype=dtype), axis=None)
    yield _case("sum", normal(2000, 1000, dtype=F64), axis=0)
    yield _case("sum", normal(4096, 1024, dtype=F16), axis=1)
    yield _case("sum", normal(64, 100, 300), axis=1)
    yield _case("sum", normal(32, 512, 7, 7), axis=(2, 3))
    yield _case("sum", normal(64, 128, 14, 14), axis=(0, 2, 3))
    yield _case("sum", _integers(1000, 2000, 1000), axis=1)
    yield _case("max", normal(2_000_000), axis=None)
    yield _case("max", _integers(256, 4000, 4000, dtype="uint8"), axis=1)
    for shape, axis in [((200_000, 10), 1), ((2000, 1000), 1), ((2000, 1000), 0)]:
        yield _case("max", normal(*shape), axis=axis)
        yield _case("argmax", normal(*shape), axis=axis)
        yield _case("variance", normal(*shape), axis=axis)
    yield _case("argmax", normal(8, 100_000), axis=1)
    yield _case("variance", normal(8_000_000, dtype=F64), axis=None)
    yield _case("dots", *[normal(400_000, 4)] * 2, axis=1)
    yield _case("dots", *[normal(2048, 768)] * 2, axis=0)
    yield _case("count_above", normal(2000, 2000), axis=1)


def _pairwise() -> Iterator[Case]:
    for rows, columns, depth, dtype in [
        (2000, 2000, 3, F32),
        (1000, 500, 16, F32),
        (300, 300, 128, F32),
        (1001, 999, 2, F64),
    ]:
        yield _case("distances", *[normal(n, depth, dtype=dtype) for n in (rows, columns)])
    yield _case("manhattan", normal(500, 64), normal(500, 64))
    yield _case("manhattan", normal(20_000, 50), normal(10, 50))
    yield _case("nearest", normal(4096, 3), normal(1024, 3))
    yield _case("nearest", normal(20_000, 32), normal(16, 32))
    yield _case("kernel_density", normal(2000, 2), normal(2000, 2))
    yield _case("kernel_density", normal(500, 8, dtype=F64), normal(1000, 8, dtype=F64))


def _stencils() -> Iterator[Case]:
    yield _case("smooth_rows", normal(4_000_000))
    yield _case("smooth_rows", normal(100_000, 12))
    for side, dtype in [(130, F32), (3000, F32), (1001, F64)]:
        yield _case("laplace_2d", normal(side, side, dtype=dtype))
    for side, dtype in [(34, F64), (160, F32)]:
        yield _case("laplace_3d", normal(side, side, side, dtype=dtype))
    for side, dtype in [(256, F64), (2048, F32)]:
        yield _case("periodic_laplace", normal(side, side, dtype=dtype))
    yield _case("sobel", normal(1080, 1920))
    yield _case("halve_image", normal(2048, 2048))
    yield _case("halve_image", normal(1080, 1920, 3))


def _layouts() -> Iterator[Case]:
    for x in [
        normal(256, 256),
        normal(3001, 2999),
        normal(1024, 1024, dtype=F64),
        normal(2048, 2048, dtype=F16),
        normal(500_000, 3),
        normal(4, 500_000),
    ]:
        yield _case("permute", x, axes=(1, 0))
    yield _case("permute", normal(8, 64, 56, 56), axes=(0, 2, 3, 1))
    yield _case("permute", normal(8, 512, 12, 64), axes=(0, 2, 1, 3))
    yield _case("permute", _integers(256, 1080, 1920, 3, dtype="uint8"), axes=(2, 0, 1))
    yield _case("join", normal(2000, 500), normal(3000, 500), axis=0)
    yield _case("join", normal(200_000, 3), normal(200_000, 4), axis=1)
    yield _case("join", normal(4096, 300), normal(4096, 77), axis=1)
    yield _case("interleave", *[normal(1_000_000)] * 2)
    yield _case("embed", normal(30_000, 384), _integers(30_000, 16, 256), normal(256, 384))


def _gates() -> Iterator[Case]:
    for shape, dtype in [((1, 11_008), F32), ((512, 4096), F32), ((512, 4096), F16)]:
        yield _case("swiglu", *[normal(*shape, dtype=dtype)] * 2)
    for shape in [(1024, 2560), (50_000, 20)]:
        yield _case("geglu", normal(*shape))
    for dtype in (F32, F64):
        yield _case("sigmoid", normal(1_000_000, dtype=dtype))
    yield _case("gelu", normal(197, 3072))
    yield _case("mish", normal(1_000_000))
    for batch, size in [(1, 256), (256, 650)]:
        yield _case("lstm_cell", normal(batch, 4 * size), normal(batch, size))


def _losses() -> Iterator[Case]:
    for size, dtype in [(20_000, F32), (8_000_000, F32), (1_000_000, F64)]:
        yield _case("squared_error", *[normal(size, dtype=dtype)] * 2)
    yield _case("huber", *[normal(100_000, 4)] * 2)
    yield _case("logistic_loss", normal(1_000_000), uniform(0, 1, 1_000_000))
    for rows, classes in [(60_000, 10), (256, 1000), (128, 50_257)]:
        yield _case("cross_entropy", normal(rows, classes), _integers(classes, rows))
    for shape in [(100_000, 7), (1000, 1000)]:
        yield _case("divergence", *[uniform(0.01, 1, *shape)] * 2)
    yield _case("cosine", *[normal(8192, 300)] * 2)


def _held_out() -> Iterator[Case]:
    """These were chosen before the kernels were last tuned, to show what other programs get."""
    yield _case("exact_gelu", normal(384, 1536))
    yield _case("exact_gelu", normal(300_001, dtype=F64))
    yield _case("elu", normal(32, 48, 35, 35))
    yield _case("hard_swish", normal(8, 72, 56, 56))
    yield _case("soft_cap", normal(16, 128_256))
    yield _case("sigmoid_grad", *[normal(777, 1111)] * 2)
    yield _case("box_muller", *[uniform(1e-6, 1, 500_000)] * 2)
    for dtype in (F32, F64):
        yield _case("call_price", *[uniform(0.5, 2, 400_000, dtype=dtype)] * 2)
    yield _case("decibels", *[normal(3000, 257)] * 2)
    yield _case("power_law", uniform(0.1, 4, 5000, 101), uniform(-2, 2, 101))
    yield _case("momentum_step", *[normal(2_359_296)] * 3)
    yield _case("blend", *[uniform(0, 1, 720, 1280, 3)] * 2, uniform(0, 1, 720, 1280, 1))
    yield _case("gru_cell", *[normal(128, 1500)] * 2, normal(128, 500))
    yield _case("instance_norm", normal(4, 64, 75, 75))
    yield _case("residual_rms_norm", *[normal(700, 2304)] * 2, normal(2304))
    yield _case("layer_norm", normal(6000, 333), *[normal(333)] * 2)
    yield _case("layer_norm", normal(25_088, 96), *[normal(96)] * 2)
    yield _case("biased_softmax", normal(64, 6, 49, 49), normal(6, 49, 49))
    yield _case("biased_softmax", normal(12, 577, 577), normal(577))
    yield _case("row_shares", uniform(0, 1, 40_000, 21, dtype=F64))
    yield _case("clip_by_norm", normal(1024, 3000))
    yield _case("scale_by_peak", normal(1500, 1280))
    yield _case("log_sum_exp", normal(100_000, 5, dtype=F64), axis=1)
    yield _case("log_sum_exp", normal(1500, 1001), axis=0)
    yield _case("entropy", uniform(1e-4, 1, 10_000, 127))
    yield _case("kurtosis", normal(50_000, 24, dtype=F64), axis=0)
    yield _case("kurtosis", normal(300, 4410), axis=1)
    yield _case("masked_mean", normal(32, 200, 384), uniform(0, 1, 32, 200, 1))
    for size, dtype in [(2_000_000, F32), (250_000, F64)]:
        yield _case("margin_loss", normal(size, dtype=dtype), uniform(-1, 1, size, dtype=dtype))
    yield _case("focal_loss", *[uniform(0.01, 0.99, 8400, 80)] * 2)
    rows, spreads = normal(30_000, 39), uniform(0.5, 2, 39)
    yield _case("normal_likelihood", rows, normal(39), spreads)
    yield _case("triplet_loss", *[normal(4096, 128)] * 3)
    yield _case("total_variation", normal(1200, 1600))
    yield _case("box_overlaps", uniform(0.1, 1, 3000, 4), uniform(0.1, 1, 300, 4))
    points, sources = normal(1500, 3, dtype=F64), normal(700, 3, dtype=F64)
    yield _case("potential", points, sources, uniform(0, 1, 700, dtype=F64))
    yield _case("upwind_step", *[normal(900, 1203, dtype=F64)] * 2)
    yield _case("luminance", uniform(0, 1, 1080, 1920, 3))
    yield _case("pixel_shuffle", normal(48, 180, 320))


FAMILIES = {
    "pointwise": list(_pointwise()),
    "norms": list(_norms()),
    "reductions": list(_reductions()),
    "pairwise": list(_pairwise()),
    "stencils": list(_stencils()),
    "layouts": list(_layouts()),
    "gates": list(_gates()),
    "losses": list(_losses()),
    "held_out": list(_held_out()),
}
CASES = {case.name: case for cases in FAMILIES.values() for case in cases}
