"""NetBuilder, and the variables, instructions and programs that it makes."""

import sys

import numpy as np
import pytest

import cinn
from cinn.framework import Scope
from cinn.frontend import NetBuilder, Placeholder, Variable
from support.programs import op_names

HOST = cinn.DefaultHostTarget()


@pytest.fixture
def b():
    return NetBuilder("test")


@pytest.fixture
def x(b):
    return b.create_input("float32", [2, 3, 4], "x")


def test_an_input_describes_itself(b):
    x = b.create_input(type=cinn.Float(16), shape=(np.int64(8), "n"), id_hint="x")
    assert isinstance(x, Placeholder)
    assert isinstance(x, Variable)
    assert (x.id(), x.name(), str(x)) == ("x", "x", "x")
    assert (x.type(), x.shape(), b.name()) == ("float16", [8, "n"], "test")


def test_an_input_can_copy_a_variable_of_another_program(b, x):
    y = b.reduce_sum(x, [0])
    twin = NetBuilder().create_input(y)
    assert (twin.id(), twin.type(), twin.shape()) == (y.id(), "float32", [3, 4])


def test_a_placeholder_becomes_an_input_when_it_is_read(b):
    p = Placeholder(cinn.Int(32), [5], id="p")
    b.add(p, p)
    assert b.build().get_inputs() == [p]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("batch", "batch"),
        ("n + n + 1", "2*n + 1"),
        ("3*4", 12),
        ("rows of x", "rows of x"),
        ("s#1", "s#1"),
        ("größe", "größe"),
    ],
)
def test_a_string_in_a_shape_is_a_formula_or_a_name(b, written, read):
    x = b.create_input("int8", [written], "x")
    assert x.shape() == [read]
    doubled = b.concat([x, x])
    assert b.subtract(doubled, b.fill_constant(doubled.shape(), 1, dtype="int8")).type() == "int8"


SHAPES = {
    "reduce by dim": (lambda b, x: b.reduce_sum(x, dim=[0, -1], keep_dim=True), [1, 3, 1]),
    "reduce by axis": (lambda b, x: b.reduce_max(x, axis=[1], keepdim=True), [2, 1, 4]),
    "reduce by an integer": (lambda b, x: b.reduce_min(x, axis=0), [3, 4]),
    "reduce all": (lambda b, x: b.reduce_prod(x), [1]),
    "argmax": (lambda b, x: b.argmax(x, axis=1, keep_dim=True), [2, 1, 4]),
    "argmin of a vector": (lambda b, x: b.argmin(b.reshape(x, [-1]), 0), [1]),
    "reshape": (lambda b, x: b.reshape(x, shape=[0, -1]), [2, 12]),
    "transpose": (lambda b, x: b.transpose(x, axis=range(2, -1, -1)), [4, 3, 2]),
    "squeeze all": (lambda b, x: b.squeeze(a=b.reduce_sum(x, keep_dim=True)), [1]),
    "expand_dims": (lambda b, x: b.expand_dims(x, axes=np.array([0, 4])), [1, 2, 3, 4, 1]),
    "broadcast_to": (lambda b, x: b.broadcast_to(x, out_shape=[5, 2, 3, 4]), [5, 2, 3, 4]),
    "concat": (lambda b, x: b.concat(xs=(x, x), axis=-1), [2, 3, 8]),
    "split": (lambda b, x: b.split(x, num_or_sections=[1, -1], axis=2)[1], [2, 3, 3]),
    "repeat": (lambda b, x: b.repeat(x, repeats=2, axis=1), [2, 6, 4]),
    "slice": (lambda b, x: b.slice(x, axes=[2], starts=[1], ends=[sys.maxsize]), [2, 3, 3]),
    "slice one": (lambda b, x: b.slice(x, [], [0] * 3, [1] * 3, decrease_axis=[0, 1, 2]), [1]),
    "axis of a binary op": (lambda b, x: b.add(x, y=b.reduce_sum(x, [0, 2]), axis=1), [2, 3, 4]),
    "bitcast_convert": (lambda b, x: b.bitcast_convert(x, dtype="int8"), [2, 3, 4, 4]),
    "arange": (lambda b, x: b.arange(start=1, stop=2.1, step=0.5, dtype="float32"), [3]),
}


@pytest.mark.parametrize("case", SHAPES)
def test_shapes_are_inferred_at_once(b, x, case):
    build, shape = SHAPES[case]
    assert build(b, x).shape() == shape


@pytest.mark.parametrize(
    ("value", "dtype", "wanted"),
    [
        (True, "", np.array([True])),
        (3, "", np.int64([3])),
        (0.1, "", np.float64([0.1])),
        (np.float16(2), "", np.float16([2])),
        (2**64 - 1, "", np.uint64([2**64 - 1])),
        (300.7, "int8", np.int8([127])),
        ([[1, 2], [3, 4]], "", np.int64([[1, 2], [3, 4]])),
        ([1, 2.5], "", np.float64([1, 2.5])),
        ([True, False], "", np.array([True, False])),
        ([2**64 - 1, 1], "uint64", np.uint64([2**64 - 1, 1])),
        ([], "int32", np.int32([])),
        (np.int16([[1, 2], [3, 4]]).T, "", np.int16([[1, 3], [2, 4]])),
        (np.float32([-1e9, 1.5]), "int16", np.int16([-32768, 1])),
    ],
)
def test_a_constant_has_the_dtype_of_its_value_unless_told(b, value, dtype, wanted):
    constant = b.constant(value, name="c", dtype=dtype)
    assert (constant.id(), constant.type()) == ("c", wanted.dtype.name)
    (got,) = cinn.compile(b.build(), [constant])()
    np.testing.assert_array_equal(got, wanted, strict=True)


def test_a_constant_is_a_copy(b):
    values = np.float32([1, 2])
    constant = b.constant(values)
    values[:] = 0
    assert cinn.compile(b.build(), [constant])()[0].tolist() == [1, 2]


def test_a_fill_reads_text_when_it_has_a_dtype(b):
    fills = [
        b.fill_constant([1], "-inf", dtype="float16"),
        b.fill_constant([1], str(2**62 + 1), "big", "int64", force_cpu=True),
        b.fill_constant(shape=[2], value=0.5),
    ]
    assert [fill.type() for fill in fills] == ["float16", "int64", "float64"]
    results = cinn.compile(b.build(), fills)()
    assert [y.tolist() for y in results] == [[-np.inf], [2**62 + 1], [0.5, 0.5]]


def test_instructions_have_cinns_op_types(b, x):
    c = b.create_input("float32", [3], "c")
    b.add(x, x), b.elementwise_add(x, x), b.multiply(x, x), b.elementwise_mul(x, x)
    b.is_nan(x), b.is_finite(x), b.is_inf(x), b.flip(x, [0]), b.constant(1), b.constant([1])
    counts = [len(b.batchnorm(x, c, c, c, c)), len(b.batchnorm(x, c, c, c, c, is_test=False))]
    assert counts == [1, 5]
    assert op_names(b.build()) == [
        *["elementwise_add"] * 2,
        *["elementwise_mul"] * 2,
        *["isnan", "isfinite", "isinf", "reverse", "const_scalar", "assign_value"],
        *["batch_norm", "batch_norm_train"],
    ]


def test_build_empties_the_builder(b, x):
    y = b.exp(x)
    b.exp(x)
    program = b.build()
    assert (program.size(), program.get_inputs()) == (2, [x])
    assert b.build().size() == 0
    with pytest.raises(ValueError, match="another program"):
        b.exp(y)


def test_a_program_lists_its_instructions(b, x):
    y = b.exp(x)
    halves = b.split(y, [2], axis=2)
    program = b.build()
    assert list(program) == program.global_block().ops == [program[0], program[-1]]
    split = program[1]
    assert split.get_op_type() == split.name() == "split"
    assert split.get_inputs() == split.operands() == [y]
    assert split.get_outputs() == split.results() == halves
    assert str(split) in str(program).splitlines()
    with pytest.raises(IndexError, match=r"\[-2, 2\), got 2"):
        program[2]


def test_attributes_read_back_by_type(b, x):
    b.softmax(b.scale(b.cast(x, "float64"), 2, 0.25), [0, 2], mode="log")
    b.concat([x], axis=1), b.constant([0.5, 2.0]), b.fill_constant(["n", "m"], 0)
    cast, scale, softmax, concat, constant, fill = b.build()
    assert cast.get_attr_str("dtype") == "float64"
    assert (scale.get_attr_fp32("scale"), scale.get_attr_fp32("bias")) == (2, 0.25)
    assert (softmax.get_attr_int32s("axes"), softmax.get_attr_str("mode")) == ([0, 2], "log")
    assert concat.get_attr_int32("axis") == 1
    assert constant.get_attr_fp32s("values") == [0.5, 2]
    assert fill.get_attr_strs("shape") == ["n", "m"]
    with pytest.raises(TypeError, match="softmax: mode: expected an int, got str"):
        softmax.get_attr_int32("mode")
    with pytest.raises(ValueError, match=r'scale: expected one of the attributes.*got "factor"'):
        scale.get_attr_fp32("factor")


def test_an_attribute_can_change_unless_a_shape_would(b, x):
    y = b.reduce_sum(b.scale(x, 2), [0])
    program = b.build()
    program[0].set_attr("scale", 5)
    with pytest.raises(ValueError, match=r"results of float32\[2, 4\], got float32\[3, 4\]"):
        program[1].set_attr("dim", [1])
    (got,) = cinn.compile(program, [y])(np.ones((2, 3, 4), "float32"))
    np.testing.assert_array_equal(got, np.full((3, 4), 10, "float32"), strict=True)


def test_a_variable_can_be_retyped_before_it_is_read(b, x):
    x.set_type("int32").set_shape([5])
    y = b.negative(x)
    assert (y.type(), y.shape()) == ("int32", [5])
    assert cinn.compile(b.build(), [y])(np.arange(5, dtype="int32"))[0].sum() == -10


@pytest.mark.parametrize("which", [0, 1])
def test_a_program_that_retyping_has_broken_does_not_compile(b, x, which):
    y = b.exp(x)
    program = b.build()
    (x, y)[which].set_shape([1000])
    with pytest.raises(ValueError, match=r"exp: .*float32\[1000\]"):
        cinn.compile(program, [y])


def test_instructions_move_to_another_builder(b, x):
    y = b.negative(b.abs(x))
    other = NetBuilder()
    for instruction in b.build():
        other.append_instruction(instruction)
    z = other.add(y, y)
    data = np.linspace(-1, 1, 24, dtype="float32").reshape(2, 3, 4)
    np.testing.assert_array_equal(cinn.compile(other.build(), [z])(data)[0], -2 * np.abs(data))


def test_feeds_pair_by_position_and_fetches_come_in_order(b):
    p, q, _ = (b.create_input("int32", [2], name) for name in ("p", "q", "unused"))
    difference, total = b.subtract(p, q), b.add(p, q)
    data = [np.int32([1, 2]), np.int32([10, 30])]
    tensors = b.build().build_and_get_output(HOST, [q, p], data, [total, difference, q])
    assert [t.shape() for t in tensors] == [[2]] * 3
    assert [t.numpy(HOST).tolist() for t in tensors] == [[11, 32], [9, 28], [1, 2]]


def test_bfloat16_is_fed_and_fetched_as_bits(b):
    x = b.create_input(cinn.BFloat16(), [2], "x")
    y = b.add(x, x)
    (tensor,) = b.build().build_and_get_output(HOST, [x], [np.uint16([0x3F80, 0xC000])], [y])
    np.testing.assert_array_equal(tensor.numpy(HOST), np.uint16([0x4000, 0xC080]), strict=True)


@pytest.mark.parametrize(
    ("declared", "fed"), [([], (1,)), ([1], ()), ([], ()), ([8, 1], (8,)), ([2, 3], (1, 2, 1, 3))]
)
def test_a_feed_may_add_or_leave_out_axes_of_length_1(b, declared, fed):
    x = b.create_input("float32", declared, "x")
    y = b.negative(x)
    (tensor,) = b.build().build_and_get_output(HOST, [x], [np.ones(fed, "float32")], [y])
    np.testing.assert_array_equal(tensor.numpy(HOST), -np.ones(declared, "float32"), strict=True)


def test_program_passes_rewrite_the_program_only_if_the_run_succeeds(b, x):
    y = b.softmax(x)
    program = b.build()
    with pytest.raises(TypeError, match=r"float32\[2, 3, 4\], got int32"):
        program.build_and_get_output(HOST, [x], [np.zeros((2, 3, 4), "int32")], [y])
    assert op_names(program) == ["softmax"]
    data = np.zeros((2, 3, 4), "float32")
    (tensor,) = program.build_and_get_output(HOST, [x], [data], [y], passes=["Decomposer"])
    assert "softmax" not in op_names(program)
    np.testing.assert_array_equal(tensor.numpy(HOST), data + 0.25)


def test_apply_pass_counts_groups(b, x):
    y = b.exp(b.identity(b.negative(x)))
    program = b.build()
    assert program.apply_pass({str(y)}, HOST, ["RemoveIdentity"]) == program.size() == 2
    assert program.apply_pass({str(y)}, HOST, ["OpFusionPass"]) == 1
    assert program.apply_pass({str(y)}, HOST, []) == 1


def test_a_scope_supplies_the_inputs_that_are_not_fed(b):
    w, x = b.create_input("int32", [2], "w"), b.create_input("int32", [2], "x")
    y = b.multiply(w, x)
    program, scope = b.build(), Scope()
    program.build_and_get_output(HOST, [w, x], [np.int32([2, 3])] * 2, [y], scope=scope)
    program.build_and_get_output(HOST, [x], [np.int32([10, 10])], [y], scope=scope)
    assert scope.var_names() == ["w", "x", y.id()]
    assert scope.get_tensor(y.id(), HOST).tolist() == [20, 30]


def test_an_input_can_copy_a_variable_given_by_keyword():
    x = NetBuilder("first").create_input("int8", [2, 3], "x")
    copy = NetBuilder("second").create_input(variable=x)
    assert (copy.id(), copy.type(), copy.shape()) == ("x", "int8", [2, 3])
