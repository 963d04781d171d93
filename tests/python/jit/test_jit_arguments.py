"""What a jitted function takes and gives, and which calls share a trace."""

import collections
import enum
import inspect
import pickle
import sys

import ml_dtypes
import numpy as np
import pytest

import cinn
from support import dlpack
from support.dtypes import DTYPES, sample
from support.jitting import assert_same, check, counted, raises

X = np.arange(6, dtype="float32").reshape(2, 3)
Y = X[::-1] * 10
Pair = collections.namedtuple("Pair", ["left", "right"])
Mode = enum.Enum("Mode", ["ADD", "SUBTRACT"])


@cinn.jit
def twice(x):
    """Doubles."""
    return x + x


def test_it_looks_like_the_function():
    assert (twice.__name__, twice.__doc__, twice.__module__) == ("twice", "Doubles.", __name__)
    assert str(inspect.signature(twice)) == "(x)"
    assert type("Owner", (), {"method": twice})().method.__doc__ == "Doubles."
    assert "twice" in repr(twice)
    assert pickle.loads(pickle.dumps(twice)) is twice


def test_any_callable_can_be_jitted():
    assert_same(cinn.jit(np.add)(X, Y), X + Y)
    assert_same(cinn.jit(twice)(X), X + X)
    assert_same(cinn.jit(target="cpu")(lambda x: -x)(X), -X)


def test_a_new_dtype_shape_or_layout_is_traced_and_new_values_are_not():
    f = counted(lambda x: x + x)
    for x in (X, Y, X.astype(">f4")):
        check(f, x)
    assert len(f.traces) == 1
    for x in (X.T, X.ravel(), X.astype("float64"), X[::-1], Y[::-1], X):
        check(f, x)
    assert len(f.traces) == 5


def test_every_dtype_has_its_own_trace(rng):
    f = counted(lambda x: x[::-1])
    for dtype in DTYPES:
        check(f, sample(rng, (3,), dtype))
    assert len(f.traces) == len(DTYPES)


def test_trees_go_in_and_out():
    def function(tree, scale):
        left, right = tree["pair"]
        items = [item * scale for item in tree[1, 2.0]]
        return {"z": Pair(left + right, [items, ()]), 0: (tree["pair"].left, None, "text", 3, {})}

    f = counted(function)
    check(f, {"pair": Pair(X, Y), (1, 2.0): [X, Y, X]}, 2.0)
    check(f, {"pair": Pair(Y, Y), (1, 2.0): [Y, X, Y]}, 3.0)
    assert len(f.traces) == 1


def test_trees_that_differ_do_not_share_a_trace():
    f = counted(lambda tree: tree)
    other = collections.namedtuple("Pair", ["left", "right"])
    trees = [(X, Y), [X, Y], Pair(X, Y), other(X, Y), ([X], Y), ([X, Y],), {"a": X, "b": Y}]
    trees += [{"b": X, "a": Y}, {1: X}, {True: X}, {1.0: X}, {-1: X}, {-2: X}]
    trees += [collections.OrderedDict(a=X, b=Y), moved := collections.OrderedDict(a=X, b=Y)]
    moved.move_to_end("a")
    for tree in trees * 2:
        check(f, tree)
    assert len(f.traces) == len(trees)


def test_every_spelling_of_a_call_shares_one_trace():
    f = counted(lambda x, y, z=1.0, *, w=2.0: (x - y) * z + w)
    check(f, X, Y, 3.0, w=4.0)
    check(f, X, w=5.0, z=6.0, y=Y)
    check(f, z=7.0, y=X, w=8.0, x=Y)
    assert len(f.traces) == 1
    check(f, X, Y, z=5.0)
    check(f, X, Y, w=5.0)
    check(f, X, Y)


def test_variadic_and_positional_only_parameters():
    f = counted(lambda x, /, *rest, k=1, **more: (x * k, rest, more))
    check(f, X, Y, 2)
    check(f, X, Y, k=2)
    check(f, X, x=Y, self=X)
    check(f, X, self=Y, x=X)
    check(f, X, other=Y, x=X)


@pytest.mark.parametrize(
    ("args", "kwargs"), [((), {}), ((X, X), {}), ((X,), {"x": X}), ((X,), {"y": X})]
)
def test_a_call_that_does_not_fit_raises_as_in_python(args, kwargs):
    twice(X)
    with pytest.raises(TypeError, match=r"twice\(\)"):
        twice(*args, **kwargs)


def test_floats_and_numpy_scalars_are_run_time_values():
    f = counted(lambda x, s: (x * s, s * s))
    for kind in (float, np.float64, np.float32, np.int64, np.array):
        check(f, X, kind(2.0))
        check(f, X, kind(-3.0))
    assert len(f.traces) == 5
    assert_same(twice(ml_dtypes.bfloat16(1.5)), ml_dtypes.bfloat16(3))


def test_static_values_count_by_class_and_value():
    f = counted(lambda x, value: (-x, repr(value)))
    values = [1, True, False, 2**70, "1", b"1", None, ..., np.float32, np.dtype("f4")]
    values += [Mode.ADD, Mode.SUBTRACT, np.add, abs, range(3), frozenset("a"), slice(1), slice(2)]
    with pytest.warns(UserWarning, match="static"):
        for value in values * 2:
            check(f, X, value)
    check(f, X, int(str(2**70)))
    assert len(f.traces) == len(values)


@pytest.mark.filterwarnings("ignore:.*keeps compiling")
def test_static_argnames_makes_floats_static():
    f = counted(lambda x, s: (x if s else -x, repr(s)), static_argnames="s")
    for _ in range(2):
        values = [0.0, -0.0, 0, 1.0, float("nan"), np.float64(1), np.float32(0), np.int32(0)]
        for value in [*values, (0.0,), (-0.0,), [1.0]]:
            check(f, X, s=value)
    assert len(f.traces) == 11
    with raises(TypeError, "argument s: expected a static value"):
        f(X, X)


def test_static_argnames_reaches_variadic_parameters():
    def function(*flags, **more):
        return (more["x"] if flags[0] and more["flag"] else -more["x"]) * more["scale"]

    f = counted(function, static_argnames=["flags", "flag"])
    for flag in (0.0, 1.0):
        check(f, 1.0, flag=flag, x=X, scale=2.0)
        check(f, 1.0, x=X, scale=3.0, flag=flag)
    assert len(f.traces) == 2


def test_results_are_arrays_scalars_or_numbers_as_in_numpy():
    f = counted(lambda x, s: (x.sum(), x[0, 0, ...], s + 1, s > 0, np.float32(2), 0.5))
    check(f, X, 1.5)
    check(f, Y, -1.5)


def test_new_results_share_memory_with_nothing():
    f = cinn.jit(lambda x: (x.copy(), +x, x[0] * 1, np.ones(3), np.ones(3)))
    arrays = [X, *f(X), *f(X)]
    for i, array in enumerate(arrays):
        assert array.flags.writeable
        assert not any(np.shares_memory(array, other) for other in arrays[:i])


def test_a_call_needs_no_arrays():
    check(counted(lambda: None))
    check(counted(lambda n: (n + 1, np.arange(n))), 3)
    check(counted(lambda x: x.shape), X)


def test_a_jitted_function_is_inlined_into_another():
    inner = counted(lambda x, s: x * s)
    inner(X, 2.0)
    outer = cinn.jit(lambda x: twice(inner(x, 2.0)) + inner(X, 2.0))
    assert_same(outer(Y), Y * 4 + X * 2)
    assert len(inner.traces) == 1
    assert len(outer.compile(Y).kernels) == 1
    with raises(ValueError, "inlined"):
        cinn.jit(lambda x: twice.compile(x))(X)


def test_a_jitted_function_may_call_itself():
    @cinn.jit
    def power(x, n):
        return x if n == 1 else x * power(x, n - 1)

    assert_same(power(X, 3), X * X * X)


def test_compile_gives_the_executable_of_the_call():
    f = counted(lambda x, n, s: x * s + n)
    executable = f.compile(X, 1, s=2.0)
    assert_same(executable(Y, 3.0), (Y * 3 + 1,))
    assert f.compile(Y, 1, 5.0) is executable
    assert str(f.explain(X, 1, 2.0)) == str(executable.explain())
    check(f, X, 1, 2.0)
    assert len(f.traces) == 1


def test_memory_maps_tensors_and_dlpack_arrays_are_arrays(tmp_path):
    mapped = np.memmap(tmp_path / "x", X.dtype, "w+", shape=X.shape)
    mapped[:] = X
    tensor = cinn.framework.Tensor()
    tensor.from_numpy(X)
    foreign = dlpack.Producer(X.ctypes.data, X, (dlpack.CPU, 0))
    f = counted(lambda x: x + x)
    for x in (X, mapped, tensor, foreign):
        assert_same(f(x), X + X)
    assert len(f.traces) == 1
    assert foreign.loans == 0


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (np.ma.masked_array(X), "MaskedArray"),
        (X.view(np.matrix), "matrix"),
        (X.astype("timedelta64[s]"), "timedelta64"),
        (np.array(["a"]), "<U1"),
    ],
)
def test_an_argument_that_cannot_be_traced_is_named(value, words):
    with raises(TypeError, rf"twice: the argument x\['a'\]\[0\].right: .*{words}.*{__file__}"):
        twice({"a": [Pair(X, value)]})


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(RecursionError):
        twice(endless)


@pytest.mark.parametrize("wrap", [lambda x: lambda: x, lambda x: iter([x])])
def test_arrays_cannot_leave_in_a_function_or_an_iterator(wrap):
    with raises(TypeError, "as a result"):
        cinn.jit(lambda x: wrap(-x))(X)


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"static_argnames": "y"}, ValueError, r"\['x'\], got 'y'"),
        ({"static_argnames": 0}, TypeError, "a name or a list"),
        ({"static_argnames": [0]}, TypeError, "expected a str"),
        ({"target": "tpu"}, ValueError, "tpu"),
    ],
)
def test_bad_options_are_refused(options, kind, words):
    with raises(kind, words):
        cinn.jit(lambda x: x, **options)


def test_only_a_function_can_be_jitted():
    with raises(TypeError, "expected a function, got str"):
        cinn.jit("cuda")


def test_a_cached_call_runs_no_python():
    class Model:
        @cinn.jit
        def step(self, tree, mode, *, rate):
            tree["w"][0][...] += rate
            return {"sum": tree["w"][0].sum(), "pair": Pair(rate * 2, [mode])}

    model, calls, both = Model(), [], np.zeros((2, 3))
    tree = {"w": Pair(*both), "n": [np.float32(1), "text", None]}
    model.step(tree, Mode.ADD, rate=0.5)
    mode = Mode.ADD
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
    result = model.step(tree, rate=1.0, mode=mode)
    sys.setprofile(None)
    assert calls == []
    assert_same(result, {"sum": np.float64(4.5), "pair": Pair(2.0, [mode])})
