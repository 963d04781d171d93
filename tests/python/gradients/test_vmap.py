"""`cinn.vmap` gives what a Python loop over the examples does."""

import collections
import dataclasses
import math
import pickle

import numpy as np
import pytest
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

import cinn

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, 5, 12))
W = RNG.normal(size=(12, 12))
CUBE = RNG.normal(size=(5, 12, 12))
K = np.array([3, 0, -1, 11, 7])
INDEX = RNG.integers(-12, 12, (5, 4))


def looped(fn, in_axes, *args):
    args = [x if axis is None else np.moveaxis(x, axis, 0) for x, axis in zip(args, in_axes)]  # noqa: B905
    count = next(len(x) for x, axis in zip(args, in_axes, strict=True) if axis is not None)
    pairs = list(zip(args, in_axes, strict=True))
    return np.stack([fn(*(x if axis is None else x[i] for x, axis in pairs)) for i in range(count)])


def assert_near(got, want):
    got = np.asarray(got)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-11)


def by_sign(x):
    if x[0] > 0:
        return np.sqrt(x[0]) * x
    return -x


def layer_by_sign(x, w):
    return np.tanh(w @ x) if x.sum() > 0 else x @ w


def element_if_any(x, k):
    return x[k] if k < len(x) else -1.0


def collatz(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def collatz_if_positive(n):
    """The loop would never end for the others."""
    return collatz(n) if n > 0 else -1


def recurrent(xs, w):
    h = np.zeros(12)
    for t in range(200):
        h = np.tanh(w @ h / 8 + xs[t % 12])
    return h


def shared_while(x, w):
    t = w[0, 0] * 0
    while t < 5:
        x, t = np.tanh(w @ x), t + 1
    return x


def until_small(x, w):
    while x @ x > 0.01:
        x = w @ x / 12
    return x


def powers(x, k):
    y = np.ones_like(x)
    for _ in range(k):
        y = y * x
    return y


def history(x):
    rows = np.zeros((100, 12))
    for t in range(1, 100):
        rows[t] = np.sin(rows[t - 1]) + x
    return rows


def walk(x, k):
    x = x.copy()
    for _ in range(100):
        x[k] += x.sum() / 100
        k = (5 * k + 1) % 12
    return x


def own_writes(x, index):
    y = np.zeros((3, 12))
    y[1, index[0]] = x[0]
    y[:, index[1]] += x[:3]
    np.add.at(y, (slice(None), index), x.reshape(3, 4))
    np.maximum.at(y[2], index, x[:4])
    return y


def grown(x):
    kept = [0.0]
    for value in x:
        if value > kept[-1]:
            kept.append(value)
    return np.array(kept).mean()


def convolved(image, filters):
    return np.einsum("ijkl,fkl->fij", sliding_window_view(image, (3, 3)), filters)


def softmax(x):
    e = np.exp(x - x.max())
    return e / e.sum()


CASES = {
    "elementwise": (lambda x, y: np.sin(x) * y + 1, (0, 0), X, Y),
    "scalars": (lambda x, y: math.hypot(x, 2) * y, (0, None), X[0], Y),
    "last_axis": (softmax, (-1,), X),
    "middle_axis": (lambda a, x: a @ x, (1, 1), CUBE, W),
    "constant": (lambda x, y: y * 2, (0, None), X, Y),
    "number": (lambda x: 3, (0,), X),
    "dot": (np.dot, (0, 0), X, Y),
    "matrix_vector": (np.matmul, (None, 0), W, X),
    "outer": (np.outer, (0, 0), X, Y),
    "convolution": (convolved, (0, None), CUBE, W[:6, :3].reshape(2, 3, 3)),
    "own_filters": (convolved, (0, 0), CUBE, CUBE[:, :6, :3].reshape(5, 2, 3, 3)),
    "order": (lambda x: np.sort(x).cumsum() + x.argsort() + np.median(x), (0,), X),
    "own_element": (lambda x, k: x[k], (0, 0), X, K),
    "shared_rows": (lambda w, k: w[k], (None, 0), W, INDEX),
    "own_writes": (own_writes, (0, 0), X, INDEX),
    "own_slice": (lambda x, k: x[:k].sum() * x, (0, 0), X, K),
    "own_mask": (lambda x, w: w @ (x - np.sort(x[x > -0.5])[0]), (0, None), X, W),
    "shared_mask": (lambda x, y: np.sort(x[y[0] > 0]), (0, None), X, Y),
    "own_list": (grown, (0,), X),
    "bincount": (lambda k: np.bincount(k % 12, minlength=12)[:12].sum(), (0,), INDEX),
    "complex": (lambda x, y: np.exp(x + 1j * y) @ (x - 2j), (0, 0), X, Y),
    "small_solve": (lambda a, x: np.linalg.solve(a[:3, :3], x[:3]), (0, 0), CUBE, X),
    "solve": (np.linalg.solve, (0, 0), CUBE, X),
    "shared_solve": (np.linalg.solve, (None, 0), W, X),
    "shared_inverse": (lambda w, x: np.linalg.inv(w) @ x, (None, 0), W, X),
    "cholesky": (lambda a: np.linalg.cholesky(a @ a.T + np.eye(12)), (0,), CUBE),
    "eigenvalues": (lambda a: np.linalg.eigvalsh(a + a.T), (0,), CUBE),
    "fourier": (lambda a: np.fft.rfft(a, axis=0) + np.fft.fft2(a)[:7], (0,), CUBE),
    "special": (
        lambda x, y: scipy.special.jv(x, abs(y)) + scipy.special.jv(y, 1j + x),
        (0, None),
        X[0],
        Y,
    ),
    "pure_call": (lambda x: round(float(x), 2), (0,), X[0]),
    "branch": (by_sign, (0,), X),
    "branch_with_products": (layer_by_sign, (0, None), X, W),
    "branch_with_large_products": (layer_by_sign, (0, None), np.tile(X, 6), np.tile(W, (6, 6)) / 6),
    "shared_branch": (lambda x, w: layer_by_sign(w[0], x), (0, None), CUBE, W),
    "branch_that_would_fail": (element_if_any, (0, 0), X, K * 2),
    "rows_that_would_fail": (lambda w, k: w[k] * 2 if k < 12 else w[0], (None, 0), W, K * 2),
    "branch_that_would_hang": (collatz_if_positive, (0,), K),
    "shared_for": (recurrent, (0, None), CUBE, W),
    "shared_while": (shared_while, (0, None), X, W),
    "own_while": (until_small, (0, None), X, W),
    "own_count": (powers, (0, 0), X, K),
    "writes_in_a_loop": (history, (0,), X),
    "own_positions_in_a_loop": (walk, (0, 0), X, K),
}


@pytest.mark.sampled(20)
@pytest.mark.parametrize("name", CASES)
def test_it_gives_what_a_loop_does(name, target):
    fn, in_axes, *args = CASES[name]
    got = cinn.jit(cinn.vmap(fn, in_axes), target=target)(*args)
    assert_near(got, looped(fn, in_axes, *args))


@pytest.mark.sampled(6)
@pytest.mark.parametrize("name", CASES)
def test_one_compile_serves_every_batch(name):
    fn, in_axes, *args = CASES[name]
    want = looped(fn, in_axes, *args)
    axes = {
        name: {axis: "n"} for name, axis in zip("xy", in_axes, strict=False) if axis is not None
    }
    mapped = cinn.vmap(fn, in_axes)
    call = (lambda x, y: mapped(x, y)) if len(args) == 2 else lambda x: mapped(x)
    executable = cinn.jit(call, dynamic=axes).compile(*args) if name != "pure_call" else None
    for count in (len(want), 1, 0):
        pairs = zip(args, in_axes, strict=True)
        some = [x if axis is None else x.take(range(count), axis) for x, axis in pairs]
        assert_near(executable(*some)[0] if executable else mapped(*some), want[:count])


@pytest.mark.sampled(6)
@pytest.mark.parametrize("name", CASES)
def test_it_nests(name):
    fn, in_axes, *args = CASES[name]
    inner = cinn.vmap(fn, in_axes)
    outer_axes = (0, *[None] * (len(args) - 1))
    args[0] = np.stack([args[0], args[0][::-1]])
    want = looped(lambda *xs: looped(fn, in_axes, *xs), outer_axes, *args)
    assert_near(cinn.vmap(inner, outer_axes)(*args), want)


def ops_of(fn, *args):
    return collections.Counter(op for kernel in fn.compile(*args).kernels for op in kernel.ops)


@pytest.mark.parametrize(
    ("name", "op"),
    [
        ("matrix_vector", "contract"),
        ("convolution", "contract"),
        ("own_filters", "contract"),
        ("cholesky", "upper_cholesky"),
        ("solve", "call_packed"),
        ("shared_solve", "call_packed"),
        ("eigenvalues", "call_packed"),
    ],
)
def test_all_examples_share_one_step(name, op):
    fn, in_axes, *args = CASES[name]
    ops = ops_of(cinn.vmap(fn, in_axes), *args)
    assert ops[op] == 1
    assert not ops.keys() & {"for", "map"}


@pytest.mark.parametrize("name", ["fourier", "special", "order", "own_writes"])
def test_no_loop_goes_over_the_examples(name):
    fn, in_axes, *args = CASES[name]
    assert "for" not in ops_of(cinn.vmap(fn, in_axes), *args)


@pytest.mark.parametrize(
    ("name", "count"), [("shared_for", 200), ("branch_that_would_hang", len(K))]
)
def test_a_loop_goes_over_the_examples_only_if_it_works_on_scalars(name, count):
    fn, in_axes, *args = CASES[name]
    (loop,) = (k for k in cinn.vmap(fn, in_axes).compile(*args).kernels if "for" in k.ops)
    assert f"below {count}," in loop.schedule


Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class Layer:
    weights: np.ndarray
    bias: np.ndarray


def test_containers_of_arguments_results_and_axes():
    def fn(params, pair, layer, *, scale):
        y = (params["w"] @ pair.first + params["b"][0]) * scale + layer.bias
        return {"y": y, "rest": [Pair(y.sum(), None), params["w"].T], "layer": Layer(y, pair[1])}

    in_axes = [{"b": 1, "w": None}, (0, -1), Layer(None, 0)]
    out_axes = {"y": -1, "layer": 1, "rest": (0, None)}
    got = cinn.vmap(fn, in_axes, out_axes)(
        {"w": W, "b": [Y.T]}, Pair(X, Y.T), Layer("unused", X), scale=K
    )
    want = (X @ W.T + Y) * K[:, None] + X
    assert (list(got), type(got["rest"]), got["rest"][0].second) == (
        ["y", "rest", "layer"],
        list,
        None,
    )
    assert_near(got["y"], want.T)
    assert_near(got["rest"][0].first, want.sum(1))
    assert_near(got["rest"][1], W.T)
    assert_near(got["layer"].weights, want.T)
    assert_near(got["layer"].bias, Y.T)


def test_it_is_inlined_in_a_jitted_function_and_reads_its_values():
    @cinn.jit
    def distances(xs, ys):
        scale = xs.max()
        return cinn.vmap(lambda x: cinn.vmap(lambda y: abs(x - y).sum() * scale)(ys))(xs) + 1

    assert_near(distances(X, W), abs(X[:, None] - W).sum(2) * X.max() + 1)


def test_outside_values_are_current():
    state = {"w": W.copy(), "factor": 2}
    mapped = cinn.vmap(lambda x: state["w"] @ x * state["factor"])
    for factor in (2, 3, 4):
        state["w"] += 1
        state["factor"] = factor
        assert_near(mapped(X), X @ state["w"].T * factor)


def test_it_takes_a_jitted_function_and_keeps_its_signature():
    @cinn.jit(static_argnames="axis", dynamic={"x": {0: "rows"}})
    def total(x, axis):
        """Sums."""
        return x.sum(axis)

    mapped = cinn.vmap(total, (0, None))
    assert (mapped.__name__, mapped.__doc__) == ("total", "Sums.")
    for axis in (0, 1, 0):
        assert_near(mapped(CUBE, axis), CUBE.sum(axis + 1))
    executable = cinn.jit(mapped, dynamic={"x": {0: "n"}}).compile(CUBE, 1)
    assert_near(executable(CUBE[:2])[0], CUBE[:2].sum(2))


def test_it_pickles():
    assert_near(pickle.loads(pickle.dumps(cinn.vmap(softmax, 1)))(X), looped(softmax, (1,), X))


def test_a_write_to_an_example_reaches_the_argument():
    def centre(x):
        x[1:] -= x.mean()

    x = X.copy()
    assert cinn.vmap(centre, 1)(x) is None
    assert_near(x, np.vstack([X[:1], X[1:] - X.mean(0)]))


def test_with_no_example_nothing_fails():
    mapped = cinn.jit(cinn.vmap(lambda x, w, k: x + w[k], (0, None, None)), dynamic={"x": {0: "n"}})
    assert mapped(X[:0], W, np.array(99)).shape == (0, 12)
    with pytest.raises(IndexError):
        mapped(X, W, np.array(99))


def positive(x):
    if x.sum() < 0:
        raise ValueError("negative")
    return x


@pytest.mark.parametrize(
    ("fn", "args", "error", "words"),
    [
        (lambda x, k: x[k], (X, K + 1), IndexError, "12"),
        (walk, (X, K + 1), IndexError, "12"),
        (own_writes, (X, INDEX + np.array([0, 0, 0, 24])), IndexError, "index"),
        (positive, (X,), ValueError, "negative"),
        (np.linalg.inv, (CUBE * (K[:, None, None] != 0),), np.linalg.LinAlgError, "Singular"),
    ],
)
def test_one_example_that_fails_fails_the_call(fn, args, error, words):
    with pytest.raises(error, match=words):
        cinn.vmap(fn)(*args)


LOG, SEEN = [], {}


def prints(x, w):
    print(x)


def draws(x, w):
    return x + RNG.normal()


def appends(x, w):
    LOG.append(x)


def stores(x, w):
    SEEN["last"] = x


def writes_to_shared(x, w):
    w[0] += x


def writes_outside(x, w):
    Y[0] = x


@pytest.mark.parametrize("fn", [prints, draws, appends, stores, writes_to_shared, writes_outside])
def test_an_effect_is_refused_at_its_line(fn):
    line = fn.__code__.co_firstlineno + 1
    with pytest.raises(cinn.Error, match=rf"under cinn.vmap.*test_vmap.py:{line}\b"):
        cinn.vmap(fn, (0, None))(X, W.copy())
    assert (LOG, SEEN) == ([], {})


def test_a_store_to_a_variable_of_the_caller_is_refused():
    @cinn.jit
    def total(xs):
        so_far = 0.0

        def add(x):
            nonlocal so_far
            so_far += x

        cinn.vmap(add)(xs)
        return so_far

    with pytest.raises(cinn.Error, match=r"a store to so_far under cinn\.vmap"):
        total(X[0])


def test_a_write_that_other_examples_would_see_is_refused():
    def centre(x, every):
        x -= every.mean(0)

    x = X.copy()
    with pytest.raises(cinn.Error, match="also read by another name"):
        cinn.vmap(centre, (0, None))(x, x)


@pytest.mark.parametrize(
    ("fn", "axes", "args", "error", "words"),
    [
        (
            np.add,
            (),
            (X, W),
            ValueError,
            r"5 along axis 0 of args\[0\], 12 along axis 0 of args\[1\]",
        ),
        (np.sum, (2,), (X,), ValueError, r"axis 2 of args\[0\], which has 2 dimensions"),
        (np.sum, (0, 1), (X,), ValueError, "out_axes names axis 1 of result"),
        (np.add, (), (X, 1.0), ValueError, r"args\[1\], which has 0 dimensions"),
        (np.sum, (None,), (X,), ValueError, "at least one array"),
        (np.sum, ((0, 0),), (X,), ValueError, r"keys \[0, 1\] of args, which has the keys \[0\]"),
        (np.sum, (([0],),), (X,), ValueError, "is no container"),
        (np.sum, (0.0,), (X,), TypeError, "an int, None or a container"),
        (np.sum, (), ("text",), TypeError, "an array or a number, got str"),
        (lambda x: "text", (), (X,), TypeError, "result: expected an array"),
        (np.sum, (0, None), (X,), ValueError, "may differ between the examples"),
        (lambda x: x[x > 0], (), (X,), TypeError, "whose length may differ"),
        (3, (), (X,), TypeError, "expected a function"),
    ],
)
def test_bad_input_names_the_cause_and_the_line(fn, axes, args, error, words):
    with pytest.raises(error, match=rf"(?s){words}.*test_vmap.py:\d+") as raised:
        cinn.vmap(fn, *axes)(*args)
    assert isinstance(raised.value, cinn.Error)


def test_dynamic_lengths_are_compared_in_each_call():
    mapped = cinn.jit(cinn.vmap(lambda x, y: x @ y), dynamic={"x": {0: "n"}, "y": {0: "m"}})
    assert_near(mapped(X, Y), (X * Y).sum(1))
    with pytest.raises(ValueError, match="mapped axes of one length"):
        mapped(X, Y[:3])
