"""A small array that is evaluated while tracing holds what the kernels would give."""

import numpy as np
import pytest

import cinn
from cinn._trace import Trace, known
from cinn._trace.lengths import Formula
from cinn._trace.operands import as_traced
from cinn._trace.primitives import emit, length_value
from cinn._trace.refusals import active_recording
from support.compare import assert_same
from support.dtypes import DTYPES
from support.numpy_edges import awkward_values

UNARY = ["negative", "abs", "sqrt", "floor", "ceil", "reciprocal", "logical_not", "bitwise_not"]


def evaluated(function, *arrays):
    with Trace(""):
        return active_recording().known.find(function(*map(as_traced, arrays)).variable)


def check(function, *arrays):
    """One element at a time, since one that cannot be evaluated makes its whole array unknown."""
    try:
        want = cinn.jit(function)(*arrays)
    except TypeError:  # The op does not take this dtype.
        return
    for i, element in enumerate(want):
        operands = [x[i : i + 1] for x in arrays]
        if (got := evaluated(function, *operands)) is not None:
            assert_same(got[0], element, [x[0] for x in operands])


@pytest.mark.parametrize("dtype", DTYPES)
def test_elementwise_ops(dtype):
    values = awkward_values(dtype)
    pairs = [x.ravel() for x in np.meshgrid(values, values)]
    for op in [*known._ELEMENTWISE, *known._ON_NUMBERS]:
        check(lambda *xs, op=op: emit(op, *xs), *([values] if op in UNARY else pairs))


@pytest.mark.parametrize("dtype", DTYPES)
def test_casts(dtype):
    for wanted in DTYPES:
        check(lambda x, wanted=wanted: emit("cast", x, dtype=wanted), awkward_values(dtype))


@pytest.mark.parametrize("dtype", ["uint32", "uint64"])
def test_a_formula_is_not_kept_where_the_kernel_would_wrap(dtype):
    def less_five(n):
        return length_value(n).astype(dtype) - 5

    with Trace("") as trace:
        trace.input("x", np.dtype("float32"), ["n"])
        find, n = active_recording().known.find, Formula("n")
        assert find(less_five(n + 7).variable).item() == n + 2
        assert find(less_five(n).variable) is None
        assert find(length_value(n - 1).astype(dtype).variable) is None
