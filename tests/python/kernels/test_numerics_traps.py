"""Elementwise results that a tempting rewrite would change, as inputs and as constants."""

import numpy as np
import pytest

from support.compare import assert_same, assert_within
from support.literals import INF, NAN, f32, i32, number
from support.programs import PIPELINES, run

pytestmark = pytest.mark.usefixtures("target")


@pytest.fixture(params=["input", "vector", "constant", "fills", "unfused"])
def evaluate(request):
    """Runs an elementwise function of 1-D arrays, which reach the program in several ways."""

    def as_input(function, *arrays):
        return run(function, *arrays)[0]

    def in_body_and_tail(function, *arrays):
        (tiled,) = run(function, *[np.tile(x, 67) for x in arrays])
        assert_same(tiled, np.tile(tiled[: len(tiled) // 67], 67))
        return tiled[: len(tiled) // 67]

    def as_constant(function, *arrays):
        return run(
            lambda b: function(b, *[b.constant(x.tolist(), dtype=x.dtype.name) for x in arrays])
        )[0]

    def as_fills(function, *arrays):
        def each(b):
            columns = zip(*arrays, strict=True)
            return [
                function(b, *[number(b, v.item(), v.dtype.name) for v in values])
                for values in columns
            ]

        return np.concatenate(run(each))

    def unfused(function, *arrays):
        return run(function, *arrays, passes=PIPELINES["unfused"])[0]

    ways = {
        "input": as_input,
        "vector": in_body_and_tail,
        "constant": as_constant,
        "fills": as_fills,
    }
    return ways.get(request.param, unfused)


def through(dtype):
    return lambda b, x: b.cast(b.cast(x, dtype), x.type())


# name: (function, inputs, result)
TRAPS = {
    "nan first in max": (lambda b, x: b.max(x, number(b, 0)), [f32(NAN, -3)], f32(NAN, 0)),
    "nan second in max": (lambda b, x: b.max(number(b, 0), x), [f32(NAN, -3)], f32(NAN, 0)),
    "nan first in min": (lambda b, x: b.min(x, number(b, 0)), [f32(NAN, 3)], f32(NAN, 0)),
    "nan second in min": (lambda b, x: b.min(number(b, 0), x), [f32(NAN, 3)], f32(NAN, 0)),
    "nan in relu": (lambda b, x: b.relu(x), [f32(NAN, -3)], f32(NAN, 0)),
    "adding zero": (lambda b, x: b.reciprocal(b.add(x, number(b, 0))), [f32(-0.0)], f32(INF)),
    "negating zero": (lambda b, x: b.reciprocal(b.negative(x)), [f32(0)], f32(-INF)),
    "two zeros": (
        lambda b, x: b.subtract(
            *[b.reciprocal(b.multiply(x, number(b, zero))) for zero in (0.0, -0.0)]
        ),
        [f32(5, -5)],
        f32(INF, -INF),
    ),
    "times zero": (lambda b, x: b.scale(x, 0.0), [f32(INF, NAN, -1)], f32(NAN, NAN, -0.0)),
    "minus itself": (lambda b, x: b.subtract(x, x), [f32(INF, NAN, 1)], f32(NAN, NAN, 0)),
    "no reassociation": (lambda b, x, y: b.subtract(b.add(x, y), y), [f32(1), f32(1e9)], f32(0)),
    "no contraction": (
        lambda b, x, y: b.add(b.multiply(x, x), y),
        [f32(1 + 2**-12), f32(-1 - 2**-11)],
        f32(0),
    ),
    "subnormals are kept": (
        lambda b, x: b.scale(x, 0.5),
        [f32(2**-126, 2**-148)],
        f32(2**-127, 2**-149),
    ),
    "floor division": (lambda b, x, y: b.floor_divide(x, y), [i32(-7, 7), i32(3, -3)], i32(-3, -3)),
    "remainder": (lambda b, x, y: b.mod(x, y), [i32(-7, 7), i32(3, -3)], i32(2, -2)),
    "truncating division": (lambda b, x, y: b.divide(x, y), [i32(-7, 7), i32(2, -2)], i32(-3, -3)),
    "zero divisor": (lambda b, x, y: b.floor_divide(x, y), [i32(5, 0), i32(0, 0)], i32(0, 0)),
    "lowest over minus one": (
        lambda b, x, y: b.floor_divide(x, y),
        [i32(-(2**31)), i32(-1)],
        i32(-(2**31)),
    ),
    "overflow wraps": (
        lambda b, x: b.greater_than(b.add(x, number(b, 1, "int32")), x),
        [i32(2**31 - 1, 0)],
        np.array([False, True]),
    ),
    "long left shift": (lambda b, x, y: b.left_shift(x, y), [i32(1, 1), i32(32, 33)], i32(0, 0)),
    "long right shift": (
        lambda b, x, y: b.right_shift(x, y),
        [i32(-8, 8), i32(32, 33)],
        i32(-1, 0),
    ),
    "saturation": (
        lambda b, x: b.cast(x, "int32"),
        [f32(-2.9, 3e9, -INF, NAN)],
        i32(-2, 2**31 - 1, -(2**31), 0),
    ),
    "through float16": (through("float16"), [f32(2051, 7e4)], f32(2052, INF)),
    "through bfloat16": (through("bfloat16"), [f32(257, 259)], f32(256, 260)),
    "through int8": (through("int8"), [i32(200, -129)], i32(-56, 127)),
    "through bool": (through("bool"), [f32(0.25, NAN, -0.0)], f32(1, 1, 0)),
    "rounded once": (
        lambda b, x: b.cast(x, "float16"),
        [np.array([2049 + 2**-30])],
        np.array([2050], "float16"),
    ),
    "halves round away": (
        lambda b, x: b.round(x),
        [f32(0.5, 2.5, -0.5, 0.49999997)],
        f32(1, 3, -1, 0),
    ),
    "bounds wider than the dtype": (
        lambda b, x: b.min(b.max(x, number(b, -500.0, "int8")), number(b, 500.0, "int8")),
        [np.array([-9, 9], "int8")],
        np.array([-9, 9], "int8"),
    ),
    "infinite literals": (
        lambda b, x: b.select(b.less_than(x, number(b, INF)), number(b, -INF), number(b, NAN)),
        [f32(1, INF)],
        f32(-INF, NAN),
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_trap(name, evaluate):
    function, arrays, want = TRAPS[name]
    assert_same(evaluate(function, *arrays), want)


def test_huge_angle(evaluate):
    assert_within(evaluate(lambda b, x: b.sin(x), f32(2**40, 1)), [-0.405705, 0.841471], 1e-6)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_a_sign_that_can_be_proved_picks_the_right_side(dtype, cpu):
    def function(b, flags):
        x, seven = b.cast(flags, dtype), number(b, 7, dtype)
        zero = b.multiply(b.floor_divide(x, seven), seven)
        rest = b.subtract(x, zero)
        chosen = b.select(b.less_than(rest, zero), b.add(rest, seven), rest)
        return [b.mod(x, seven), chosen, b.abs(rest), b.max(rest, zero)]

    flags = np.arange(67) % 2 == 1
    for result in run(function, flags):
        assert_same(result, flags.astype(dtype))
