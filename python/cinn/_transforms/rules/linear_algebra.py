"""The gradients of solutions, inverses, determinants and factors."""

import functools
from typing import Any

import numpy as np

from cinn._trace import TracedArray
from cinn._trace.primitives import positions
from cinn._trace.refusals import active_recording
from cinn._transforms.rules.table import Results, Terms, call, rule_of


def _outer(u: Any, v: Any, are_vectors: bool) -> Any:
    return u[..., :, None] * v[..., None, :] if are_vectors else u @ v.mT


def _scaled(matrices: Any, factors: Any) -> Any:
    return matrices * factors[..., None, None]


# Linear systems.


_GENERAL = {None, "gen", "general"}
_SYMMETRIC = {"sym", "symmetric", "her", "hermitian", "pos", "positive definite"}


@rule_of("numpy.linalg.solve", "scipy.linalg.solve")
def _solve(
    r: Results,
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Terms:
    """Of a matrix that is said to be symmetric, only one triangle is read and has a gradient."""
    if assume_a not in _GENERAL | _SYMMETRIC:
        return
    is_symmetric, triangle = assume_a in _SYMMETRIC, np.tril if lower else np.triu
    beside = -1 if lower else 1

    @functools.cache
    def for_b() -> Any:
        g = r.gradients[0]
        m = triangle(a) + triangle(a, beside).mT if is_symmetric else a if transposed else a.mT
        return np.linalg.solve(m, g[..., None])[..., 0] if b.ndim == 1 else np.linalg.solve(m, g)

    def for_a() -> Any:
        product = -_outer(for_b(), r.values[0], b.ndim == 1)
        if is_symmetric:
            return triangle(product) + triangle(product.mT, beside)
        return product.mT if transposed else product

    yield b, for_b
    yield a, for_a


@rule_of("scipy.linalg.solve_triangular")
def _solve_triangular(
    r: Results,
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Terms:
    is_plain = trans in (0, "N")

    @functools.cache
    def for_b() -> Any:
        options = int(is_plain), lower, unit_diagonal, False, False
        return call("scipy.linalg.solve_triangular", a, r.gradients[0], *options)

    def for_a() -> Any:
        product = -_outer(for_b(), r.values[0], b.ndim == 1)
        product, gap = product if is_plain else product.mT, int(unit_diagonal)
        return np.tril(product, -gap) if lower else np.triu(product, gap)

    yield b, for_b
    yield a, for_a


@rule_of("scipy.linalg.cho_solve")
def _cho_solve(
    r: Results, c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> Terms:
    factor, is_lower = c_and_lower

    @functools.cache
    def for_b() -> Any:
        return call("scipy.linalg.cho_solve", c_and_lower, r.gradients[0], check_finite=False)

    def for_factor() -> Any:
        product = _outer(for_b(), r.values[0], b.ndim == 1)
        lower = np.tril(np.where(is_lower, factor, factor.mT))
        for_lower = -np.tril((product + product.mT) @ lower)
        return np.where(is_lower, for_lower, for_lower.mT)

    yield b, for_b
    yield factor, for_factor


@rule_of("numpy.linalg.inv", "scipy.linalg.inv")
def _inv(r: Results, a: Any, *, check_finite: bool = True) -> Terms:
    yield a, lambda: -(r.values[0].mT @ r.gradients[0] @ r.values[0].mT)


@rule_of("numpy.linalg.det", "scipy.linalg.det")
def _det(r: Results, a: Any, *, check_finite: bool = True) -> Terms:
    yield a, lambda: _scaled(np.linalg.inv(a).mT, r.gradients[0] * r.values[0])


@rule_of("numpy.linalg.slogdet")
def _slogdet(r: Results, a: Any) -> Terms:
    g = r.gradients[1]
    yield a, lambda: np.zeros_like(a) if g is None else _scaled(np.linalg.inv(a).mT, g)


# Factors.


@rule_of("numpy.linalg.cholesky")
def _cholesky(r: Results, a: Any, upper: bool = False) -> Terms:
    """By the rule of the op `cholesky`."""

    def for_a() -> TracedArray:
        factor = np.triu(r.values[0]) if upper else np.tril(r.values[0])
        variables = [a.variable], factor.variable, r.gradients[0].variable
        builder = active_recording().builder
        return TracedArray(builder.pull_back("cholesky", {"upper": upper}, *variables)[0])

    yield a, for_a


@rule_of("scipy.linalg.cholesky", "scipy.linalg.cho_factor")
def _scipys_cholesky(
    r: Results, a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Terms:
    return _cholesky(r, a, not lower)


@rule_of("numpy.linalg.eigh")
def _eigh(r: Results, a: Any, UPLO: str = "L") -> Terms:
    def for_a() -> Any:
        (values, vectors), (for_values, for_vectors) = r
        is_diagonal = positions(a.dims, a.ndim - 2) == positions(a.dims, a.ndim - 1)
        middle = 0.0
        if for_vectors is not None:
            turns = vectors.mT @ for_vectors
            middle = (turns - turns.mT) / (2 * (values[..., None, :] - values[..., :, None]))
        diagonal = np.zeros_like(values) if for_values is None else for_values
        return vectors @ np.where(is_diagonal, diagonal[..., None], middle) @ vectors.mT

    yield a, for_a


@rule_of("numpy.linalg.eigvalsh")
def _eigvalsh(r: Results, a: Any, UPLO: Any = "L") -> Terms:
    return _eigh(Results([*np.linalg.eigh(a, UPLO)], [r.gradients[0], None]), a)


@rule_of("numpy.linalg.svdvals")
def _svdvals(r: Results, x: Any) -> Terms:
    def for_x() -> Any:
        left, _, right = np.linalg.svd(x, full_matrices=False)
        return (left * r.gradients[0][..., None, :]) @ right

    yield x, for_x


@rule_of("numpy.linalg.svd")
def _svd(r: Results, a: Any, full_matrices: bool, compute_uv: bool, hermitian: bool) -> Terms:
    """Only the singular values have a rule."""
    for_values = r.gradients[1 if compute_uv else 0]
    if not hermitian and all(g is None or g is for_values for g in r.gradients):
        yield from _svdvals(Results([], [for_values]), a)
