"""The parts of `np.linalg` that are always library steps, and the shapes of their results."""

from functools import partial
from typing import Any

import numpy as np

from cinn._trace import library
from cinn._trace.array import Operand, TracedArray
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import INT64
from cinn._trace.functions.solvers import check_square
from cinn._trace.implements import NO_VALUE, Gives, implements
from cinn._trace.lengths import Shape, broadcast_shape, least
from cinn._trace.library import hosted
from cinn._trace.operands import as_traced, is_sequence
from cinn._trace.primitives import cast, conformed, copied, length_value, sliced
from cinn._trace.regions import size_of

_enter = partial(implements, gives=Gives.ITS_OWN, keeps_order=False)


def _diagonal(a: TracedArray) -> Shape:
    return (*a.dims[:-2], least(*a.dims[-2:]))


def _limits(**given: Operand) -> dict[str, Operand]:
    """Tolerances, each of which may be an array over the batch."""
    return {
        name: as_traced(x) if is_sequence(x) else x
        for name, x in given.items()
        if x is not NO_VALUE
    }


def _batch(a: TracedArray, limits: dict[str, Operand]) -> Shape:
    arrays = [x.dims for x in limits.values() if isinstance(x, TracedArray)]
    return broadcast_shape(a.dims[:-2], *arrays)


@_enter(np.linalg.eig)
def eig(a: TracedArray) -> Any:
    check_square(a)
    return hosted(np.linalg.eig, lambda: [a.dims[:-1], a.dims], a)


@_enter(np.linalg.eigvals)
def eigvals(a: TracedArray) -> Any:
    check_square(a)
    return hosted(np.linalg.eigvals, lambda: [a.dims[:-1]], a)


@_enter(np.linalg.eigh)
def eigh(a: TracedArray, UPLO: str = "L") -> Any:
    check_square(a)
    return hosted(np.linalg.eigh, lambda: [a.dims[:-1], a.dims], a, UPLO)


@_enter(np.linalg.eigvalsh)
def eigvalsh(a: TracedArray, UPLO: str = "L") -> Any:
    check_square(a)
    return hosted(np.linalg.eigvalsh, lambda: [a.dims[:-1]], a, UPLO)


@_enter(np.linalg.qr)
def qr(a: TracedArray, mode: str = "reduced") -> Any:
    def shapes() -> list[Shape]:
        *batch, rows, columns = a.dims
        inner = rows if mode == "complete" else least(rows, columns)
        if mode == "raw":
            return [(*batch, columns, rows), _diagonal(a)]
        if mode in ("economic", "e"):
            return [a.dims]
        return [(*batch, rows, inner), (*batch, inner, columns)][mode == "r" :]

    return hosted(np.linalg.qr, shapes, a, mode)


@_enter(np.linalg.svd)
def svd(
    a: TracedArray, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    def shapes() -> list[Shape]:
        *batch, rows, columns = a.dims
        left, right = (rows, columns) if full_matrices else [least(rows, columns)] * 2
        factors = [(*batch, rows, left), _diagonal(a), (*batch, right, columns)]
        return factors if compute_uv else [_diagonal(a)]

    options = {"full_matrices": full_matrices, "compute_uv": compute_uv, "hermitian": hermitian}
    return hosted(np.linalg.svd, shapes, a, **{name: bool(x) for name, x in options.items()})


@_enter(np.linalg.svdvals)
def svdvals(x: TracedArray) -> Any:
    return hosted(np.linalg.svdvals, lambda: [_diagonal(x)], x)


@_enter(np.linalg.cond)
def cond(x: TracedArray, p: Any = None) -> Any:
    order = float(p) if isinstance(p, TracedArray) else p  # No stand-in would be a valid one.
    return hosted(np.linalg.cond, lambda: [x.dims[:-2]], x, order)


@_enter(np.linalg.pinv)
def pinv(
    a: TracedArray, rcond: Operand = None, hermitian: bool = False, *, rtol: Operand = NO_VALUE
) -> Any:
    limits = _limits(rcond=rcond, rtol=rtol)

    def shapes() -> list[Shape]:
        return [(*_batch(a, limits), a.dims[-1], a.dims[-2])]

    return hosted(np.linalg.pinv, shapes, a, hermitian=bool(hermitian), **limits)


@_enter(np.linalg.matrix_rank)
def matrix_rank(
    A: TracedArray, tol: Operand = None, hermitian: bool = False, *, rtol: Operand = None
) -> Any:
    limits = _limits(tol=tol, rtol=rtol)
    shape = _batch(A, limits) if A.ndim > 1 else ()
    return hosted(np.linalg.matrix_rank, lambda: [shape], A, hermitian=bool(hermitian), **limits)


@_enter(np.linalg.lstsq)
def lstsq(a: TracedArray, b: TracedArray, rcond: Operand = None) -> Any:
    """The residuals are computed here, since their length depends on the rank."""

    def shapes() -> list[Shape | None]:
        return [(a.dims[1], *b.dims[1:]), None, (), _diagonal(a)]

    x, _, rank, singular = hosted(np.linalg.lstsq, shapes, a, b, rcond)
    require_equal(a.dims[0], b.dims[0], "Incompatible dimensions", np.linalg.LinAlgError)
    rows, columns = map(length_value, a.dims)
    misses = abs(conformed(b, (a.dims[0], *b.dims[1:])) - cast(a, x.dtype) @ x)
    sums = cast((misses * misses).sum(0).reshape(-1), singular.dtype)
    count = sums.dims[0] * size_of(cast((rank == columns) & (rows > columns), INT64), 1)
    return x, copied(conformed(sliced(sums, 0, 0, count), (count,))), rank, singular


@_enter(np.polyfit)
def polyfit(
    x: TracedArray,
    y: TracedArray,
    deg: int,
    rcond: Operand = None,
    full: bool = False,
    w: Operand = None,
    cov: Any = False,
) -> Any:
    return library.call(np.polyfit, (x, y, deg), {"rcond": rcond, "full": full, "w": w, "cov": cov})
