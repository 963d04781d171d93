"""Special functions. Each has a derivative for each operand, from the operands and the result."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cinn._transforms.rules.table import RULES, Results, Terms, call, rule_of


def _special(name: str, *args: Any) -> Any:
    return call(f"scipy.special.{name}", *args)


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


@rule_of("scipy.special.polygamma")
def _polygamma(r: Results, n: Any, x: Any) -> Terms:
    yield x, lambda: r.gradients[0] * _special("polygamma", n + 1, x)
