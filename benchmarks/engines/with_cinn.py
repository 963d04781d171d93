"""cinn.jit, on the very functions that NumPy runs."""

from functools import partial

import numpy as np

import cinn
from benchmarks.engines import Call
from benchmarks.engines.array_forms import ArrayForms, Form
from benchmarks.workloads import Array

VERSION = cinn.__version__

cinn.jit(lambda x: -x)(np.zeros(1))  # So that no compile time includes importing the tracer.


def prepare(workload: str, arrays: list[Array]) -> Call:
    return prepare_form(getattr(ArrayForms(np), workload), arrays)


def prepare_form(form: Form, arrays: list[Array]) -> Call:
    function = cinn.jit(form)
    function.compile(*arrays)
    return partial(function, *arrays)
