"""Bad input raises an error that says what was wrong and where, and breaks nothing."""

import pickle
import re

import numpy as np
import pytest

import cinn
from cinn.decomposition import decompose
from cinn.frontend import NetBuilder, Placeholder, Program

DATA = np.ones((2, 3), "float32")
WIDE = Placeholder("float32", [2, 4], "wide")
WHOLE = Placeholder("int32", [2, 3], "whole")

# Each case gets a builder and its input x, a float32[2, 3]. Then come the built-in that it raises
# and the pieces of the message, in order.
BUILDING = [
    (lambda b, x: b.subtract(x, WIDE), ValueError, "subtract", "broadcast", "[2, 3]", "[2, 4]"),
    (lambda b, x: b.add(x, WHOLE), TypeError, "add", "one dtype", "float32", "int32"),
    (lambda b, x: b.add(x, 1.5), TypeError, "add", "a Variable", "float 1.5"),
    (lambda b, x: b.exp(None), TypeError, "exp", "a Variable", "None"),
    (lambda b, x: b.exp(WHOLE), TypeError, "exp", "floating-point", "int32"),
    (lambda b, x: b.reduce_all(x), TypeError, "reduce_all", "bool", "float32"),
    (lambda b, x: b.reduce_sum(x, [2]), IndexError, "reduce_sum", "[-2, 2)", "2"),
    (lambda b, x: b.reduce_sum(x, [-3]), ValueError, "reduce_sum", "[-2, 2)", "-3"),
    (lambda b, x: b.reduce_sum(x, [0.5]), TypeError, "reduce_sum", "dim", "integer", "0.5"),
    (lambda b, x: b.reduce_sum(x, [0], axis=[1]), TypeError, "reduce_sum", "both"),
    (lambda b, x: b.reduce_sum(x, keepdims=True), TypeError, "reduce_sum", "keepdims"),
    (lambda b, x: b.reduce_sum(x, [0], "yes"), TypeError, "keep_dim", "a bool", "yes"),
    (lambda b, x: b.argmax(x, 2**64), ValueError, "argmax", "axis", "overflows"),
    (lambda b, x: b.reshape(x, [4, 2]), ValueError, "reshape", "[4, 2]"),
    (lambda b, x: b.reshape(x, "ab"), TypeError, "reshape", "shape", "a list", "'ab'"),
    (lambda b, x: b.transpose(x, [0, 0]), ValueError, "transpose", "[0, 0]"),
    (lambda b, x: b.concat([]), ValueError, "concat", "at least one"),
    (lambda b, x: b.concat(x), TypeError, "concat", "a list", "Placeholder"),
    (lambda b, x: b.cast(x, "float8"), TypeError, "cast", "float32", '"float8"'),
    (lambda b, x: b.cast(x, np.longdouble), TypeError, "cast", "float32", "float128"),
    (lambda b, x: b.scale(x, "2"), TypeError, "scale", "a number", "'2'"),
    (lambda b, x: b.softmax(x, mode="slow"), ValueError, "softmax", '"fast"', '"slow"'),
    (lambda b, x: b.repeat(x, 2**62, 0), ValueError, "repeat", "overflow"),
    (lambda b, x: b.constant([[1], [2, 3]]), TypeError, "constant", "a number", "list"),
    (lambda b, x: b.constant("1"), TypeError, "constant", "str"),
    (lambda b, x: b.constant(1, name="x"), ValueError, "already", '"x"'),
    (lambda b, x: b.fill_constant([1], "one", dtype="int8"), ValueError, "fill_constant", "one"),
    (lambda b, x: b.fill_constant([2**40] * 2, 0), ValueError, "fill_constant", "overflows"),
    (lambda b, x: b.arange(0, 1, 0, "int8"), ValueError, "arange", "not zero", "step 0"),
    (lambda b, x: b.call_packed("f", [x], [([2],)]), ValueError, "call_packed", "(shape, dtype)"),
    (lambda b, x: b.create_input("int8", [2], "x"), ValueError, "create_input", '"x"'),
    (lambda b, x: b.create_input("int8", [-1], "n"), ValueError, '"n"', "0 or more", "[-1]"),
    (lambda b, x: b.create_input("int8", [None], "n"), TypeError, "shape", "integer", "None"),
    (lambda b, x: b.create_input("int8", [""], "n"), ValueError, "shape", "empty"),
    (lambda b, x: b.create_input("int8", [10**30], "n"), ValueError, "shape", "overflows"),
    (lambda b, x: b.create_input("int8", [1] * 33, "n"), ValueError, "32 dimensions", "33"),
    (lambda b, x: b.create_input("int8", [1], 7), TypeError, "id_hint", "a string", "int"),
    (lambda b, x: b.append_instruction(x), TypeError, "an Instruction", "Placeholder"),
]

# Each case gets the program `y = negative(x)`.
COMPILING = [
    (lambda p: cinn.compile("p", []), TypeError, "compile", "a Program", "str"),
    (lambda p: cinn.compile(p, "y"), TypeError, "compile", "a list", "'y'"),
    (lambda p: cinn.compile(p, [1]), TypeError, "compile", "a Variable", "int"),
    (lambda p: cinn.compile(p, [WIDE]), ValueError, "compile", "no variable", '"wide"'),
    (lambda p: cinn.compile(p, [Placeholder("int8", [], "x")]), ValueError, "float32", "int8"),
    (lambda p: cinn.compile(p, ["y"], target="tpu"), ValueError, "target", '"cpu"', '"tpu"'),
    (lambda p: cinn.compile(p, ["y"], passes=["Faster"]), ValueError, "Faster"),
    (lambda p: cinn.compile(p, ["y"], passes="DCE"), TypeError, "passes", "a list", "'DCE'"),
    (lambda p: p.apply_pass({"y"}, "cpu", ["Decomposer", "Faster"]), ValueError, "Faster"),
    (lambda p: p.apply_pass({"z"}, "cpu", []), ValueError, "apply_pass", '"z"'),
    (lambda p: p.build_and_get_output("cpu", [], [], ["y"]), ValueError, "x"),
    (lambda p: p.build_and_get_output("cpu", ["x"], [], ["y"]), ValueError, "1 arrays", "got 0"),
    (lambda p: p.build_and_get_output("cpu", ["x"], [DATA.T], ["y"]), ValueError, "got float32[3"),
    (lambda p: p.build_and_get_output("cpu", ["x"], DATA, ["y"]), TypeError, "a list", "ndarray"),
    (lambda p: p.build_and_get_output("cpu", ["y"], [DATA], ["y"]), ValueError, "expected"),
    (lambda p: decompose(p, ["y"], blacklist=["sofmax"]), ValueError, "blacklist", '"sofmax"'),
    (lambda p: p["y"], TypeError, "integer", "str"),
    (lambda p: cinn.set_num_threads(0), ValueError, "set_num_threads", "1 to", "got 0"),
    (lambda p: cinn.set_num_threads(2.0), TypeError, "set_num_threads", "integer", "2.0"),
]

# Each case gets that program's executable.
CALLING = [
    (lambda f: f(), ValueError, "expected 1 inputs [x]", "got 0"),
    (lambda f: f(DATA, DATA), ValueError, "expected 1 inputs [x]", "got 2"),
    (lambda f: f({"z": DATA}), ValueError, '"x" is missing', "'z'"),
    (lambda f: f({"x": DATA, "z": DATA}), ValueError, "[x]", "'z'"),
    (lambda f: f(x=DATA), TypeError, "one dict", "'x'"),
    (lambda f: f(DATA.T), ValueError, '"x"', "float32[2, 3]", "float32[3, 2]"),
    (lambda f: f(DATA.ravel()), ValueError, '"x"', "float32[2, 3]", "float32[6]"),
    (lambda f: f(DATA.astype("int32")), TypeError, '"x"', "float32[2, 3]", "int32[2, 3]"),
    (lambda f: f(DATA.astype("longdouble")), TypeError, '"x"', "a dtype", "float128"),
    (lambda f: f(DATA.astype(object)), TypeError, '"x"', "a dtype", "object"),
    (lambda f: f(DATA.tolist()), TypeError, '"x"', "an array", "list"),
    (lambda f: f(DATA, out=DATA), TypeError, "out", "a list", "ndarray"),
    (lambda f: f(DATA, out=[]), ValueError, "out", "1 arrays", "got 0"),
    (lambda f: f(DATA, out=[3]), TypeError, "out", "an array", "int"),
    (lambda f: f(DATA, out=[np.ones((2, 3))]), TypeError, "out", "float32", "float64"),
    (lambda f: f(DATA, out=[np.broadcast_to(DATA, (2, 3))]), ValueError, "out", "read-only"),
]


def cases(table):
    return pytest.mark.parametrize("case", table, ids=lambda case: " ".join(case[2:]))


def assert_refused(case, *arguments):
    action, builtin, *pieces = case
    with pytest.raises(builtin, match=".*".join(map(re.escape, pieces))) as caught:
        action(*arguments)
    assert isinstance(caught.value, cinn.Error)
    assert str(caught.value).endswith(f"(at {__file__}:{action.__code__.co_firstlineno})")


@pytest.fixture
def program():
    return Program.parse("x = input() : float32[2, 3]\ny = negative(x)")


@cases(BUILDING)
def test_a_refused_op_leaves_the_builder_as_it_was(case):
    b = NetBuilder()
    x = b.create_input("float32", [2, 3], "x")
    assert_refused(case, b, x)
    y = b.negative(x)
    program = b.build()
    assert (program.get_inputs(), program.size(), program[0].get_outputs()) == ([x], 1, [y])


@cases(COMPILING)
def test_a_refused_compile_leaves_the_program_as_it_was(case, program):
    before = str(program)
    assert_refused(case, program)
    assert str(program) == before


@cases(CALLING)
def test_an_executable_works_after_a_refused_call(case, program):
    exe = cinn.compile(program, ["y"])
    assert_refused(case, exe)
    np.testing.assert_array_equal(exe(DATA)[0], -DATA)


def test_an_index_out_of_range_is_found_when_the_program_runs():
    b = NetBuilder()
    y = b.gather(b.create_input("float32", [2, 3], "x"), b.create_input("int64", [1], "i"))
    exe = cinn.compile(b.build(), [y])
    assert_refused((lambda: exe(DATA, np.int64([77])), IndexError, "77"))
    assert exe(DATA, np.int64([1]))[0].tolist() == [[1, 1, 1]]


def test_a_result_too_large_for_memory_is_an_error():
    b = NetBuilder()
    y = b.broadcast_to(b.create_input("float32", [1], "x"), [2**58], [0])
    exe = cinn.compile(b.build(), [y])
    assert_refused((lambda: exe(DATA[0, :1]), MemoryError, str(2**60)))


def test_an_error_survives_pickling():
    with pytest.raises(cinn.Error) as caught:
        NetBuilder().reduce_sum(WIDE, [5])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (type(caught.value), str(caught.value))
    # As tblib rebuilds it, for Dask.
    assert str(type(copy).__new__(type(copy), *copy.args)) == str(copy)
