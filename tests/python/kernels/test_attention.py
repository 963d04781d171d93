"""Two matrix products, and the row-wise work between them, as one kernel."""

import numpy as np
import pytest

import cinn
from support.compare import assert_close, assert_same


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def scores(q, k):
    return q @ k.swapaxes(-1, -2) / 4


def plain(q, k, v):
    return softmax(scores(q, k)) @ v


def causal(q, k, v):
    is_seen = np.arange(q.shape[-2], like=q)[:, None] >= np.arange(k.shape[-2], like=k)
    return softmax(np.where(is_seen, scores(q, k), -np.inf)) @ v


def heads_last(q, k, v):
    q, k, v = (x.reshape(x.shape[0], x.shape[2], x.shape[1], -1) for x in (q, k, v))
    weights = softmax(np.einsum("bqhd,bkhd->bhqk", q, k) / 4)
    return np.einsum("bhqk,bkhd->bqhd", weights, v).reshape(*q.shape[:2], -1) + 1


def grouped(q, k, v):
    """Two heads of queries share each of two heads of keys."""
    pairs = q.reshape(q.shape[0], 2, 2, *q.shape[2:])
    weights = softmax(np.einsum("bhgqd,bhkd->bhqgk", pairs, k[:, :2]) / 4)
    return np.einsum("bhqgk,bhkd->bqhgd", weights, v[:, :2])


CHAINS = {
    "plain": plain,
    "causal": causal,
    "heads last": heads_last,
    "shared keys": lambda q, k, v: plain(q, k[:, :1], v[:, :1]),
    "flat batch": lambda *xs: plain(*(x.reshape(-1, *x.shape[2:]) for x in xs)),
    "capped": lambda q, k, v: softmax(3 * np.tanh(scores(q, k))) @ v,
    "no softmax": lambda q, k, v: np.maximum(scores(q, k), 0) @ v,
}
OTHERS = {
    "down the columns": lambda q, k, v: softmax(scores(q, k), -2) @ v,
    "across heads": lambda q, k, v: softmax(scores(q, k), 1) @ v,
    "rows reversed": lambda q, k, v: softmax(scores(q, k))[:, :, ::-1] @ v,
    "rows compared": lambda q, k, v: softmax((s := scores(q, k)) - s[:, :, :1]) @ v,
    "transposed": lambda q, k, v: softmax(scores(q, k)).swapaxes(-1, -2) @ v,
    "some rows": lambda q, k, v: softmax(scores(q, k))[:, :, 3:] @ v,
    "some columns": lambda q, k, v: softmax(scores(q, k))[..., 3:] @ v[:, :, 3:],
    "normalised last": lambda q, k, v: (e := np.exp(scores(q, k))) @ v / e.sum(-1, keepdims=True),
    "weights fetched": lambda q, k, v: np.concatenate([(w := softmax(scores(q, k))) @ v, w], -1),
}


def operands(rng, queries, keys, dtype="float32"):
    return [rng.standard_normal((2, 4, n, 16)).astype(dtype) for n in (queries, keys, keys)]


def expect_right(jitted, function, arrays):
    assert_close(jitted(*arrays), function(*(x.astype("float64") for x in arrays)))


@pytest.mark.sampled(14)
@pytest.mark.usefixtures("guarded", "cpu")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("queries", "keys"), [(32, 32), (131, 45), (257, 700)])
@pytest.mark.parametrize("name", CHAINS)
def test_the_scores_are_never_stored(name, queries, keys, dtype, rng):
    arrays, jitted = operands(rng, queries, keys, dtype), cinn.jit(CHAINS[name])
    expect_right(jitted, CHAINS[name], arrays)
    kernels = jitted.compile(*arrays).kernels
    assert sum("stays in scratch" in kernel.schedule for kernel in kernels) == 1


@pytest.mark.usefixtures("guarded")
@pytest.mark.parametrize("function", [plain, causal, heads_last, grouped])
def test_one_compile_serves_every_length(function, rng):
    jitted = cinn.jit(function, dynamic={"q": {2: "m"}, "k": {2: "n"}, "v": {2: "n"}})
    for queries, keys in [(50, 60), (1, 1), (1, 300), (129, 3), (300, 600)]:
        expect_right(jitted, function, operands(rng, queries, keys))
    assert "stays in scratch" in str(jitted.explain(*operands(rng, 2, 2)))


def test_no_queries_give_no_results(rng):
    jitted = cinn.jit(plain, dynamic={"q": {2: "m"}})
    assert jitted(*operands(rng, 0, 40)).shape == (2, 4, 0, 16)


@pytest.mark.parametrize("name", OTHERS)
def test_other_work_between_the_products_keeps_its_values(name, rng):
    expect_right(cinn.jit(OTHERS[name]), OTHERS[name], operands(rng, 140, 140))


def test_the_bits_do_not_depend_on_the_threads(rng, set_num_threads):
    arrays, jitted = operands(rng, 259, 70), cinn.jit(causal)
    set_num_threads(1)
    alone = jitted(*arrays)
    for threads in (2, 3, 8):
        set_num_threads(threads)
        assert_same(jitted(*arrays), alone)
