"""Each pass, found by its name, does its one thing and keeps every value."""

import re

import numpy as np
import pytest

import cinn
from cinn.common import DefaultHostTarget
from cinn.frontend import (
    get_default_graph_pass,
    get_default_opfusion_pass,
    get_default_program_pass,
)
from support.compare import assert_same
from support.dtypes import DTYPES, HALVES, edge_values, sample
from support.passes import PASSES
from support.programs import (
    build,
    check,
    check_close,
    compile_program,
    compiled,
    expect_same,
    kernel_ops,
    rewritten,
    run,
)
from support.random_layers import layered_program

# The passes that act only on what another has made.
PREPARED_BY = {
    "TransposeFoldingOutput": ["GemmRewriter"],
    "CheckFusionAccuracyPass": ["OpFusionPass"],
}


def ops_that_run(name, function, *arrays):
    """The ops of the compiled program, whose values are checked too."""
    return kernel_ops(check(function, *arrays, passes=[name]))


def test_every_pass_is_listed():
    with pytest.raises(ValueError, match="expected the name of a pass") as error:
        cinn.frontend.Program().apply_pass(set(), "cpu", ["?"])
    assert sorted(re.split("[()]", str(error.value))[1].split(", ")) == sorted(PASSES)


@pytest.mark.parametrize("name", PASSES)
def test_pass_alone_keeps_values(name, full):
    for seed in range(4000, 4020 if full else 4001):
        program = layered_program(seed + 100 * list(PASSES).index(name), first_step=PASSES[name])
        program.check([*PREPARED_BY.get(name, []), name])


@pytest.mark.sampled(10)
@pytest.mark.parametrize("seed", range(6000, 6100))
def test_passes_in_any_order_keep_values(seed, target, rng):
    names = [str(name) for name in rng.choice(list(PASSES), 10)]
    layered_program(seed, seed % 4 == 0, PASSES[names[0]]).check(names)


@pytest.mark.parametrize("dtype", HALVES)
def test_auto_cast_widens_only_what_loses_accuracy(dtype, rng):
    def function(b, x):
        return b.exp(b.negative(x))

    x = sample(rng, 50, dtype)
    assert rewritten(["AutoCast"], function, x) == ["negative", "cast", "exp", "cast"]
    assert rewritten(["AutoCast"], function, x.astype("float32")) == ["negative", "exp"]
    assert_same(run(function, x, passes=["AutoCast"])[0], run(function, x, passes=["DCE"])[0])


@pytest.mark.parametrize("dtype", HALVES)
def test_auto_cast_of_batch_norm_casts_once_each_way(dtype, rng):
    def function(b, *xs):
        return b.batchnorm(*xs, is_test=False)

    arrays = [sample(rng, (4, 3, 5, 5), dtype) + np.array(1, dtype), *sample(rng, (4, 3))]
    assert rewritten(["AutoCast"], function, *arrays).count("cast") == 2
    check_close(function, *arrays, passes=["AutoCast", "Decomposer"])


def test_decomposer_leaves_only_primitives(rng):
    def function(b, x, row):
        return b.softmax(b.gelu(b.sum([b.relu(x), b.add(x, row)])))

    arrays = sample(rng, (5, 19)), sample(rng, 19)
    ops = set(rewritten(["Decomposer"], function, *arrays))
    assert not ops & {"softmax", "gelu", "sum", "relu"}
    assert ops >= {"broadcast_to", "erf", "exp", "reduce_max", "reduce_sum"}
    check_close(function, *arrays, passes=["Decomposer"])


def test_remove_identity(rng):
    def function(b, x):
        same = b.transpose(b.reshape(b.cast(b.scale(b.identity(x)), "float32"), [5, 1]), [0, 1])
        return b.abs(b.reduce_sum(same, [1]))

    assert ops_that_run("RemoveIdentity", function, sample(rng, (5, 1))) == ["abs", "reshape"]


def test_remove_identity_keeps_a_fetched_copy(rng):
    assert ops_that_run("RemoveIdentity", lambda b, x: b.identity(x), sample(rng, 5)) == [
        "identity"
    ]


@pytest.mark.parametrize(
    ("source", "middle", "target", "casts"),
    [
        ("float16", "float32", "float64", 1),
        ("int8", "int32", "float32", 1),
        ("float32", "float16", "float64", 2),
        ("float64", "float32", "float16", 2),
        ("float16", "bfloat16", "float32", 2),
        ("float32", "int32", "float64", 2),
        ("int32", "float32", "int64", 2),
        ("int8", "uint16", "int32", 2),
        ("int32", "bool", "int64", 2),
        # Integers wrap where floats saturate, so this first cast matters although it is exact.
        ("int16", "float32", "int8", 2),
    ],
)
def test_cast_collapsing_joins_only_what_loses_nothing(source, middle, target, casts):
    def function(b, x):
        return b.cast(b.cast(x, middle), target)

    assert ops_that_run("CastCollapsing", function, edge_values(source)) == ["cast"] * casts


@pytest.mark.parametrize(
    ("second", "left"), [([1, 2, 0], ["abs", "transpose"]), ([2, 0, 1], ["abs"])]
)
def test_transpose_collapsing(second, left, rng):
    def function(b, x):
        return b.abs(b.transpose(b.transpose(x, [1, 2, 0]), second))

    assert ops_that_run("TransposeCollapsing", function, sample(rng, (3, 4, 5))) == left


def test_auto_broadcast(rng):
    def function(b, x, y):
        return b.subtract(x, y, 1)

    arrays = sample(rng, (2, 3, 5)), sample(rng, 3)
    assert ops_that_run("AutoBroadcast", function, *arrays) == ["broadcast_to", "subtract"]


def test_constant_folding(rng):
    def function(b, x):
        fill = b.expand_dims(b.reshape(b.fill_constant([6], 2.5, dtype="float32"), [2, 3]), [0])
        return b.multiply(x, b.broadcast_to(fill, [4, 2, 3], [0, 1, 2]))

    assert ops_that_run("ConstantFolding", function, sample(rng, (4, 2, 3))) == [
        "elementwise_mul",
        "fill_constant",
    ]


def test_common_subexpressions_are_shared(rng):
    def function(b, x):
        return b.add(b.sqrt(b.abs(x)), b.sqrt(b.abs(x)))

    ops = ops_that_run("CommonSubexpressionEliminationPass", function, sample(rng, 9))
    assert ops == ["abs", "elementwise_add", "sqrt"]


def test_different_attributes_are_not_shared(rng):
    def function(b, x):
        return [b.scale(x, 0.0), b.scale(x, -0.0), b.reduce_max(x, [0]), b.reduce_max(x, [1])]

    assert (
        len(ops_that_run("CommonSubexpressionEliminationPass", function, sample(rng, (4, 4)))) == 4
    )


@pytest.mark.parametrize("name", ["DeadCodeEliminate", "DCE"])
def test_dead_code_is_dropped(name, rng):
    def function(b, x):
        b.sqrt(b.negative(x))
        return b.abs(x)

    x = sample(rng, 9)
    assert ops_that_run(name, function, x) == ["abs"]
    assert build(function, x)[0].apply_pass(set(), DefaultHostTarget(), [name]) == 3


def test_compile_leaves_the_program_as_it_was(rng):
    program, outputs = build(lambda b, x: b.softmax(b.identity(x)), sample(rng, (3, 4)))
    before = str(program)
    cinn.compile(program, outputs)
    assert str(program) == before


def test_the_default_lists_make_the_default_pipeline(rng):
    def function(b, x):
        return b.softmax(b.add(b.identity(x), b.exp(b.constant(np.float32([1, 2, 3])))))

    x = sample(rng, (4, 3))
    passes = get_default_program_pass() + get_default_graph_pass()
    listed, default = (check_close(function, x, passes=names) for names in (passes, []))
    assert [k.source for k in listed.kernels] == [k.source for k in default.kernels]
    assert get_default_opfusion_pass() == ["OpFusionPass", "FusionMergePass"]


def test_expand_zero_dim_gives_fetched_values_their_shape_back(target, rng):
    def function(b, x, row):
        y = b.multiply(b.negative(x), b.fill_constant([], 3, dtype="float32"))
        return [y, b.subtract(row, y), b.reduce_max(y), b.expand_dims(y, [0, 1])]

    arrays = sample(rng, ()), sample(rng, 5)
    program, outputs = build(function, *arrays)
    program.apply_pass(outputs, "cpu", ["ExpandZeroDim"])
    assert {op.get_op_type() for op in program if not op.get_outputs()[0].shape()} == {"reshape"}
    check(function, *arrays, passes=["ExpandZeroDim"])


FILL_CHAINS = [
    lambda b, f: b.scale(f, 3, 0.1),
    lambda b, f: b.scale(f, 1.7, 100, False),
    lambda b, f: b.abs(b.scale(f, -1)),
    lambda b, f: b.cast(b.cast(f, "float16"), "int8"),
    lambda b, f: b.slice(b.broadcast_to(b.reshape(f, [2]), [3, 2], [1]), [0], [1], [3]),
]


@pytest.mark.sampled(5)
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_rewritten_fill_has_the_bits_that_a_kernel_gives(dtype):
    for value in [-0.0, 0.3, -128, 2049, 7e4, np.nan]:

        def function(b, value=value):
            return [chain(b, b.fill_constant([1, 2], value, dtype=dtype)) for chain in FILL_CHAINS]

        assert set(rewritten(["FillConstantRewriter"], function)) == {"fill_constant"}
        folded = run(function, passes=["FillConstantRewriter"])
        for got, want in zip(folded, run(function, passes=["DCE"]), strict=True):
            assert_same(got, want)


@pytest.mark.parametrize("name", ["CommonSubexpressionEliminationPass", "ConstPropagate"])
def test_draws_are_neither_shared_nor_computed_ahead(name):
    def function(b):
        return [b.reverse(b.reduce_sum(b.uniform_random([9, 2]), [1]), [0]) for _ in range(2)]

    executable = compiled(function, passes=[name])
    assert len({result.tobytes() for _ in range(2) for result in executable()}) == 4


@pytest.mark.sampled(4)
@pytest.mark.parametrize("name", ["reduce_sum", "reduce_max"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
@pytest.mark.parametrize("keep_dim", [False, True])
def test_reduce_split(name, dtype, keep_dim, rng):
    def function(b, x):
        return getattr(b, name)(x, [0, 1], keep_dim)

    executable = check_close(function, sample(rng, (30, 50, 2, 3), dtype), passes=["ReduceSplit"])
    assert kernel_ops(executable).count(name) == 2


def test_infer_shape_follows_a_changed_input(rng):
    def function(b, x):
        return b.reduce_max(b.abs(x), [0])

    program, (y,) = build(function, sample(rng, (2, 3)))
    program.get_inputs()[0].set_type("int32").set_shape([4, 5])
    with pytest.raises(ValueError, match="abs: expected results of int32"):
        cinn.compile(program, [y])
    x = sample(rng, (4, 5), "int32")
    expect_same(cinn.compile(program, [y], passes=["InferShape"]), function, x)


def test_op_fusion_is_op_fusion_pass(rng):
    program, outputs = build(lambda b, x: [b.abs(b.exp(x)), b.sin(x)], sample(rng, 9))
    assert program.apply_pass(outputs, "cpu", ["OpFusion"]) == 2


@pytest.mark.parametrize("length", [0, 7])
def test_a_lone_copy_or_fill_needs_no_kernel(length, target, rng):
    def function(b, x):
        fills = [b.fill_constant([length], v, dtype="int32") for v in (0, -1, 1)]
        y = b.abs(x)
        return [y, b.negative(b.expand_dims(y, [0])), b.identity(x), *fills]

    x = sample(rng, length)
    executable = check(function, x, passes=["BuildNonFusedGroupsPass", "SingleGroupOptimizePass"])
    plain = sorted(kernel.schedule for kernel in executable.kernels if "mem" in kernel.schedule)
    assert plain == ["memcpy"] * 2 + ["memset"] * (2 if target == "cpu" else 0)


def test_a_fused_copy_keeps_its_kernel(rng):
    passes = ["OpFusionPass", "SingleGroupOptimizePass"]
    (kernel,) = check(lambda b, x: b.abs(b.identity(x)), sample(rng, 7), passes=passes).kernels
    assert kernel.source


def test_the_accuracy_check_repeats_each_fused_op(target, rng):
    def function(b, x):
        return [b.reduce_sum(b.sqrt(b.scale(x, 2)), [1]), b.transpose(x, [1, 0])]

    passes = ["OpFusionPass", "CheckFusionAccuracyPass"]
    x = np.abs(sample(rng, (3, 40)))
    x[0, 0] = np.nan
    groups = [kernel.ops for kernel in check_close(function, x, passes=passes).kernels]
    unfused = ["scale", "sqrt", "reduce_sum", "isclose", "reduce_all", "assert_true"]
    assert groups[2:] == [[op] for op in unfused]


def test_the_accuracy_check_skips_dead_code(rng):
    def function(b, x, index):
        b.abs(b.gather(x, index))
        return b.abs(x)

    x = sample(rng, 4)
    program, outputs = build(function, x, np.int32([0]))
    passes = ["OpFusionPass", "CheckFusionAccuracyPass"]
    assert_same(cinn.compile(program, outputs, passes=passes)(x, np.int32([9]))[0], np.abs(x))


def test_a_failed_check_fails_the_call(target):
    text = 'x = input() : bool[2]  y = logical_not(x)  = assert_true(x) {message="no luck"}'
    executable = compile_program(cinn.frontend.Program.parse(text), ["y"])
    assert not executable(np.array([True, True]))[0].any()
    with pytest.raises(ValueError, match="assert_true: no luck"):
        executable(np.array([True, False]))
