"""The modules `math` and `cmath` on run-time numbers, with their errors."""

import cmath
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cinn._jit.calls.numbers import COMPLEX128, to_complex, to_float, to_int
from cinn._jit.context import current
from cinn._jit.flow.branches import truth
from cinn._jit.flow.numbers import python_number
from cinn._jit.stand_ins import Deferred, is_a, mapped
from cinn._trace import TracedArray, refusals, regions
from cinn._trace.dtypes import FLOAT64, INT64, is_float
from cinn._trace.functions.special import SCIPY
from cinn._trace.lengths import provably_at_most
from cinn._trace.operands import as_integer, as_traced
from cinn._trace.primitives import copied, emit, require, select

_DOMAIN = "math domain error"

# For each function whose domain is limited, the arguments that are outside it.
_OUTSIDE: dict[str, Callable[..., Any]] = {
    "sqrt": lambda x: x < 0,
    "log1p": lambda x: x <= -1,
    "acosh": lambda x: x < 1,
    "atanh": lambda x: abs(x) >= 1,
    "fmod": lambda x, y: (np.isinf(x) | (y == 0)) & (x == x) & (y == y),
    "lgamma": lambda x: (x <= 0) & (x == np.floor(x)) & np.isfinite(x),
    "pow": lambda x, y: (
        np.isfinite(x) & np.isfinite(y) & (((x == 0) & (y < 0)) | ((x < 0) & (y != np.floor(y))))
    ),
    **dict.fromkeys(["log", "log2", "log10"], lambda x: x <= 0),
    **dict.fromkeys(["asin", "acos"], lambda x: abs(x) > 1),
    **dict.fromkeys(["sin", "cos", "tan"], np.isinf),
}
_MAY_OVERFLOW = ["exp", "exp2", "expm1", "sinh", "cosh", "pow", "lgamma"]
_UNCHECKED = [
    "tanh",
    "atan",
    "asinh",
    "atan2",
    "fabs",
    "copysign",
    "degrees",
    "radians",
    "cbrt",
    "erf",
    "erfc",
    "nextafter",
]
_RENAMED = {"pow": "power", "lgamma": "gammaln"}


def _scalar(x: Any) -> Any:
    return copied(as_traced(to_float(x), FLOAT64), scalar=True)


def _real_function(name: str, /, *args: Any) -> TracedArray:
    operands = list(map(_scalar, args))
    if name in _OUTSIDE:
        require(~_OUTSIDE[name](*operands), _DOMAIN)
    own = _RENAMED.get(name, name)
    result = (SCIPY[own] if own in SCIPY else getattr(np, own))(*operands)
    if name == "lgamma":  # SciPy's gammaln gives -inf for -inf, and Python's gives inf.
        result = np.where(np.isinf(operands[0]), np.inf, result)[()]
    if name in _MAY_OVERFLOW:
        are_finite = functools.reduce(operator.and_, map(np.isfinite, operands))
        require(~(np.isinf(result) & are_finite), "math range error", OverflowError)
    return python_number(result)


def _log(x: Any, *base: Any) -> Any:
    logarithm = _real_function("log", x)
    return logarithm / _real_function("log", *base) if base else logarithm


def _whole(name: str, x: TracedArray) -> Any:
    return to_int(emit(name, _scalar(x)) if is_float(x.dtype) else x)


def _hypot(*sides: Any) -> TracedArray:
    first, *others = map(_scalar, sides)
    return python_number(functools.reduce(np.hypot, others, abs(first)))


def _is_close(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    x, y = _scalar(a), _scalar(b)
    limit = np.maximum(rel_tol * np.maximum(abs(x), abs(y)), abs_tol)
    return truth((x == y) | (np.isfinite(x) & np.isfinite(y) & (abs(x - y) <= limit)))


def _gcd(*numbers: Any) -> TracedArray:
    def of_two(a: TracedArray, b: TracedArray) -> TracedArray:
        return regions.while_loop(lambda x: x[1] != 0, lambda x: [x[1], x[0] % x[1]], [a, b])[0]

    return python_number(functools.reduce(of_two, (abs(as_traced(x, INT64)) for x in numbers)))


def _isqrt(n: Any) -> TracedArray:
    whole = as_traced(n, INT64)
    require(whole >= 0, "isqrt() argument must be nonnegative")
    root = np.sqrt(whole.astype(FLOAT64)).astype(INT64)
    return python_number(select(root > whole // np.maximum(root, 1), root - 1, root), (0, 2**32))


def _complex(z: Any) -> TracedArray:
    return copied(as_traced(to_complex(z), COMPLEX128), scalar=True)


def _complex_function(name: str, z: Any) -> TracedArray:
    result = getattr(np, name)(operand := _complex(z))
    error = (_DOMAIN, ValueError) if name.startswith("log") else ("math range error", OverflowError)
    require(np.isfinite(result) | ~np.isfinite(operand), *error)
    return python_number(result)


def _phase(z: Any) -> TracedArray:
    return python_number(np.angle(_complex(z)))  # type: ignore[arg-type]


def on_host(function: Any, /, *args: Any) -> Any:
    """For a function that is not generated. A trial tells the class of its result."""
    model = function(*mapped(args, lambda x: _harmless_for(x) if is_a(x, TracedArray) else x))
    models = model if type(model) is tuple else (model,)
    results = [((), np.dtype(type(number))) for number in models]
    label = f"{function.__module__}.{function.__name__}"
    step = Deferred(function, *args)
    numbers = map(python_number, current().effects.perform(label, step, results, is_pure=True))
    return tuple(numbers) if type(model) is tuple else next(numbers)


def _factorial(n: Any) -> Any:
    """The terms of a series overflow 64 bits from the 21st on, unless its loop is unrolled."""
    count = as_integer(n)
    if provably_at_most(count, _LARGEST_FINITE_FACTORIAL) and not provably_at_most(count, 20):
        raise refusals.needs_unrolling("a factorial beyond 64 bits", "Use math.gamma(n + 1).")
    return on_host(math.factorial, n)


def _harmless_for(x: TracedArray) -> Any:
    harmless = 0.5 if is_float(x.dtype) else 1
    return [harmless] * 2 if x.ndim else harmless


_LARGEST_FINITE_FACTORIAL = 170  # As a float.
_TESTS = ("isnan", "isinf", "isfinite")
_COMPLEX = ["exp", "log", "log10", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh"]

FUNCTIONS: dict[Any, Callable[..., Any]] = {
    math.factorial: _factorial,
    **{
        getattr(math, name): functools.partial(_real_function, name)
        for name in (*_OUTSIDE, *_MAY_OVERFLOW, *_UNCHECKED)
        if hasattr(math, name)
    },
    **{getattr(math, name): functools.partial(_whole, name) for name in ("floor", "ceil", "trunc")},
    **{getattr(math, name): lambda x, n=name: truth(getattr(np, n)(_scalar(x))) for name in _TESTS},
    **{
        getattr(cmath, name): lambda z, n=name: truth(getattr(np, n)(_complex(z)))
        for name in _TESTS
    },
    **{getattr(cmath, name): functools.partial(_complex_function, name) for name in _COMPLEX},
    math.log: _log,
    math.hypot: _hypot,
    math.dist: lambda p, q: _hypot(*(to_float(a) - to_float(b) for a, b in zip(p, q, strict=True))),
    math.isclose: _is_close,
    math.modf: lambda x: tuple(map(python_number, np.modf(_scalar(x)))),
    math.gcd: _gcd,
    math.isqrt: _isqrt,
    cmath.phase: _phase,
    cmath.polar: lambda z: (abs(to_complex(z)), _phase(z)),
    cmath.rect: lambda r, phi: to_complex(*(r * _real_function(f, phi) for f in ("cos", "sin"))),
}
