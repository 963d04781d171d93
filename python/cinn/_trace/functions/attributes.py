"""What can be asked of an array without its values."""

from typing import Any

import numpy as np

from cinn._trace.array import Dtype, TracedArray
from cinn._trace.dtypes import stand_in
from cinn._trace.implements import Device, Gives, implements
from cinn._trace.lengths import product
from cinn._trace.operands import as_axes
from cinn._trace.sizes import Size, as_size

_OWN = Gives.ITS_OWN


@implements(np.shape, np.ndarray.shape, gives=_OWN)
def shape(a: TracedArray) -> tuple[int | Size, ...]:
    return tuple(map(as_size, a.dims))


@implements(np.ndim, gives=_OWN)
def ndim(a: TracedArray) -> int:
    return a.ndim


@implements(np.size, np.ndarray.size, gives=_OWN)
def size(a: TracedArray, axis: Any = None) -> int | Size:
    return as_size(product(a.dims[d] for d in as_axes(axis, a.ndim)))


@implements(np.ndarray.itemsize, gives=_OWN)
def itemsize(a: TracedArray) -> int:
    return a.dtype.itemsize


@implements(np.ndarray.nbytes, gives=_OWN)
def nbytes(a: TracedArray) -> int | Size:
    return as_size(product(a.dims) * a.dtype.itemsize)


@implements(np.ndarray.device, gives=_OWN)
def device(a: TracedArray) -> str:
    """NumPy's one device. A traced function runs where its arguments are."""
    return "cpu"


@implements(np.ndarray.to_device, gives=_OWN)
def to_device(a: TracedArray, device: Device, *, stream: object = None) -> TracedArray:
    if stream is not None:
        raise ValueError(f"expected no stream, got {stream!r}")
    return a


def _stand_in(value: Any) -> Any:
    return stand_in(value) if isinstance(value, TracedArray) else value


@implements(np.result_type, gives=_OWN)
def result_type(*arrays_and_dtypes: Any) -> Dtype:
    return np.result_type(*map(_stand_in, arrays_and_dtypes))


@implements(np.can_cast, gives=_OWN)
def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    return np.can_cast(_stand_in(from_), to, casting)
