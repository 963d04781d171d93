"""A jitted function's stores, appends, prints and draws happen in each call, in order."""

import random
import types

import numpy as np
import pytest

import cinn
from support.plain_python import A, X, Y, refusal, scenario

CALLS = 0


@scenario
def test_globals_and_cells_are_stored(jit):
    global CALLS
    CALLS, total = 0, 0.0

    @jit
    def f(x):
        global CALLS
        nonlocal total
        CALLS += 1
        total += x.sum()
        return x * CALLS

    for x in [X, Y, X]:
        yield f(x), CALLS, total


@scenario
def test_attributes_change_in_place_or_are_rebound_as_written(jit):
    state = types.SimpleNamespace(u=X.copy(), v=Y.copy(), t=0)
    u, v = state.u, state.v

    @jit
    def step():
        state.u *= 0.5
        state.v = state.v + state.u
        state.t += 1

    for _ in range(3):
        yield step(), state, u, v, state.u is u


@scenario
def test_swapped_attributes_keep_their_arrays(jit):
    state = types.SimpleNamespace(old=X.copy(), new=Y.copy())
    first = state.old

    @jit
    def step():
        state.new[1:] = state.old[:-1] + 1
        state.old, state.new = state.new, state.old

    for _ in range(3):
        yield step(), state, state.old is first, state.new is first


@scenario
def test_items_are_stored_and_deleted(jit):
    cache = {"stale": 1}

    @jit
    def f(x):
        cache["x"] = x
        cache["n"] = cache.get("n", 0) + 1
        cache.pop("stale", None)

    for x in [X, Y, X]:
        yield f(x), cache, cache["x"] is x


@scenario
def test_a_store_happens_only_in_the_branch_that_is_taken(jit):
    best = types.SimpleNamespace(score=-np.float64("inf"), x=np.zeros(40))

    @jit
    def offer(x):
        if x.sum() > best.score:
            best.score, best.x = x.sum(), x.copy()

    for x in [X, Y, X, 2 * Y]:
        yield offer(x), best


@scenario
def test_appends_in_loops_and_branches_come_in_order(jit):
    history = []

    @jit
    def f(x):
        history.append("start")
        for i in range(len(x)):
            if x[i] > 2:
                history.append((i, x[i]))
        history.append(x.sum())

    for x in [X, Y, -X]:
        yield f(x), history


@scenario
def test_a_function_sees_its_own_appends(jit):
    history = [1.0]

    @jit
    def f(x):
        history.append(x.sum())
        return history[-1] - history[-2], len(history)

    for x in [X, Y, -X]:
        yield f(x), history


@scenario
def test_an_appended_list_shows_its_later_changes(jit):
    rows = []

    @jit
    def f(x):
        row = []
        rows.append(row)
        for v in x:
            if v > 2:
                row.append(v)

    for x in [X, Y]:
        yield f(x), rows


@scenario
def test_objects_are_keys_of_a_dict_from_outside(jit):
    class Parameter:
        pass

    parameters, moments = [Parameter(), Parameter()], {}

    @jit
    def f(x):
        for p in parameters:
            moments[p] = moments.get(p, 0) + x

    for x in [X, Y, X]:
        yield f(x), [moments[p] for p in parameters]


@scenario
def test_a_ring_of_buffers_follows_its_counter(jit):
    state = types.SimpleNamespace(t=0, ring=[None] * 3)

    @jit
    def f(x):
        state.ring[state.t % 3] = x * state.t
        state.t += 1

    for _ in range(7):
        yield f(X), state


@scenario
def test_prints_come_in_order_with_their_values(jit):
    @jit
    def f(x):
        print("start", x[:3], sep=": ")
        for i in range(20):
            x[0] += 1
            if i % 6 == 0:
                print(f"step {i:3d}: {x[0]:.3f}", end="; ")
        print("mean %.2f" % x.mean(), "{:.1e}".format(x.max()))  # noqa: UP031, UP032
        return f"{x.min():.2f}"

    yield f(X.copy())
    yield f(Y.copy())


DRAWS = {
    "standard_normal": lambda rng, x: x + rng.standard_normal(x.shape),
    "scalars": lambda rng, x: x * rng.random() + rng.integers(10) + rng.uniform(-1, 1),
    "parameters": lambda rng, x: rng.normal(x, 2.0) + rng.poisson(np.abs(x)),
    "choice": lambda rng, x: rng.choice(x, 5, replace=False),
    "permutation": lambda rng, x: x[rng.permutation(len(x))],
    "shuffle": lambda rng, x: rng.shuffle(x),
    "unused": lambda rng, x: (rng.random(3), x)[1],
    "np.random": lambda rng, x: x * np.random.rand(20) + np.random.randn() + np.random.randint(5),
    "np.random.shuffle": lambda rng, x: np.random.shuffle(x),
    "random": lambda rng, x: x * random.random() + random.gauss(0, 1) + random.randint(1, 6),
    "made inside": lambda rng, x: x + np.random.default_rng(3).random(20),
    "seeded inside": lambda rng, x: (np.random.seed(4), x + np.random.rand())[1],
}


@pytest.mark.parametrize("name", DRAWS)
def test_draws_are_those_of_the_users_generator(name):
    @scenario
    def check(jit):
        np.random.seed(1)
        random.seed(2)
        f, rng, x = jit(DRAWS[name]), np.random.default_rng(0), A.copy()
        for _ in range(3):
            yield f(rng, x), x
        yield rng.random(), np.random.rand(), random.random()

    check()


@scenario
def test_a_loop_draws_as_often_as_its_data_decide(jit):
    rng = np.random.default_rng(0)

    @jit
    def walk(limit):
        position, steps = 0.0, 0
        while abs(position) < limit:
            position += rng.normal() if rng.random() < 0.5 else 0.25
            steps += 1
        return position, steps

    for limit in [5.0, 9.0, 0.0]:
        yield walk(limit), rng.random()


def test_a_generator_made_inside_without_a_seed_draws_anew():
    f = cinn.jit(lambda x: x + np.random.default_rng().random(40))
    assert (f(X) != f(X)).all()


def test_explain_performs_no_effect(capsys):
    rng, history = np.random.default_rng(0), []
    cinn.jit(lambda x: (print(x), history.append(x + rng.random()))).explain(X)
    assert not history and not capsys.readouterr().out
    assert rng.random() == np.random.default_rng(0).random()


@pytest.mark.parametrize(
    "effect",
    [
        lambda x, state: setattr(state, "last", x),
        lambda x, state: state.history.append(x),
        lambda x, state: x + state.rng.random(),
        lambda x, state: x + np.random.rand(),
    ],
)
def test_compile_refuses_stores_and_draws(effect):
    state = types.SimpleNamespace(history=[], rng=np.random.default_rng(0))
    message, _ = refusal(cinn.jit(lambda x: effect(x, state)).compile, X)
    assert "no outside" in message
    assert not state.history and not hasattr(state, "last")
