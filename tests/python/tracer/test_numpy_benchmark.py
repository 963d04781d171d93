"""The benchmark of the tracer's table covers all of it. Nothing is timed here."""

import numpy as np

from benchmarks.table import cases
from cinn._trace import table
from cinn._trace.functions import ufuncs
from support.numpy_code import plainly


def test_each_function_has_a_case():
    names = {table.name_of(function) for function in table.TABLE}
    names |= {f"np.{name}" for name in ufuncs.NUMPY if hasattr(np, name)}
    assert sorted(names - cases.variants().keys()) == []


def test_numpy_can_run_each_case():
    known = {table.name_of(function) for function in table.TABLE}
    for name, variants in cases.variants().items():
        for variant in variants:
            if variant.size == "tiny" and variant.order == "C" and name in known:
                assert plainly(variant.function(), *variant.arguments().values()) is not None
