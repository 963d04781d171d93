"""Linear systems, determinants and Cholesky's factor."""

from typing import Any

import numpy as np

from cinn._trace.array import Dtype, TracedArray
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import inexact, is_complex, promoted
from cinn._trace.functions.creation import identity_matrix
from cinn._trace.functions.reductions import argmax, prod, total
from cinn._trace.implements import Gives, implements
from cinn._trace.lengths import broadcast_shape, fixed, product
from cinn._trace.library import hosted
from cinn._trace.operands import flattened
from cinn._trace.primitives import (
    cast,
    copied,
    emit,
    joined,
    masked,
    positions,
    require,
    reshaped,
    select,
    stacked,
    stretched,
    transposed,
)

# Up to this many rows, elimination is generated, with a few kernels for each row. At 8 that takes a
# quarter of a library step's time for one matrix, and 0.7 for a batch. At 12 a batch is slower.
_MOST_ROWS = 8
# Our routine for Cholesky's factor measured no slower than LAPACK's up to this size.
_MOST_CHOLESKY_ROWS = 256

_SlogdetResult: Any = type(np.linalg.slogdet(np.eye(1)))


def check_square(a: TracedArray) -> None:
    problem = f"expected square matrices in the last two axes, got {a.dims}"
    if a.ndim < 2:
        raise np.linalg.LinAlgError(problem)
    require_equal(a.dims[-2], a.dims[-1], problem, np.linalg.LinAlgError)


def _solving_dtype(*arrays: TracedArray) -> Dtype:
    if any(inexact(x.dtype).itemsize == 2 for x in arrays):
        raise TypeError("expected float32, float64 or integers, got a 16-bit float")
    return promoted(*(cast(x, inexact(x.dtype)) for x in arrays))


def _is_generated(a: TracedArray, *others: TracedArray) -> bool:
    """Whether to eliminate here, and not call LAPACK."""
    is_small = isinstance(rows := a.dims[-2], int) and 0 < rows <= _MOST_ROWS
    return is_small and not is_complex(_solving_dtype(a, *others))


def _eliminated(system: TracedArray) -> tuple[TracedArray, TracedArray]:
    """Gauss's elimination with partial pivoting, in float64 as NumPy's is.

    Gives the upper triangular system, and pivots whose product is the determinant.
    """
    count = fixed(system.dims[-2], "a linear system")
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
def solve(a: TracedArray, b: TracedArray) -> Any:
    check_square(a)
    dtype = _solving_dtype(a, b)
    right = b[:, None] if b.ndim == 1 else b
    batch = broadcast_shape(a.dims[:-2], right.dims[:-2])
    if b.ndim == 0 or not _is_generated(a, b):
        return hosted(np.linalg.solve, lambda: [batch + b.dims[-2:]], a, b)
    parts = [stretched(cast(x, dtype), batch + x.dims[-2:]) for x in (a, right)]
    system, pivots = _eliminated(joined(parts, len(batch) + 1))
    require(pivots != 0, "Singular matrix", np.linalg.LinAlgError)
    rows = system.dims[-2]
    x = emit("triangular_solve", system[..., :rows], system[..., rows:], upper=True)
    return cast(x[..., 0] if b.ndim == 1 else x, dtype)


@implements(np.linalg.inv, keeps_order=False)
def inv(a: TracedArray) -> Any:
    check_square(a)
    if not _is_generated(a):
        return hosted(np.linalg.inv, lambda: [a.dims], a)
    return solve(a, identity_matrix(a.dims[-1], _solving_dtype(a)))


def _sign_and_logarithm(pivots: TracedArray) -> tuple[TracedArray, TracedArray]:
    # Adding 0 takes the sign off a determinant of zero.
    return prod(emit("sign", pivots), -1) + 0, total(emit("log", abs(pivots)), -1)


@implements(np.linalg.det)
def det(a: TracedArray) -> Any:
    check_square(a)
    if not _is_generated(a):
        return hosted(np.linalg.det, lambda: [a.dims[:-2]], a)
    pivots = _eliminated(a)[1]
    direct, (sign, logarithm) = prod(pivots, -1), _sign_and_logarithm(pivots)
    # The product is the more exact, but may leave the range on its way where NumPy's sum does not.
    in_range = emit("isfinite", direct) & (direct != 0)
    return cast(select(in_range, direct, sign * emit("exp", logarithm)), _solving_dtype(a))


@implements(np.linalg.slogdet, gives=Gives.ITS_OWN)
def slogdet(a: TracedArray) -> Any:
    check_square(a)
    if not _is_generated(a):
        return hosted(np.linalg.slogdet, lambda: [a.dims[:-2]] * 2, a)
    results = _sign_and_logarithm(_eliminated(a)[1])
    return _SlogdetResult(*(copied(cast(x, _solving_dtype(a)), scalar=True) for x in results))


@implements(np.linalg.cholesky, keeps_order=False)
def cholesky(a: TracedArray, *, upper: bool = False) -> Any:
    check_square(a)
    dtype, rows = _solving_dtype(a), a.dims[-1]
    if is_complex(dtype) or not (isinstance(rows, int) and rows <= _MOST_CHOLESKY_ROWS):
        return hosted(np.linalg.cholesky, lambda: [a.dims], a, upper=bool(upper))
    return emit("cholesky", cast(a, dtype), upper=bool(upper))


@implements(np.linalg.tensorsolve, keeps_order=False)
def tensorsolve(a: TracedArray, b: TracedArray, axes: Any = None) -> TracedArray:
    if axes is not None:
        order = list(range(a.ndim))
        for axis in axes:
            order.remove(axis)
            order.append(axis)
        a = transposed(a, order)
    shape = a.dims[b.ndim - a.ndim :]
    problem = f"expected as many equations as unknowns, got the shapes {a.dims} and {b.dims}"
    require_equal(
        product(a.dims), (count := product(shape)) * count, problem, np.linalg.LinAlgError
    )
    return reshaped(solve(reshaped(a, (count, count)), flattened(b)), shape)


@implements(np.linalg.tensorinv, keeps_order=False)
def tensorinv(a: TracedArray, ind: int = 2) -> TracedArray:
    if ind <= 0:
        raise ValueError(f"expected an ind above 0, got {ind}")
    first, last = a.dims[:ind], a.dims[ind:]
    return reshaped(inv(reshaped(a, (product(last), product(first)))), last + first)
