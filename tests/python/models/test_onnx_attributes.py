"""Each attribute of each of ONNX's schemas has the specified effect, or is refused."""

import numpy as np
import pytest

import cinn
from cinn.onnx._ops import TABLE
from support.compare import assert_same, assert_within
from support.dtypes import is_float
from support.onnx_cases import CASES, Law, outcome_of, summary_of
from support.onnx_models import onnx

from onnx.reference import ReferenceEvaluator  # isort: skip

# By the specification these cannot change a result that cinn gives, beyond its last bits.
WITHOUT_EFFECT = {(op, name) for op, entry in TABLE.items() for name in entry.ignored} | {
    ("Dropout", "ratio"),
    ("LinearAttention", "chunk_size"),
    ("Range", "stash_type"),
}


def schemas():
    """Each version that an opset from 7 on has, of each op that has attributes."""
    every = {
        (schema.name, schema.since_version): schema
        for op in {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
        for opset in range(7, onnx.defs.onnx_opset_version() + 1)
        if onnx.defs.has(op, opset) and (schema := onnx.defs.get_schema(op, opset)).attributes
    }
    return [pytest.param(every[key], id="{}-{}".format(*key)) for key in sorted(every)]


def cases_for(schema):
    return [case for case in CASES if case.fits(schema)]


def assert_agrees(got, want):
    if not is_float(want.dtype):
        return assert_same(got, want)
    assert got.dtype == want.dtype
    size = np.nan_to_num(abs(want.astype("float64")), posinf=0).max(initial=0)
    return assert_within(got, want, 1e-5 * size)


def check(case, outcome, model, feed):
    if isinstance(case.expected, type):
        assert isinstance(outcome, case.expected)
    elif isinstance(outcome, Exception):
        raise outcome
    elif isinstance(case.expected, Law):
        assert outcome[0].dtype == case.expected.dtype
        law, drawn = case.expected.distribution, outcome[0].astype("float64").ravel()
        assert abs(drawn.mean() - law.mean()) < 5 * law.std() / drawn.size**0.5
        assert drawn.std() == pytest.approx(law.std(), rel=0.1)
    else:
        wanted = case.expected
        if wanted is None:
            wanted = tuple(ReferenceEvaluator(model).run(None, feed))
        for got, want in zip(outcome, wanted if type(wanted) is tuple else [wanted], strict=True):
            assert_agrees(got, np.asarray(want))


@pytest.mark.parametrize("schema", schemas())
def test_each_attribute_is_in_a_case_or_its_op_is_refused(schema):
    if cases := cases_for(schema):
        assert set(schema.attributes) <= {name for case in cases for name in case.keywords}
    else:
        node = onnx.helper.make_node(schema.name, [], ["y"])
        opset = onnx.helper.make_opsetid("", max(schema.since_version, 7))
        graph = onnx.helper.make_graph([node], "case", [], [])
        with pytest.raises(NotImplementedError, match=f"support:\n  {schema.name}: 1 use, in 'y'"):
            cinn.onnx.InferenceSession(onnx.helper.make_model(graph, opset_imports=[opset]))


@pytest.mark.parametrize("schema", [p for p in schemas() if cases_for(*p.values)])
def test_each_attribute_has_its_effect_or_is_refused(schema):
    """An attribute is heeded if a case with it is right, and has another outcome without it."""
    unheeded = {name for name in schema.attributes if (schema.name, name) not in WITHOUT_EFFECT}
    for case in cases_for(schema):
        print(case.line)
        model, feed = case.model_for(schema)
        outcome = outcome_of(model, feed)
        check(case, outcome, model, feed)
        for name in unheeded & set(case.keywords):
            other = outcome_of(*case.model_for(schema, without=name))
            if case.expected is NotImplementedError or summary_of(outcome) != summary_of(other):
                unheeded.remove(name)
    assert not unheeded
