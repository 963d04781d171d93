"""The ops of ONNX Runtime's domain against ONNX Runtime. Each part of their schemas is heeded."""

import numpy as np
import pytest

from support.compare import assert_within
from support.onnx_cases import cases_of, outcome_of, summary_of

onnxruntime = pytest.importorskip("onnxruntime")

CASES = cases_of("onnx_runtime")
SCHEMAS = {
    schema.name: schema
    for schema in onnxruntime.capi.onnxruntime_pybind11_state.get_all_operator_schema()
    if schema.domain == "com.microsoft" and any(case.op == schema.name for case in CASES)
}
# Softmax is the same for any shift of its input.
WITHOUT_EFFECT = {("QLinearSoftmax", "x_zero_point")}
# ONNX Runtime orders its float operations otherwise, so a near tie may round the other way.
SHARE_OFF_BY_ONE = 0.02


def reference(model, feed):
    """With more threads, its LSTM would quantise each thread's rows apart."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def check(case, providers=None):
    model, feed = case.model_for(SCHEMAS[case.op])
    outcome = outcome_of(model, feed, providers)
    if case.expected is not None:
        assert isinstance(outcome, case.expected)
        assert f"{case.op} node 'y0'" in str(outcome)
        return outcome
    if isinstance(outcome, Exception):
        raise outcome
    for got, want in zip(outcome, reference(model, feed), strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            assert_within(got, want, 1e-5 * abs(want).max())
        else:
            distance = abs(got.astype(int) - want)
            assert distance.max() <= 1 and np.mean(distance) <= SHARE_OFF_BY_ONE
    return outcome


def optional_inputs(schema):
    return {x.name: i for i, x in enumerate(schema.inputs) if x.option.name == "Optional"}


def without(case, name):
    """The case's model and feed less that attribute or input, or None if it has none such."""
    schema = SCHEMAS[case.op]
    if name in schema.attributes:
        return case.model_for(schema, without=name) if name in case.keywords else None
    (model, feed), position = case.model_for(schema), optional_inputs(schema)[name]
    inputs = model.graph.node[0].input
    if not any(inputs[position : position + 1]):
        return None
    inputs[position] = ""
    return model, feed


@pytest.mark.parametrize("op", sorted(SCHEMAS))
def test_each_attribute_and_optional_input_has_its_effect_or_is_refused(op):
    """One is heeded if a case with it is right, and has another outcome without it."""
    names = {*SCHEMAS[op].attributes, *optional_inputs(SCHEMAS[op])}
    unheeded = {name for name in names if (op, name) not in WITHOUT_EFFECT}
    for case in (case for case in CASES if case.op == op):
        print(case.line)
        outcome = summary_of(check(case))
        for name in sorted(unheeded):
            if (other := without(case, name)) and summary_of(outcome_of(*other)) != outcome:
                unheeded.remove(name)
    assert not unheeded


@pytest.mark.parametrize("op", ["FusedConv", "DynamicQuantizeMatMul", "QGemm", "QLinearAdd"])
def test_on_the_gpu(cuda, llvm, op):
    check(next(case for case in CASES if case.op == op), ["CUDAExecutionProvider"])
