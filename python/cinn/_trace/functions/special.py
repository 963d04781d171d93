"""SciPy's special functions."""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import TracedArray
from cinn._trace.primitives import emit

SCIPY: dict[str, Callable[..., TracedArray]] = {
    "erf": partial(emit, "erf"),
    "expit": partial(emit, "sigmoid"),
}


def loop_of(ufunc: np.ufunc) -> Callable[..., TracedArray]:
    """These ufuncs go by name, so that SciPy need not be imported."""
    name = ufunc.__name__
    if name in SCIPY and getattr(sys.modules.get("scipy.special"), name, None) is ufunc:
        return SCIPY[name]
    raise refusals.unsupported(f"the ufunc {name}")
