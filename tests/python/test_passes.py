"""Each pass, found by its name, does its one thing and keeps every value."""

import numpy as np
import pytest

import cinn
from cinn.common import DefaultHostTarget
from support.compare import assert_same
from support.dtypes import HALVES, edge_values, sample
from support.programs import build, check, check_close, op_names, run
from support.random_steps import random_program

PASSES = [
    "AutoCast",
    "Decomposer",
    "RemoveIdentity",
    "CastCollapsing",
    "TransposeCollapsing",
    "AutoBroadcast",
    "ConstantFolding",
    "CommonSubexpressionEliminationPass",
    "DeadCodeEliminate",
    "DCE",
    "TransToCustomCallPass",
    "BuildNonFusedGroupsPass",
    "OpFusionPass",
    "FusionMergePass",
    "StitchFusionPass",
]


def rewritten(name, function, *arrays):
    """The ops that a program pass leaves."""
    program, outputs = build(function, *arrays)
    program.apply_pass({str(value) for value in outputs}, DefaultHostTarget(), [name])
    return op_names(program)


def ops_that_run(name, function, *arrays):
    """The ops of the compiled program, whose values are checked too."""
    return sorted(
        op for kernel in check(function, *arrays, passes=[name]).kernels for op in kernel.ops
    )


@pytest.mark.parametrize("name", PASSES)
def test_pass_alone_keeps_values(name, full):
    for seed in range(4000, 4020 if full else 4002):
        random_program(seed + 100 * PASSES.index(name)).check([name])


@pytest.mark.sampled(10)
@pytest.mark.parametrize("seed", range(6000, 6100))
def test_passes_in_any_order_keep_values(seed, target, rng):
    random_program(seed).check([str(name) for name in rng.choice(PASSES, 8)])


@pytest.mark.parametrize("dtype", HALVES)
def test_auto_cast_widens_only_what_loses_accuracy(dtype, rng):
    def function(b, x):
        return b.exp(b.negative(x))

    x = sample(rng, 50, dtype)
    assert rewritten("AutoCast", function, x) == ["negative", "cast", "exp", "cast"]
    assert rewritten("AutoCast", function, x.astype("float32")) == ["negative", "exp"]
    assert_same(run(function, x, passes=["AutoCast"])[0], run(function, x, passes=["DCE"])[0])


@pytest.mark.parametrize("dtype", HALVES)
def test_auto_cast_of_batch_norm_casts_once_each_way(dtype, rng):
    def function(b, *xs):
        return b.batchnorm(*xs, is_test=False)

    arrays = [sample(rng, (4, 3, 5, 5), dtype) + np.array(1, dtype), *sample(rng, (4, 3))]
    assert rewritten("AutoCast", function, *arrays).count("cast") == 2
    check_close(function, *arrays, passes=["AutoCast", "Decomposer"])


def test_decomposer_leaves_only_primitives(rng):
    def function(b, x, row):
        return b.softmax(b.gelu(b.sum([b.relu(x), b.add(x, row)])))

    arrays = sample(rng, (5, 19)), sample(rng, 19)
    ops = set(rewritten("Decomposer", function, *arrays))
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
