"""Executables and jitted functions as pickles, in this process and in others."""

import copy
import pickle

import numpy as np
import pytest

import cinn
from support import stored
from support.compare import assert_same
from support.processes import output_of

X = np.float32([1, 2, 3])


@cinn.jit
def doubled(x):
    return 2 * x


def repeated(x, count, scale=1.0):
    return np.tile(x, count) * scale


class Layer:
    @cinn.jit
    def shifted(self, x):
        return x + 1


class Scaler:
    def __init__(self):
        self.factor = 2
        self.jitted = cinn.jit(self.scaled)

    def scaled(self, x):
        return x * self.factor


def test_an_executable(target):
    executable = stored.executable(target)
    stored.check(pickle.loads(pickle.dumps(executable)))
    assert copy.deepcopy([executable])[0] is copy.copy(executable) is executable


def test_a_function_with_a_name_comes_back_as_itself():
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    assert_same(pickle.loads(pickle.dumps(Layer().shifted))(X), X + 1)


def test_a_function_that_was_jitted_later_keeps_its_options():
    jitted = cinn.jit(repeated, target="cpu", dynamic={"x": {0: "n"}}, static_argnames="scale")
    assert pickle.loads(pickle.dumps(jitted)) is jitted
    script = f"""
        import pickle
        f = pickle.loads({pickle.dumps(jitted)!r})
        print(*f(X, 2, 0.5), f.compile(X, 2, 0.5) is f.compile(X[:1], 2, 0.5))
        print(f.compile(X, 2, 0.5) is f.compile(X, 2, 0.25))
    """
    assert output_of(script).split() == ["0.5", "1.0", "0.5", "1.0", "True", "False"]


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_jitted_method_of_a_copy_is_bound_to_the_copy(copied):
    first = Scaler()
    assert_same(first.jitted(X), 2 * X)
    second = copied(first)
    second.factor = 5
    assert_same(second.jitted(X), 5 * X)


def test_a_lambda_needs_cloudpickle_as_it_would_without_cinn():
    with pytest.raises((pickle.PicklingError, AttributeError), match="lambda"):
        pickle.dumps(cinn.jit(lambda x: x))


def test_cloudpickle_sends_the_functions_of_a_script_by_value_and_each_is_traced_once():
    pytest.importorskip("cloudpickle")
    sender = """
        import cloudpickle, pickle
        OFFSET = 10

        @cinn.jit
        def power(x, n=3):
            return x * power(x, n - 1) if n > 1 else x

        def closure(scale):
            return cinn.jit(lambda x: power(x, 1) * scale + OFFSET)

        assert pickle.loads(pickle.dumps(power)) is power
        print(cloudpickle.dumps([power, closure(2), closure(3)]))
    """
    receiver = f"""
        import pickle
        first, second = (pickle.loads({output_of(sender).strip()}) for _ in range(2))
        for f, g in zip(first, second):
            print(f(X)[1], g(X)[1], f.compile(X) is g.compile(X))
    """
    assert output_of(receiver).split() == [
        word for y in ("8.0", "14.0", "16.0") for word in (y, y, "True")
    ]


def test_a_spawned_process_finds_the_functions_of_a_script(tmp_path):
    (tmp_path / "script.py").write_text("""
import multiprocessing, numpy as np, cinn

@cinn.jit
def negated(x):
    return -x

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*pool.map(negated, np.float32([[1], [2]])))
""")
    script = f"import runpy; runpy.run_path({str(tmp_path / 'script.py')!r}, run_name='__main__')"
    assert output_of(script).split() == ["[-1.]", "[-2.]"]


def test_what_version_1_pickled_still_loads():
    """The file has an executable that gives 7, and a jitted `operator.neg`."""
    seven, negated = pickle.loads((stored.FOLDER / "version_1.pickle").read_bytes())
    assert seven() == (7,)
    assert_same(negated(X), -X)
