"""The parts of complex numbers, and what can be asked about them."""

import math

import numpy as np

from cinn._trace.array import Kind, Operand, TracedArray
from cinn._trace.dtypes import BOOL, is_complex
from cinn._trace.functions.complex_arithmetic import conjugate
from cinn._trace.functions.ufunc_calls import apply
from cinn._trace.functions.views import view
from cinn._trace.implements import Gives, implements, layout_from
from cinn._trace.operands import as_traced
from cinn._trace.primitives import complex_of, copied, filled, imag_of, real_of
from cinn._trace.storage import Layout

_OWN = Gives.ITS_OWN


def _of_kind(given: Operand, result: TracedArray) -> TracedArray:
    """The members of Python's numbers give Python's numbers."""
    if isinstance(given, TracedArray) and given.kind is Kind.NUMBER:
        return TracedArray(result.variable, Kind.NUMBER)
    return result


@implements(np.real, np.ndarray.real, gives=_OWN)
def real(val: Operand) -> Operand:
    if not is_complex((z := as_traced(val)).dtype):
        return val
    return _of_kind(val, view(z, real_of, lambda z, x: complex_of(x, imag_of(z)), Layout.ORDERED))


@implements(np.imag, np.ndarray.imag, gives=_OWN)
def imag(val: Operand) -> TracedArray:
    if not is_complex((z := as_traced(val)).dtype):
        return _of_kind(val, view(z, lambda x: filled(0, x.dtype, x.dims), None, z.layout))
    return _of_kind(val, view(z, imag_of, lambda z, y: complex_of(real_of(z), y), Layout.ORDERED))


@implements(np.ndarray.conj, np.ndarray.conjugate, gives=_OWN)
def conj(a: Operand) -> Operand:
    if not is_complex((z := as_traced(a)).dtype):
        return a
    return _of_kind(a, copied(conjugate(z), layout_from([z]), scalar=True))


@implements(np.angle)
def angle(z: TracedArray, deg: bool = False) -> TracedArray:
    y, x = (imag_of(z), real_of(z)) if is_complex(z.dtype) else (0, z)
    radians = apply(np.arctan2, y, x)
    return radians * (180 / math.pi) if deg else radians


@implements(np.iscomplexobj, gives=_OWN)
def iscomplexobj(x: TracedArray) -> bool:
    return is_complex(x.dtype)


@implements(np.isrealobj, gives=_OWN)
def isrealobj(x: TracedArray) -> bool:
    return not is_complex(x.dtype)


@implements(np.iscomplex)
def iscomplex(x: TracedArray) -> TracedArray:
    return imag_of(x) != 0 if is_complex(x.dtype) else filled(False, BOOL, x.dims)


@implements(np.isreal)
def isreal(x: TracedArray) -> TracedArray:
    return ~iscomplex(x)
