"""Each function that cinn.jit traces gives NumPy's values, dtypes and shapes."""

import copy
import re

import numpy as np
import pytest

import cinn
from cinn._trace import implements, table
from cinn._trace.functions import ufuncs
from support.compare import assert_same, assert_ulps
from support.dtypes import DTYPES, is_float, operands, sample
from support.numpy_cases import AXES, arguments, cases, parameters
from support.numpy_code import assert_nearly, check, function_of, plainly

EXACT, NEAR = cases("exact"), cases("near")


def comparison(source):
    return assert_same if source in EXACT else assert_nearly


@pytest.mark.parametrize("source", EXACT + NEAR)
def test_function(source, rng, target):
    names, given = parameters(source), arguments(rng)
    check(function_of(source, names), *map(given.get, names), compare=comparison(source))


# What needs a length while it is traced.
FIXED_ONLY = ["len(", ".squeeze()", "'same'", "delete(v", "cov(", "corrcoef("]


@pytest.mark.sampled(30)
@pytest.mark.parametrize("source", [s for s in EXACT + NEAR if not any(f in s for f in FIXED_ONLY)])
def test_function_of_dynamic_shapes(source, rng):
    names = parameters(source)
    function = function_of(source, names)
    jitted = cinn.jit(function, dynamic={name: AXES[name] for name in names if name in AXES})
    for rows, columns in [(4, 5), (6, 19), (1, 1), (2, 3), (0, 2), (3, 0)]:
        given = arguments(rng, rows, columns)
        try:
            plainly(function, *copy.deepcopy([given[name] for name in names]))
        except (ValueError, IndexError, ZeroDivisionError):
            assert (rows, columns) != (4, 5)
            continue
        check(function, *map(given.get, names), compare=comparison(source), jitted=jitted)


def test_every_function_of_the_table_has_a_case(rng, monkeypatch):
    reached = set()
    for function, call in list(table.TABLE.items()):

        def noting(*args, call=call, **kwargs):
            reached.add(call.args[1])
            return call(*args, **kwargs)

        monkeypatch.setitem(table.TABLE, function, noting)
    for source in EXACT + NEAR:
        names, given = parameters(source), arguments(rng)
        with cinn._trace.Trace("") as trace:
            function_of(source, names)(*(traced(trace, name, given[name]) for name in names))
    monkeypatch.undo()
    missed = [table.name_of(f) for f, call in table.TABLE.items() if call.args[1] not in reached]
    assert missed == []


def traced(trace, name, value):
    kinds = cinn._trace.Kind
    kind = kinds.ARRAY if isinstance(value, np.ndarray) else kinds.SCALAR
    kind = kinds.NUMBER if type(value) is float else kind
    return trace.input(name, np.asarray(value).dtype, np.shape(value), kind)


@pytest.mark.parametrize("source", EXACT + NEAR)
def test_an_array_that_is_taken_for_contiguous_is_so_in_numpy(source, rng):
    names, given = parameters(source), arguments(rng)
    function = function_of(source, names)
    with cinn._trace.Trace("") as trace:
        ours = function(*(traced(trace, name, given[name]) for name in names))
    numpys = plainly(function, *map(given.get, names))
    for got, want in zip(*(r if type(r) is tuple else [r] for r in (ours, numpys)), strict=True):
        assert got.__class__ is type(want) or isinstance(want, np.generic)
        if type(want) is np.ndarray and got.layout is implements.Layout.CONTIGUOUS:
            assert want.flags.c_contiguous


ELEMENTWISE = [name for name in ufuncs.NUMPY if getattr(np, name).signature is None]
# NumPy's results for these depend on the machine, or lose more than their last place.
SIGN_OF_ZERO_VARIES = ["maximum", "minimum", "fmax", "fmin"]
LOSES_ACCURACY = ["logaddexp", "logaddexp2"]
IS_ROUNDED = re.compile(r"(arc)?(sin|cos|tan).?|exp.*|log[12p0]*|.*(deg|rad|power).*|cbrt|hypot")


@pytest.mark.sampled(120)
@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != "bfloat16"])
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_ufunc(name, dtype, rng):
    ufunc = getattr(np, name)
    given = operands(rng, dtype, ufunc.nin)
    if name in LOSES_ACCURACY:
        given = [sample(rng, 99, dtype) for _ in given]
    elif not is_float(dtype) and name in ("power", "reciprocal"):
        given[-1] = np.maximum(given[-1], given[-1].dtype.type(1))
    jitted = cinn.jit(lambda *arrays: ufunc(*arrays))
    try:
        want = plainly(ufunc, *given)
    except TypeError:
        with pytest.raises(TypeError, match=name):
            jitted(*given)
        return
    if (name, dtype) == ("nextafter", "float16"):
        # Of 0 and -0, C gives the second. NumPy's float16 differs.
        want = np.where(given[0] == given[1], given[1], want)
    got = jitted(*given)
    if name in LOSES_ACCURACY:
        assert_nearly(got, want)
    elif IS_ROUNDED.fullmatch(name) and is_float(want.dtype):
        assert got.dtype == want.dtype
        wide = [plainly(x.astype(want.dtype).astype, np.longdouble) for x in given]
        assert_ulps(got, plainly(ufunc, *wide), 3.5, given)
    else:
        for pair in zip(got, want, strict=True) if ufunc.nout > 1 else [(got, want)]:
            assert_same(*pair, given, signed_zeros=name not in SIGN_OF_ZERO_VARIES)


@pytest.mark.sampled(12)
@pytest.mark.parametrize("dtype", DTYPES)
def test_promotion(dtype, rng):
    def function(x, others, f):
        results = []
        for y in [*others, *(other[0] for other in others), True, 3, 2.5, f]:
            results += [x * y, y < x, np.where(x != 0, x, y)]
        return results

    def can_multiply(other):
        return "bfloat16" not in (dtype, other) or dtype == other

    x, *others = (abs(sample(rng, 3) * 9).astype(d) for d in [dtype, *filter(can_multiply, DTYPES)])
    check(function, x, others, 0.1)
