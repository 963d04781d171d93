"""NumPy. On float64 inputs it is also the reference for every engine."""

from functools import partial

import numpy as np

from benchmarks.engines import Call
from benchmarks.engines.array_forms import ArrayForms
from benchmarks.workloads import Array

VERSION = np.__version__


def prepare(workload: str, arrays: list[Array]) -> Call:
    return partial(getattr(ArrayForms(np), workload), *arrays)
