"""Wherever a function's source is, `cinn.jit` runs its code and names its lines."""

import functools
import importlib.util
import linecache
import time
import traceback

import numpy as np
import pytest

import cinn
from support.plain_python import X, Y, agrees, assert_agree, assert_alike, refusal, scenario

SOURCE = """\
GAIN = 2.0
def f(x):
    total = 0.0
    for v in x:
        if v > 0:
            total += v * GAIN
    return total
"""
STRAIGHT = """\
GAIN = 2.0
def f(x):
    for _ in range(20):
        x = x / GAIN + 1
    return x
"""


def executed(source, name, namespace=None):
    namespace = {} if namespace is None else namespace
    exec(compile(source, name, "exec"), namespace)
    return namespace


@pytest.fixture
def run_cell(monkeypatch):
    """Runs source as a notebook does."""

    def run(source):
        names.append(name := f"<cell-{id(names)}-{len(names)}>")
        entry = len(source), None, source.splitlines(keepends=True), name
        monkeypatch.setitem(linecache.cache, name, entry)
        return executed(source, name, namespace)

    names, namespace = [], {"__name__": "__main__"}
    return run


def imported(path, source):
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_lambdas_on_one_line_are_told_apart():
    pair = lambda x: x if x[1] > 2 else -x, lambda x: 2 * x if x[1] > 2 else x
    for function in [*pair, (lambda k: lambda x: x * k if x[1] > 2 else x)(3.0)]:
        for x in [X, -X]:
            assert_agree(cinn.jit(function), function, x)


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


@doubled
@doubled
def clipped(v, *, low=0.0):
    return v if v > low else np.float64(low)


@functools.cache
def weights(n):
    return np.hanning(n)


@agrees(X, Y)
def test_a_decorated_helper_keeps_its_decorators(x):
    return sum(clipped(v, low=1.0) for v in x)


@agrees(X, Y)
def test_a_cached_helper_is_called_with_constants(x):
    return x[:5] * weights(5)


def test_a_decorated_function_is_jitted_with_its_decorators():
    assert_agree(cinn.jit(clipped), clipped, X[1])
    assert_agree(cinn.jit(clipped), clipped, -X[1])


@scenario
def test_a_jitted_helper_with_a_loop_is_inlined(jit):
    @jit
    def halvings(v):
        count = 0
        while v > 0.01:
            v, count = v / 2, count + 1
        return count

    f = jit(lambda x: [halvings(v) for v in x])
    yield f(X), f(Y), halvings(3.0)


@agrees(X, Y)
def test_a_class_is_defined_inside(x):
    class Scale:
        def __init__(self):
            self.w = np.arange(40)

    return Scale().w * x


def test_a_cell_that_is_run_again_redefines_its_function(run_cell):
    run_cell(SOURCE)
    namespace = run_cell("def g(x):\n    return f(x) + 1\n")
    g = cinn.jit(namespace["g"])
    for cell in ["", "GAIN = 5.0", SOURCE.replace("v > 0", "v < 0")]:
        run_cell(cell)
        assert_agree(g, namespace["g"], X)


def test_a_function_with_no_source_still_follows_its_globals():
    namespace = executed(STRAIGHT, "<string>")
    f = cinn.jit(namespace["f"])
    for namespace["GAIN"] in [2.0, 3.0, Y]:
        assert_agree(f, namespace["f"], X)


def test_a_branch_with_no_source_is_refused_for_that_reason():
    message, _ = refusal(cinn.jit(executed(SOURCE, "<string>")["f"]), X)
    assert "source" in message and "<string>:5" in message


@pytest.mark.parametrize(
    "edit", [("+ 1", "+ 7"), ("/", "*"), ("GAIN = ", "\n\nGAIN = "), (":", "")]
)
def test_a_file_that_is_edited_after_import_does_not_change_the_function(edit, tmp_path):
    path = tmp_path / "model.py"
    module = imported(path, STRAIGHT)
    path.write_text(STRAIGHT.replace(*edit))
    assert_agree(cinn.jit(module.f), module.f, X)


def test_a_file_that_is_edited_and_imported_again_gives_the_new_function(tmp_path):
    for source in [SOURCE, SOURCE.replace("v > 0", "v < 0.5")]:
        module = imported(tmp_path / "model.py", source)
        assert_agree(cinn.jit(module.f), module.f, X)


def lines_in_traceback(function, *args):
    with pytest.raises(ValueError) as raised:
        function(*args)
    frames = traceback.extract_tb(raised.value.__traceback__)
    return [frame.line for frame in frames if frame.filename == __file__]


def test_a_traceback_shows_the_lines_of_the_caller_and_the_helper():
    def helper(x):
        return x + np.ones(3)

    def f(x):
        y = x * 2
        return helper(y)

    assert lines_in_traceback(cinn.jit(f), X)[-2:] == ["return helper(y)", "return x + np.ones(3)"]


def test_a_traceback_shows_a_raise_that_the_data_decide():
    def f(x):
        for v in x:
            if v < 0:
                raise ValueError("negative")

    assert lines_in_traceback(cinn.jit(f), X)[-1] == 'raise ValueError("negative")'


def test_a_call_with_an_unknown_effect_is_refused_before_it_runs(tmp_path):
    path = str(tmp_path / "state.npy")

    def f(x):
        np.save(path, x * 2)

    assert refusal(cinn.jit(f), X)[1] == "np.save(path, x * 2)"
    assert not list(tmp_path.iterdir())


def test_a_clock_is_not_read_once_for_good():
    def f(x):
        return x * time.time()

    assert refusal(cinn.jit(f), X)[1] == "return x * time.time()"


def test_the_remedy_for_an_array_that_is_appended_and_then_written_works():
    def record(x, keep):
        for _ in range(20):
            x += 1
            history.append(keep(x))

    history = []
    message, line = refusal(cinn.jit(record), X.copy(), lambda x: x[1:] if x[0] > 0 else x[:-1])
    assert ".copy()" in message and line == "history.append(keep(x))"
    cinn.jit(record)(X.copy(), lambda x: x.copy())
    assert_alike(history, [X + i for i in range(1, 21)])


def test_the_remedy_for_catching_an_error_that_the_data_decide_works():
    def checked(x):
        if x.min() < 0:
            raise ValueError("negative")
        return np.sqrt(x)

    def caught(x):
        try:
            return checked(x)
        except ValueError:
            return x

    def tested(x):
        return x if x.min() < 0 else checked(x)

    assert "with an if" in refusal(cinn.jit(caught), X)[0]
    for x in [X, Y]:
        assert_agree(cinn.jit(tested), caught, x)


def test_a_cached_helpers_array_is_never_made_anew():
    @functools.cache
    def totals(n):
        return np.zeros(n)

    @cinn.jit
    def f(x):
        total = totals(40)
        total += x
        return total

    f(X)
    assert_alike(f(X), 2 * X)
    totals.cache_clear()
    assert_alike(f(X), X)
