"""Seeded random programs agree fused, unfused and in NumPy."""

import pytest

from support.programs import PIPELINES
from support.random_layers import layered_program
from support.random_steps import large_input, random_program

pytestmark = pytest.mark.usefixtures("target")


@pytest.mark.sampled(80)
@pytest.mark.parametrize("seed", range(1000))
def test_static_shapes(seed):
    random_program(seed).check(*PIPELINES.values())


@pytest.mark.sampled(30)
@pytest.mark.parametrize("seed", range(1000, 1400))
def test_symbolic_shapes(seed):
    random_program(seed, symbolic=True).check(*PIPELINES.values())


@pytest.mark.sampled(20)
@pytest.mark.parametrize("seed", range(1400, 1800))
def test_large_shapes(seed):
    random_program(seed, first_step=large_input).check(PIPELINES["default"], PIPELINES["cautious"])


@pytest.mark.sampled(20)
@pytest.mark.parametrize("seed", range(3000, 3150))
def test_layers(seed):
    layered_program(seed, symbolic=seed % 3 == 0).check(PIPELINES["default"])


@pytest.mark.cpu_only
@pytest.mark.sampled(20)
@pytest.mark.parametrize("seed", range(2000, 2060))
def test_each_instruction_set(seed, cpu):
    random_program(seed, symbolic=seed % 4 == 0).check(PIPELINES["default"])
