"""Differences, phases, powers and other arrays that follow from a sequence by a short formula."""

import math
from typing import Any

import numpy as np

from cinn._trace.array import Operand, TracedArray, is_python_number
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import INT64, as_dtype, is_integer, promoted
from cinn._trace.functions.calculus import diff
from cinn._trace.functions.creation import diag, linspace
from cinn._trace.functions.running import accumulate
from cinn._trace.functions.ufunc_calls import apply
from cinn._trace.functions.views import expand_dims
from cinn._trace.implements import Gives, implements
from cinn._trace.operands import as_axis, as_length, as_traced, check_casting, flat_copy, flattened
from cinn._trace.primitives import (
    cast,
    conformed,
    copied,
    joined,
    masked,
    positions,
    reshaped,
    select,
    sliced,
    stretched,
)


@implements(np.ediff1d)
def ediff1d(ary: TracedArray, to_end: Operand = None, to_begin: Operand = None) -> TracedArray:
    def given(end: Operand) -> list[TracedArray]:
        if end is None:
            return []
        check_casting((array := as_traced(end)).dtype, ary.dtype, "same_kind")
        return [cast(flattened(array), ary.dtype)]

    x = flat_copy(ary)
    return joined([*given(to_begin), x[1:] - x[:-1], *given(to_end)], 0)


@implements(np.unwrap, gives=Gives.ITS_OWN, keeps_order=False)
def unwrap(
    p: TracedArray, discont: Operand = None, axis: int = -1, *, period: Operand = 2 * math.pi
) -> TracedArray:
    steps, d = diff(p, axis=axis), as_axis(axis, p.ndim)
    dtype = promoted(steps, period)
    half = period // 2 if is_integer(dtype) else period / 2
    wrapped = (steps + half) % period - half
    # A step of half a period keeps its sign.
    is_tie = (wrapped == -half) & (steps > 0) & (period % 2 == 0 if is_integer(dtype) else True)
    correction = select(is_tie, as_traced(half, dtype), wrapped) - steps
    correction = masked(correction, ~(abs(steps) < (period / 2 if discont is None else discont)), 0)
    rest = sliced(p, d, 1, None) + accumulate(np.add, correction, d)
    whole = joined([cast(x, dtype) for x in (sliced(p, d, 0, 1), rest)], d)
    return copied(conformed(whole, p.dims))  # Its strides differ among NumPy's versions.


@implements(np.diagflat, keeps_order=False)
def diagflat(v: TracedArray, k: int = 0) -> TracedArray:
    return diag(flattened(v), k)


@implements(np.vander, keeps_order=False)
def vander(x: TracedArray, N: Any = None, increasing: bool = False) -> TracedArray:
    if x.ndim != 1:
        raise ValueError(f"expected a 1-D array, got {x.dims}")
    count = x.dims[0] if N is None else as_length(N)
    require_at_most(0, count, f"expected 0 columns or more, got {count}")
    shape, dtype = (x.dims[0], count), as_dtype(np.promote_types(x.dtype, INT64))
    factors = masked(stretched(cast(x[:, None], dtype), shape), positions(shape, 1) > 0, 1)
    powers = accumulate(np.multiply, factors, 1)
    return powers if increasing else powers[:, ::-1]


@implements(np.logspace, gives=Gives.ITS_OWN)
def logspace(
    start: Operand,
    stop: Operand,
    num: Any = 50,
    endpoint: bool = True,
    base: Operand = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> TracedArray:
    if not is_python_number(base) and as_traced(base).ndim:
        arrays = list(map(as_traced, (start, stop, base)))
        rank = max(x.ndim for x in arrays)
        start, stop, base = (reshaped(x, (1,) * (rank - x.ndim) + x.dims) for x in arrays)
        base = expand_dims(base, axis)
    powers = apply(np.power, base, linspace(start, stop, num, endpoint, axis=axis))
    return copied(cast(powers, as_dtype(dtype, powers.dtype)))
