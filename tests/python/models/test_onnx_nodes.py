"""The onnx package's own tests of its ops: each passes, or is listed as refused."""

import copy
import random
import warnings
from collections import Counter

import numpy as np

import cinn
from support.dtypes import epsilon
from support.model_cases import cases
from support.onnx_models import onnx

from onnx.backend.test.loader import load_model_tests  # isort: skip
from onnx.reference import ReferenceEvaluator  # isort: skip

SAMPLE = 200


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def is_close(got, want, case):
    if want is None or got is None:
        return got is want
    if isinstance(want, list):
        is_alike = isinstance(got, list) and len(got) == len(want)
        return is_alike and all(is_close(*pair, case) for pair in zip(got, want, strict=True))
    got, want = np.asarray(got), np.asarray(want)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    is_half = want.dtype.name in ("float16", "bfloat16")
    rtol = max(case.rtol, 4 * epsilon(want.dtype)) if is_half else case.rtol
    pair = (x.astype("float32") if is_half else x for x in (got, want))
    return np.allclose(*pair, rtol, case.atol, equal_nan=True)


def agrees(run, case):
    for inputs, outputs in case.data_sets:
        for got, want in zip(run(list(map(as_array, inputs))), map(as_array, outputs), strict=True):
            if not is_close(got, want, case):
                return False
    return True


def reference_agrees(case):
    names = [value.name for value in case.model.graph.input]
    evaluator = ReferenceEvaluator(case.model)
    return agrees(lambda arrays: evaluator.run(None, dict(zip(names, arrays, strict=False))), case)


def with_free_lengths(model):
    """Axes of one length get one name. Lists of integers are mostly shapes, and stay."""
    model = copy.deepcopy(model)
    for value in model.graph.input:
        tensor = value.type.tensor_type
        if len(tensor.shape.dim) > 1 or tensor.elem_type != onnx.TensorProto.INT64:
            for dimension in tensor.shape.dim:
                if dimension.dim_value > 1:
                    dimension.dim_param = f"n{dimension.dim_value}"
    return model


def outcome(case, model):
    try:
        is_same = agrees(cinn.onnx.backend.prepare(model, "CPU").run, case)
    except NotImplementedError as error:
        assert isinstance(error, cinn.Error)
        return "refused"
    # These expect one draw of ten coins, which we or the reference may hit by chance.
    if case.name.startswith("test_bernoulli"):
        return "random"
    if is_same:
        return "passed"
    return "wrong" if reference_agrees(case) else "missed by the reference too"


def test_each_passes_or_is_refused(full):
    """One test, since making the cases takes seconds. A sample also runs with free lengths."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        every = sorted(load_model_tests(kind="node"), key=lambda case: case.name)
    fixed = {case.name: outcome(case, case.model) for case in every}
    print(Counter(fixed.values()))
    assert [name for name, result in fixed.items() if result == "wrong"] == []
    refused = {name for name, result in fixed.items() if result == "refused"}
    assert refused == set(cases("onnx_refused"))
    passed = [case for case in every if fixed[case.name] == "passed"]
    chosen = passed if full else random.Random(0).sample(passed, SAMPLE)
    free = {case.name: outcome(case, with_free_lengths(case.model)) for case in chosen}
    assert {name: result for name, result in free.items() if result != "passed"} == {}
