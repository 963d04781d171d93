"""SciPy's special functions. They go by name, so that SciPy need not be imported."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cinn._library.allowed import path_of
from cinn._library.steps import leaves
from cinn._trace import library, refusals
from cinn._trace.array import Operand, TracedArray
from cinn._trace.dtypes import inexact, is_complex, is_float, promoted
from cinn._trace.functions import special_formulas
from cinn._trace.lengths import broadcast_shape
from cinn._trace.operands import as_axes, as_traced
from cinn._trace.primitives import copied, emit, filled, masked, reshaped, select, stretched

SCIPY: dict[str, Callable[..., TracedArray]] = {
    "erf": partial(emit, "erf"),
    "erfc": special_formulas.erfc,
    "expit": partial(emit, "sigmoid"),
    "gammaln": special_formulas.gammaln,
    "ndtr": special_formulas.ndtr,
    "xlogy": special_formulas.xlogy,
}


def _name_in_scipy(function: object) -> str:
    module, _, name = str(path_of(function)).rpartition(".")
    return name if module == "scipy.special" else ""


def loop_of(ufunc: np.ufunc) -> Callable[..., TracedArray | tuple[TracedArray, ...]]:
    """A ufunc that is not generated is a library step."""
    if path_of(ufunc) is None:
        raise refusals.unsupported(f"the ufunc {ufunc.__name__}")
    formula = SCIPY.get(_name_in_scipy(ufunc))

    def loop(*operands: TracedArray) -> TracedArray | tuple[TracedArray, ...]:
        if formula is None or is_complex(operands[0].dtype):
            return library.hosted_ufunc(ufunc, *operands)
        return formula(*operands)

    return loop


def softmax(x: Operand, axis: Any = None) -> Any:
    x = as_traced(x)
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def _finite_or_zero(x: TracedArray) -> TracedArray:
    return masked(x, emit("isfinite", x), 0) if is_float(x.dtype) else x


def log_softmax(x: Operand, axis: Any = None) -> Any:
    x = as_traced(x)
    shifted = x - _finite_or_zero(x.max(axis, keepdims=True))
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def logsumexp(
    a: Operand,
    axis: Any = None,
    b: Operand = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    given = [x for x in (a, b) if x is not None]
    dtype = inexact(promoted(*(as_traced(x) if isinstance(x, list | tuple) else x for x in given)))
    arrays = [as_traced(x, dtype) for x in given]
    shape = broadcast_shape((1,), *(x.dims for x in arrays))
    x, *weights = (stretched(array, shape) for array in arrays)
    x = masked(x, weights[0] != 0, -np.inf) if weights else x
    largest = x.max(axis, keepdims=True, initial=-np.inf)
    shift, weight = _finite_or_zero(largest), weights[0] if weights else filled(1, dtype)
    terms = weight * emit("exp", x - shift)
    if refusals.active_recording().differentiates:  # In this form the maximum needs no gradient.
        total = terms.sum(axis, keepdims=True)
        logarithm = np.log(abs(total) if return_sign else total) + shift
    else:  # The largest terms are summed apart, so that they do not round the others away.
        ties = masked(weight, x == largest, 0).sum(axis, keepdims=True)
        others = masked(terms, x != largest, 0).sum(axis, keepdims=True)
        total = ties * np.exp(largest - shift) + others
        plain = np.log(abs(total) if return_sign else total)
        is_near_one = (total > 0.5) & (largest == shift)
        logarithm = select(is_near_one, np.log1p(others + (ties - 1)), plain) + shift
    axes = as_axes(axis, len(shape))
    kept = tuple(1 if d in axes else n for d, n in enumerate(shape) if keepdims or d not in axes)
    results = [copied(reshaped(y, kept), scalar=True) for y in (logarithm, np.sign(total))]
    return tuple(results) if return_sign else results[0]


COMPOSITES: dict[str, Callable[..., Any]] = {
    f.__name__: f for f in (log_softmax, logsumexp, softmax)
}


def generated(function: Any) -> Callable[..., Any] | None:
    """What traces `function`, if it is one of SciPy's that are no ufuncs and are generated."""
    if (composite := COMPOSITES.get(_name_in_scipy(function))) is None:
        return None

    def traced(*args: Any, **kwargs: Any) -> Any:
        operands = leaves([args, list(kwargs.values())])
        if any(is_complex(np.dtype(getattr(x, "dtype", type(x)))) for x in operands):
            return library.call(function, args, kwargs)
        return composite(*args, **kwargs)

    return traced
