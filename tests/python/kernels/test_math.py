"""The accuracy of each math function over its whole domain, with and without fused multiply-add."""

import functools

import mpmath
import numpy as np
import pytest

from support.compare import assert_same, assert_ulps, assert_within
from support.dtypes import (
    FLOATS,
    HALVES,
    NUMBERS,
    any_bits,
    edge_values,
    epsilon,
    extended,
    operands,
    sample,
    spacing,
)
from support.elementwise import MATH_BINARY, MATH_UNARY, true_value, ulp_limit
from support.programs import check, compiled, run

pytestmark = pytest.mark.usefixtures("target")

PRECISIONS = ["float32", "float64"]

# Where an implementation is likely to change its method, overflow or underflow.
LANDMARKS = [2.0**k for k in (-28, -27, -13, -12, -2, -1, 0, 1, 2, 13, 15, 16, 17, 20, 23, 25, 28)]
LANDMARKS += [0.3466, 0.7071, 1.4142, 3.92, 5.92, 6, 9.01, 10, 19.06, 20, 87.34, 88.72, 89.42]
LANDMARKS += [103.97, 708.4, 709.78, 710.48, 745.13]


def neighbours(x, reach):
    steps = np.arange(-reach, reach + 1).astype(f"int{8 * x.itemsize}")
    return (x.view(steps.dtype)[:, None] + steps).view(x.dtype).ravel()


def unary_inputs(rng, dtype, count):
    signs = rng.choice([-1, 1], count)
    quarter_turns = np.concatenate(
        [np.arange(1, 200), np.rint(2 ** rng.uniform(7, 30, count // 5))]
    )
    special = np.concatenate([LANDMARKS, quarter_turns * (np.pi / 2)])
    parts = [
        edge_values(dtype),
        any_bits(rng, count, dtype),
        *[rng.uniform(-limit, limit, count) for limit in (1, 4, 110, 750)],
        signs * 2 ** rng.uniform(-30, 30, count),
        signs
        * (1 + rng.uniform(-1, 1, count) * 2 ** rng.uniform(np.log2(epsilon(dtype)), 0, count)),
        rng.choice(LANDMARKS, count) * signs * rng.uniform(0.98, 1.02, count),
        neighbours(np.concatenate([special, -special]).astype(dtype), 2),
    ]
    return [np.concatenate([part.astype(dtype) for part in parts])]


def binary_inputs(rng, dtype, count):
    # Powers that reach every magnitude, from bases near 1 too, where the logarithm must be precise.
    bases = np.exp(rng.choice([-1, 1], count) * 2 ** rng.uniform(-20, 4, count))
    reach = np.log(np.finfo(dtype).max) * 1.2
    pairs = [
        [grid.ravel() for grid in np.meshgrid(edge_values(dtype), edge_values(dtype))],
        (any_bits(rng, count, dtype), any_bits(rng, count, dtype)),
        (sample(rng, count, dtype), sample(rng, count, dtype)),
        (any_bits(rng, count, dtype), sample(rng, count, dtype)),
        (rng.uniform(-9, 9, count), rng.integers(-40, 40, count)),
        (bases, rng.uniform(-reach, reach, count) / np.log(bases)),
    ]
    return [
        np.concatenate([part.astype(dtype) for part in side]) for side in zip(*pairs, strict=True)
    ]


@functools.lru_cache(maxsize=1)  # The true values take longer than the test, and serve every CPU.
def inputs_and_true_values(name, dtype, count):
    if name == "erf":
        count //= 20 if dtype == "float64" else 2
    make = binary_inputs if name in MATH_BINARY else unary_inputs
    arrays = make(np.random.default_rng(0), dtype, count)
    return arrays, true_value(name, *arrays)


@pytest.fixture(
    scope="module",
    params=[(n, d) for n in [*MATH_UNARY, *MATH_BINARY] for d in PRECISIONS],
    ids="-".join,
)
def function_and_dtype(request):
    return request.param


def test_accuracy(function_and_dtype, cpu, full):
    name, dtype = function_and_dtype
    arrays, exact = inputs_and_true_values(name, dtype, 200_000 if full else 10_000)
    (got,) = run(lambda b, *xs: getattr(b, name)(*xs), *arrays)
    assert_ulps(got, exact, ulp_limit(name, dtype), arrays)


@pytest.mark.sampled(24)
@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("name", MATH_UNARY)
def test_every_16_bit_input(name, dtype, cpu):
    x = np.arange(2**16, dtype="uint16").view(dtype)
    (got,) = run(lambda b, x: getattr(b, name)(x), x)
    assert_ulps(got, true_value(name, x), ulp_limit(name, dtype), [x])


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_nearest_to_a_quarter_turn(name, dtype, cpu):
    """Convergents of the continued fraction give the floats that lose most to range reduction."""
    digits = np.finfo(dtype).nmant + 1
    angles = []
    with mpmath.workprec(400):
        for exponent in range(1 - digits, 40):
            rest = mpmath.pi / 2 / mpmath.mpf(2) ** exponent
            before, numerator = 0, 1
            while (following := int(rest) * numerator + before) < 2**digits:
                before, numerator = numerator, following
                rest = 1 / mpmath.frac(rest)
            angles += [before * 2.0**exponent, numerator * 2.0**exponent]
        exact = np.array([np.longdouble(mpmath.nstr(getattr(mpmath, name)(x), 24)) for x in angles])
    x = np.array(angles, dtype)
    assert_ulps(run(lambda b, x: getattr(b, name)(x), x)[0], exact, 3.5, [x])


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_results_that_users_expect_to_be_exact(dtype, cpu):
    exponents = np.arange(-20, 21).astype(dtype)
    whole = np.arange(11).astype(dtype)
    cases = [
        ("exp", [[0]], [1]),
        ("log", [[1]], [0]),
        ("cos", [[0]], [1]),
        ("cosh", [[0]], [1]),
        ("tanh", [[-50, 50]], [-1, 1]),
        ("erf", [[-50, 50]], [-1, 1]),
        ("log2", [2**exponents], exponents),
        ("pow", [np.full(41, 2), exponents], 2**exponents),
        ("pow", [whole, np.full(11, 2)], whole * whole),
    ]
    for name, inputs, want in cases:
        arrays = [np.array(x, dtype) for x in inputs]
        (got,) = run(lambda b, *xs, name=name: getattr(b, name)(*xs), *arrays)
        assert_same(got, np.array(want, dtype), arrays)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_bounded_functions_stay_within_one(dtype, cpu, rng):
    """Otherwise acos(cos(x)) and sqrt(1 - sin(x)**2) would be NaN."""
    peaks = (
        rng.integers(-8, 8, 100_000) * (np.pi / 2)
        + sample(rng, 100_000) * np.sqrt(epsilon(dtype)) * 4
    )
    x = np.concatenate([peaks, rng.uniform(-25, 25, 100_000)]).astype(dtype)
    for result in run(lambda b, x: [b.sin(x), b.cos(x), b.tanh(x), b.erf(x)], x):
        assert np.abs(result).max() == 1


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_float_division_and_rounding_are_exact(dtype, cpu, rng):
    x, y = binary_inputs(rng, dtype, 5000)
    # Nearly whole quotients are where a remainder by way of division goes wrong.
    divisors = sample(rng, 5000, dtype)
    multiples = divisors * np.rint(2 ** rng.uniform(0, 30, 5000)).astype(dtype)
    x, y = np.concatenate([x, neighbours(multiples, 1)]), np.concatenate([y, divisors.repeat(3)])
    check(lambda b, x, y: [b.remainder(x, y), b.floor_divide(x, y), b.round(x), b.sqrt(x)], x, y)


@pytest.mark.sampled(16)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["exp2", "expm1", "log1p", "hypot"])
def test_accuracy_of_ops_that_the_builder_has_no_method_for(name, dtype, cpu, rng, full):
    function = getattr(np, name)
    make = binary_inputs if function.nin == 2 else unary_inputs
    with np.errstate(all="ignore"):
        inputs = make(rng, dtype if dtype in PRECISIONS else "float32", 200_000 if full else 5000)
        arrays = [x.astype(dtype) for x in inputs]
        exact = function(*map(extended, arrays))
    (got,) = run(lambda b, *xs: b._op(name, *xs), *arrays)
    assert_ulps(got, exact, 3.5 if dtype in PRECISIONS else 0.501, arrays)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_constant_exponents(dtype, rng, full):
    exponents = [3, 4, -1, -2, 0.5, -0.5, 1.5, -1.5]
    (x,) = unary_inputs(rng, dtype, 200_000 if full else 2000)
    executable = compiled(
        lambda b, x: [b.pow(x, b.fill_constant([1], y, "", dtype)) for y in exponents], x
    )
    for got, y in zip(executable(x), exponents, strict=True):
        with np.errstate(all="ignore"):
            assert_ulps(got, np.power(extended(x), np.full(x.shape, y, np.longdouble)), 3.5, [x])


@pytest.mark.parametrize("dtype", FLOATS)
def test_signs_and_neighbours_are_exact(dtype, rng):
    x, y = operands(rng, dtype, 2)
    signbit, copysign, nextafter = run(
        lambda b, x, y: [b._op("signbit", y), b._op("copysign", x, y), b._op("nextafter", x, y)],
        x,
        y,
    )
    with np.errstate(all="ignore"):
        assert_same(signbit, np.signbit(y), [y])
        assert_same(copysign, np.copysign(x, y), [x, y])
        # Of 0 and -0, C gives the second. NumPy's float16 differs.
        assert_same(nextafter, np.where(x == y, y, np.nextafter(x, y)), [x, y])


@pytest.mark.sampled(6)
@pytest.mark.parametrize("dtype", NUMBERS)
def test_fmod_is_exact(dtype, rng):
    x, y = operands(rng, dtype, 2)
    with np.errstate(all="ignore"):
        assert_same(run(lambda b, x, y: b._op("fmod", x, y), x, y)[0], np.fmod(x, y), [x, y])


@pytest.mark.parametrize("dtype", FLOATS)
def test_logaddexp(dtype, rng):
    x, y = operands(rng, dtype, 2)
    with np.errstate(all="ignore"):
        exact = np.logaddexp(extended(x), extended(y))
        # The larger operand may cancel against what is added to it.
        size = np.maximum(abs(exact), abs(np.maximum(extended(x), extended(y))))
        (got,) = run(lambda b, x, y: b._op("logaddexp", x, y), x, y)
        assert_within(got, exact, 3.5 * spacing(size, dtype))
