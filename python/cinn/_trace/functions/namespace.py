"""The array API standard's namespace: NumPy's, in which every array that is made is traced."""

from types import ModuleType
from typing import Any

import numpy as np

from cinn._trace.array import Operand, TracedArray
from cinn._trace.functions.copying import asarray
from cinn._trace.implements import Gives, implements
from cinn._trace.table import TABLE


def _dtype_of(value: Any) -> Any:
    return value.dtype if isinstance(value, TracedArray) else value


class _Namespace:
    __name__ = "cinn"

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._module, name)
        if member is np.fft:
            return _Namespace(member)
        # The table's own functions also take what the standard has and NumPy lacks.
        return TABLE.get(member, member) if callable(member) else member

    def from_dlpack(self, x: Operand, /, *, device: Any = None, copy: bool | None = None) -> Any:
        return asarray(x if isinstance(x, TracedArray) else np.from_dlpack(x), copy=copy)

    finfo = staticmethod(lambda value, /: np.finfo(_dtype_of(value)))
    iinfo = staticmethod(lambda value, /: np.iinfo(_dtype_of(value)))


_NAMESPACE = _Namespace(np)


@implements(np.ndarray.__array_namespace__, gives=Gives.ITS_OWN)
def array_namespace(a: Operand, *, api_version: Any = None) -> _Namespace:
    np.empty(0).__array_namespace__(api_version=api_version)  # NumPy checks the version.
    return _NAMESPACE
