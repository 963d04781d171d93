"""How many groups OpFusionPass and FusionMergePass leave, and what those groups compute."""

import pytest

from cinn.common import DefaultHostTarget
from support.dtypes import sample
from support.programs import build, check

GRID, ROW, BOX = (24, 40), (40,), (6, 24, 40)


def chain(b, x, y):
    return b.negative(b.multiply(b.abs(b.subtract(x, y)), y))


def diamond(b, x):
    shared = b.abs(x)
    return b.max(b.negative(shared), b.multiply(shared, shared))


def fan_out(b, x, y):
    shared = b.subtract(x, y)
    return [b.negative(shared), b.abs(shared), b.multiply(shared, x)]


def siblings(b, x, y, z):
    return [b.subtract(x, y), b.max(x, z)]


def strangers(b, x, y):
    return [b.negative(x), b.abs(y)]


def siblings_of_two_sizes(b, row, grid):
    return [b.negative(row), b.add(grid, row)]


def row_into_a_grid(b, row, grid):
    return b.add(grid, b.multiply(row, row))


def row_into_two_sizes(b, row, grid, box):
    shared = b.multiply(row, row)
    return [b.add(grid, shared), b.add(box, shared)]


def fetched_row_into_two_sizes(b, row, grid, box):
    shared = b.multiply(row, row)
    return [shared, b.add(grid, shared), b.add(box, shared)]


def into_a_row_sum(b, x, y):
    return b.reduce_sum(b.multiply(x, y), [1])


def into_a_column_sum(b, x, y):
    return b.reduce_sum(b.multiply(x, y), [0])


def after_a_sum(b, x):
    return b.negative(b.abs(b.reduce_sum(x, [0])))


def matching_reductions(b, x, y):
    return b.subtract(b.reduce_max(x, [0]), b.reduce_sum(y, [0]))


def crossing_reductions(b, x):
    return b.subtract(b.reduce_max(x, [0]), b.reduce_sum(x, [1]))


def sibling_reductions(b, x):
    return [b.reduce_min(x, [1]), b.reduce_sum(x, [1])]


def reduced_and_broadcast_back(b, x):
    return b.add(x, b.reduce_max(x, [1], True))


def around_a_concat(b, x, y):
    return b.abs(b.concat([b.negative(x), b.transpose(y, [1, 0])], 1))


def fetched_before_a_transpose(b, x):
    fetched = b.negative(x)
    return [fetched, b.transpose(fetched, [1, 0])]


def around_a_split(b, x):
    first, second = b.split(b.negative(x), [2])
    return b.subtract(first, second)


def cast_broadcast_max(b, x):
    return b.reduce_max(
        b.cast(b.broadcast_to(b.cast(x, "int8"), list(BOX), [0, 1, 2]), "int32"), [2]
    )


def fetched_cast_broadcast_max(b, x):
    narrow = b.cast(x, "int8")
    return [
        narrow,
        b.reduce_max(b.cast(b.broadcast_to(narrow, list(BOX), [0, 1, 2]), "int32"), [2]),
    ]


# function: (input shapes, groups after OpFusionPass, groups after FusionMergePass as well)
CASES = {
    chain: ([GRID, GRID], 1, 1),
    diamond: ([GRID], 1, 1),
    fan_out: ([GRID, GRID], 4, 1),
    siblings: ([GRID, GRID, GRID], 2, 1),
    strangers: ([GRID, GRID], 2, 2),
    siblings_of_two_sizes: ([ROW, GRID], 2, 2),
    row_into_a_grid: ([ROW, GRID], 1, 1),
    row_into_two_sizes: ([ROW, GRID, BOX], 3, 2),
    fetched_row_into_two_sizes: ([ROW, GRID, BOX], 3, 3),
    into_a_row_sum: ([GRID, GRID], 1, 1),
    into_a_column_sum: ([GRID, GRID], 2, 1),
    after_a_sum: ([GRID], 1, 1),
    matching_reductions: ([GRID, GRID], 1, 1),
    crossing_reductions: ([(24, 24)], 2, 2),
    sibling_reductions: ([GRID], 2, 1),
    reduced_and_broadcast_back: ([GRID], 2, 2),
    around_a_concat: ([GRID, (7, 24)], 1, 1),
    fetched_before_a_transpose: ([GRID], 2, 2),
    around_a_split: ([GRID], 3, 3),
    cast_broadcast_max: ([(6, 1, 40)], 2, 1),
    fetched_cast_broadcast_max: ([(6, 1, 40)], 2, 2),
}


def group_count(function, arrays, passes):
    program, outputs = build(function, *arrays)
    return program.apply_pass({str(value) for value in outputs}, DefaultHostTarget(), passes)


@pytest.mark.parametrize("function", CASES)
def test_group_counts(function, rng):
    shapes, *counts = CASES[function]
    arrays = [sample(rng, shape, "int32") for shape in shapes]
    passes = ["Decomposer"]
    for name, count in zip(["OpFusionPass", "FusionMergePass"], counts, strict=True):
        passes.append(name)
        assert group_count(function, arrays, passes) == count, name
        assert len(check(function, *arrays, passes=passes).kernels) == count

    passes.append("StitchFusionPass")
    assert len(check(function, *arrays, passes=passes).kernels) <= counts[-1]


def test_stitching_joins_a_reduction_to_its_broadcast(rng):
    arrays = [sample(rng, GRID, "int32")]
    assert group_count(reduced_and_broadcast_back, arrays, ["Decomposer", "StitchFusionPass"]) == 1


@pytest.mark.parametrize("passes", [["BuildNonFusedGroupsPass"], ["DCE"]])
def test_without_fusion_each_op_is_a_group(passes, rng):
    arrays = sample(rng, (2, *GRID), "int32")
    assert group_count(chain, arrays, passes) == 4
    assert [list(kernel.ops) for kernel in check(chain, *arrays, passes=passes).kernels] == [
        ["subtract"],
        ["abs"],
        ["elementwise_mul"],
        ["negative"],
    ]


def test_groups_have_a_bounded_size(rng):
    def function(b, *xs):
        total = xs[0]
        for x in xs * 4:
            total = b.bitwise_xor(b.add(total, x), xs[0])
        return total

    kernels = check(function, *sample(rng, (200, 37), "int32")).kernels
    assert 1 < len(kernels) < 50
    assert max(len(kernel.ops) for kernel in kernels) <= 600
