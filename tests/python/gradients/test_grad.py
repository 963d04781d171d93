"""The interface of `cinn.grad`, its choices at kinks, and its errors."""

import dataclasses
import pickle
from typing import NamedTuple

import numpy as np
import pytest
import scipy.special
import torch

import cinn
from cinn.frontend import NetBuilder

X = np.array([0.5, -1.0, 2.0])
KINKS = np.array([0.0, 1.0, 1.0, -1.0, 0.0, 2.0, 2.0])


def cube(x, scale=1.0):
    return (scale * x**3).sum()


class Pair(NamedTuple):
    first: np.ndarray
    second: float


@dataclasses.dataclass
class Layer:
    weights: np.ndarray
    bias: float


def test_the_gradient_is_like_the_argument():
    def loss(p):
        return cube(p["a"][0]) + (p["b"].first * p["b"].second).sum() + p["c"].weights @ X

    given = {"a": [np.float32(X), None], "b": Pair(X, 2.0), "c": Layer(X, 1.0)}
    got = cinn.grad(loss)(given)
    assert got["a"][0].dtype == np.float32
    assert got["a"][1] is None
    assert (got["a"][0] == 3 * X**2).all()
    assert type(got["b"]) is Pair
    assert (got["b"].first.tolist(), got["b"].second) == ([2, 2, 2], X.sum())
    assert type(got["c"]) is Layer
    assert (got["c"].weights.tolist(), got["c"].bias) == (X.tolist(), 0)


def test_several_arguments_and_auxiliary_results():
    def loss(x, count, y, *, scale):
        return scale * count * (x @ y), {"sum": x + y}

    (value, aux), (for_y, for_x) = cinn.value_and_grad(loss, (2, 0), True)(X, 2, X + 1, scale=3.0)
    assert value == 6 * X @ (X + 1)
    assert (aux["sum"] == 2 * X + 1).all()
    assert (for_y.tolist(), for_x.tolist()) == ((6 * X).tolist(), (6 * X + 6).tolist())
    gradient, aux = cinn.grad(loss, -1, has_aux=True)(X, 1, X, scale=1.0)
    assert (gradient.tolist(), aux["sum"].tolist()) == (X.tolist(), (2 * X).tolist())


def test_derivatives_nest():
    third = cinn.grad(cinn.grad(cinn.grad(lambda x: x**5 + np.sin(x))))
    assert third(2.0) == pytest.approx(240 - np.cos(2))


def test_an_inner_gradient_holds_the_outer_argument_constant():
    assert cinn.grad(lambda x: x * cinn.grad(lambda y: x + y)(x))(3.0) == 1
    assert cinn.grad(cinn.grad(lambda x: np.where(x > -1, x * x, 0) ** 2 + x * x))(0.0) == 2


def test_one_array_as_two_arguments():
    for_x, for_y = cinn.grad(lambda x, y: x @ (y * y), (0, 1))(X, X)
    assert (for_x.tolist(), for_y.tolist()) == ((X * X).tolist(), (2 * X * X).tolist())


def test_a_jitted_loop_of_training_steps():
    gradient = cinn.grad(cinn.jit(cube))

    @cinn.jit
    def train(x, steps):
        for _ in range(steps):
            x -= 0.01 * gradient(x, 0.5)

    got, wanted = X.copy(), X.copy()
    train(got, 50)
    for _ in range(50):
        wanted -= 0.015 * wanted**2
    np.testing.assert_allclose(got, wanted)


def test_outside_state_is_current_and_effects_happen_once(capsys):
    data, rng = X.copy(), np.random.default_rng(0)

    def loss(x):
        for i in range(3):
            x = x * data * rng.normal()
            print(i)
        return x.sum()

    gradient, draws = cinn.grad(loss), np.random.default_rng(0).normal(size=(2, 3))
    for drawn in draws:
        data += 1
        np.testing.assert_allclose(gradient(X), data**3 * drawn.prod())
    assert capsys.readouterr().out.split() == [*"012012"]


def test_it_pickles_and_saves(tmp_path):
    gradient = pickle.loads(pickle.dumps(cinn.grad(cube)))
    gradient.compile(X).save(tmp_path / "gradient.cinn")
    assert (cinn.load(tmp_path / "gradient.cinn")(X)[0] == 3 * X**2).all()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (abs, abs),
        (np.max, torch.amax),
        (np.sort, lambda x: torch.sort(x, stable=True)[0]),
        (np.cumprod, lambda x: torch.cumprod(x, 0)),
        (lambda x: x[1:].prod(), lambda x: x[1:].prod()),
        (np.maximum.accumulate, lambda x: torch.cummax(x, 0)[0]),
        (lambda x: np.maximum(x, 1), lambda x: torch.maximum(x, torch.tensor(1.0))),
        (lambda x: np.clip(x, 0, 1), lambda x: torch.clamp(x, 0, 1)),
        (lambda x: x.clip(min=1), lambda x: torch.clamp(x, min=1)),
        (lambda x: x**0 + x**2 + abs(x) ** (x * x), lambda x: x**0 + x**2 + abs(x) ** (x * x)),
        (lambda x: np.linalg.norm(x[::4]), lambda x: torch.linalg.norm(x[::4])),
        (lambda x: x[1:3].std(), lambda x: x[1:3].std(correction=0)),
        (lambda x: abs(x * (1 + 1j)), lambda x: abs(x * (1 + 1j))),
        (lambda x: np.logaddexp(x, 0), lambda x: torch.logaddexp(x, 0 * x.detach())),
        (np.sinc, torch.sinc),
        (scipy.special.ndtr, torch.special.ndtr),
        (scipy.special.erfc, torch.special.erfc),
        (lambda x: scipy.special.gammaln(x + 2), lambda x: torch.lgamma(x + 2)),
        (scipy.special.logsumexp, lambda x: torch.logsumexp(x, 0)),
    ],
)
def test_ties_and_kinks_are_as_in_pytorch(ours, theirs):
    x = torch.tensor(KINKS, requires_grad=True)
    y = theirs(x)
    weights = np.arange(1.0, y.numel() + 1).reshape(y.shape)
    (y * torch.tensor(weights)).sum().backward()
    got = cinn.grad(lambda x: (ours(x) * weights).sum())(KINKS)
    np.testing.assert_allclose(got, x.grad.numpy(), rtol=1e-12, atol=1e-14)


def test_missing_data_spoil_no_gradient():
    data = np.array([1.0, np.nan, 3.0])
    assert cinn.grad(lambda w: np.nansum((w * data) ** 2))(2.0) == 40


@pytest.mark.parametrize(
    ("fn", "args", "options", "error", "message"),
    [
        (np.sin, [X], {}, TypeError, r"one floating-point number, got float64\[3\]; take its sum"),
        (np.argmax, [X], {}, TypeError, "one floating-point number, got int64"),
        (lambda x: (x[0], 1), [X], {}, TypeError, "has_aux=True"),
        (cube, [X], {"has_aux": True}, TypeError, "a pair"),
        (cube, [np.arange(3)], {}, TypeError, r"got int64 for args\[0\]"),
        (lambda x: x * 2.0, [3], {}, TypeError, r"got int64 for args\[0\]"),
        (lambda p: p["x"], [{"x": 1.0, "n": "a"}], {}, TypeError, r"args\[0\]\['n'\]"),
        (cube, [X], {"argnums": 1}, TypeError, "argument 1, but the call passes 1"),
        (cube, [X], {"argnums": (0, -1)}, ValueError, "distinct"),
        (cube, [X], {"argnums": "x"}, TypeError, "argnums"),
        (lambda x: scipy.special.jv(1, x).sum(), [X], {}, cinn.Error, "jv.*no gradient"),
    ],
)
def test_bad_input(fn, args, options, error, message):
    with pytest.raises(error, match=message) as raised:
        cinn.grad(fn, **options)(*args)
    assert "test_grad.py:" in str(raised.value)


def test_a_host_step_off_the_path_needs_no_rule():
    def loss(x):
        unused = 0.0
        for _ in range(9):
            x, unused = x * 1.5, unused + scipy.special.jv(1, x).sum()
        return x @ scipy.special.jv(1, X), unused

    gradient, _ = cinn.grad(loss, has_aux=True)(X)
    np.testing.assert_allclose(gradient, 1.5**9 * scipy.special.jv(1, X))


def test_a_builder_outlives_its_errors():
    b = NetBuilder()
    x, n = b.create_input("float64", [3], "x"), b.create_input("int64", [], "n")
    y = b.for_loop(0, n, lambda i, y: b.multiply(y, x), x)
    for loss, values, message in [(y, [x], "one element"), (b.reduce_sum(y), [n], "int64")]:
        with pytest.raises(cinn.Error, match=message):
            b.gradients(loss, values)
    outputs = b.gradients(b.reduce_sum(y), [x, y, x])
    got = cinn.compile(b.build(), outputs)(X, np.array(2))
    assert [g.tolist() for g in got] == [(3 * X**2).tolist(), [1, 1, 1], (3 * X**2).tolist()]


def test_there_is_no_plain_function_to_fall_back_on():
    def pick(x, i):
        try:
            return x[i]
        except IndexError:
            return x[0]

    with np.errstate(all="raise"):
        assert (cinn.jit(cinn.grad(cube))(X) == 3 * X**2).all()
        assert (cinn.vmap(cube)(X) == X**3).all()
    with pytest.raises(IndexError, match="got 7"):
        cinn.grad(pick)(X, np.int64(7))


def test_two_gradients_through_a_map_with_a_run_time_position():
    b = NetBuilder()
    x, n = b.create_input("float64", [3], "x"), b.create_input("int64", [], "n")
    y = b.map(3, lambda i: b.multiply(b.pick(x, [b.size_of(n)]), b.pick(x, [i])))
    (first,) = b.gradients(b.reduce_sum(y), [x])
    (second,) = b.gradients(b.add(b.reduce_sum(first), b.reduce_sum(y)), [x])
    got = cinn.compile(b.build(), [first, second])(X, np.array(2))
    assert [g.tolist() for g in got] == [[2, 2, 3.5], [3, 3, 7.5]]
