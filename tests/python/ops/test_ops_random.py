"""Random ops against a generator in NumPy, their distributions, and the seeds."""

import math
import os

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder, Program
from support.compare import assert_same, assert_within
from support.dtypes import FLOATS, INTEGERS
from support.philox import SEED, WORD, integers, philox, words
from support.programs import PIPELINES, build, compile_program, compiled, run

pytestmark = pytest.mark.usefixtures("target")


@pytest.fixture(autouse=True)
def no_global_seed():
    yield
    cinn.runtime.clear_seed()


@pytest.mark.cpu_only
def test_the_reference_gives_the_published_answers():
    assert philox([0] * 4, [0] * 2) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert philox([WORD] * 4, [WORD] * 2) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]


RANGES = [(dtype, int(np.iinfo(dtype).min), int(np.iinfo(dtype).max) + 1) for dtype in INTEGERS]


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        *[each for each in RANGES if each[0] != "uint64"],
        ("uint64", 5, 2**64 - 1),
        ("int64", -(2**62), 2**62 + 12345),
        ("int32", -3, 8),
        ("int8", 7, 8),
    ],
)
def test_randint(dtype, low, high):
    (got,) = run(lambda b: b.randint([3, 5, 7], low, high, SEED, dtype))
    assert_same(got, integers([3, 5, 7], low, high).astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_uniform_and_gaussian(dtype):
    uniform, gaussian = run(
        lambda b: [
            b.uniform_random([9, 11], 0, 1, SEED, dtype),
            b.gaussian_random([9, 11], 3, 0.5, SEED, dtype),
        ]
    )
    digits = np.finfo(dtype).nmant + 1
    high, low, _, _ = words([9, 11])
    assert_same(uniform, (((high << 32 | low) >> 64 - digits) / 2**digits).astype(dtype))
    a, b, c, d = [word.astype("float64") / 2**32 for word in words([9, 11], draw=1)]
    want = 3 + 0.5 * np.sqrt(-2 * np.log(a + (b + 2**-33) / 2**32)) * np.cos(
        np.pi * (c + d / 2**32)
    )
    assert_within(gaussian, want, 30 * np.finfo(dtype).eps)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", FLOATS)
def test_distributions(dtype):
    count = 40_000
    uniform, gaussian = run(
        lambda b: [
            b.uniform_random([count], -2, 6, 1, dtype),
            b.gaussian_random([count], -1, 2, 1, dtype),
        ]
    )
    assert uniform.dtype == gaussian.dtype == dtype
    normal = (gaussian.astype("float64") + 1) / 2
    shares = [
        (uniform.astype("float64") + 2) / 8,
        (1 + np.vectorize(math.erf)(normal / 2**0.5)) / 2,
    ]
    for share in shares:
        # Kolmogorov and Smirnov's test at about 0.1%.
        assert abs(np.sort(share) - np.arange(count) / count).max() < 2 / count**0.5
        assert abs(np.corrcoef(share[1:], share[:-1])[0, 1]) < 4 / count**0.5
    assert abs(np.corrcoef(*shares)[0, 1]) < 4 / count**0.5


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("bfloat16", 0, 1),
        ("float16", -1, 0),
        ("float16", 0.1, 0.101),
        ("float32", 2**24, 2**24 + 4),
        ("float32", -3e38, 3e38),
        ("float64", -1.7e308, 1.7e308),
    ],
)
def test_rounding_leaves_uniform_in_its_range(dtype, low, high):
    (got,) = run(lambda b: b.uniform_random([9000], low, high, 2, dtype))
    assert low <= float(got.min()) < float(got.max()) < high


@pytest.mark.parametrize(("count", "step"), [(4, 5), (100, 0)])
def test_the_diagonal_of_uniform(count, step):
    (got,) = run(lambda b: b.uniform_random([6, 5], 2, 2, 1, "float32", count, step, 9))
    want = np.full(30, 2, "float32")
    want[: count * (step + 1) : step + 1] = 9
    assert_same(got, want.reshape(6, 5))


@pytest.mark.cpu_only
@pytest.mark.parametrize("passes", PIPELINES.values(), ids=PIPELINES)
def test_draws_are_neither_merged_nor_changed_by_fusion(passes, set_num_threads):
    def function(b):
        _, x, y = [b.randint([70, 90], 0, 1000, SEED) for _ in range(3)]
        return [b.transpose(x, [1, 0]), b.reduce_sum(b.subtract(x, y), [0]), b.sort(y, 1)]

    set_num_threads(3)
    x, y = [integers([70, 90], 0, 1000, draw).astype("int64") for draw in (1, 2)]
    wanted = [x.T, (x - y).sum(0), np.sort(y)]
    for got, want in zip(run(function, passes=passes), wanted, strict=True):
        assert_same(got, want)


@pytest.mark.cpu_only
def test_text_keeps_draws_apart():
    program, outputs = build(lambda b: [b.randint([], 0, 2**62, SEED) for _ in range(2)])
    results = compile_program(Program.parse(str(program)), outputs)()
    assert [x.item() for x in results] == [integers([1], 0, 2**62, draw)[0] for draw in (0, 1)]


def test_calls_draw_anew_from_the_global_seed():
    def function(b, x):
        noise = [b.uniform_random(x.shape()) for _ in range(2)]
        return [b.add(x, noise[0]), b.transpose(noise[0], [1, 0]), noise[1]]

    executable = compiled(function, np.float32(0), shapes=[["n", 8]])

    def draw():
        first, transposed, second = executable(np.zeros([5, 8], "float32"))
        assert_same(transposed, first.T)
        assert not np.any(first == second)
        return first.tobytes()

    assert cinn.runtime.seed(7) == cinn.runtime.seed() == 7
    seeded = [draw(), draw()]
    cinn.runtime.seed(7)
    with pytest.raises(ValueError, match=r"got float32\[5, 9\], where n = 5 \("):
        executable(np.zeros([5, 9], "float32"))
    assert [draw(), draw()] == seeded
    cinn.runtime.seed(2**64 - 1)
    other = draw()
    assert cinn.runtime.clear_seed() == 2**64 - 1
    assert cinn.runtime.seed() == 0
    assert len({*seeded, other, draw(), draw()}) == 5


def test_the_global_seed_gives_the_same_numbers_on_each_target(llvm):
    program, outputs = build(lambda b: b.randint([33], 0, 2**60))
    results = []
    for executable in cinn.compile(program, outputs), compile_program(program, outputs):
        cinn.runtime.seed(3)
        results += executable()
    assert_same(*results)


@pytest.mark.cpu_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_draws_other_numbers():
    executable = compiled(lambda b: b.randint([2], 0, 2**62))
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writer, executable()[0].tobytes())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        theirs = np.frombuffer(pipe.read(), "int64")
    os.waitpid(child, 0)
    assert np.all(executable()[0] != theirs)


@pytest.mark.cpu_only
def test_the_cudnn_switch_is_accepted():
    assert cinn.runtime.set_cinn_cudnn_deterministic(state=False) is None


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda b: b.randint([2]), "randint: expected max > min, got min 0 and max 0"),
        (lambda b: b.randint([2], 0, 129, 0, "int8"), "randint: expected a range that fits int8"),
        (lambda b: b.randint([2], -1, 1, 0, "uint8"), "randint: expected a range that fits uint8"),
        (lambda b: b.randint([2], 0, 2.5), "randint: expected whole numbers"),
        (lambda b: b.randint([2], 0, 2, 0, "float32"), "randint: expected an integer dtype"),
        (lambda b: b.uniform_random([2], 1, 0), "uniform_random: expected min <= max"),
        (lambda b: b.uniform_random([2], 0, 1e5, 0, "float16"), "both finite in float16"),
        (lambda b: b.uniform_random([2], diag_step=-1), "a diag_step of 0 or more, got 0 and -1"),
        (lambda b: b.gaussian_random([2], std=-1), "gaussian_random: expected a std of 0 or more"),
        (lambda b: b.gaussian_random([2], dtype="int32"), "expected a floating-point dtype"),
        (lambda b: cinn.runtime.seed(-1), r"seed: expected a number in \[0, 2\*\*64\), got -1"),
        (lambda b: cinn.runtime.seed("1"), "seed: expected an int, got str"),
    ],
)
def test_bad_arguments(function, message):
    with pytest.raises(cinn.Error, match=message):
        function(NetBuilder())
