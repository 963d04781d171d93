"""Norms, traces and powers of matrices."""

import operator
from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import TracedArray
from cinn._trace.dtypes import inexact, part_dtype, widened
from cinn._trace.functions.complex_arithmetic import squared_magnitude
from cinn._trace.functions.creation import identity_matrix
from cinn._trace.functions.factorizations import svdvals
from cinn._trace.functions.reductions import total
from cinn._trace.functions.solvers import check_square, inv
from cinn._trace.functions.ufunc_reduce import Axes, reduce, reduced_shape
from cinn._trace.functions.views import diagonal, moveaxis
from cinn._trace.implements import Gives, Out, implements
from cinn._trace.operands import as_axes
from cinn._trace.primitives import cast, copied, reshaped, root_of_squares, stretched


@implements(np.linalg.vector_norm)
def vector_norm(
    x: TracedArray, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2
) -> TracedArray:
    if isinstance(ord, TracedArray):
        raise refusals.unsupported("a norm whose order is known only at run time")
    if isinstance(ord, str):
        raise ValueError(f"expected a number for the order of a vector's norm, got {ord!r}")
    dtype = part_dtype(inexact(x.dtype))
    wide = cast(x, widened(inexact(x.dtype)))
    if ord == np.inf:
        norm = reduce(np.maximum, abs(wide), axis, keepdims=keepdims, initial=0)
    elif ord == -np.inf:
        norm = reduce(np.minimum, abs(wide), axis, keepdims=keepdims)
    elif ord in (0, 1):
        norm = total(abs(wide) if ord else wide != 0, axis, widened(dtype), keepdims=keepdims)
    elif ord in (2, None):
        norm = root_of_squares(total(squared_magnitude(wide), axis, keepdims=keepdims))
    else:
        norm = total(abs(wide) ** float(ord), axis, keepdims=keepdims) ** (1 / float(ord))
    return cast(norm, dtype)


@implements(np.linalg.norm)
def norm(x: TracedArray, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> TracedArray:
    axes = as_axes(axis, x.ndim)
    if (axis is None and ord is None) or len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"expected one or two axes, got {axes}")
    if ord in (None, "fro", "f"):
        return vector_norm(x, axis=axes, keepdims=keepdims)
    if ord in (2, -2, "nuc"):
        singular = svdvals(moveaxis(x, axes, (-2, -1)))
        size = vector_norm(singular, axis=-1, ord=1 if ord == "nuc" else np.inf * ord)
        return reshaped(size, reduced_shape(x.dims, axes, keepdims))
    if ord not in (1, -1, np.inf, -np.inf):
        raise ValueError(f"expected the order of a matrix's norm, got {ord!r}")
    summed, compared = axes if abs(ord) == 1 else axes[::-1]
    sums = vector_norm(x, axis=summed, keepdims=True, ord=1)
    extreme = vector_norm(sums, axis=compared, keepdims=True, ord=np.inf * ord)
    return reshaped(extreme, reduced_shape(x.dims, axes, keepdims))


@implements(np.linalg.matrix_norm)
def matrix_norm(x: TracedArray, *, keepdims: bool = False, ord: Any = "fro") -> TracedArray:
    return norm(x, ord, (-2, -1), keepdims)


@implements(np.trace, np.ndarray.trace)
def trace(
    a: TracedArray,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: Any = None,
    out: Out = None,
) -> TracedArray:
    return total(diagonal(a, offset, axis1, axis2), -1, dtype, out)


@implements(np.linalg.trace)
def last_trace(x: TracedArray, *, offset: int = 0, dtype: Any = None) -> TracedArray:
    return trace(x, offset, -2, -1, dtype)


@implements(np.linalg.diagonal, gives=Gives.ITS_OWN)
def last_diagonal(x: TracedArray, *, offset: int = 0) -> TracedArray:
    return diagonal(x, offset, -2, -1)


@implements(np.linalg.matrix_power, gives=Gives.ITS_OWN, keeps_order=False)
def matrix_power(a: TracedArray, n: int) -> TracedArray:
    check_square(a)
    if (n := operator.index(n)) == 0:
        return copied(stretched(identity_matrix(a.dims[-1], a.dtype), a.dims))
    result = base = a if n > 0 else inv(a)
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result
