"""Linear systems, determinants and Cholesky's factor."""

from typing import Any, NamedTuple

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Dtype, TracedArray
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import inexact, promoted
from cinn._trace.functions.creation import identity_matrix
from cinn._trace.functions.reductions import argmax, prod, total
from cinn._trace.implements import Gives, implements
from cinn._trace.lengths import broadcast_shape, fixed
from cinn._trace.primitives import (
    cast,
    copied,
    emit,
    joined,
    masked,
    positions,
    require,
    select,
    stacked,
    stretched,
)

# Elimination is written out, a few kernels for each row.
_MOST_ROWS = 64


class SlogdetResult(NamedTuple):
    sign: TracedArray
    logabsdet: TracedArray


def check_square(a: TracedArray) -> None:
    problem = f"expected square matrices in the last two axes, got {a.dims}"
    if a.ndim < 2:
        raise np.linalg.LinAlgError(problem)
    require_equal(a.dims[-2], a.dims[-1], problem, np.linalg.LinAlgError)


def _solving_dtype(*arrays: TracedArray) -> Dtype:
    if any(inexact(x.dtype).itemsize == 2 for x in arrays):
        raise TypeError("expected float32, float64 or integers, got a 16-bit float")
    return promoted(*(cast(x, inexact(x.dtype)) for x in arrays))


def _eliminated(system: TracedArray) -> tuple[TracedArray, TracedArray]:
    """Gauss's elimination with partial pivoting, in float64 as NumPy's is.

    Gives the upper triangular system, and pivots whose product is the determinant.
    """
    count = fixed(system.dims[-2], "a linear system")
    if not 0 < count <= _MOST_ROWS:
        raise refusals.unsupported(f"a linear system of {count} rows, not from 1 to {_MOST_ROWS}")
    system = cast(system, np.dtype(np.float64))
    row = positions(system.dims, system.ndim - 2)
    pivots = []
    for k in range(count):
        candidates = masked(abs(system[..., k : k + 1]), row >= k, -1)
        best = argmax(candidates, -2, keepdims=True)
        pivot_row = emit("take_along_axis", system, best, axis=-2)
        pivot = pivot_row[..., k : k + 1]
        swapped = select(row == best, system[..., k : k + 1, :], system)
        factors = masked(swapped[..., k : k + 1] / pivot, pivot != 0, 0)
        lower = select(row > k, swapped - factors * pivot_row, swapped)
        system = emit("store", select(row == k, pivot_row, lower))
        pivots.append(select(best == k, pivot, -pivot)[..., 0, 0])
    return system, stacked(pivots, system.ndim - 2)


@implements(np.linalg.solve, keeps_order=False)
def solve(a: TracedArray, b: TracedArray) -> TracedArray:
    check_square(a)
    dtype = _solving_dtype(a, b)
    right = b[:, None] if b.ndim == 1 else b
    batch = broadcast_shape(a.dims[:-2], right.dims[:-2])
    parts = [stretched(cast(x, dtype), batch + x.dims[-2:]) for x in (a, right)]
    system, pivots = _eliminated(joined(parts, len(batch) + 1))
    require(pivots != 0, "Singular matrix", np.linalg.LinAlgError)
    rows = system.dims[-2]
    x = emit("triangular_solve", system[..., :rows], system[..., rows:], upper=True)
    return cast(x[..., 0] if b.ndim == 1 else x, dtype)


@implements(np.linalg.inv, keeps_order=False)
def inv(a: TracedArray) -> TracedArray:
    check_square(a)
    return solve(a, identity_matrix(a.dims[-1], _solving_dtype(a)))


def _sign_and_logarithm(pivots: TracedArray) -> tuple[TracedArray, TracedArray]:
    # Adding 0 takes the sign off a determinant of zero.
    return prod(emit("sign", pivots), -1) + 0, total(emit("log", abs(pivots)), -1)


@implements(np.linalg.det)
def det(a: TracedArray) -> TracedArray:
    check_square(a)
    pivots = _eliminated(a)[1]
    product, (sign, logarithm) = prod(pivots, -1), _sign_and_logarithm(pivots)
    # The product is the more exact, but may leave the range on its way where NumPy's sum does not.
    in_range = emit("isfinite", product) & (product != 0)
    return cast(select(in_range, product, sign * emit("exp", logarithm)), _solving_dtype(a))


@implements(np.linalg.slogdet, gives=Gives.ITS_OWN)
def slogdet(a: TracedArray) -> Any:
    check_square(a)
    results = _sign_and_logarithm(_eliminated(a)[1])
    return SlogdetResult(*(copied(cast(x, _solving_dtype(a)), scalar=True) for x in results))


@implements(np.linalg.cholesky, keeps_order=False)
def cholesky(a: TracedArray, *, upper: bool = False) -> TracedArray:
    check_square(a)
    return emit("cholesky", cast(a, _solving_dtype(a)), upper=bool(upper))
