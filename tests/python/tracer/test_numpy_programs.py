"""Random NumPy programs give the same values, dtypes and shapes through cinn.jit."""

import copy

import pytest

import cinn
from support.compare import assert_same
from support.numpy_code import assert_nearly, assert_trees, function_of, plainly
from support.numpy_programs import draw_program


@pytest.mark.sampled(60)
@pytest.mark.parametrize("seed", range(600))
def test_random_program(seed):
    source, arguments = draw_program(seed)
    print(source, *map(repr, arguments), sep="\n")
    function = function_of(source, [f"x{i}" for i in range(len(arguments))])
    ours, numpys = copy.deepcopy(arguments), copy.deepcopy(arguments)

    exact, rounded = cinn.jit(function)(*ours)

    wanted_exact, wanted_rounded = plainly(function, *numpys)
    assert_trees(exact, wanted_exact, assert_same)
    assert_trees(ours, numpys, assert_same)
    assert_trees(rounded, wanted_rounded, assert_nearly)
