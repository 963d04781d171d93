"""A small array that is evaluated while tracing holds what the kernels would give."""

import numpy as np
import pytest

import cinn
from cinn._trace import Trace
from cinn._trace.lengths import Formula
from cinn._trace.operands import as_traced
from cinn._trace.primitives import emit, emit_all, length_value, shape_array
from cinn._trace.refusals import active_recording
from support.compare import assert_same
from support.dtypes import DTYPES
from support.numpy_edges import awkward_values

UNARY = """negative abs sign signbit sqrt rsqrt reciprocal floor ceil trunc round rint isnan isinf
    isfinite logical_not bitwise_not clz popc relu relu6""".split()  # noqa: SIM905
BINARY = """elementwise_add subtract elementwise_mul divide floor_divide mod fmod max min copysign
    nextafter logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor left_shift
    right_shift logical_right_shift equal not_equal less_than less_equal greater_than
    greater_equal""".split()  # noqa: SIM905
MATH = """exp exp2 expm1 log log2 log10 log1p cbrt erf sin cos tan asin acos atan sinh cosh tanh
    asinh acosh atanh sigmoid""".split()  # noqa: SIM905


def evaluated(function, *arrays):
    with Trace(""):
        return active_recording().known.find(function(*map(as_traced, arrays)).variable)


def takes(op, *arrays):
    try:
        evaluated(lambda *xs: emit(op, *xs), *(x[:1] for x in arrays))
    except TypeError:
        return False
    return True


def with_kernels(functions, *arrays):
    """For each function, what evaluation gives and what a kernel gives."""
    compiled = cinn.jit(lambda *xs: [function(*xs) for function in functions.values()])(*arrays)
    pieces = [[x[i : i + 64] for x in arrays] for i in range(0, len(arrays[0]), 64)]
    for (name, function), want in zip(functions.items(), compiled, strict=True):
        yield name, np.concatenate([evaluated(function, *piece) for piece in pieces]), want


def ops_on(ops, *arrays):
    return {op: lambda *xs, op=op: emit(op, *xs) for op in ops if takes(op, *arrays)}


def pairs_of(values):
    return [x.ravel() for x in np.meshgrid(values, values)]


@pytest.mark.parametrize("dtype", DTYPES)
def test_elementwise_ops(dtype):
    values = awkward_values(dtype)
    binary = BINARY if "float" in dtype else [*BINARY, "pow"]
    for ops, arrays in (UNARY, [values]), (binary, pairs_of(values)):
        for op, got, want in with_kernels(ops_on(ops, *arrays), *arrays):
            assert_same(got, want, op)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_math_functions(dtype, rng):
    """The last bits depend on whether the processor fuses a multiply and an add."""
    values = np.concatenate([awkward_values(dtype), rng.normal(size=8).astype(dtype)])
    for ops, arrays in (MATH, [values]), (["pow", "atan2", "hypot"], pairs_of(values)):
        for op, got, want in with_kernels(ops_on(ops, *arrays), *arrays):
            limits = np.finfo(dtype)
            np.testing.assert_allclose(got, want, 8 * limits.eps, limits.tiny, err_msg=op)


@pytest.mark.parametrize("dtype", DTYPES)
def test_casts(dtype):
    casts = {to: lambda x, to=to: emit("cast", x, dtype=to) for to in DTYPES}
    for to, got, want in with_kernels(casts, awkward_values(dtype)):
        assert_same(got, want, to)


# Each takes two matrices of one shape, and gives a third.
STEPS = [
    lambda x, y: x + y[::-1] * 3,
    lambda x, y: np.maximum(x, y.T.reshape(x.shape)),
    lambda x, y: np.where(x > y, x // 3, y % 5),
    lambda x, y: np.concatenate([x[:, 1:], y[:, :1]], 1),
    lambda x, y: np.pad(x, 1, "reflect")[:-2, 2:] - np.pad(y, 1)[2:, :-2],
    lambda x, y: x.sum(0) - y.max(1, keepdims=True) + x.min(),
    lambda x, y: x + y.argmax(1)[:, None] - x.argmin(0),
    lambda x, y: (x % 7) @ (y.T % 5) @ (x % 3),
    lambda x, y: np.take(x, y[0] % 3 - 2, 1),
    lambda x, y: np.take_along_axis(x, y % len(x), 0),
    lambda x, y: np.roll(np.tril(x), 1, 1) + np.tile(y[:1], (len(y), 1)),
    lambda x, y: (x % 3).prod(1, keepdims=True) + (y > 0).any(0) + np.arange(x.shape[1]),
    lambda x, y: np.ceil(x / 4).astype(x.dtype) + abs(y),
]


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_agree_with_numpy(seed):
    rng = np.random.default_rng(seed)
    operands = rng.integers(-20, 20, (2, *rng.integers(2, 6, 2)))
    steps = rng.choice(len(STEPS), 5)

    def function(x, y):
        for step in steps:
            x, y = STEPS[step](x, y), x
        return x

    assert_same(evaluated(function, *operands), function(*operands))


def test_an_op_with_several_results():
    x = np.arange(6)
    assert_same(evaluated(lambda x: emit_all("split", x, num_or_sections=[2, 4])[1], x), x[2:])


def test_a_map():
    def doubled_rows(x):
        builder = active_recording().builder

        def row(i):
            return builder.append("elementwise_add", [builder.pick(x.variable, [i])] * 2, {}, "")

        return type(x)(builder.map(3, row)[0])

    x = np.arange(6).reshape(3, 2)
    assert_same(evaluated(doubled_rows, x), 2 * x)


def test_what_a_call_must_decide_is_not_known():
    x = np.arange(3)
    assert evaluated(lambda x, i: emit("take", x, i), x, np.array([0, 3])) is None
    assert evaluated(lambda x, i: emit("take", x, i), x[:1], np.array(-2)) is None
    assert evaluated(lambda: emit("uniform_random", shape=[2], seed=1, dtype="float32")) is None


FORMULAS = [
    lambda s: s.prod() - s.sum() + s.max() * s.min(),
    lambda s: abs(s - 4) // 2 + (5 - s) % 3,
    lambda s: np.fmod(s - 6, 4),
    lambda s: np.where(s == -1, 1, s)[::-1].astype("int32"),
    lambda s: np.ceil(s[:2].astype("float32")).astype("int64"),
    lambda s: np.take(np.minimum(s, 4), [2, -3]),
    lambda s: s @ s,
    lambda s: np.where(s >= 0, s, 7) - (s == -(2**40)),
]


@pytest.mark.parametrize("function", FORMULAS)
def test_formulas_agree_with_numpy(function):
    with Trace("") as trace:
        trace.input("x", np.dtype("float32"), ["n", "m"])
        lengths = shape_array([Formula("n"), 3, Formula("m") + 1])
        formulas = active_recording().known.find(function(lengths).variable)
    functions = {"floordiv": lambda a, b: a // b, "mod": lambda a, b: a % b}
    for n, m in np.ndindex(9, 9):
        got = [eval(str(formula), functions, {"n": n, "m": m}) for formula in formulas.flat]
        assert got == np.ravel(function(np.array([n, 3, m + 1]))).tolist()


@pytest.mark.parametrize("dtype", ["uint32", "uint64"])
def test_a_formula_is_not_kept_where_the_kernel_would_wrap(dtype):
    def less_five(n):
        return length_value(n).astype(dtype) - 5

    with Trace("") as trace:
        trace.input("x", np.dtype("float32"), ["n"])
        find, n = active_recording().known.find, Formula("n")
        assert find(less_five(n + 7).variable).item() == n + 2
        assert find(less_five(n).variable) is None
        assert find(length_value(n - 1).astype(dtype).variable) is None
        assert find(length_value(n + 2**32).astype("int32").variable) is None
        assert find(length_value(n).astype("int16").variable) is None
