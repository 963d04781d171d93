"""The benchmark of the ONNX and PyTorch tables covers both. Nothing is compiled or timed here."""

import re

import pytest

from benchmarks.op_tables.cases import cases_of


def test_each_onnx_op_has_a_case_or_a_reason():
    pytest.importorskip("onnx")
    from cinn.onnx._ops import TABLE

    names = {name.replace("com.microsoft.", "ms.") for name in TABLE}
    assert {case.op for case in cases_of("onnx")} == names


def test_each_torch_op_has_a_case_or_a_reason():
    pytest.importorskip("torch")
    from cinn._torch.ops import TABLE

    without_overloads = {re.match(r"(prims\.)?\w+", name)[0] for name in TABLE}
    assert {case.op for case in cases_of("torch")} == without_overloads
