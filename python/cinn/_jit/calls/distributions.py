"""The methods of `scipy.stats`'s distributions. The normal one's are generated, so they fuse."""

import math
from typing import Any

import numpy as np

from cinn._jit.calls.routing import as_operands, call_numpy
from cinn._jit.context import current
from cinn._jit.libraries import is_distribution
from cinn._jit.stand_ins import Deferred, deferred_call, is_run_time
from cinn._trace.dtypes import FLOAT64
from cinn._trace.functions.special import SCIPY
from cinn._trace.lengths import broadcast_shape
from cinn._trace.operands import as_traced
from cinn._trace.primitives import copied, masked

_ELEMENTWISE = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf")
_ROOT_OF_TWO_PI = math.sqrt(2 * math.pi)
_NORMAL: dict[str, Any] = {
    "pdf": lambda z, scale: np.exp(-(z**2) / 2) / _ROOT_OF_TWO_PI / scale,
    "logpdf": lambda z, scale: -(z**2) / 2 - math.log(_ROOT_OF_TWO_PI) - np.log(scale),
    "cdf": lambda z, scale: SCIPY["ndtr"](z),
    "sf": lambda z, scale: SCIPY["ndtr"](-z),
}


def is_method(owner: object, function: Any) -> bool:
    return is_distribution(getattr(owner, "dist", owner)) and function.__name__ in _ELEMENTWISE


def call(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    owner = method.__self__
    args, kwargs = as_operands((args, kwargs))
    if not is_distribution(owner):  # It is frozen.
        method = getattr(owner.dist, method.__name__)
        args, kwargs = (*args, *owner.args), {**owner.kwds, **kwargs}
    if not is_run_time((args, kwargs)):
        return call_numpy(method, *args, **kwargs)
    if type(method.__self__).__name__ == "norm_gen" and method.__name__ in _NORMAL:
        return copied(_of_normal(method.__name__, *args, **kwargs), scalar=True)
    shape = broadcast_shape(*(as_traced(x).dims for x in (*args, *kwargs.values())))
    label = f"scipy.stats.{method.__self__.name}.{method.__name__}"
    step = Deferred(*deferred_call(method, args, kwargs))
    (result,) = current().effects.perform(label, step, [(shape, FLOAT64)], is_pure=True)
    return copied(result, scalar=True)


def _of_normal(name: str, x: Any, loc: Any = 0, scale: Any = 1) -> Any:
    x, loc, scale = (copied(as_traced(value, FLOAT64)) for value in (x, loc, scale))
    return masked(_NORMAL[name]((x - loc) / scale, scale), scale > 0, math.nan)
