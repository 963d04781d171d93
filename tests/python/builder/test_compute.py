"""The builder's `compute`: ops from expressions over indices."""

import pickle

import numpy as np
import pytest

import cinn
from cinn import ir
from cinn.frontend import NetBuilder, Placeholder, Program
from cinn.ir import Var
from fuzz.expressions import ExpressionCase
from support.compare import assert_close, assert_same
from support.programs import build, compile_program, compiled, op_names, run

RNG = np.random.default_rng(0)
A, B = RNG.standard_normal((2, 5, 5), np.float32)
V = np.float32([5, 1, 4, 2, 3])
IDS = np.int32([3, -1, 0, 3, 1])
N = np.arange(5)
K, L = Var(5, "k"), Var(5, "l")

# A rank, an element from the variables for (A, B, V, IDS) and the indices, and NumPy's result.
EXACT = {
    "symmetric": (2, lambda a, b, v, ids, i, j: a[i, j] + a[j, i], A + A.T),
    "copy": (2, lambda a, b, v, ids, i, j: a[i, j], A),
    "outer": (2, lambda a, b, v, ids, i, j: v[j] * a[i, 0], A[:, :1] * V),
    "repeated": (2, lambda a, b, v, ids, i, j: v[i], np.tile(V[:, None], 5)),
    "diagonal": (1, lambda a, b, v, ids, i: a[i, i], np.diag(A)),
    "reversed": (1, lambda a, b, v, ids, i: v[4 - i] - v[-1 - i] + v[-2], np.full(5, V[-2])),
    "from the end": (1, lambda a, b, v, ids, i: v[i - 2], np.roll(V, 2)),
    "periodic": (2, lambda a, b, v, ids, i, j: v[(i + j) % 5], V[(N[:, None] + N) % 5]),
    "halved": (2, lambda a, b, v, ids, i, j: a[i // 2, j], A[N // 2]),
    "clamped": (1, lambda a, b, v, ids, i: v[ir.minimum(i * i, 4)], V[np.minimum(N * N, 4)]),
    "rows": (2, lambda a, b, v, ids, i, j: a[ids[i], j], A[IDS]),
    "columns": (2, lambda a, b, v, ids, i, j: a[j, ids[i]], A[:, IDS].T),
    "along": (1, lambda a, b, v, ids, i: a[i, ids[i]], A[N, IDS]),
    "twice": (2, lambda a, b, v, ids, i, j: a[ids[ids[i]], ids[j]], A[IDS[IDS]][:, IDS]),
    "one of data": (0, lambda a, b, v, ids: v[ids[0]], V[3]),
    "identity": (2, lambda a, b, v, ids, i, j: ir.select(i == j, 1.0, 0.0), np.eye(5)),
    "one-hot": (2, lambda a, b, v, ids, i, j: ids[i] == j, IDS[:, None] == N),
    "index": (1, lambda a, b, v, ids, i: -(i**2) + (i ^ 1) + (1 << i), -(N**2) + (N ^ 1) + 2**N),
    "fraction": (1, lambda a, b, v, ids, i: i / 4, N / 4),
    "weights": (1, lambda a, b, v, ids, i: v[i] * (i / 4) + i, np.float32(V * N / 4 + N)),
    "mask": (1, lambda a, b, v, ids, i: (v[i] > 2) * v[i], (V > 2) * V),
    "integers": (1, lambda a, b, v, ids, i: ids[i] / 2 + ids[i] % 2, np.int32([2, 1, 0, 2, 1])),
    "widened": (1, lambda a, b, v, ids, i: ids[i] + i, IDS + N),
    "cast": (1, lambda a, b, v, ids, i: ir.cast(v[i] / 2, "int8"), np.int8(V / 2)),
    "number": (1, lambda a, b, v, ids, i: 7, np.full(5, 7)),
    "plain": (1, lambda a, b, v, ids, i: v[i] * (ir.Expr(3.0) - 1) + np.float64(1), V * 2 + 1),
    "logic": (1, lambda a, b, v, ids, i: ~(i < 1) & (v[i] != 4) | (i >= 4), N % 2 + (N == 4) > 0),
    "maximum": (1, lambda a, b, v, ids, i: ir.reduce_max(abs(a[K, i]), K), abs(A).max(0)),
    "count": (1, lambda a, b, v, ids, i: ir.reduce_sum(a[i, K] > 0, K), (A > 0).sum(1)),
    "all": (1, lambda a, b, v, ids, i: ir.reduce_all(v[K] > i, K), N < 1),
    "product": (0, lambda a, b, v, ids: ir.reduce_prod(v[K], K), V.prod()),
    "unused axis": (1, lambda a, b, v, ids, i: ir.reduce_sum(v[i], [K, L]), 25 * V),
    "minimax": (
        0,
        lambda a, b, v, ids: ir.reduce_min(ir.reduce_max(a[K, L], L), K),
        A.max(1).min(),
    ),
    "tropical": (
        2,
        lambda a, b, v, ids, i, j: ir.reduce_min(a[i, K] + b[K, j], K),
        (A[:, :, None] + B).min(1),
    ),
    "running": (
        1,
        lambda a, b, v, ids, i: ir.reduce_sum(v[(k := Var(i + 1, "k"))], k),
        V.cumsum(),
    ),
    "later": (
        1,
        lambda a, b, v, ids, i: ir.reduce_max(v[(k := Var(i + 1, 5, "k"))], k),
        np.float32([4, 4, 3, 3, -np.inf]),
    ),
    "window": (
        1,
        lambda a, b, v, ids, i: ir.reduce_sum(
            v[(k := Var(ir.maximum(i - 1, 0), ir.minimum(i + 2, 5), "k"))], k
        ),
        np.convolve(V, np.ones(3, "float32"), "same"),
    ),
    "triangle": (
        0,
        lambda a, b, v, ids: ir.reduce_sum(v[K] * v[(m := Var(K, "m"))], [m, K]),
        np.tril(np.outer(V, V), -1).sum(),
    ),
    "guarded": (
        1,
        lambda a, b, v, ids, i: ir.select(i < 4, v[i + 1], 0),
        np.append(V[1:], V[0] * 0),
    ),
    "guarded by data": (
        1,
        lambda a, b, v, ids, i: ir.select(ids[i] < 3, v[ids[i] + 3], -1),
        np.float32([-1, 4, 2, -1, 3]),
    ),
    "guarded by another axis": (
        2,
        lambda a, b, v, ids, i, j: ir.select(i < j, v[i + 1], 0),
        np.triu(np.tile(np.roll(V, -1)[:, None], 5), 1),
    ),
    "guarded by either": (
        1,
        lambda a, b, v, ids, i: ir.select((i == 0) | (i == 2), v[2 * i], 0),
        np.float32([5, 0, 3, 0, 0]),
    ),
    "guard on the same axis": (
        0,
        lambda a, b, v, ids: ir.reduce_sum(ir.select(K > 2, ir.reduce_sum(v[K] * v[K], K), 0), K),
        2 * (V * V).sum(),
    ),
}


def computing(rank, element):
    return lambda b, *xs: b.compute([5] * rank, lambda *indices: element(*xs, *indices))


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("name", EXACT)
def test_an_expression_gives_what_numpy_does(name):
    rank, element, want = EXACT[name]
    assert_same(run(computing(rank, element), A, B, V, IDS)[0], want)


@pytest.mark.sampled(20)
@pytest.mark.parametrize("seed", range(300))
def test_a_random_expression_gives_what_loops_do(seed, target):
    case = ExpressionCase(seed)
    print(case)  # pytest shows it only if the test fails.
    executable = compile_program(*build(case.append, *case.arrays, shapes=case.shapes))
    np.testing.assert_allclose(executable(*case.arrays)[0], case.by_loops(case.arrays), 1e-9, 1e-9)


def test_each_function_of_cinn_ir_is_numpys():
    from scipy import special

    others = {"erf": special.erf, "sigmoid": special.expit, "rsqrt": lambda x: x**-0.5}
    names = [name for name, f in vars(ir).items() if "The op" in str(f.__doc__)]
    names = [name for name in names if not name.startswith("reduce_")]
    assert len(names) > 35
    x, y = np.array([0.3, 0.9, 1.7]), np.array([-0.7, 0.2, 2.0])
    counts = [getattr(ir, name).__code__.co_argcount for name in names]

    def function(b, *xs):
        return [
            b.compute([3], lambda i, name=name, n=n: getattr(ir, name)(*[x[i] for x in xs[:n]]))
            for name, n in zip(names, counts, strict=True)
        ]

    for name, n, got in zip(names, counts, run(function, x, y), strict=True):
        with np.errstate(invalid="ignore"):
            want = (others.get(name) or getattr(np, name))(*[x, y][:n])
        np.testing.assert_allclose(got, want, 1e-14, err_msg=name)


def softmax(b, x):
    k = Var(x.shape()[1], "k")

    def element(i, j):
        peak = ir.reduce_max(x[i, k], k)
        return ir.exp(x[i, j] - peak) / ir.reduce_sum(ir.exp(x[i, k] - peak), k)

    return b.compute(x.shape(), element)


def matmul(b, x, y):
    k = Var(x.shape()[1], "k")
    return b.compute([x.shape()[0], y.shape()[1]], lambda i, j: ir.reduce_sum(y[k, j] * x[i, k], k))


def differences(b, x):
    (n,) = x.shape()
    return b.compute([n], lambda i: ir.select(i + 1 < n, x[i + 1], x[0]) - x[i] + i / n)


@pytest.mark.usefixtures("target")
def test_one_compile_serves_all_sizes(rng):
    def function(b, x, y, v):
        return softmax(b, x), matmul(b, x, y), differences(b, v)

    executable = compiled(function, A, B, V, shapes=[["n", "m"], ["m", "p"], ["n"]])
    for n, m, p in [(3, 70, 9), (1, 1, 1), (0, 2, 2), (2, 0, 3)]:
        x, y, v = (rng.standard_normal(shape, np.float32) for shape in [(n, m), (m, p), n])
        exp = np.exp(np.float64(x))
        wanted = [exp / exp.sum(1, keepdims=True), np.float64(x) @ y]
        wanted.append(np.roll(v, -1) - v + np.arange(n) / max(n, 1))
        for got, want in zip(executable(x, y, v), wanted, strict=True):
            assert_close(got, want)


@pytest.mark.parametrize(
    ("written", "built_in"),
    [
        (lambda b, x, y: b.relu(softmax(b, x)), lambda b, x, y: b.relu(b.softmax(x))),
        (lambda b, x, y: b.relu(matmul(b, x, y)), lambda b, x, y: b.relu(b.matmul(x, y))),
    ],
)
def test_it_fuses_into_the_kernel_of_the_built_in_op(written, built_in):
    x = np.zeros((96, 96), "float32")
    ((own,), (theirs,)) = (compiled(f, x, x).kernels for f in (written, built_in))
    assert own.schedule == theirs.schedule


def test_a_read_that_its_selection_keeps_in_range_is_no_gather():
    def blur(b, x):
        def element(i, j):
            is_border = (i == 0) | (i == 4) | (j < 1)
            return ir.select(is_border, 0, x[i - 1, j] + x[i + 1, j - 1])

        return b.compute([5, 5], element)

    assert not {"take", "gather_nd"} & set(op_names(build(blur, A)[0]))
    assert_same(run(blur, A)[0], np.pad(A[:-2, 1:] + A[2:, :-1], [(1, 1), (1, 0)]))


@pytest.mark.parametrize("length", [1, 2, 40, "n"])
def test_periodic_and_clamped_reads_are_no_gathers(length, rng):
    def function(b, x):
        rows, n = x.shape()

        def element(i, j):
            clamped = x[i, ir.maximum(j - 1, 0)] * x[i, ir.minimum(j + 1, n - 1)]
            return x[i, j - 1] * x[i, (j + 2) % n] + x[i, (j - 1) % n] + clamped

        return b.compute([rows, n], element)

    program, outputs = build(function, A, shapes=[["rows", length]])
    assert "take" not in op_names(program)
    executable = cinn.compile(program, outputs)
    for rows, n in [(3, 0), (0, 3), (3, 1), (3, 40)] if length == "n" else [(3, length)]:
        x, j = rng.standard_normal((rows, n), np.float32), np.arange(n)
        clamped = x[:, np.maximum(j - 1, 0)] * x[:, np.minimum(j + 1, n - 1)]
        want = np.roll(x, 1, 1) * np.roll(x, -2, 1) + np.roll(x, 1, 1) + clamped
        assert_same(executable(x)[0], want)


def test_a_convolution_of_float16(rng):
    x, w = rng.standard_normal((3, 20)).astype("float16"), np.ones((4, 3, 5), "float16") / 4
    c, t = Var(3, "c"), Var(5, "t")

    def function(b, x, w):
        return b.compute([4, 8], lambda o, i: ir.reduce_sum(x[c, 2 * i + t] * w[o, c, t], [c, t]))

    windows = np.lib.stride_tricks.sliding_window_view(np.float64(x), 5, 1)[:, ::2]
    (got,) = run(function, x, w)
    assert got.dtype == "float16"
    assert_close(got, np.einsum("cit,oct->oi", windows, w))


def test_it_prints_and_saves(tmp_path):
    program, outputs = build(computing(*EXACT["guarded by data"][:2]), A, B, V, IDS)
    parsed = Program.parse(str(program))
    assert str(parsed) == str(program)
    executable = cinn.compile(parsed, [str(outputs[0])])
    executable.save(tmp_path / "file")
    for loaded in (cinn.load(tmp_path / "file"), pickle.loads(pickle.dumps(executable))):
        assert_same(loaded(A, B, V, IDS)[0], EXACT["guarded by data"][2])


@pytest.mark.usefixtures("target")
def test_in_a_loop_with_its_counter_a_scalar_and_a_run_time_size():
    def function(b, x, rate, count):
        def step(t, y):
            return b.compute([5], lambda i: y[i] + ir.select(i >= t, rate * x[t, i - t], 0))

        y = b.for_loop(0, 3, step, b.pick(x, [4]))
        return b.compute([count], lambda i: y[i])

    want = A[4] + sum(np.pad(2 * A[t, : 5 - t], (t, 0)) for t in range(3))
    assert_close(run(function, A, np.float32([2]), np.array(4))[0], want[:4])


def test_a_placeholder_becomes_an_input():
    b, x = NetBuilder(), Placeholder("float32", [5], "x")
    y = b.compute([5], lambda i: x[4 - i])
    assert_same(cinn.compile(b.build(), [y])({"x": V})[0], V[::-1])


def test_an_instruction_reads_the_users_own_variable():
    b = NetBuilder()
    x = b.create_input("float32", [5], "x")
    b.compute([5], lambda i: -x[i])
    assert b.build()[0].get_inputs() == [x]


@pytest.mark.parametrize(
    "step",
    [
        lambda x, i, t, y: ir.select(i > t % 5, y * 0.5 + x[i], y),
        lambda x, i, t, y: ir.select(y > 4, y - 1, 0) + y * 0.5,
    ],
)
def test_a_long_chain_of_selections_takes_few_ops(step):
    def element(x, i):
        y = x[i]
        for t in range(60):
            y = step(x, i, t, y)
        return y

    assert build(computing(1, element), V)[0].size() < 60 * 20


def test_a_long_sum_needs_no_deep_stack():
    program, _ = build(computing(1, lambda x, i: sum(x[i] * t for t in range(5000))), V)
    assert op_names(program).count("elementwise_add") == 5000


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize(
    "element",
    [
        lambda x, ids, i: x[i + 1],
        lambda x, ids, i: x[i - 6],
        lambda x, ids, i: x[2 * ids[i]],
        lambda x, ids, i: x[ir.cast(ids[i], "uint64")],
        lambda x, ids, i: ir.select(i > 0, x[i + 1], 0),
    ],
)
def test_a_read_out_of_range_fails_the_call(element):
    executable = compiled(computing(1, element), V, IDS, shapes=[["n"], [5]])
    with pytest.raises(IndexError):
        executable(V, IDS)


def test_a_guarded_read_of_an_empty_tensor_fails_only_if_it_is_chosen():
    def element(x, ids, i):
        return ir.select(ids[i] >= 0, x[ids[i]], 7)

    executable = compiled(computing(1, element), V, IDS, shapes=[["n"], [5]])
    assert_same(executable(V, IDS)[0], np.float32([2, 7, 5, 2, 1]))
    assert_same(executable(V[:0], IDS - 9)[0], np.full(5, 7, "float32"))
    with pytest.raises(IndexError):
        executable(V[:0], IDS * 0)


def nested(x, i):
    for _ in range(600):
        i = x[i]
    return i


@pytest.mark.parametrize(
    ("element", "error", "words"),
    [
        (lambda x, ids, i: x[i, i], IndexError, "a position for each axis of float32.5., got 2"),
        (lambda x, ids, i: x[i] + x[i + 1], IndexError, r'read of "x".*in \[0, 5\).*got 1 to 5'),
        (lambda x, ids, i: x[i / 2], TypeError, "an integer as a position, got float64.*//"),
        (lambda x, ids, i: x[i > 0], TypeError, "an integer as a position, got bool"),
        (lambda x, ids, i: x[1:], TypeError, "expected an Expr, a number or a Dim"),
        (lambda x, ids, i: x[i] + ids[i], TypeError, "float32.*int32"),
        (lambda x, ids, i: ids[i] * 0.5, TypeError, "int32 and a float: cast"),
        (lambda x, ids, i: ids[i] + 2**40, TypeError, "a number that int32 holds"),
        (lambda x, ids, i: ir.exp(ids[i]), TypeError, "exp: .*int32"),
        (lambda x, ids, i: ir.select(i, 1, 2), TypeError, "select: the condition"),
        (lambda x, ids, i: x[i] * x, TypeError, 'expected one element, got all of "x"'),
        (lambda x, ids, i: None, TypeError, "the function's result: expected an Expr"),
        (lambda x, ids, i: ir.Expr("text"), TypeError, "an expression with a dtype"),
        (lambda x, ids, i: x[i] if i == 0 else 0, TypeError, "no truth value.*select"),
        (lambda x, ids, i: max(x[i], 0), TypeError, "no truth value.*maximum"),
        (lambda x, ids, i: x[K], ValueError, '"k" is neither an index'),
        (lambda x, ids, i: ir.reduce_sum(x[i], Var("k")), TypeError, "an axis with bounds"),
        (lambda x, ids, i: ir.reduce_sum(x[K], [K, K]), ValueError, "each axis once"),
        (lambda x, ids, i: ir.reduce_sum(x[i], []), ValueError, "an axis to reduce over"),
        (lambda x, ids, i: ir.reduce_sum(1, Var(ids[i], "k")), ValueError, "bounds.*formulas"),
        (lambda x, ids, i: nested(ids, i), ValueError, "at most 500"),
    ],
)
def test_a_bad_expression_is_refused_and_leaves_no_op(element, error, words):
    b = NetBuilder()
    x, ids = b.create_input("float32", [5], "x"), b.create_input("int32", [5], "ids")
    with pytest.raises(error, match=words) as caught:
        computing(1, element)(b, x, ids)
    assert isinstance(caught.value, cinn.Error)
    assert __file__ in str(caught.value)
    assert b.build().size() == 0


def test_bad_arguments_are_refused():
    b, kept = NetBuilder(), []
    foreign = NetBuilder().fill_constant([2], 1.0)
    b.compute([2], lambda i: kept.append(i) or i)
    for shape, fn, error, words in [
        ([2], 1, TypeError, "expected a function"),
        ([2, 2], lambda i: i, TypeError, "an index for each of 2 axes"),
        (2, lambda i: i, TypeError, "shape: expected a list"),
        ([-1], lambda i: i, ValueError, "compute: "),
        ([2], lambda i: kept[0], ValueError, "neither an index of this result"),
        ([2], lambda i: foreign[i], ValueError, "another program"),
    ]:
        with pytest.raises(error, match=words):
            b.compute(shape, fn)
    with pytest.raises(TypeError, match="not iterable"):
        list(foreign)
