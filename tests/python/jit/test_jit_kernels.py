"""NumPy code gets the kernels that the same computation gets through the builder."""

import re
from collections import Counter

import numpy as np
import pytest

import cinn
from benchmarks.engines.array_forms import ArrayForms
from benchmarks.engines.builder_forms import compile_workload
from benchmarks.workloads import WORKLOADS


def outline(kernel):
    """All but the names of axes and values, and the order of instructions and their operands."""
    lines = re.sub(r"%[\w.]+|^\w+:", "%", kernel.source, flags=re.MULTILINE).splitlines()
    instructions = Counter(" ".join(sorted(re.split("[ ,]+", line))) for line in lines)
    return re.sub(r"\bi\d+", "i", kernel.schedule), kernel.bytes_moved, instructions


@pytest.mark.parametrize("workload", WORKLOADS)
def test_a_benchmark_compiles_alike(workload):
    arrays = [np.empty(x.shape, x.dtype) for x in WORKLOADS[workload].inputs]
    traced = cinn.jit(getattr(ArrayForms(np), workload)).explain(*arrays)
    built = compile_workload(workload).explain()
    assert list(map(outline, traced.kernels)) == list(map(outline, built.kernels))


def test_a_loop_whose_first_step_is_empty_is_not_unrolled():
    def lower_sums(a):
        for i in range(len(a)):
            for j in range(i):
                a[i, i] += a[i, j]

    counts = {len(cinn.jit(lower_sums).explain(np.eye(n)).kernels) for n in (50, 200)}
    assert len(counts) == 1
    assert counts.pop() < 10
