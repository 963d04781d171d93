"""A slice of `make fuzz`, and that its guards and its shrinking work."""

import numpy as np
import pytest

import cinn
from fuzz.case import Case
from fuzz.shrinking import failure_of, shrunk
from support.programs import compiled, op_names


@pytest.mark.sampled(60)
@pytest.mark.parametrize("seed", range(500))
def test_a_random_case(seed):
    case = Case.drawn(seed)
    print(case)  # pytest shows it only if the test fails.
    case.check()


def test_a_failure_shrinks_to_the_ops_that_cause_it():
    def has_fault(case):
        ops = op_names(case.program()[0])
        return "AssertionError" if {"transpose", "concat"} <= set(ops) else None

    large = next(c for c in map(Case.drawn, range(999)) if has_fault(c) and len(c.values()) > 20)
    small, _ = shrunk(large, has_fault)
    assert has_fault(small) and small.program()[0].size() <= 4
    assert (small.threads, small.passes, small.is_saved) == (1, (), False)


@pytest.mark.native
@pytest.mark.parametrize(("side", "offset"), [("after", 5), ("before", -1)])
def test_an_access_beside_a_guarded_buffer_faults(side, offset):
    def read(offset):
        cinn._core.guard_buffers(side)
        (result,) = compiled(lambda b, x: b.abs(x), np.ones(5))(np.ones(5))
        return np.lib.stride_tricks.as_strided(result, [2], [8 * offset]).sum()

    assert failure_of(lambda: read(4)) is None
    assert failure_of(lambda: read(offset)) == "SIGSEGV"
