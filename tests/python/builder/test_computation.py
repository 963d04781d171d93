"""`Computation`, and the other ways in which programs for CINN handle a `Program`."""

import numpy as np
import pytest

import cinn
from cinn.frontend import Computation, NetBuilder
from support.compare import assert_same
from support.dtypes import sample
from support.programs import op_names


def difference(dtype="float32", shape=(3, 4)):
    """A builder of relu(x - y), the difference and the result."""
    b = NetBuilder("difference")
    between = b.subtract(*(b.create_input(dtype, list(shape), name) for name in "xy"))
    return b, between, b.relu(between)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64"])
@pytest.mark.parametrize("shape", [(), (3, 4)])
def test_execute_reads_and_writes_the_same_tensors(dtype, shape, target, rng):
    b, _, result = difference(dtype, shape)
    computation = Computation.build_and_compile(target, b)
    x, y, out = (computation.get_tensor(str(name)) for name in ["x", "y", result])
    assert out.__dlpack_device__()[0] == (1 if target == "cpu" else 2)
    for _ in range(2):
        first, second = (sample(rng, shape, dtype) for _ in range(2))
        x.from_numpy(first, target)
        y.from_numpy(second, target)
        computation.execute()
        with np.errstate(over="ignore"):
            assert_same(np.asarray(out), np.maximum(first - second, np.zeros(shape, dtype)))


def test_a_value_in_between_can_be_asked_for_at_any_time(target, rng):
    b, between, result = difference()
    computation = Computation.compile(target, b.build())
    assert computation.get_all_tensor_names() == ["x", "y", str(between), str(result)]
    for x in sample(rng, (2, 3, 4)):
        computation.get_tensor("x").from_numpy(x, target)
        computation.execute()
        assert_same(computation.get_tensor(str(between)).numpy(target), x)


@pytest.mark.parametrize(
    ("settings", "kernels"),
    [
        ({}, [["assign_value", "fill_constant", "subtract", "max"]]),
        ({"do_prerun": False}, [["assign_value", "abs", "subtract", "fill_constant", "max"]]),
        ({"use_default_passes": False}, [["assign_value"], ["abs"], ["subtract"], ["relu"]]),
        (
            {"use_default_passes": False, "use_decomposer": True, "passes": ["OpFusionPass"]},
            [["assign_value", "abs", "subtract", "fill_constant", "max"]],
        ),
    ],
)
def test_options_choose_the_passes(settings, kernels):
    options = Computation.default_compile_options()
    assert vars(options) == {
        "use_decomposer": False,
        "do_prerun": True,
        "use_default_passes": True,
        "passes": [],
    }
    vars(options).update(settings)
    b = NetBuilder()
    y = b.relu(b.subtract(b.abs(b.constant([-1.0, 2.0])), b.create_input("float64", [2], "x")))
    computation = Computation.build_and_compile("cpu", b, options)
    assert [sorted(k.ops) for k in computation._executable.kernels] == list(map(sorted, kernels))
    computation.execute()
    assert_same(computation.get_tensor(str(y)).numpy(), np.array([1.0, 2.0]))


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match=r"get_tensor: expected one of \['x', 'y', .*got 'z'"):
        Computation.build_and_compile("cpu", difference()[0]).get_tensor("z")
    with pytest.raises(ValueError, match=r"expected constant shapes, got x: float32\[n\]"):
        Computation.build_and_compile("cpu", difference(shape=["n"])[0])
    with pytest.raises(TypeError, match="program: expected a Program, got NetBuilder"):
        Computation.compile("cpu", difference()[0])
    with pytest.raises(TypeError, match="options: expected a CompileOptions, got dict"):
        Computation.build_and_compile("cpu", difference()[0], {})


def test_a_program_built_in_reverse_lists_backwards_and_computes_the_same(rng):
    b, _, result = difference()
    program = b.build(in_reverse=True)
    assert op_names(program) == ["relu", "subtract"]
    assert program[-1].get_op_type() == "subtract"
    x, y = sample(rng, (2, 3, 4))
    assert_same(cinn.compile(program, [result])(x, y)[0], np.maximum(x - y, 0))


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("int32", 3),
        ("fp32", 0.5),
        ("str", "a"),
        ("int32s", [1, 2]),
        ("fp32s", [0.5]),
        ("strs", ["a", "b"]),
    ],
)
def test_an_instruction_keeps_attributes_of_the_users_own(kind, value):
    program = difference()[0].build()
    program[0].set_attr("note", value)
    assert getattr(program[0], f"get_attr_{kind}")("note") == value
    with pytest.raises(ValueError, match='got "note"'):
        getattr(program[1], f"get_attr_{kind}")("note")
