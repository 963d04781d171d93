"""Functions that give views, which share writes with the array that they came from."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from cinn._trace import refusals
from cinn._trace.array import Dtype, Kind, TracedArray, View
from cinn._trace.checks import require_at_most, require_equal
from cinn._trace.dtypes import as_dtype, is_complex, part_dtype
from cinn._trace.implements import Gives, implements
from cinn._trace.lengths import Length, Shape, broadcast_shape, fixed, least, product, replaced
from cinn._trace.operands import as_axes, as_axis, as_order, as_shape
from cinn._trace.orders import as_kept, order_of_reshape
from cinn._trace.primitives import (
    conformed,
    copied,
    emit,
    filled,
    inverse_permutation,
    reshaped,
    sliced,
    stretched,
    transposed,
)
from cinn._trace.storage import Layout

_VIEW = Gives.ITS_OWN


def view(
    x: TracedArray,
    read: Callable[[TracedArray], TracedArray],
    write: Callable[[TracedArray, TracedArray], TracedArray] | None,
    layout: Layout,
    locate: Callable[[TracedArray], TracedArray] | None = None,
    is_moving: bool = False,
) -> TracedArray:
    """`layout` is the most that the view keeps of the layout of `x`."""
    if x.kind is not Kind.ARRAY:
        return copied(read(x), layout, scalar=True)
    how = View(x, read, write, locate=locate, is_moving=is_moving)
    result = TracedArray(read(x).variable, Kind.ARRAY, min(layout, x.layout), how)
    if result.ndim == x.ndim:
        result.order = as_kept(x.order, result.dims)
    return result


def _reshaping_view(x: TracedArray, shape: Shape, layout: Layout) -> TracedArray:
    result = view(x, lambda a: reshaped(a, shape), lambda a, new: reshaped(new, a.dims), layout)
    result.order = order_of_reshape(x, shape)
    return result


def view_or_copy(x: TracedArray, value: TracedArray) -> TracedArray:
    """`value`, where unknown strides decide whether NumPy makes it a view of `x`."""
    result = TracedArray(value.variable)
    result.storage.maybe_shares_with(x.storage)
    return result


def _only_splits_axes(old: Shape, new: Shape) -> bool:
    ends = {product(new[:d]) for d in range(len(new) + 1)}
    # A dynamic length on one side of a cut may hide it, where the other side still shows it.
    rests = {product(new[d:]) for d in range(len(new) + 1)}
    return all(product(old[:d]) in ends or product(old[d:]) in rests for d in range(len(old)))


def _completed(shape: Shape, count: Length) -> Shape:
    unknown = [d for d, n in enumerate(shape) if isinstance(n, int) and n < 0]
    known = product(n for d, n in enumerate(shape) if d not in unknown)
    if unknown:
        problem = f"expected one unknown length at most, and none beside a 0, got {shape}"
        require_at_most(1, known if len(unknown) == 1 else 0, problem)
        shape = tuple(count // known if d in unknown else n for d, n in enumerate(shape))
    if isinstance(count, int) and isinstance(size := product(shape), int) and size != count:
        raise ValueError(f"cannot reshape an array of size {count} into shape {shape}")
    return shape


def reshaped_view(x: TracedArray, shape: Shape, may_copy: bool = True) -> TracedArray:
    if not _only_splits_axes(x.dims, shape) and 0 not in shape:
        if x.layout is not Layout.CONTIGUOUS:
            if not may_copy:
                raise refusals.unavoidable_copy()
            return view_or_copy(x, reshaped(x, shape))
        x.storage.relies_on_layout(at_once=not may_copy)
    return _reshaping_view(x, shape, Layout.CONTIGUOUS)


@implements(np.reshape, gives=_VIEW)
def reshape(
    a: TracedArray, shape: Any, order: str = "C", *, copy: bool | None = None
) -> TracedArray:
    lengths = _completed(as_shape(shape), product(a.dims))
    if (order := as_order(order, "C")) == "F":
        return transpose(reshape(transpose(a), shape=_sizes_reversed(shape), copy=copy))
    if order == "K":
        raise ValueError("expected the order 'C', 'F' or 'A', got 'K'")
    if order == "A":
        raise _depends_on_strides(order)
    if copy:
        return copied(reshaped(a, lengths), Layout.CONTIGUOUS)
    # A NumPy scalar gives an array, unless the shape stays as it is.
    return reshaped_view(
        a[...] if lengths and a.kind is not Kind.ARRAY else a, lengths, may_copy=copy is None
    )


def _depends_on_strides(order: str) -> Exception:
    return refusals.unsupported(f"the order {order!r}, which depends on strides")


def _sizes_reversed(shape: Any) -> Any:
    return shape[::-1] if len(as_shape(shape)) > 1 else shape


@implements(np.ndarray.reshape, gives=_VIEW)
def reshape_method(
    a: TracedArray, *shape: Any, order: str = "C", copy: bool | None = None
) -> TracedArray:
    if not shape:
        raise TypeError("expected a shape, got none")
    return reshape(a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


@implements(np.ravel, np.ndarray.ravel, gives=_VIEW)
def ravel(a: TracedArray, order: str = "C") -> TracedArray:
    if (order := as_order(order, "C")) in ("A", "K"):
        raise _depends_on_strides(order)
    # Unlike reshape, it copies all but a contiguous array.
    if order == "C" and a.layout is Layout.CONTIGUOUS:
        a.storage.relies_on_layout()
        return reshape(a, -1)
    return view_or_copy(a, reshape(a, -1, order, copy=True))


@implements(np.squeeze, np.ndarray.squeeze, gives=_VIEW)
def squeeze(a: TracedArray, axis: Any = None) -> TracedArray:
    if axis is None:
        axis = [d for d, n in enumerate(a.dims) if fixed(n, "squeeze without an axis") == 1]
    axes = () if a.ndim == 0 and axis in (0, -1) else as_axes(axis, a.ndim)
    for d in axes:
        require_equal(a.dims[d], 1, f"expected length 1 along the axes {axes}, got {a.dims}")
    shape = tuple(n for d, n in enumerate(a.dims) if d not in axes)
    return _reshaping_view(a, shape, a.layout)


@implements(np.expand_dims, gives=_VIEW)
def expand_dims(a: TracedArray, axis: Any) -> TracedArray:
    rank = a.ndim + len(as_shape(axis))
    axes, lengths = as_axes(axis, rank), iter(a.dims)
    return reshaped_view(a, tuple(1 if d in axes else next(lengths) for d in range(rank)))


def with_rank(x: TracedArray, rank: int) -> TracedArray:
    """As `np.atleast_1d`, `2d` or `3d`."""
    if x.ndim >= rank:
        return x
    matrix = (1,) * (min(rank, 2) - x.ndim) + x.dims
    return reshaped_view(x, matrix + (1,) * (rank - len(matrix)))


def _enter_at_least(rank: int, function: object) -> None:
    @implements(function, gives=_VIEW)
    def at_least(*arrays: TracedArray) -> TracedArray | tuple[TracedArray, ...]:
        results = tuple(with_rank(x, rank) for x in arrays)
        return results[0] if len(results) == 1 else results


_enter_at_least(1, np.atleast_1d)
_enter_at_least(2, np.atleast_2d)
_enter_at_least(3, np.atleast_3d)


@implements(np.transpose, np.ndarray.T, gives=_VIEW)
def transpose(a: TracedArray, axes: Sequence[int] | None = None) -> TracedArray:
    order = tuple(reversed(range(a.ndim))) if axes is None else as_axes(axes, a.ndim)
    if len(order) != a.ndim:
        raise ValueError(f"expected a permutation of {a.ndim} axes, got {order}")
    layout = a.layout if list(order) == sorted(order) else Layout.UNKNOWN
    inverse = inverse_permutation(order)
    result = view(a, lambda x: transposed(x, order), lambda _, y: transposed(y, inverse), layout)
    result.order = as_kept((inverse[d] for d in a.order), result.dims)
    return result


@implements(np.ndarray.transpose, gives=_VIEW)
def transpose_method(a: TracedArray, *axes: Any) -> TracedArray:
    return transpose(a, axes[0] if len(axes) == 1 else axes or None)


@implements(np.moveaxis, gives=_VIEW)
def moveaxis(a: TracedArray, source: Any, destination: Any) -> TracedArray:
    sources, destinations = as_axes(source, a.ndim), as_axes(destination, a.ndim)
    if len(sources) != len(destinations):
        raise ValueError(f"expected a destination for each of {sources}, got {destinations}")
    moved = dict(zip(destinations, sources, strict=True))
    others = (d for d in range(a.ndim) if d not in sources)
    return transpose(a, [moved[d] if d in moved else next(others) for d in range(a.ndim)])


@implements(np.swapaxes, np.ndarray.swapaxes, gives=_VIEW)
def swapaxes(a: TracedArray, axis1: int, axis2: int) -> TracedArray:
    first, second = as_axis(axis1, a.ndim), as_axis(axis2, a.ndim)
    return transpose(a, [{first: second, second: first}.get(d, d) for d in range(a.ndim)])


@implements(np.matrix_transpose, np.linalg.matrix_transpose, np.ndarray.mT, gives=_VIEW)
def matrix_transpose(x: TracedArray) -> TracedArray:
    return swapaxes(x, -1, -2)


@implements(np.flip, gives=_VIEW)
def flip(m: TracedArray, axis: Any = None) -> TracedArray:
    axes = as_axes(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if d in axes else None) for d in range(m.ndim))]


@implements(np.flipud, gives=_VIEW)
def flipud(m: TracedArray) -> TracedArray:
    return flip(m, 0)


@implements(np.fliplr, gives=_VIEW)
def fliplr(m: TracedArray) -> TracedArray:
    return flip(m, 1)


@implements(np.rot90, gives=_VIEW)
def rot90(m: TracedArray, k: int = 1, axes: tuple[int, int] = (0, 1)) -> TracedArray:
    first, second = as_axes(axes, m.ndim)
    for _ in range(k % 4):
        m = swapaxes(flip(m, second), first, second)
    return m[...]


def _refuse_write_to_parts(base: TracedArray, value: TracedArray) -> TracedArray:
    what = "a write through a view between complex numbers and floats"
    raise refusals.refuse(what, "Write to z.real and z.imag, or copy the view.")


def _with_parts_as(a: TracedArray, other: Dtype) -> TracedArray:
    """Complex numbers as the floats that they are made of, or the reverse."""
    if part_dtype(other) != part_dtype(a.dtype):
        raise refusals.unsupported(f"a view of {a.dtype} as {other}")
    if a.ndim == 0:
        raise ValueError("expected an array with an axis, for a dtype of another size")
    if a.layout is not Layout.CONTIGUOUS:
        raise refusals.unsupported(f"a view as {other} of an array that may not be contiguous")
    a.storage.relies_on_layout(at_once=True)
    *rows, length = a.dims
    if is_complex(a.dtype):
        return reshaped(emit("bitcast_convert", a, dtype=other), (*rows, 2 * length))
    require_equal(length % 2, 0, f"expected a last axis of even length, got {a.dims}")
    return emit("bitcast_convert", reshaped(a, (*rows, length // 2, 2)), dtype=other)


@implements(np.ndarray.view, gives=_VIEW)
def view_as(a: TracedArray, dtype: Any = None, type: Any = np.ndarray) -> TracedArray:
    if inspect.isclass(dtype) and issubclass(dtype, np.ndarray):
        dtype, type = None, dtype
    if type is not np.ndarray:
        raise refusals.unsupported(f"a view as the class {type!r}")
    other = as_dtype(dtype, a.dtype)
    if other == a.dtype:
        return a[...]
    if is_complex(other) or is_complex(a.dtype):
        converted = view_or_copy(a, _with_parts_as(a, other))
        return view(converted, lambda x: x, _refuse_write_to_parts, a.layout)
    if other.itemsize != a.dtype.itemsize:
        raise refusals.unsupported("a view as a dtype of another size")
    return view(
        a,
        lambda x: emit("bitcast_convert", x, dtype=other),
        lambda x, y: emit("bitcast_convert", y, dtype=x.dtype),
        a.layout,
    )


# Views that are read-only, since they show an element more than once or NumPy makes them so.


@implements(np.broadcast_to, gives=_VIEW)
def broadcast_to(array: TracedArray, shape: Any, subok: bool = False) -> TracedArray:
    lengths = as_shape(shape)
    return view(array[...], lambda x: stretched(x, lengths), None, Layout.ORDERED)


@implements(np.broadcast_arrays, gives=_VIEW)
def broadcast_arrays(*args: TracedArray, subok: bool = False) -> tuple[TracedArray, ...]:
    shape = broadcast_shape((), *(x.dims for x in args))
    return tuple(
        x if x.dims == shape else view(x, lambda a: stretched(a, shape), None, Layout.ORDERED)
        for x in args
    )


@implements(sliding_window_view, gives=_VIEW)
def windows(
    x: TracedArray,
    window_shape: Any,
    axis: Any = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> TracedArray:
    if writeable:
        raise refusals.unsupported("a sliding window that can be written to")
    sizes = as_shape(window_shape)
    every = range(x.ndim) if axis is None else axis
    axes = normalize_axis_tuple(every, x.ndim, allow_duplicate=True)
    if len(axes) != len(sizes):
        raise ValueError(f"expected a window's length for each of the axes {axes}, got {sizes}")

    def read(a: TracedArray) -> TracedArray:
        for d, size in zip(axes, sizes, strict=True):
            require_at_most(size, a.dims[d], "window shape cannot be larger than input array shape")
            if size == 0:
                a = filled(0, a.dtype, (*replaced(a.dims, d, a.dims[d] + 1), 0))
            else:
                a = emit("windows", a, axes=[d], window=[size], stride=[1], dilation=[1])
        return a

    return view(x, read, None, Layout.UNKNOWN)


@implements(np.diagonal, np.ndarray.diagonal, gives=_VIEW)
def diagonal(a: TracedArray, offset: int = 0, axis1: int = 0, axis2: int = 1) -> TracedArray:
    axes = as_axes((axis1, axis2), a.ndim)

    def matrices(x: TracedArray) -> TracedArray:
        x = transposed(x, [*(d for d in range(x.ndim) if d not in axes), *axes])
        return sliced(x, x.ndim - (1 if offset > 0 else 2), abs(offset), None) if offset else x

    def locate(x: TracedArray) -> TracedArray:
        x = matrices(x)
        *batch, rows, columns = x.dims
        return emit(
            "strided_view",
            x,
            seen_as=[*batch, rows * columns],
            shape=[*batch, least(rows, columns)],
            starts=[0] * (x.ndim - 1),
            axes=[*range(x.ndim - 1)],
            steps=[*[1] * len(batch), columns + 1],
        )

    def read(x: TracedArray) -> TracedArray:
        x = matrices(x)
        length = least(*x.dims[-2:])
        # The formula of a slice allows for a negative bound, which a length never is.
        rows = conformed(sliced(x, x.ndim - 2, None, length), replaced(x.dims, x.ndim - 2, length))
        index = emit("iota", shape=(*[1] * (x.ndim - 2), length, 1), axis=-2, dtype="int64")
        return reshaped(emit("take_along_axis", rows, index, axis=-1), (*x.dims[:-2], length))

    return view(a, read, None, Layout.UNKNOWN, locate)
