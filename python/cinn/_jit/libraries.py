"""Which code is the user's, and so is traced, and which libraries have no state to miss."""

import functools
import sys
from types import FunctionType, ModuleType
from typing import Any

_PURE = """
    __future__ _abc _bisect _collections _functools _heapq _operator _sre abc ast bisect builtins
    cinn cmath collections contextlib copy dataclasses decimal enum fractions functools heapq
    inspect itertools math ml_dtypes numbers numpy operator re scipy statistics string struct
    textwrap types typing
"""
# Tracing these would end in a refusal deep inside them, and not at the user's own line.
_OTHER_PACKAGES = "PIL cv2 dask h5py jax matplotlib numba pandas sklearn torch tqdm xarray"
_IMPURE_MODULES = "numpy.random numpy.lib._npyio numpy.ctypeslib scipy.io scipy.datasets"
_IMPURE_NAMES = """
    __import__ breakpoint currentframe dir dump exec fromfile globals id input load loadtxt locals
    memmap open open_memmap printoptions rvs save savetxt savez set_num_threads set_printoptions
    setbufsize seterr seterrcall tofile
"""


@functools.cache
def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def module_of(value: Any) -> str:
    """For a module, a class, or anything that can be called."""
    if isinstance(value, ModuleType):
        return value.__name__
    if type(value) is FunctionType:
        return str(value.__globals__.get("__name__"))
    owner = value if isinstance(value, type) else getattr(value, "__objclass__", value)
    return str(getattr(owner, "__module__", None) or _module_of_self(value))


def _module_of_self(method: Any) -> str:
    owner = getattr(method, "__self__", method)
    return module_of(owner if isinstance(owner, type | ModuleType) else type(owner))


def package_of(value: Any) -> str:
    return module_of(value).partition(".")[0]


def is_library(value: Any) -> bool:
    package = package_of(value)
    if package in _words(_PURE) or package in _words(_OTHER_PACKAGES):
        return True
    if package not in sys.stdlib_module_names:
        return False
    # A user's file may have the name of a standard module, such as `signal` or `wave`.
    file = getattr(sys.modules.get(package), "__file__", None)
    return file is None or file.startswith((sys.base_prefix, sys.base_exec_prefix))


def is_pure(value: Any) -> bool:
    """Whether a call gives the same each time, and changes nothing but its arguments."""
    module = module_of(value)
    name = "" if isinstance(value, ModuleType) or module == "re" else getattr(value, "__name__", "")
    is_listed = module.partition(".")[0] in _words(_PURE) and not module.startswith(
        _words(_IMPURE_MODULES)
    )
    return is_listed and name not in _words(_IMPURE_NAMES)


def is_distribution(value: object) -> bool:
    """One of SciPy's of a single variable, which takes its parameters in each call."""
    return any(base.__name__ == "rv_generic" for base in type(value).__mro__)
