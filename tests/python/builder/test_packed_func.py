"""Functions that cross between Python and C++, alone and as ops of a compiled program."""

import functools
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cinn
from cinn import CINNValue, ir
from cinn._core import call_on_native_thread
from cinn.frontend import NetBuilder
from support.dtypes import DTYPES, sample
from support.programs import compile_program


@pytest.fixture
def name(request):
    """A name in the registry that is free again after the test."""
    yield request.node.name
    ir.Registry.remove(request.node.name)


class Polynomial:
    def __init__(self, *coefficients):
        self.coefficients = coefficients

    def __call__(self, x):
        total = CINNValue(0)
        for coefficient in self.coefficients:
            total = total * x + coefficient
        return total


def square_plus_two(x):
    return x * x + 2


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * x + 2,
        square_plus_two,
        Polynomial(1, 0, 2),
        functools.partial(lambda c, x: x * x + c, 2),
    ],
    ids=["lambda", "function", "object", "partial"],
)
def test_any_callable_registers(name, function):
    packed = ir.register_packed_func(name)(function)
    assert isinstance(packed, ir.PackedFunc)
    assert [packed(5), packed(0.5), call_on_native_thread(name, 3)] == [27, 2.25, 11]
    assert type(packed(5)) is int


@pytest.mark.parametrize(
    "value",
    [None, True, -(2**63), 0.1, "a\0é", ir.Expr(1) + 2, ir.Var("i"), [1, [2.5, "x"], []]],
    ids=range(8),
)
def test_values_arrive_and_return_plain_and_exact(name, value):
    seen = []
    echo = ir.register_packed_func(name)(lambda x: seen.append(x) or x)
    results = [echo(value), echo(CINNValue(value)), call_on_native_thread(name, value)]
    assert [(type(x), x) for x in seen + results] == [(type(value), value)] * 6


def test_numpy_numbers_arrive_as_python_numbers(name):
    types = ir.register_packed_func(name)(lambda *args: [type(x).__name__ for x in args])
    assert types(np.int8(1), np.float16(1), np.True_) == ["int", "float", "bool"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_tensors_cross_both_ways(name, dtype, rng):
    x = sample(rng, (3, 5), dtype)
    transpose = ir.register_packed_func(name)(lambda array: array.T)
    np.testing.assert_array_equal(transpose(x), x.T, strict=True)
    np.testing.assert_array_equal(call_on_native_thread(name, x[::2]), x[::2].T, strict=True)


def test_a_function_writes_to_a_contiguous_array_but_never_to_a_read_only_one(name):
    clear = ir.register_packed_func(name)(lambda array: array.fill(0))
    shared, protected = np.ones(4), np.ones(4)
    protected.flags.writeable = False
    clear(shared), clear(protected)
    assert (shared.sum(), protected.sum()) == (0, 4)


def test_a_raw_function_sets_its_result(name):
    @ir.register(name)
    def last_and_count(args, rv):
        rv.set([args[len(args) - 1], len(args)])

    assert last_and_count("a", "b") == ["b", 2]
    assert ir.PackedFunc(lambda args, rv: "ignored")() is None


def test_functions_written_in_cpp_check_their_arguments():
    add, add_exprs, multiply = map(
        ir.get_global_func, ["test_add_int64", "test_add_expr", "test_mul_float"]
    )
    assert add(2**40, CINNValue(-1)) == 2**40 - 1
    assert add_exprs(ir.Var("i"), ir.Expr(4)) == ir.Var("i") + 4
    assert multiply(0.1, 3) == 0.1 * 3
    with pytest.raises(TypeError, match="expected 2 arguments, got 1"):
        add(1)
    with pytest.raises(TypeError, match="expected an int, got a float"):
        add(1, 2.0)


def test_the_registry_finds_replaces_and_removes(name):
    assert ir.Registry.get(name) is None
    first = ir.PackedFunc(lambda args, rv: rv.set(1))
    ir.Registry.register(name).set_body(first)
    assert name in ir.Registry.list_names()
    assert {ir.Registry.get(name), ir.get_global_func(name)} == {first}

    with pytest.raises(ValueError, match="already registered"):
        ir.register_packed_func(name)(lambda: 2)
    second = ir.register_packed_func(name, override=True)(lambda: 2)
    assert ir.get_global_func(name) == second != first
    assert (first(), second()) == (1, 2)

    assert [ir.Registry.remove(name), ir.Registry.remove(name)] == [True, False]
    assert name not in ir.Registry.list_names()


def test_what_cannot_cross_is_refused(name):
    with pytest.raises(cinn.Error, match="expected a callable, got int"):
        ir.register_packed_func(name)(3)
    function = ir.register_packed_func(name)(lambda *args: {})
    endless = []
    endless.append(endless)
    with pytest.raises(TypeError, match=r"argument 1: expected a number.*got set"):
        function(1, set())
    with pytest.raises(ValueError, match="overflows 64 bits"):
        function(2**63)
    with pytest.raises(ValueError, match="nested"):
        function(endless)
    with pytest.raises(TypeError, match=r"result: expected a number.*got dict"):
        function()


def test_a_callback_runs_on_a_cpp_thread(name):
    ir.register_packed_func(name)(threading.get_native_id)
    assert call_on_native_thread(name) != threading.get_native_id()


def test_a_callback_is_freed_on_a_cpp_thread(name):
    class Unregisters:
        def __call__(self):
            return ir.Registry.remove(name)

        def __del__(self):
            freed_on.append(threading.get_native_id())

    freed_on = []
    ir.register_packed_func(name)(Unregisters())
    assert call_on_native_thread(name) is True
    assert len(freed_on) == 1
    assert freed_on != [threading.get_native_id()]


def test_a_callback_may_call_cinn_again(name):
    @ir.register_packed_func(name)
    def factorial(n):
        again = factorial if n % 2 else functools.partial(call_on_native_thread, name)
        return 1 if n == 0 else n * again(n - 1)

    assert factorial(10) == 3_628_800


def test_threads_share_the_registry(name):
    def churn(worker):
        results = []
        for i in range(200):
            ir.register_packed_func(name, override=True)(lambda x: x + 1)
            results.append(ir.get_global_func(name)(worker + i))
        return results

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(churn, range(4))) == [list(range(w + 1, w + 201)) for w in range(4)]


def compile_call(name, results, shape=(4,)):
    """Doubles an input, hands it to the function `name`, and negates each result."""
    b = NetBuilder()
    x = b.create_input("float32", shape, "x")
    outputs = [b.negative(y) for y in b.call_packed(name, [b.scale(x, 2)], results)]
    return compile_program(b.build(), outputs)


@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt(), cinn.Error("mine")])
def test_a_callbacks_exception_comes_back_unchanged(name, target, error):
    @ir.register_packed_func(name)
    def fail(*args):
        raise error

    exe = compile_call(name, [([4], "float32")])
    message = str(error)
    for call in (fail, lambda: call_on_native_thread(name), lambda: exe(np.ones(4, "float32"))):
        with pytest.raises(type(error)) as caught:
            call()
        assert caught.value is error
        assert str(error) == message
        assert "fail" in [entry.name for entry in caught.traceback]


def test_a_function_is_an_op_with_several_results_and_symbolic_sizes(name, target, rng):
    ir.register_packed_func(name)(lambda x: (np.sort(x), np.argsort(x)))
    exe = compile_call(name, [(["n"], "float32"), (["n"], "int64")], shape=["n"])
    for size in (0, 5, 1000):
        x = rng.permutation(size).astype("float32")
        values, order = exe(x)
        np.testing.assert_array_equal(values, -np.sort(2 * x), strict=True)
        np.testing.assert_array_equal(order, -np.argsort(x), strict=True)


def test_a_numpy_scalar_serves_as_a_result_without_axes(name, target):
    ir.register_packed_func(name)(np.sum)
    (total,) = compile_call(name, [([], "float32")])(np.float32([1, 2, 3, 4]))
    np.testing.assert_array_equal(total, np.array(-20, "float32"), strict=True)


def test_an_op_is_never_shared_folded_or_dropped(name, target):
    calls = []
    ir.register_packed_func(name)(lambda x: calls.append(x) or x + len(calls))
    b = NetBuilder()
    ones = b.fill_constant([2], 1, dtype="int32")
    first, second, _ = (b.call_packed(name, [ones], [([2], "int32")])[0] for _ in range(3))
    exe = compile_program(b.build(), [first, second])
    assert calls == []
    assert [y.tolist() for y in exe() + exe()] == [[2, 2], [3, 3], [5, 5], [6, 6]]


def test_an_op_may_keep_and_change_its_arguments(name, target):
    kept = []

    @ir.register_packed_func(name)
    def vandal(x):
        kept.append(x)
        x += 100

    b = NetBuilder()
    x = b.create_input("float32", [3], "x")
    assert b.call_packed(name, [x], []) == []
    y = b.negative(x)
    exe = compile_program(b.build(), [y])
    data = np.float32([1, 2, 3])
    assert exe(data)[0].tolist() == [-1, -2, -3]
    exe(data * 2)
    assert data.tolist() == [1, 2, 3]
    assert [array.tolist() for array in kept] == [[101, 102, 103], [102, 104, 106]]


def test_an_op_may_call_an_executable(name, target):
    b = NetBuilder()
    y = b.abs(b.create_input("float32", [4], "x"))
    inner = compile_program(b.build(), [y])
    ir.register_packed_func(name)(inner)
    (got,) = compile_call(name, [([4], "float32")])(np.float32([1, -2, 3, -4]))
    assert got.tolist() == [-2, -4, -6, -8]


def test_an_executable_keeps_its_function_alive_and_then_lets_it_go(name, target):
    function = Polynomial(1, 1)
    alive = weakref.ref(function)
    ir.register_packed_func(name)(function)
    exe = compile_call(name, [([4], "float32")])
    ir.Registry.remove(name)
    del function
    assert exe(np.ones(4, "float32"))[0].tolist() == [-3] * 4
    del exe
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    ("result", "builtin", "message"),
    [
        (np.zeros(3, "float32"), ValueError, r"float32\[4\], got float32\[3\]"),
        (np.zeros(4, "float64"), TypeError, r"float32\[4\], got float64\[4\]"),
        ([np.zeros(4, "float32")] * 2, ValueError, "expected 1 results, got 2"),
        (None, ValueError, "expected 1 results, got 0"),
        ("text", TypeError, "expected a tensor, got a string"),
    ],
    ids=["shape", "dtype", "two", "none", "string"],
)
def test_the_results_of_an_op_are_checked(name, target, result, builtin, message):
    ir.register_packed_func(name)(lambda x: result)
    exe = compile_call(name, [([4], "float32")])
    with pytest.raises(builtin, match=f"call_packed.*{message}"):
        exe(np.ones(4, "float32"))


def test_an_op_needs_a_registered_function():
    with pytest.raises(ValueError, match="never_registered"):
        compile_call("never_registered", [([4], "float32")])
