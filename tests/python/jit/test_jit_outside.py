"""What a jitted function reads from outside is current in each call."""

import functools
import pickle
import sys
import tracemalloc
import types

import numpy as np
import pytest

import cinn
from support.jitting import counted
from support.plain_python import X, Y, agrees, assert_agree, assert_alike, refusal, scenario

GAIN = 1.0
TABLE = np.arange(40.0)


def activation(x):
    return x + 1


@pytest.mark.parametrize(
    "values",
    [
        [1.0, 2.0, -0.0, np.inf],
        [1, 2, 3, 2.5, True, 1j],
        [np.float32(2), np.float64(2), np.int8(3)],
        [Y, Y[::-1], Y[:1], Y.astype("float32"), 2.0],
    ],
)
def test_a_global_is_current(values, monkeypatch):
    f = cinn.jit(lambda x: GAIN * x)
    for value in values:
        monkeypatch.setitem(globals(), "GAIN", value)
        assert_agree(f, f.__wrapped__, X.astype("float32"))


def test_a_redefined_helper_is_current(monkeypatch):
    f = cinn.jit(lambda x: activation(x) * 2)
    for helper in [activation, lambda x: x - 5, np.tanh, functools.partial(np.maximum, 0)]:
        monkeypatch.setitem(globals(), "activation", helper)
        assert_agree(f, f.__wrapped__, X)


def test_a_global_that_starts_to_hide_a_built_in_is_seen(monkeypatch):
    f = cinn.jit(lambda x: abs(x))
    f(X)
    monkeypatch.setitem(globals(), "abs", np.negative)
    assert_alike(f(X), -X)


def test_a_deleted_global_is_a_name_error(monkeypatch):
    f = cinn.jit(lambda x: GAIN * x)
    f(X)
    monkeypatch.delitem(globals(), "GAIN")
    with pytest.raises(NameError, match="GAIN"):
        f(X)


@scenario
def test_a_closure_is_current(jit):
    f = jit(lambda x: x * rate if mode == "scale" else x + rate)
    for rate, mode in [(1.0, "scale"), (2.0, "scale"), (2.0, "shift"), (Y, "shift")]:  # noqa: B007
        yield f(X)


@scenario
def test_an_array_that_changes_in_place_is_current(jit):
    w = Y.copy()
    f = jit(lambda x: x * w + w.sum() + w[3] + np.linalg.norm(w))
    for _ in range(3):
        yield f(X)
        w *= 2
    w.shape = (40, 1)
    yield f(X)


@scenario
def test_attributes_of_modules_classes_and_objects_are_current(jit):
    class Units:
        metre = 1.0

    module, units = types.ModuleType("settings"), Units()
    module.config = types.SimpleNamespace(rate=0.1)
    f = jit(lambda x: x * module.config.rate + Units.metre - 3 * units.metre)
    yield f(X)
    module.config.rate = 0.2
    yield f(X)
    module.config = types.SimpleNamespace(rate=0.3)
    yield f(X)
    Units.metre = 100.0
    yield f(X)
    units.metre = 7.0
    yield f(X)


@scenario
def test_a_helpers_defaults_and_code_are_current(jit):
    def helper(x, by=2.0, *, plus=Y.copy()):  # noqa: B008
        return x * by + plus

    f = jit(lambda x: helper(x))
    yield f(X)
    helper.__defaults__ = (3.0,)
    yield f(X)
    helper.__kwdefaults__["plus"][:] = 5
    yield f(X)
    helper.__code__ = (lambda x, by, *, plus: x - by - plus).__code__
    yield f(X)


@scenario
def test_items_keys_and_lengths_are_current(jit):
    options, layers = {"rate": 0.5}, [Y.copy()]

    @jit
    def f(x):
        for w in layers:
            x = x * w
        return x * options["rate"] + options.get("bias", 0) + ("flag" in options) + len(layers)

    yield f(X)
    for key, value in [("rate", 2.0), ("bias", 4.0), ("flag", None)]:
        options[key] = value
        yield f(X)
    layers.append(X)
    yield f(X)
    layers[0] = Y + 1
    yield f(X)


@scenario
def test_an_attribute_that_was_missing_is_seen_when_it_comes(jit):
    config = types.SimpleNamespace()
    f = jit(lambda x: x * getattr(config, "gain", 1.0) + hasattr(config, "bias"))
    yield f(X)
    config.gain = 3.0
    yield f(X)
    config.bias = None
    yield f(X)


@agrees((X, 2.0), (X, 2), (X, Y), (X, np.float64(2)))
def test_questions_about_classes_have_pythons_answers(x, s):
    kinds = type(x) is np.ndarray, type(s) is float, isinstance(s, float), isinstance(s, int)
    return hasattr(s, "__len__"), hasattr(s, "shape"), np.isscalar(s), np.ndim(s), kinds


def test_an_int_counter_compiles_at_most_twice():
    f = counted(lambda m, t: m / (1 - 0.9**t) + m[t % 40])
    for t in range(1, 50):
        assert_agree(f, f.__wrapped__, X, t)
    assert len(f.traces) <= 2


def test_a_loops_bound_compiles_at_most_twice():
    def relax(x, steps):
        for _ in range(steps):
            x = 0.5 * x + 1
        return x

    f = counted(relax)
    for steps in [30, 31, 0, 5, 100, -1]:
        assert_agree(f, relax, X, steps)
    assert len(f.traces) <= 2


@pytest.mark.parametrize("kind", [int, float])
def test_a_number_from_outside_compiles_at_most_twice(kind):
    state = types.SimpleNamespace()
    f = counted(lambda x: x * state.t + 1 / (state.t + 1))
    for t in range(20):
        state.t = kind(t)
        assert_agree(f, f.__wrapped__, X)
    assert len(f.traces) <= 2


def test_a_captured_table_is_not_copied_for_each_shape():
    table = np.ones(1 << 20)
    f = cinn.jit(lambda i: table[i])
    f(np.arange(2))
    tracemalloc.start()
    try:
        for n in range(3, 7):
            f(np.arange(n))
        assert tracemalloc.get_traced_memory()[1] < table.nbytes
    finally:
        tracemalloc.stop()


def test_freeze_keeps_the_arrays_of_the_first_call():
    w = Y.copy()
    f = cinn.jit(lambda x: x * w, freeze=True)
    f(X)
    w[:] = 0
    assert_alike(f(X), X * Y)


def test_an_executable_keeps_captured_arrays_while_the_function_follows_them():
    w = Y.copy()
    f = cinn.jit(lambda x: x * w)
    executable = f.compile(X)
    w *= 2
    assert_alike(np.asarray(executable(X)[0]), X * Y)
    assert_alike(f(X), X * w)
    assert_alike(np.asarray(f.compile(X)(X)[0]), X * w)


def test_each_unpickled_copy_has_its_own_captured_values():
    cloudpickle = pytest.importorskip("cloudpickle")
    w, gain = Y.copy(), 1.0
    f = cinn.jit(lambda x: x * w * gain)
    f(X)
    first = cloudpickle.dumps(f)
    w += 1
    gain = 3.0
    copies = [pickle.loads(first), pickle.loads(cloudpickle.dumps(f))]
    for _ in range(2):
        assert_alike([g(X) for g in copies], [X * Y, X * w * 3])


def test_explain_lists_what_is_read_from_outside():
    config = types.SimpleNamespace(rate=0.5)
    report = cinn.jit(lambda x: x * GAIN * config.rate + TABLE).explain(X)
    for name in ["GAIN", "config.rate", "TABLE"]:
        assert any(name in line for line in report.outside)
        assert name in str(report)


def test_a_captured_series_is_refused_with_the_way_to_pass_its_values():
    s = pytest.importorskip("pandas").Series([1, np.nan, 3])
    message, line = refusal(cinn.jit(lambda x: (x * s).sum()), np.ones(3))
    assert "to_numpy" in message and "x * s" in line
    assert "to_numpy" in refusal(cinn.jit(lambda x: x.sum()), s)[0]


def test_a_captured_data_array_is_refused():
    a = pytest.importorskip("xarray").DataArray(np.ones(3), dims="time")
    assert "x * a" in refusal(cinn.jit(lambda x: x * a), np.ones(3))[1]


def test_the_callers_errstate_raises_as_in_numpy():
    f = cinn.jit(lambda x: np.log(x))
    assert np.isnan(f(-Y)).all()
    with np.errstate(all="raise"):
        assert_alike(f(Y), np.log(Y))
        with pytest.raises(FloatingPointError):
            f(-Y)
    assert np.isnan(f(-Y)).all()


@agrees(X, Y)
def test_an_errstate_that_ignores_may_be_inside(x):
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.log(x)


def test_an_errstate_that_raises_is_refused_inside():
    def f(x):
        with np.errstate(all="raise"):
            return np.log(x)

    assert "np.errstate" in refusal(cinn.jit(f), X)[1]


def test_a_global_read_through_its_module_is_current(monkeypatch):
    module = sys.modules[__name__]
    f = cinn.jit(lambda x: x * module.GAIN)
    f(X)
    monkeypatch.setattr(module, "GAIN", 4.0)
    assert_agree(f, f.__wrapped__, X)


@pytest.mark.parametrize(
    "make", [np.poly1d, np.polynomial.Polynomial, lambda c: np.polynomial.Polynomial(c, [0, 4])]
)
def test_a_captured_polynomial_is_never_stale(make):
    p = make([1.0, 2.0, 3.0])
    f = cinn.jit(lambda x: p(x))
    for value in (1, 5, 7):
        p.coef[0] = value
        assert_alike(f(X), p(X))
