"""Reductions, running totals and orders."""

from functools import partial
from typing import Any

from cinn._model import activations, indexing
from cinn._model.dtypes import in_float32
from cinn._model.reductions import average
from cinn._model.values import Numbers, lengths_in, number_in, numbers_in
from cinn._trace import TracedArray
from cinn._trace.dtypes import BOOL, FLOAT32, INT64, is_float
from cinn._trace.functions.linalg import vector_norm
from cinn._trace.functions.ufunc_reduce import reduced_shape
from cinn._trace.operands import along, as_axes
from cinn._trace.primitives import cast, emit, reshaped
from cinn.paddle._ops.table import FOR_TRAINING, dtype_of, op


def _axes(x: TracedArray, axis: Numbers, every: bool = False) -> tuple[int, ...]:
    """An empty list means all."""
    return as_axes(None if every or not x.ndim else numbers_in(axis) or None, x.ndim)


def _reduce(
    name: str,
    x: TracedArray,
    given: Numbers | None = None,
    *,
    axis: Numbers = (),
    keepdim: bool,
    reduce_all: bool = False,
) -> TracedArray:
    axes = _axes(x, axis if given is None else given, reduce_all)
    x = cast(x, BOOL) if name in ("reduce_all", "reduce_any") else x
    return emit(name, x, dim=axes, keep_dim=keepdim) if axes else x


def _position(
    name: str, x: TracedArray, axis: Numbers, *, keepdims: bool, flatten: bool
) -> TracedArray:
    line, d = along(x, None if flatten else int(number_in(axis)))
    return emit(name, line, axis=d, keep_dim=keepdims, dtype=INT64)


op("prod")(partial(_reduce, "reduce_prod"))
op("max amax")(partial(_reduce, "reduce_max"))
op("min amin")(partial(_reduce, "reduce_min"))
op("all", decides_dtype=True)(partial(_reduce, "reduce_all"))
op("any", decides_dtype=True)(partial(_reduce, "reduce_any"))
op("argmax")(partial(_position, "argmax"))
op("argmin")(partial(_position, "argmin"))


@op("sum")
def total(x: TracedArray, axis: Numbers, *, dtype: Any, keepdim: bool) -> TracedArray:
    own = x.dtype if is_float(x.dtype) else INT64
    x = cast(x, own if dtype.name == "UNDEFINED" else dtype_of(dtype))
    return _reduce("reduce_sum", x, axis, keepdim=keepdim)


@op("mean")
def mean(x: TracedArray, axis: Numbers, *, keepdim: bool) -> TracedArray:
    axes = _axes(x, axis)
    x = cast(x, FLOAT32) if x.dtype == BOOL else x
    return reshaped(average(x, axes), reduced_shape(x.dims, axes, keepdim))


@op("logsumexp")
def log_sum_exp(x: TracedArray, *, axis: Numbers, keepdim: bool, reduce_all: bool) -> TracedArray:
    return activations.log_sum_exp(x, _axes(x, axis, reduce_all), keepdim)


@op("p_norm", ignoring={"epsilon": FOR_TRAINING})
@in_float32
def norm(x: TracedArray, *, porder: float, axis: int, keepdim: bool, asvector: bool) -> Any:
    return vector_norm(x, axis=None if asvector else axis, keepdims=keepdim, ord=porder)


@op("cumsum")
def running_sum(
    x: TracedArray, axis: Numbers, *, flatten: bool, exclusive: bool, reverse: bool
) -> TracedArray:
    line, d = along(x, None if flatten else int(number_in(axis)))
    return emit("cumsum", line, axis=d, exclusive=exclusive, reverse=reverse)


@op("cumprod")
def running_product(x: TracedArray, *, dim: int, exclusive: bool, reverse: bool) -> TracedArray:
    return emit("cumprod", x, axis=dim, exclusive=exclusive, reverse=reverse)


@op("argsort", ignoring={"stable": "Where any order of ties will do, so does the stable one."})
def sort(x: TracedArray, *, axis: int, descending: bool) -> tuple[TracedArray, TracedArray]:
    line, d = along(x, axis)
    return indexing.top_k(line, line.dims[d], d, descending)


@op("topk", ignoring={"sorted": "Where any order will do, so does the sorted one."})
def top_k(
    x: TracedArray, k: TracedArray, *, axis: int, largest: bool
) -> tuple[TracedArray, TracedArray]:
    line, d = along(x, axis)
    return indexing.top_k(line, lengths_in(cast(k, INT64))[0], d, largest)
