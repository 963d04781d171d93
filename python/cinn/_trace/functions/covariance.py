"""Covariances and correlations."""

from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Operand, TracedArray
from cinn._trace.dtypes import FLOAT64, as_dtype, is_float, promoted, widened
from cinn._trace.functions.choosing import clip
from cinn._trace.functions.complex_arithmetic import conjugate
from cinn._trace.functions.statistics import mean_of
from cinn._trace.functions.ufunc_calls import apply
from cinn._trace.functions.views import squeeze, with_rank
from cinn._trace.implements import Gives, implements
from cinn._trace.operands import as_traced, check_casting
from cinn._trace.primitives import cast, emit, joined, length_value, require


@implements(np.cov, gives=Gives.ARRAY, keeps_order=False)
def cov(
    m: TracedArray,
    y: Operand = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Operand = None,
    fweights: Operand = None,
    aweights: Operand = None,
    *,
    dtype: Any = None,
) -> TracedArray:
    if fweights is not None or aweights is not None:
        raise refusals.unsupported("np.cov with weights")
    if isinstance(ddof, TracedArray):
        require(as_traced(ddof) % 1 == 0, "expected a whole ddof")
    elif ddof is not None and ddof != int(ddof):
        raise ValueError(f"expected a whole ddof, got {ddof}")
    given = [m] if y is None else [m, as_traced(y)]
    if any(x.ndim > 2 for x in given):
        raise ValueError(f"expected two axes at most, got {[x.dims for x in given]}")
    if not is_float(dtype := as_dtype(dtype, promoted(*given, np.float64()))):
        check_casting(FLOAT64, dtype, "same_kind")
    rows = [cast(with_rank(x if rowvar else x.T, 2), widened(dtype)) for x in given]
    if y is not None and not rowvar and given[1].ndim == 2 and given[1].dims[0] == 1:
        rows[1] = rows[1].T  # NumPy takes a y of one row for one variable.
    x = joined(rows, 0)
    centered = x - mean_of(x, 1, keepdims=True)
    freedom = length_value(x.dims[1], x.dtype) - (int(not bias) if ddof is None else ddof)
    return squeeze(cast(centered @ conjugate(centered).T / apply(np.maximum, freedom, 0), dtype))


@implements(np.corrcoef, keeps_order=False)
def corrcoef(
    x: TracedArray, y: Operand = None, rowvar: bool = True, *, dtype: Any = None
) -> TracedArray:
    covariance = cov(x, y, rowvar, dtype=dtype)
    if covariance.ndim == 0:
        return covariance / covariance
    deviations = emit("sqrt", covariance.diagonal())
    return clip(covariance / deviations[:, None] / deviations, -1, 1)
