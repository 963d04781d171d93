"""`ufunc.reduce`, on which the reductions that have names are built."""

from typing import Any, TypeAlias

import numpy as np

from cinn._trace.array import Dtype, Operand, TracedArray
from cinn._trace.bool_rows import asked
from cinn._trace.checks import require_at_most
from cinn._trace.dense import filled_out
from cinn._trace.dtypes import INT64, as_dtype, is_complex, is_float, limits
from cinn._trace.functions.complex_products import product_along
from cinn._trace.functions.ufunc_calls import apply, as_mask
from cinn._trace.implements import NO_VALUE, Out, dtype_of_out, implements
from cinn._trace.lengths import Length, Shape, product, provably_at_most
from cinn._trace.operands import as_axes, as_element
from cinn._trace.orders import as_stored
from cinn._trace.permuted import where_it_lies
from cinn._trace.primitives import (
    cast,
    emit,
    filled,
    joined,
    length_value,
    masked,
    reshaped,
    select,
    stretchable,
    stretched,
    transposed,
)
from cinn._trace.regions import Arrays, for_loop, picked

Axes: TypeAlias = int | tuple[int, ...] | None

_REDUCE_OPS: dict[np.ufunc, str] = {
    np.add: "reduce_sum",
    np.multiply: "reduce_prod",
    np.maximum: "reduce_max",
    np.minimum: "reduce_min",
    np.logical_and: "reduce_all",
    np.logical_or: "reduce_any",
}
_MOST_UNROLLED = 16  # So many steps of a reduction in order are written out, so that they fuse.


def reduced_axes(x: TracedArray, axis: Axes) -> tuple[int, ...]:
    return () if x.ndim == 0 and axis in (0, -1) else as_axes(axis, x.ndim)


def reduced_shape(shape: Shape, axes: tuple[int, ...], keepdims: bool) -> Shape:
    return tuple(1 if d in axes else n for d, n in enumerate(shape) if keepdims or d not in axes)


def merged_last(x: TracedArray, axes: tuple[int, ...]) -> TracedArray:
    """`x` with `axes` made one, after the others."""
    kept = [d for d in range(x.ndim) if d not in axes]
    shape = (*(x.dims[d] for d in kept), product(x.dims[d] for d in axes))
    return reshaped(transposed(x, [*kept, *axes]), shape)


def total_dtype(ufunc: np.ufunc, x: TracedArray, dtype: Any, out: Out) -> Dtype:
    options: dict[str, Any] = {"reduction": True, "casting": "unsafe"}
    if dtype is not None:
        options["signature"] = (as_dtype(dtype), None, None)
    return as_dtype(ufunc.resolve_dtypes((dtype_of_out(out), x.dtype, None), **options)[0])


def _neutral(ufunc: np.ufunc, dtype: Dtype) -> Any:
    if ufunc in (np.maximum, np.minimum, np.fmax, np.fmin):
        extreme = limits(dtype)[ufunc in (np.minimum, np.fmin)]
        return np.nan if ufunc in (np.fmax, np.fmin) and np.isinf(extreme) else extreme
    return None if ufunc.identity is None else np.array(ufunc.identity).astype(dtype).item()


def _by_halves(ufunc: np.ufunc, x: TracedArray) -> TracedArray:
    """Reduces the last axis with a ufunc that has no op for that."""
    if not isinstance(length := x.dims[-1], int):
        return _in_order(ufunc, x, None, None)
    while (half := length // 2) > 0:
        pairs = apply(ufunc, x[..., :half], x[..., half : 2 * half])
        x = joined([pairs, x[..., -1:]], x.ndim - 1) if length % 2 else pairs
        length -= half
    return x[..., 0]


def _in_order(
    ufunc: np.ufunc, x: TracedArray, start: TracedArray | None, mask: TracedArray | None
) -> TracedArray:
    """Reduces the last axis one element at a time."""
    skipped = int(start is None)
    rows = [transposed(y, [x.ndim - 1, *range(x.ndim - 1)]) for y in (x, mask) if y is not None]

    def step(i: Length, carried: Arrays) -> Arrays:
        element, *kept = (picked(y, i + skipped) for y in rows)
        following = apply(ufunc, carried[0], element)
        return [select(kept[0], following, carried[0]) if kept else following]

    first = x[..., 0] if start is None else stretched(start, x.dims[:-1])
    if not isinstance(count := x.dims[-1] - skipped, int) or count > _MOST_UNROLLED:
        return for_loop(count, step, [first])[0]
    for i in range(count):
        (first,) = step(i, [first])
    return first


def _start(ufunc: np.ufunc, initial: Operand, dtype: Dtype) -> TracedArray | None:
    """What the first element is combined with."""
    if initial is NO_VALUE:
        return None if ufunc.identity is None else filled(_neutral(ufunc, dtype), dtype)
    start = None if initial is None else as_element(initial, dtype)
    if start is not None and start.ndim:
        raise ValueError(f"expected one initial value, got the shape {start.dims}")
    return start


def _extreme_of_numbers(
    ufunc: np.ufunc, x: TracedArray, axes: tuple[int, ...], keepdims: bool
) -> TracedArray:
    plain = np.maximum if ufunc is np.fmax else np.minimum
    if not is_float(x.dtype):
        return _in_any_order(plain, x, axes, keepdims)
    is_number = ~emit("isnan", x)
    extreme = _in_any_order(plain, masked(x, is_number, _neutral(plain, x.dtype)), axes, keepdims)
    return masked(extreme, _in_any_order(np.logical_or, is_number, axes, keepdims), np.nan)


def _in_any_order(
    ufunc: np.ufunc, x: TracedArray, axes: tuple[int, ...], keepdims: bool
) -> TracedArray:
    if not axes:
        return x
    if ufunc is np.multiply and is_complex(x.dtype):
        rows = merged_last(x, axes)
        return reshaped(product_along(rows, rows.ndim - 1), reduced_shape(x.dims, axes, keepdims))
    if ufunc in (np.fmax, np.fmin):
        return _extreme_of_numbers(ufunc, x, axes, keepdims)
    if ufunc in _REDUCE_OPS:
        return emit(_REDUCE_OPS[ufunc], x, dim=axes, keep_dim=bool(keepdims))
    return reshaped(_by_halves(ufunc, merged_last(x, axes)), reduced_shape(x.dims, axes, keepdims))


def _of_stored_bools(
    ufunc: np.ufunc, x: TracedArray, axes: tuple[int, ...], dtype: Dtype
) -> TracedArray | None:
    if ufunc is np.add and dtype == INT64:
        found = asked("count_true", x, as_stored(x, axes))
        return found[0] if found else None
    if ufunc is np.logical_or and (found := asked("first_true", x, as_stored(x, axes))):
        return cast(found[0] < length_value(found[1]), dtype)
    if ufunc is np.logical_and and (found := asked("first_false", x, as_stored(x, axes))):
        return cast(found[0] == length_value(found[1]), dtype)
    return None


@implements(np.ufunc.reduce)
def reduce(
    ufunc: np.ufunc,
    array: TracedArray,
    axis: Axes = 0,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand = NO_VALUE,
    where: Operand = True,
) -> TracedArray:
    axes = reduced_axes(array, axis)
    x = cast(array, total_dtype(ufunc, array, dtype, out))
    shape = reduced_shape(x.dims, axes, keepdims)
    neutral, start, mask = _neutral(ufunc, x.dtype), _start(ufunc, initial, x.dtype), as_mask(where)
    is_plain = initial is NO_VALUE and mask is None
    if is_plain and (answer := _of_stored_bools(ufunc, array, axes, x.dtype)) is not None:
        return reshaped(answer, shape)
    if is_plain and ufunc is np.multiply and is_float(x.dtype) and array.order and len(axes) == 1:
        # It is a routine, which would need a transposed copy.
        along_axis = where_it_lies(
            array, lambda y, place_of: reduce(ufunc, y, place_of(axes[0]), x.dtype, keepdims=True)
        )
        return reshaped(along_axis, shape)
    if neutral is None and len(axes) > 1:
        raise ValueError(f"expected one axis, as the order of elements matters, got {axes}")
    if start is None:
        if mask is not None:
            raise ValueError("expected an initial value beside where, as there is no identity")
        for d in axes:
            require_at_most(1, x.dims[d], "expected elements to reduce, as there is no identity")
    if neutral is None:
        mask = None if mask is None else merged_last(stretched(mask, x.dims), axes)
        return reshaped(_in_order(ufunc, merged_last(x, axes), start, mask), shape)
    if mask is not None:
        x = masked(x, stretchable(mask, x.dims), neutral)
    x = filled_out(x, axes, neutral)
    if start is None:
        return _in_any_order(ufunc, x, axes, keepdims)
    if any(x.dims[d] == 0 for d in axes):
        return stretched(start, shape)
    if ufunc is np.multiply and initial is not NO_VALUE and is_float(x.dtype):
        # It comes first, since it may be what keeps the product from overflowing.
        x = merged_last(x, axes)
        x = joined([stretched(start, (*x.dims[:-1], 1)), x], x.ndim - 1)
        return reshaped(_in_any_order(ufunc, x, (x.ndim - 1,), False), shape)
    after = [int(d in axes and not provably_at_most(1, n)) for d, n in enumerate(x.dims)]
    if ufunc in (np.maximum, np.minimum) and any(after):
        extreme = emit(_REDUCE_OPS[ufunc], x, dim=axes, keep_dim=bool(keepdims), allow_empty=True)
        return apply(ufunc, start, extreme)
    if ufunc not in _REDUCE_OPS:
        x = emit("pad", x, before=[0] * x.ndim, after=after, value=neutral) if any(after) else x
    result = _in_any_order(ufunc, x, axes, keepdims)
    # The ops start from the identity themselves. It can matter, as hypot(0, -3) is 3.
    has_started = initial is NO_VALUE and ufunc in _REDUCE_OPS and axes
    return result if has_started else apply(ufunc, start, result)
