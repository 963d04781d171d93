"""Inputs that have broken other compilers, as NumPy code with its arrays passed as arguments."""

import ml_dtypes
import numpy as np
import pytest

import cinn
from support import programs
from support.compare import assert_same, assert_within
from support.literals import INF, NAN, f32, i32
from support.numpy_code import check, function_of


def run(source, *arrays):
    function = function_of(source, "xy"[: len(arrays)])
    result = cinn.jit(function, target=programs.target)(*map(np.copy, arrays))
    return result.numpy() if isinstance(result, cinn.framework.Tensor) else np.asarray(result)


TRAPS = [
    ("np.stack([np.maximum(x, 0), np.maximum(0, x)])", [f32(NAN, -3)], f32([NAN, 0], [NAN, 0])),
    ("1 / (x + 0)", [f32(-0.0)], f32(INF)),
    ("1 / -x", [f32(0)], f32(-INF)),
    ("np.hstack([1 / (x * 0.0), 1 / (x * -0.0)])", [f32(5)], f32(INF, -INF)),
    ("np.hstack([x // y, x % y])", [i32(-7, 7), i32(3, -3)], i32(-3, -3, 2, -2)),
    ("(4 - x) % 2", [np.arange(3)], np.array([0, 1, 0])),
    ("(4 - np.arange(3, like=x)) % 2", [f32(0)], np.array([0, 1, 0])),
    ("x.astype('float16').astype('float32')", [f32(2051, 7e4)], f32(2052, INF)),
    ("x.astype('float16')", [np.array([2049 + 2**-30])], np.array([2050], "float16")),
    ("np.round(x)", [f32(0.5, 2.5)], f32(0, 2)),
    ("np.round(np.array([0.5, 2.5], 'float32', like=x))", [f32(0)], f32(0, 2)),
    ("np.clip(x, -500, 500)", [np.array([-9, 9], "int8")], np.array([-9, 9], "int8")),
    ("x * 2**31", [np.arange(3)], np.array([0, 2**31, 2**32])),
    ("window(np.pad(x, 1), 3).max(-1)", [f32(-3)], f32(0)),
    ("x.var()", [f32(30000, 30001, 30002, 30003)], np.float32(1.25)),
    ("a = x * y; e = np.exp(a - a.max()); e / e.sum()", [f32(7e10, 1), f32(0.3)], f32(1, 0)),
    ("x.min()", [np.arange(3, 40, dtype="int8")], np.int8(3)),
    ("x += x[::-1]; x", [f32(1, 2, 4)], f32(5, 4, 5)),
    ("np.where(x < np.inf, -np.inf, np.nan)", [f32(1, INF)], np.array([-INF, NAN])),
    ("x.astype('int32')", [f32(-2.9, 3e9, NAN)], i32(-2, -(2**31), -(2**31))),
    ("x // y", [i32(5, -(2**31)), i32(0, -1)], i32(0, -(2**31))),
    ("np.hstack([x.argmax(), x.argmin()])", [f32(1, NAN, 3, NAN)], np.array([1, 1])),
    ("np.sort(x)", [f32(NAN, INF, 1)], f32(1, INF, NAN)),
    ("np.pad(x, {1: 2})", [f32([1, 2])], f32([0, 0, 1, 2, 0, 0])),
    ("np.einsum('i,i->', x, x, out=y)", [np.int8([100, 100]), np.array(0)], np.int64(20000)),
    ("np.quantile(x, 1)", [f32(1, 2, INF)], np.float32(INF)),
    ("np.quantile(x, [0, 1])", [np.array([2**62 + 1, 3])], np.array([3, 2**62 + 1])),
    ("np.hypot.reduce(x)", [f32(-3)], np.float32(3)),
    ("np.convolve(x, y)", [f32(1, 1, 1), f32(INF, 1)], f32(INF, INF, INF, 1)),
    (
        "np.linalg.det(np.diag(x)).round(9)",
        [np.array([1e200, 1e200, 1e-200, 1e-200])],
        np.array(1.0),
    ),
]


@pytest.mark.parametrize(("source", "arrays", "want"), TRAPS, ids=[trap[0] for trap in TRAPS])
def test_trap(source, arrays, want, target):
    assert_same(run(source, *arrays), want)


def test_a_long_sum_does_not_drift():
    assert_within(run("x.sum()", np.full(2**21, 0.3, "float32")), 629145.6, 0.63)


def test_a_huge_angle():
    assert_within(run("np.sin(x)", f32(2**40)), [-0.405705], 1e-6)


def test_an_offset_beyond_32_bits():
    x = np.zeros((65537, 32768), "int8")  # Only the pages that are touched take memory.
    x[-1] = np.arange(32768) % 101
    assert_same(cinn.jit(lambda x: x[-1])(x), x[-1])


def test_any_strides_and_alignment(rng):
    x = rng.standard_normal((9, 9)).astype("float32")
    jitted = cinn.jit(lambda x: x * 2 + x.T)
    for view in [x.T, x[::-1, ::-1], np.broadcast_to(x[0], x.shape), x.ravel()[1:65].reshape(8, 8)]:
        assert_same(jitted(view), view * 2 + view.T)


def test_results_share_memory_with_arguments_as_in_numpy():
    def sharing(function):
        x = f32(1, 2)
        arrays = [x, *function(x)]
        return [[np.shares_memory(a, b) for a in arrays] for b in arrays]

    def function(x):
        return x, x[:], x.copy(), (y := x + 1), y + 0

    assert sharing(cinn.jit(function)) == sharing(function)


def test_an_out_that_overlaps_an_operand():
    check(lambda x: np.add(x[:-1], x[1:], out=x[1:]), np.arange(40.0))


def test_an_out_of_another_shape_is_not_written():
    out = f32(7, 7)
    with pytest.raises(ValueError, match="shape"):
        cinn.jit(lambda x, out: np.negative(x, out=out))(f32(1, 2, 3, 4), out)
    assert_same(out, f32(7, 7))


def test_fusion_makes_no_cycle():
    source = "p = x + 1; q = x * 2; p + q @ x, q + p @ x"
    check(function_of(source, "x"), np.arange(36, dtype="float32").reshape(6, 6))


def test_a_value_that_is_used_twice_is_not_inlined_twice():
    def function(v):
        for _ in range(60):
            v = v * v + v
        return v

    check(function, f32(-0.5, -0.25, 1e-3))


def test_a_deep_graph(full):
    def function(v):
        for _ in range(50_000 if full else 2_000):
            v = v[::-1] + 1
        return v

    check(function, f32(0, 5))


def test_a_write_reaches_through_a_deep_chain_of_views():
    def function(x):
        tail = x
        for _ in range(1200):
            tail = tail[...]
        tail += 1
        x *= 2
        return tail

    check(function, f32(0, 5))


def test_a_name_is_not_code(target):
    check(lambda named: named['a*/"b'] + 1, {'a*/"b': f32(1)}, compare=assert_same)


def test_constants_that_differ_in_one_element(rng):
    table = rng.standard_normal(100_000)

    def function(x):
        own = table.copy()
        before = x + own
        own[54_321] += 1
        return before, x + own

    check(function, np.array(1.0))


@pytest.mark.parametrize("index", [4, -5])
@pytest.mark.parametrize("source", ["x[y]", "x[y[0]]", "x[y] = 1; x", "x[y[0]] = 1; x", "x[y, y]"])
def test_an_index_out_of_range(source, index, target):
    with pytest.raises(IndexError):
        run(source, np.zeros((4, 4)), np.array([index]))


def test_bfloat16_is_a_float_where_numpy_does_not_know_it():
    x = np.array([1, NAN, INF], ml_dtypes.bfloat16)
    assert_same(run("np.nansum(x[:2])", x), x[0])
    assert run("np.nan_to_num(x)", x).tolist() == [1, 0, ml_dtypes.finfo(x.dtype).max]


def test_bfloat16_rounds_after_each_op(rng):
    x = rng.standard_normal(99).astype(ml_dtypes.bfloat16)
    check(lambda x: (x * x + x, x[::-1].astype("float32"), np.where(x > 0, x, -x), x.max()), x)
