"""The arguments `axes`, `axis` and `keepdims` of `matmul`, `vecdot`, `matvec` and `vecmat`."""

import re
from typing import Any

import numpy as np

from cinn._trace.array import TracedArray
from cinn._trace.functions.ufuncs import Loop
from cinn._trace.functions.views import moveaxis
from cinn._trace.operands import as_shape
from cinn._trace.primitives import reshaped


def _core_ranks(ufunc: np.ufunc, x: TracedArray, y: TracedArray) -> list[int]:
    """How many axes of each operand, and of the result, are not of the batch."""
    if ufunc is np.matmul:
        ranks = [min(max(z.ndim, 1), 2) for z in (x, y)]
        return [*ranks, sum(ranks) - 2]
    return [len(re.findall("[a-z]", part)) for part in str(ufunc.signature).split("(")[1:]]


def along_core_axes(
    ufunc: np.ufunc, loop: Loop, axes: Any = None, axis: Any = None, keepdims: Any = None
) -> Loop:
    """`loop` takes each core from the last axes. The result takes it from the given ones."""

    def moved(x: TracedArray, y: TracedArray) -> TracedArray:
        ranks = _core_ranks(ufunc, x, y)
        if x.ndim < ranks[0] or y.ndim < ranks[1]:
            raise ValueError(f"expected axes for {ufunc.signature}, got {x.dims} and {y.dims}")
        if (axis is not None or keepdims is not None) and ufunc is not np.vecdot:
            raise TypeError(f"expected no axis or keepdims for the signature {ufunc.signature}")
        if keepdims:
            ranks[2] = 1
        last = [tuple(range(-rank, 0)) for rank in ranks]
        given: list[Any] = last if axis is None else [(axis,) * rank for rank in ranks]
        if axes is not None:
            if not isinstance(axes, list):
                raise TypeError(f"expected a list of axes, got {axes!r}")
            given = [*axes, last[2]] if len(axes) == 2 and ufunc is np.vecdot else axes
        if len(given) != 3:
            raise ValueError(f"expected axes for both operands and the result, got {axes}")
        if [len(as_shape(own)) for own in given] != ranks:
            raise np.exceptions.AxisError(f"expected {ranks} axes for the cores, got {axes}")
        result: Any = loop(moveaxis(x, given[0], last[0]), moveaxis(y, given[1], last[1]))
        if keepdims:
            result = reshaped(result, (*result.dims, 1))
        return moveaxis(result, last[2], given[2])

    return moved
