"""Formulas over symbols, and the ops that take them, against Python's own integers."""

import itertools
import operator
import pickle

import numpy as np
import pytest

import cinn
from cinn import _core
from cinn.frontend import Dim
from support.compare import assert_same
from support.programs import build, compiled

OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": min,
    "max": max,
}
SIZES = list(itertools.product([0, 1, 2, 3, 4, 7, 12], [0, 1, 2, 5]))
END = 2**63 - 1
BOUNDS = [0, 1, 3, -1, -2, END, -END, "n", "n - 1", "n - 2", "n - 3", "n + 1", "-n", "-n - 1"]
BOUNDS += ["floordiv(n, 2)", "-floordiv(n, 2)", "floordiv(n + 1, 2)", "m", "-m", "n - m"]
EMPTY = np.zeros(0, "int32")


def value_of(formula, n, m):
    names = {"n": n, "m": m, "floordiv": operator.floordiv, "mod": operator.mod}
    return eval(str(formula), names)


def over_n_and_m(function):
    executable = compiled(function, EMPTY, EMPTY, shapes=[["n"], ["m"]])
    return lambda n, m: executable(np.arange(n, dtype="int32"), np.arange(m, dtype="int32"))


def random_formula(rng, depth):
    """A formula, and its value at each of SIZES, or None after a 0 divisor."""
    if depth == 0:
        leaf = ["n", "m", "n", -3, -1, 1, 2, 3][rng.integers(8)]
        return Dim(leaf) if isinstance(leaf, str) else leaf, [
            value_of(leaf, *size) for size in SIZES
        ]
    name = str(rng.choice(list(OPERATIONS)))
    (a, left), (b, right) = random_formula(rng, depth - 1), random_formula(rng, rng.integers(depth))
    divides = name in ("//", "%")
    if divides and not any(right):
        return a, left
    values = [
        None if None in (x, y) or (divides and y == 0) else OPERATIONS[name](x, y)
        for x, y in zip(left, right, strict=True)
    ]
    return (OPERATIONS | {"min": _core.least, "max": _core.greatest})[name](a, b), values


def test_combined_sizes_have_pythons_values(target, rng, full):
    drawn = [random_formula(rng, 3) for _ in range(400 if full else 30)]

    def function(b, x, y):
        b._native.checks_divisors = False  # One formula's divisor of 0 would hide all the others.
        return [b.value_of(formula) for formula, _ in drawn]

    call = over_n_and_m(function)
    for i, size in enumerate(SIZES):
        for got, (formula, values) in zip(call(*size), drawn, strict=True):
            assert values[i] in (None, got[()]), (formula, size)


def test_what_is_proved_is_true(rng, full):
    drawn = [random_formula(rng, 3) for _ in range(400 if full else 60)]
    proved = [
        (left, right)
        for (a, left), (b, right) in itertools.permutations(drawn, 2)
        if _core.provably_at_most(a, b)
    ]
    assert len(proved) > len(drawn)
    for left, right in proved:
        assert all(None in (x, y) or x <= y for x, y in zip(left, right, strict=True))


def test_formulas_are_simplified():
    n, m = Dim("n"), Dim("m")
    assert (4 * n + 2) // 2 == "2*n + 1"
    assert (4 * n + 3) % -2 == -1
    assert m * n // n == m
    assert _core.least((n + 1) // 2, n) == "floordiv(n + 1, 2)"
    assert _core.greatest(_core.greatest(n - 1, 0) - 1, 0) == "max(n - 2, 0)"
    assert not _core.provably_at_most(n, m)


def test_a_size_stands_for_the_string_that_spells_it():
    size = Dim("n") + 1
    assert {"n + 1": 0}[size] == 0
    assert pickle.loads(pickle.dumps(size)) == size != Dim("n")


def test_bad_combinations():
    with pytest.raises(ValueError, match="positive divisor"):
        Dim("n") // 0
    with pytest.raises(TypeError, match="unsupported operand"):
        Dim("n") * 0.5


@pytest.mark.sampled(30)
@pytest.mark.parametrize("stride", [1, 2, -1, -3])
@pytest.mark.parametrize("start", BOUNDS)
def test_slices_between_formulas(target, start, stride, rng):
    end = BOUNDS[rng.integers(len(BOUNDS))]

    def function(b, x, y):
        where = {"starts": [start], "ends": [end], "strides": [stride]}
        part = b._op("slice", x, **where)
        return [part, b._op("slice_assign", x, b.bitwise_not(part), **where)]

    call = over_n_and_m(function)
    for n, m in SIZES:
        got, assigned = call(n, m)
        x = np.arange(n, dtype="int32")
        part = x[value_of(start, n, m) : value_of(end, n, m) : stride]
        assert_same(got, part)
        part[:] = ~part
        assert_same(assigned, x)


@pytest.mark.parametrize("stride", [1, -2])
def test_the_length_of_every_slice(stride):
    def function(b, x):
        return [b._op("slice", x, starts=[i], ends=[j], strides=[stride]) for i, j in pairs]

    pairs = list(itertools.product(BOUNDS, repeat=2))
    for pair, part in zip(pairs, build(function, EMPTY, shapes=[["n"]])[1], strict=True):
        for n, m in SIZES[::3]:
            start, end, length = (value_of(formula, n, m) for formula in [*pair, *part.shape()])
            assert length == len(range(n)[start:end:stride]), (pair, n, m)


@pytest.mark.parametrize(
    ("start", "end", "length"),
    [
        (0, "floordiv(n, 2)", "floordiv(n, 2)"),
        ("floordiv(n + 1, 2)", END, "n - floordiv(n + 1, 2)"),
        ("n - 1", END, "min(n, 1)"),
        (-1, END, "min(n, 1)"),
        (0, "n - 1", "max(n - 1, 0)"),
        (1, -1, "max(n - 2, 0)"),
        (0, "n", "n"),
    ],
)
def test_the_length_of_a_slice_is_simple(start, end, length):
    _, (part,) = build(
        lambda b, x: b._op("slice", x, starts=[start], ends=[end]), EMPTY, shapes=[["n"]]
    )
    assert part.shape() == [length]


def test_ensure_shape_costs_no_kernel_and_checks_each_call(target):
    def function(b, x, y):
        return b.add(x, b._op("ensure_shape", b.slice(y, [0], [1], [END]), shape=["n"]))

    executable = compiled(function, EMPTY, EMPTY, shapes=[["n"], ["m"]])
    assert len(executable.kernels) == 1
    for n, m in [(0, 0), (0, 1), (1, 2), (99, 100)]:
        x, y = np.arange(n, dtype="int32"), np.arange(m, dtype="int32")
        assert_same(executable(x, y)[0], x + y[1:])
    for n in (2, 4):
        message = rf"length n along axis 0, got max\(m - 1, 0\), where n = {n}, m = 4"
        with pytest.raises(ValueError, match=message):
            executable(np.zeros(n, "int32"), np.zeros(4, "int32"))


@pytest.mark.parametrize(("shape", "message"), [([2], "length 2 .* got 0"), ([0, 1], "the shape")])
def test_ensure_shape_refuses_what_cannot_fit(shape, message):
    with pytest.raises(ValueError, match=f"ensure_shape: expected {message}"):
        build(lambda b, x: b._op("ensure_shape", x, shape=shape), EMPTY)


def test_reshape_can_take_zero_for_a_length():
    x = np.zeros([2, 0, 3], "int32")
    reshaped = compiled(lambda b, x: b._op("reshape", x, shape=[0, 0, 5], allow_zero=True), x)
    assert reshaped(x)[0].shape == (0, 0, 5)


def strided_writes_between_pads(x):
    x = x.copy()
    x[::600] += 1
    x = np.pad(x, ((2, 2), (0, 0)), "reflect")
    x[::2] += 1
    return np.diff(np.pad(x, ((1, 1), (0, 0)), "edge"), axis=0)


@pytest.mark.cpu_only
def test_reads_through_many_pads_and_writes_are_cut_into_kernels(rng):
    x = rng.standard_normal((700, 8), "float32")
    jitted = cinn.jit(strided_writes_between_pads, dynamic={"x": {0: "n"}})
    assert "too many pads" in str(jitted.explain(x))
    np.testing.assert_array_equal(jitted(x), strided_writes_between_pads(x))


CUTS = [
    "a[1:], a[:1]",
    "a[-2:], a[:-2]",
    "a[5:], a[2:5], a[:2]",
    "a[:-5], a[-5:-2], a[-2:]",
    "a[::2], a[1::2]",
    "a[::3], a[1::3], a[2::3]",
    "a[a.shape[0] // 2 :], a[: a.shape[0] // 2]",
    "np.array_split(a, 3)[::-1]",
]


@pytest.mark.cpu_only
@pytest.mark.parametrize("pieces", CUTS)
def test_the_pieces_of_an_axis_add_up_to_its_length(pieces):
    def shuffle(a):
        for _ in range(3):
            a = np.concatenate(eval(pieces, {"a": a, "np": np})) * 2
        return a

    jitted = cinn.jit(shuffle, dynamic={"a": {0: "n"}})
    for n in range(9):
        assert_same(jitted(np.arange(n)), shuffle(np.arange(n)))
    with cinn._trace.Trace("") as trace:
        a = trace.input("a", np.dtype("int64"), ["n"], cinn._trace.Kind.ARRAY)
        assert repr(shuffle(a).shape[0]) == "n"


def test_a_sum_of_the_lengths_of_slices_has_pythons_value(rng):
    _, parts = build(
        lambda b, x: [
            b._op("slice", x, starts=[i], ends=[j], strides=[stride])
            for i, j, stride in itertools.product(BOUNDS, BOUNDS, [1, 2, -3])
        ],
        EMPTY,
        shapes=[["n"]],
    )
    for _ in range(300):
        lengths = [parts[i].shape()[0] for i in rng.integers(len(parts), size=3)]
        total = lengths[0] + lengths[1] - lengths[2]
        for size in SIZES:
            first, second, third = (value_of(length, *size) for length in lengths)
            assert value_of(total, *size) == first + second - third, (lengths, size)


def test_neighbouring_slices_join_to_the_length_of_one():
    def function(b, x):
        return b.concat([b.slice(x, [0], [0], [2]), b.slice(x, [0], [2], [5])])

    assert build(function, EMPTY, shapes=[["n"]])[1][0].shape() == ["min(n, 5)"]


def test_an_inputs_symbol_is_true_as_its_string_was_and_warns():
    with pytest.warns(UserWarning, match="whether n is 0 is not known"):
        assert Dim("n")
    assert Dim("n") + 1 and Dim("n") != 0


@pytest.mark.parametrize("operation", [operator.floordiv, operator.mod])
def test_dividing_by_an_empty_axis_raises(operation, target):
    call = over_n_and_m(lambda b, x, y: b.value_of(operation(x.shape()[0], y.shape()[0])))
    assert call(7, 2)[0] == operation(7, 2)
    with pytest.raises(ZeroDivisionError):
        call(7, 0)
