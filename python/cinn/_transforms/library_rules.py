"""The gradients of NumPy's and SciPy's functions that run as library steps.

A rule takes a `Results`, and then the arguments of the call. It yields each array among them with a
function that gives its gradient, which is called only if that is wanted.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cinn._jit.calls.routing import call_numpy
from cinn._library.allowed import function_at
from cinn._trace import TracedArray
from cinn._trace.primitives import emit, length_value, positions
from cinn._trace.refusals import active_recording

Terms: TypeAlias = Iterator[tuple[Any, Callable[[], Any]]]
Rule: TypeAlias = Callable[..., Terms]

RULES: dict[str, Rule] = {}


class Results(NamedTuple):
    values: list[Any]
    gradients: list[Any]  # None for a result that the loss does not depend on.


def _rule_of(*paths: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(paths, rule))
        return rule

    return register


def _call(path: str, *args: Any, **kwargs: Any) -> Any:
    return call_numpy(function_at(path), *args, **kwargs)


def _outer(u: Any, v: Any, are_vectors: bool) -> Any:
    return u[..., :, None] * v[..., None, :] if are_vectors else u @ v.mT


def _scaled(matrices: Any, factors: Any) -> Any:
    return matrices * factors[..., None, None]


# Linear systems.


_GENERAL = {None, "gen", "general"}
_SYMMETRIC = {"sym", "symmetric", "her", "hermitian", "pos", "positive definite"}


@_rule_of("numpy.linalg.solve", "scipy.linalg.solve")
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


@_rule_of("scipy.linalg.solve_triangular")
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
        return _call("scipy.linalg.solve_triangular", a, r.gradients[0], *options)

    def for_a() -> Any:
        product = -_outer(for_b(), r.values[0], b.ndim == 1)
        product, gap = product if is_plain else product.mT, int(unit_diagonal)
        return np.tril(product, -gap) if lower else np.triu(product, gap)

    yield b, for_b
    yield a, for_a


@_rule_of("scipy.linalg.cho_solve")
def _cho_solve(
    r: Results, c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> Terms:
    factor, is_lower = c_and_lower

    @functools.cache
    def for_b() -> Any:
        return _call("scipy.linalg.cho_solve", c_and_lower, r.gradients[0], check_finite=False)

    def for_factor() -> Any:
        product = _outer(for_b(), r.values[0], b.ndim == 1)
        lower = np.tril(np.where(is_lower, factor, factor.mT))
        for_lower = -np.tril((product + product.mT) @ lower)
        return np.where(is_lower, for_lower, for_lower.mT)

    yield b, for_b
    yield factor, for_factor


@_rule_of("numpy.linalg.inv", "scipy.linalg.inv")
def _inv(r: Results, a: Any, *, check_finite: bool = True) -> Terms:
    yield a, lambda: -(r.values[0].mT @ r.gradients[0] @ r.values[0].mT)


@_rule_of("numpy.linalg.det", "scipy.linalg.det")
def _det(r: Results, a: Any, *, check_finite: bool = True) -> Terms:
    yield a, lambda: _scaled(np.linalg.inv(a).mT, r.gradients[0] * r.values[0])


@_rule_of("numpy.linalg.slogdet")
def _slogdet(r: Results, a: Any) -> Terms:
    g = r.gradients[1]
    yield a, lambda: np.zeros_like(a) if g is None else _scaled(np.linalg.inv(a).mT, g)


# Factors.


@_rule_of("numpy.linalg.cholesky")
def _cholesky(r: Results, a: Any, upper: bool = False) -> Terms:
    """By the rule of the op `cholesky`."""

    def for_a() -> TracedArray:
        factor = np.triu(r.values[0]) if upper else np.tril(r.values[0])
        variables = [a.variable], factor.variable, r.gradients[0].variable
        builder = active_recording().builder
        return TracedArray(builder.pull_back("cholesky", {"upper": upper}, *variables)[0])

    yield a, for_a


@_rule_of("scipy.linalg.cholesky", "scipy.linalg.cho_factor")
def _scipys_cholesky(
    r: Results, a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Terms:
    return _cholesky(r, a, not lower)


@_rule_of("numpy.linalg.eigh")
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


@_rule_of("numpy.linalg.eigvalsh")
def _eigvalsh(r: Results, a: Any, UPLO: Any = "L") -> Terms:
    return _eigh(Results([*np.linalg.eigh(a, UPLO)], [r.gradients[0], None]), a)


@_rule_of("numpy.linalg.svdvals")
def _svdvals(r: Results, x: Any) -> Terms:
    def for_x() -> Any:
        left, _, right = np.linalg.svd(x, full_matrices=False)
        return (left * r.gradients[0][..., None, :]) @ right

    yield x, for_x


@_rule_of("numpy.linalg.svd")
def _svd(r: Results, a: Any, full_matrices: bool, compute_uv: bool, hermitian: bool) -> Terms:
    """Only the singular values have a rule."""
    for_values = r.gradients[1 if compute_uv else 0]
    if not hermitian and all(g is None or g is for_values for g in r.gradients):
        yield from _svdvals(Results([], [for_values]), a)


# Fourier transforms. Each is linear, so its gradient is the transform with the conjugate matrix.

_DUAL_NORMS = {None: "forward", "backward": "forward", "forward": "backward", "ortho": "ortho"}


def _transform(kind: str, r: Results, a: Any, s: Any, axes: Any, norm: str | None) -> Terms:
    def for_a() -> TracedArray:
        own = list(range(-len(a.dims if s is None else s), 0) if axes is None else axes)
        g = r.gradients[0]
        lengths = [g.shape[d] for d in own]
        if kind == "rfft":
            lengths[-1] = a.shape[own[-1]] if s is None or s[-1] is None else s[-1]
        dual: Any = {"ifft": np.fft.fftn, "irfft": np.fft.rfftn}.get(kind, np.fft.ifftn)
        x: Any = dual(g, lengths, own, _DUAL_NORMS[norm])
        if kind == "irfft":  # The frequencies that are left out mirror all but the ends.
            frequency = positions(x.dims, own[-1] % x.ndim)
            is_end = (frequency == 0) | (2 * frequency == length_value(g.dims[own[-1]]))
            x = np.where(is_end, x, 2 * x)
        missing = [wanted - n for wanted, n in zip(a.dims, x.dims, strict=True)]
        return emit("pad", x, before=[0] * a.ndim, after=missing)

    yield a, for_a


def _enter_transforms(module: str, kind: str) -> None:
    @_rule_of(f"{module}.{kind}")
    def along_one(r: Results, a: Any, n: Any = None, axis: int = -1, norm: Any = None) -> Terms:
        return _transform(kind, r, a, [n], [axis], norm)

    for suffix, default in ("2", (-2, -1)), ("n", None):

        @_rule_of(f"{module}.{kind}{suffix}")
        def along_axes(
            r: Results, a: Any, s: Any = None, axes: Any = default, norm: Any = None
        ) -> Terms:
            return _transform(kind, r, a, s, axes, norm)


for _module in "numpy.fft", "scipy.fft":
    for _kind in "fft", "ifft", "rfft", "irfft":
        _enter_transforms(_module, _kind)


# Special functions. Each has a derivative for each operand, from the operands and then the result.


def _special(name: str, *args: Any) -> Any:
    return _call(f"scipy.special.{name}", *args)


def _log_density(x: Any) -> Any:
    return -x * x / 2 - math.log(2 * math.pi) / 2


def _less_digamma_of_sum(own: Any, other: Any) -> Any:
    return _special("psi", own) - _special("psi", own + other)


_DERIVATIVES: dict[str, list[Callable[..., Any]]] = {
    "psi": [lambda x, y: _special("polygamma", 1, x)],
    "gamma": [lambda x, y: y * _special("psi", x)],
    "loggamma": [lambda x, y: _special("psi", x)],
    "betaln": [
        lambda a, b, y: _less_digamma_of_sum(a, b),
        lambda a, b, y: _less_digamma_of_sum(b, a),
    ],
    "logit": [lambda x, y: 1 / (x * (1 - x))],
    "log_expit": [lambda x, y: _special("expit", -x)],
    "log_ndtr": [lambda x, y: np.exp(_log_density(x) - y)],
    "ndtri": [lambda x, y: np.exp(-_log_density(y))],
    "erfinv": [lambda x, y: math.sqrt(math.pi) / 2 * np.exp(y * y)],
    "erfcx": [lambda x, y: 2 * x * y - 2 / math.sqrt(math.pi)],
    "entr": [lambda x, y: -1 - np.log(x)],
    "xlog1py": [lambda x, z, y: np.log1p(z), lambda x, z, y: x / (1 + z)],
    "log1p": [lambda x, y: 1 / (1 + x)],
    "expm1": [lambda x, y: y + 1],
    "softplus": [lambda x, y: _special("expit", x)],
    "i0": [lambda x, y: _special("i1", x)],
    "i0e": [lambda x, y: _special("i1e", x) - np.sign(x) * y],
}


def _elementwise(derivatives: list[Callable[..., Any]], r: Results, *operands: Any) -> Terms:
    def term(derivative: Callable[..., Any]) -> Any:
        return r.gradients[0] * derivative(*operands, r.values[0])

    for x, derivative in zip(operands, derivatives, strict=True):
        yield x, functools.partial(term, derivative)


for _name, _derivatives in _DERIVATIVES.items():
    RULES[f"scipy.special.{_name}"] = functools.partial(_elementwise, _derivatives)


@_rule_of("scipy.special.polygamma")
def _polygamma(r: Results, n: Any, x: Any) -> Terms:
    yield x, lambda: r.gradients[0] * _special("polygamma", n + 1, x)
