"""A fusing tensor compiler: a graph of tensor operations becomes a few native kernels."""

import importlib as _importlib
from typing import Any as _Any

from cinn import _library as _library
from cinn import _threadpoolctl, common, decomposition, framework, frontend, ir, runtime
from cinn._compiler import compile, load
from cinn._core import Executable, Report, __version__, set_num_threads
from cinn._errors import Error
from cinn._jit import jit
from cinn._transforms.gradient import grad, value_and_grad
from cinn._transforms.vmap import vmap
from cinn.common import *  # noqa: F403
from cinn.ir import *  # noqa: F403

__all__ = [
    "Error",
    "Executable",
    "Report",
    "__version__",
    "common",
    "compile",
    "decomposition",
    "framework",
    "frontend",
    "grad",
    "ir",
    "jit",
    "load",
    "runtime",
    "set_num_threads",
    "value_and_grad",
    "vmap",
]
__all__ += common.__all__
__all__ += ir.__all__

_threadpoolctl.cooperate()


def __getattr__(name: str) -> _Any:
    """The front ends import their extras, so they wait until they are used."""
    if name in ("onnx", "paddle"):
        return _importlib.import_module(f"cinn.{name}")
    raise AttributeError(f"module 'cinn' has no attribute {name!r}")
