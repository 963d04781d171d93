"""Every elementwise op, in each dtype that it takes, against NumPy."""

import numpy as np
import pytest

import cinn
from support.compare import assert_same, assert_ulps, assert_within
from support.dtypes import (
    DTYPES,
    FLOATS,
    HALVES,
    INTEGERS,
    NUMBERS,
    any_bits,
    convert,
    edge_values,
    epsilon,
    operands,
    sample,
    widen,
)
from support.elementwise import (
    COMPOSITES,
    EITHER_ZERO,
    EXACT_BINARY,
    EXACT_UNARY,
    MATH_BINARY,
    MATH_UNARY,
    true_value,
    ulp_limit,
)
from support.programs import check, compiled, expect_same, modelled, run

pytestmark = pytest.mark.usefixtures("target")

EXACT = {**EXACT_UNARY, **EXACT_BINARY}


def cases(table):
    return [(name, dtype) for name, (dtypes, _) in table.items() for dtype in dtypes]


def method(name):
    return lambda b, *xs: getattr(b, name)(*xs)


def arity(name):
    return 2 if name in EXACT_BINARY or name in MATH_BINARY else 1


def rotations(arrays):
    """Moves the edge values, which come first, through the tail of the loop."""
    return [[np.roll(x, -shift) for x in arrays] for shift in (0, 11, 22, 33, 500, 1089)]


@pytest.mark.parametrize(("name", "dtype"), cases(EXACT))
def test_exact_op(name, dtype, rng):
    arrays = operands(rng, dtype, arity(name))
    executable = compiled(method(name), *arrays)
    for rotated in rotations(arrays):
        expect_same(executable, method(name), *rotated, signed_zeros=name not in EITHER_ZERO)


@pytest.mark.sampled(90)
@pytest.mark.parametrize(("name", "dtype"), cases(EXACT))
def test_exact_op_at_every_short_length(name, dtype, cpu, rng):
    arrays = operands(rng, dtype, arity(name))
    executable = compiled(method(name), *arrays, shapes=[["n"]] * len(arrays))
    (want,) = modelled(method(name), *arrays)
    for length in [*range(70), len(want)]:
        picked = rng.permutation(len(want))[:length]
        inputs = [x[picked] for x in arrays]
        assert_same(executable(*inputs)[0], want[picked], inputs, name not in EITHER_ZERO)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", [*MATH_UNARY, *MATH_BINARY])
def test_math_function(name, dtype, rng):
    arrays = operands(rng, dtype, arity(name))
    executable = compiled(method(name), *arrays)
    for *rotated, exact in rotations([*arrays, true_value(name, *arrays)]):
        (got,) = executable(*rotated)
        assert got.dtype == dtype
        assert_ulps(got, exact, ulp_limit(name, dtype), rotated)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", COMPOSITES)
def test_composite(name, dtype, rng):
    x = np.concatenate([*operands(rng, dtype, 1), np.linspace(-20, 20, 400).astype(dtype)])
    (got,) = run(method(name), x)
    want = true_value(name, x)
    relative, absolute = (1e-14, 1e-15) if dtype == "float64" else (max(1e-5, epsilon(dtype)), 1e-6)
    assert got.dtype == dtype
    assert_within(got, want, absolute + relative * np.abs(want))


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", [*EXACT, *MATH_UNARY, "atan2", *COMPOSITES])
def test_other_dtypes_are_refused(name):
    taken = NUMBERS if name == "pow" else EXACT[name][0] if name in EXACT else FLOATS
    accepted = []
    for dtype in DTYPES:
        builder = cinn.frontend.NetBuilder("dtypes")
        try:
            method(name)(builder, *[builder.create_input(dtype, [2], "x")] * arity(name))
        except TypeError:
            continue
        accepted.append(dtype)
    assert accepted == taken


@pytest.mark.sampled(70)
@pytest.mark.parametrize("constant_first", [False, True])
@pytest.mark.parametrize(("name", "dtype"), cases(EXACT_BINARY))
def test_constant_operand(name, dtype, constant_first, rng):
    """A compiler takes short cuts when it knows an operand. None of them may change a result."""

    def function(b, x):
        constants = [
            b.fill_constant([1], value.item(), dtype=dtype) for value in widen(edge_values(dtype))
        ]
        return [method(name)(b, *((c, x) if constant_first else (x, c))) for c in constants]

    check(function, *operands(rng, dtype, 1), signed_zeros=name not in EITHER_ZERO)


@pytest.mark.sampled(40)
@pytest.mark.parametrize(("name", "dtype"), cases(EXACT_UNARY))
def test_unary_op_of_a_constant(name, dtype):
    def function(b):
        values = widen(edge_values(dtype))
        return [
            method(name)(b, b.fill_constant([3], value.item(), dtype=dtype)) for value in values
        ]

    check(function, signed_zeros=name not in EITHER_ZERO)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("exponent", [-2, -1, -0.5, 0, 0.5, 1, 2, 3, 4, 2.5])
def test_power_with_a_constant_exponent(exponent, dtype, rng):
    (x,) = operands(rng, dtype, 1)
    (got,) = run(lambda b, x: b.pow(x, b.fill_constant([1], exponent, dtype=dtype)), x)
    assert_ulps(got, true_value("pow", x, np.full_like(x, exponent)), ulp_limit("pow", dtype), [x])


@pytest.mark.parametrize("source", DTYPES)
def test_cast(source, cpu, rng):
    limits = [convert(edge_values(other), source) for other in DTYPES]
    x = np.concatenate(
        [*limits, any_bits(rng, 3001, source), convert(sample(rng, 500) * 300, source)]
    )
    check(lambda b, x: [b.cast(x, dtype) for dtype in DTYPES], x)


@pytest.mark.sampled(4)
@pytest.mark.parametrize("source", DTYPES)
def test_cast_of_a_constant(source):
    def function(b):
        fills = [
            b.fill_constant([1], value.item(), dtype=source) for value in widen(edge_values(source))
        ]
        return [b.concat([b.cast(fill, dtype) for fill in fills]) for dtype in DTYPES]

    check(function)


@pytest.mark.parametrize("half", HALVES)
def test_every_16_bit_float_and_every_tie_between_two(half, cpu):
    every = np.arange(2**16, dtype="uint16").view(half)
    check(lambda b, x: [b.cast(x, "float32"), b.cast(x, "float64")], every)

    finite = np.unique(widen(every)[np.isfinite(widen(every))]).astype("float64")
    for dtype in ("float32", "float64"):
        ties = ((finite[1:] + finite[:-1]) / 2).astype(dtype)
        near = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
        check(lambda b, x: b.cast(x, half), near)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_wide_integers_round_once(dtype, cpu):
    top = np.iinfo(dtype).bits - 2
    ties = [2**top + odd * 2 ** (top - digits) for digits in (8, 24) for odd in (1, 3)]
    x = np.array([tie + nudge for tie in ties for nudge in (-1, 0, 1)], dtype)
    check(lambda b, x: [b.cast(x, "bfloat16"), b.cast(x, "float32")], np.concatenate([x, -x]))


@pytest.mark.sampled(40)
@pytest.mark.parametrize("target", NUMBERS)
@pytest.mark.parametrize("source", NUMBERS)
def test_bitcast(source, target, rng):
    narrow, wide = np.dtype(source).itemsize, np.dtype(target).itemsize
    x = any_bits(rng, 67 * max(wide // narrow, 1), source)
    x = x.reshape(67, -1) if narrow < wide else x
    (got,) = run(lambda b, x: b.bitcast_convert(x, target), x)
    assert got.dtype == target
    assert got.shape == ((67, narrow // wide) if narrow > wide else (67,))
    assert got.tobytes() == x.tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_select(dtype, rng):
    x, y = operands(rng, dtype, 2)
    check(method("select"), sample(rng, x.shape, "bool"), x, y)
    check(method("select"), sample(rng, (5, 1), "bool"), x, sample(rng, (), dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_scale(dtype, rng):
    def function(b, x):
        return [
            b.scale(x),
            b.scale(x, 2.7),
            b.scale(x, 3.3, 1.6),
            b.scale(x, 3.3, 1.6, False),
            b.scale(x, 0.0),
        ]

    check(function, *operands(rng, dtype, 1))


@pytest.mark.parametrize("dtype", DTYPES)
def test_sum_of_a_list(dtype, rng):
    arrays = [sample(rng, shape, dtype) for shape in [(3, 37), (3, 37), (37,), (3, 1)]]
    check(lambda b, *xs: [b.sum(list(xs[:count])) for count in (1, 2, 4)], *arrays)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_isclose(dtype, rng):
    x, y = operands(rng, dtype, 2)
    options = [(1e-5, 1e-8, False), (0.25, 0.0, True), (0.0, 1.0, False)]
    results = run(lambda b, x, y: [b.isclose(x, y, *option) for option in options], x, y)
    with np.errstate(all="ignore"):
        for got, option in zip(results, options, strict=True):
            assert_same(got, np.isclose(widen(x), widen(y), *option), [x, y])


@pytest.mark.parametrize(
    ("left", "right", "axis"),
    [
        ((), (), -1),
        ((), (5, 19), -1),
        ((5, 19), (1,), -1),
        ((5, 19), (19,), -1),
        ((5, 1), (1, 19), -1),
        ((2, 1, 19), (3, 1), -1),
        ((2, 3, 19), (2,), 0),
        ((2, 3, 19), (3,), 1),
        ((3,), (2, 3, 19), 1),
        ((2, 1, 4, 19), (3, 1), 1),
        ((0, 19), (19,), -1),
        ((5, 1), (0,), -1),
    ],
)
def test_broadcasting(left, right, axis, rng):
    def function(b, x, y):
        return [b.add(x, y, axis), b.subtract(x, y, axis), b.less_than(x, y, axis)]

    check(function, sample(rng, left), sample(rng, right))
