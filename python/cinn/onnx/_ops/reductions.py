"""Reductions, running totals and orders."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cinn._model import activations, indexing, shapes
from cinn._model.dtypes import in_float32
from cinn._model.reductions import average
from cinn._model.values import Numbers, lengths_in, number_in, numbers_in
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64, limits
from cinn._trace.functions.ufunc_reduce import reduced_shape
from cinn._trace.lengths import product
from cinn._trace.operands import as_axes, as_axis
from cinn._trace.primitives import as_float, cast, emit, length_value, masked, positions, reshaped
from cinn.onnx._ops.table import op


def _sum(x: TracedArray, axes: tuple[int, ...]) -> Any:
    return np.sum(x, axes, x.dtype, keepdims=True)


# Each keeps the axes.
_REDUCTIONS: dict[str, Callable[[TracedArray, tuple[int, ...]], Any]] = {
    "Sum": _sum,
    "Mean": average,
    "Prod": lambda x, axes: np.prod(x, axes, x.dtype, keepdims=True),
    "Max": lambda x, axes: np.max(x, axes, keepdims=True, initial=limits(x.dtype)[0]),
    "Min": lambda x, axes: np.min(x, axes, keepdims=True, initial=limits(x.dtype)[1]),
    "SumSquare": lambda x, axes: _sum(x * x, axes),
    "L1": lambda x, axes: _sum(abs(x), axes),
    "L2": lambda x, axes: np.sqrt(_sum(activations.power(as_float(x), 2), axes)),
    "LogSum": lambda x, axes: np.log(_sum(as_float(x), axes)),
    "LogSumExp": lambda x, axes: activations.log_sum_exp(as_float(x), axes, keepdims=True),
}


def _reduce(
    reduction: Callable[[TracedArray, tuple[int, ...]], Any],
    x: TracedArray,
    /,
    axes: Numbers | None = None,
    *,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> TracedArray:
    given = [] if axes is None else numbers_in(axes)
    along = as_axes(given if given or noop_with_empty_axes else None, x.ndim)
    result = cast(in_float32(reduction)(x, along), x.dtype)
    return reshaped(result, reduced_shape(x.dims, along, bool(keepdims)))


def _position(
    name: str, x: TracedArray, /, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> TracedArray:
    searched = shapes.reversed_along(x, [axis] if select_last_index else [])
    found = emit(name, searched, axis=axis, keep_dim=bool(keepdims), dtype=INT64)
    return length_value(x.dims[axis] - 1) - found if select_last_index else found


def _running(
    name: str, x: TracedArray, axis: Numbers, /, *, exclusive: int = 0, reverse: int = 0
) -> TracedArray:
    return emit(name, x, axis=number_in(axis), exclusive=bool(exclusive), reverse=bool(reverse))


for _name, _reduction in _REDUCTIONS.items():
    op(f"Reduce{_name}")(partial(_reduce, _reduction))
op("ArgMax")(partial(_position, "argmax"))
op("ArgMin")(partial(_position, "argmin"))
op("CumSum")(partial(_running, "cumsum"))
op("CumProd")(partial(_running, "cumprod"))


@op("TopK", ignoring={"sorted": "Where any order will do, so does the sorted one."})
def top_k(x: TracedArray, k: Numbers, *, axis: int = -1, largest: int = 1) -> list[TracedArray]:
    (count,) = lengths_in(k)
    return list(indexing.top_k(x, count, as_axis(axis, x.ndim), bool(largest)))


def _hardmax(x: TracedArray, axis: int) -> TracedArray:
    if x.dims[d := as_axis(axis, x.ndim)] == 0:
        return x
    first = emit("argmax", x, axis=d, keep_dim=True, dtype=INT64)
    return cast(positions(x.dims, d) == first, x.dtype)


@in_float32
def _log_softmax(x: TracedArray, axis: int) -> TracedArray:
    """The sum leaves out a largest term's 1, so that a logarithm near 0 keeps its digits."""
    shifted = x - np.max(x, axis, keepdims=True, initial=-np.inf)
    rest = masked(emit("exp", shifted), shifted != 0, 0).sum(axis, keepdims=True)
    ties = cast(shifted == 0, x.dtype).sum(axis, keepdims=True) - 1
    return emit("subtract", shifted, emit("log1p", rest + ties))


def _over_axis(
    function: Callable[[TracedArray, int], TracedArray],
    x: TracedArray,
    /,
    *,
    axis: int | None = None,
    opset: int,
) -> TracedArray:
    if opset >= 13:
        return function(x, -1 if axis is None else axis)
    # Before that, it was over all the axes from `axis` on.
    d = as_axis(1 if axis is None else axis, x.ndim)
    rows = reshaped(x, (*x.dims[:d], product(x.dims[d:])))
    return reshaped(function(rows, -1), x.dims)


op("Softmax")(partial(_over_axis, activations.softmax))
op("LogSoftmax")(partial(_over_axis, _log_softmax))
op("Hardmax")(partial(_over_axis, _hardmax))
