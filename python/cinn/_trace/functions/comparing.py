"""Tests of elements and of whole arrays."""

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Kind, Operand, TracedArray, is_python_number
from cinn._trace.dtypes import is_complex, promoted
from cinn._trace.functions.ufunc_calls import apply
from cinn._trace.functions.ufunc_reduce import reduce
from cinn._trace.implements import Gives, Out, implements
from cinn._trace.lengths import common_length
from cinn._trace.operands import as_traced


def _is_infinity(x: TracedArray, infinity: float, out: Out) -> TracedArray:
    if is_complex(x.dtype):
        raise TypeError(f"expected a real dtype, since an infinity of {x.dtype} has no sign")
    return apply(np.equal, x, infinity, out=out)


@implements(np.isposinf)
def isposinf(x: TracedArray, out: Out = None) -> TracedArray:
    return _is_infinity(x, np.inf, out)


@implements(np.isneginf)
def isneginf(x: TracedArray, out: Out = None) -> TracedArray:
    return _is_infinity(x, -np.inf, out)


@implements(np.isclose)
def isclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> TracedArray:
    dtype = promoted(a, b, 1.0)
    x, y = as_traced(a, dtype), as_traced(b, dtype)
    # The tolerance has the precision of `b`, and a Python number's is that of the other operand.
    size = abs(b * 1.0 if is_python_number(b) else as_traced(b, promoted(b, 1.0)))
    rtol, atol = (t if is_python_number(t) else as_traced(t) for t in (rtol, atol))
    close: TracedArray = ((abs(x - y) <= size * rtol + atol) & apply(np.isfinite, y)) | (x == y)
    return close | (apply(np.isnan, x) & apply(np.isnan, y)) if equal_nan else close


def _python_bool(all_of: TracedArray) -> TracedArray:
    return TracedArray(reduce(np.logical_and, all_of, None).variable, Kind.NUMBER)


@implements(np.allclose, gives=Gives.ITS_OWN)
def allclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> TracedArray:
    return _python_bool(isclose(a, b, rtol, atol, equal_nan))


@implements(np.array_equal, gives=Gives.ITS_OWN)
def array_equal(a1: TracedArray, a2: TracedArray, equal_nan: bool = False) -> TracedArray | bool:
    if a1.dims != a2.dims:
        if a1.ndim == a2.ndim and None not in map(
            common_length, zip(a1.dims, a2.dims, strict=True)
        ):
            raise refusals.needs_fixed_length("a comparison of shapes")
        return False
    equal = a1 == a2
    return _python_bool(equal | (apply(np.isnan, a1) & apply(np.isnan, a2)) if equal_nan else equal)
