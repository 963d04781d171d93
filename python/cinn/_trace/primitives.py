"""The builder's ops on traced arrays. They promote nothing and make no views.

One that has nothing to do may return its operand, so copy a result before you write to it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cinn._errors import assertion_message
from cinn._trace.array import Dtype, Kind, TracedArray
from cinn._trace.dtypes import INT32, INT64, inexact, is_complex, is_float, is_integer, part_dtype
from cinn._trace.lengths import (
    Formula,
    Length,
    Shape,
    broadcast_shape,
    common_length,
    is_one_or_none,
    replaced,
)
from cinn._trace.refusals import active_recording, refuse, user_place
from cinn._trace.storage import Layout

_NO_LIMIT = 2**62


def _only_for_reals(step: str) -> Exception:
    what = f"this function of complex numbers, which needs {step}"
    return refuse(what, "Apply it to z.real, z.imag or abs(z).")


def emit_all(op: str, *operands: TracedArray, **attributes: Any) -> list[TracedArray]:
    variables = [operand.variable for operand in operands]
    try:
        results = active_recording().builder.append(op, variables, attributes, "")
    except TypeError:
        if not any(is_complex(x.dtype) for x in operands):
            raise
        raise _only_for_reals(op) from None
    return list(map(TracedArray, results))


def emit(op: str, *operands: TracedArray, **attributes: Any) -> TracedArray:
    return emit_all(op, *operands, **attributes)[0]


def require(condition: Any, message: str, error: type[Exception] = ValueError) -> None:
    """Makes the call raise an `error` that is a `cinn.Error`, unless all of `condition` is true."""
    if condition.ndim:  # The host then reads one element, and no array is stored for it.
        condition = emit("reduce_all", condition)
    if active_recording().names_lines:
        message += " (at {}:{})".format(*user_place())
    emit_all("assert_true", condition, message=assertion_message(error, message))


def copied(x: TracedArray, layout: Layout = Layout.UNKNOWN, scalar: bool = False) -> TracedArray:
    """An array that shares nothing with `x`. With `scalar`, a 0-D one is a NumPy scalar."""
    kind = Kind.SCALAR if scalar and x.ndim == 0 else Kind.ARRAY
    return TracedArray(x.variable, kind, Layout.CONTIGUOUS if x.ndim < 2 else layout)


def complex_of(real: TracedArray, imag: TracedArray) -> TracedArray:
    """From parts that broadcast, and that are both float32 or both float64."""
    shape = real.dims if real.dims == imag.dims else broadcast_shape(real.dims, imag.dims)
    return emit("complex", stretched(real, shape), stretched(imag, shape))


def real_of(z: TracedArray) -> TracedArray:
    return emit("real", z)


def imag_of(z: TracedArray) -> TracedArray:
    return emit("imag", z)


def parts(z: TracedArray) -> tuple[TracedArray, TracedArray]:
    return real_of(z), imag_of(z)


def filled(value: complex, dtype: Dtype, shape: Shape = ()) -> TracedArray:
    if isinstance(value, complex):
        return complex_of(*(filled(x, part_dtype(dtype), shape) for x in (value.real, value.imag)))
    return emit("fill_constant", shape=shape, value=value, dtype=dtype)


def length_value(length: Length, dtype: Dtype = INT64) -> TracedArray:
    if isinstance(length, Formula):
        return saturated(emit("element_count", shape=[length], dtype=part_dtype(dtype)), dtype)
    return filled(length, dtype)


def positions(shape: Shape, axis: int = 0) -> TracedArray:
    """Each element's position along `axis`, in an array that stretches to `shape`."""
    line = replaced((1,) * len(shape), axis, shape[axis])
    return emit("iota", shape=line, axis=axis, dtype=INT64)


def saturated(x: TracedArray, dtype: Dtype) -> TracedArray:
    """As `cast`, but a float out of an integer's range gives the nearest end, and NaN gives 0."""
    return x if x.dtype == dtype else emit("cast", x, dtype=dtype)


def cast(x: TracedArray, dtype: Dtype) -> TracedArray:
    """`x.astype(dtype)`. From floats to integers, it gives what C gives on x86-64.

    That processor truncates to int32 or int64, and gives the lowest one for what does not fit.
    Other integers take the low bits of the narrower of those two that covers their range.
    It drops no imaginary part, so a function that was written for real numbers refuses others.
    """
    if is_complex(x.dtype) and dtype.kind not in "cb":
        raise _only_for_reals(f"a cast to {dtype}")
    if not (is_float(x.dtype) and is_integer(dtype)):
        return saturated(x, dtype)
    signed = INT32 if np.can_cast(dtype, INT32) else INT64
    limit = 2.0 ** (8 * signed.itemsize - 1)
    whole = saturated(masked(x, x < filled(limit, x.dtype), -limit), signed)
    if dtype != np.uint64:
        return saturated(whole, dtype)
    upper_half = masked(saturated(x, dtype), x < filled(2 * limit, x.dtype), 0)
    return select(x >= filled(limit, x.dtype), upper_half, saturated(whole, dtype))


def reshaped(x: TracedArray, shape: Shape) -> TracedArray:
    return x if x.dims == shape else emit("reshape", x, shape=shape, allow_zero=True)


def transposed(x: TracedArray, axes: Sequence[int]) -> TracedArray:
    return x if list(axes) == sorted(axes) else emit("transpose", x, axis=list(axes))


def inverse_permutation(axes: Sequence[int]) -> list[int]:
    return sorted(range(len(axes)), key=axes.__getitem__)


def conformed(x: TracedArray, shape: Shape) -> TracedArray:
    """`x` with lengths that it must have at run time, but whose formulas may differ."""
    return x if x.dims == shape else emit("ensure_shape", x, shape=shape)


def stretchable(x: TracedArray, shape: Shape) -> TracedArray:
    """`x` in a form that the builder's ops broadcast to `shape`."""
    pairs = list(zip(x.dims, shape[len(shape) - x.ndim :], strict=False))
    if x.ndim > len(shape) or any(p[0] != 1 and common_length(p) is None for p in pairs):
        raise ValueError(f"expected a shape that broadcasts to {shape}, got {x.dims}")
    for axis, (own, wanted) in enumerate(pairs):
        if is_one_or_none(own) and wanted != 1 and not is_one_or_none(wanted):
            # If there is no element, this gives none, which is right only if none is wanted.
            zeros = (0,) * x.ndim
            one = emit("pad", x, before=zeros, after=replaced(zeros, axis, 1 - own))
            many = replaced(x.dims, axis, own * wanted)
            x = emit("broadcast_to", one, out_shape=many, broadcast_axes=[*range(x.ndim)])
    return conformed(x, tuple(1 if own == 1 else wanted for own, wanted in pairs))


def stretched(x: TracedArray, shape: Shape) -> TracedArray:
    x = stretchable(x, shape)
    if x.dims == shape:
        return x
    axes = list(range(len(shape) - x.ndim, len(shape)))
    return emit("broadcast_to", x, out_shape=shape, broadcast_axes=axes)


def elementwise(op: str, *operands: TracedArray) -> TracedArray:
    if len({x.dims for x in operands if x.dims}) > 1:
        shape = broadcast_shape(*(x.dims for x in operands))
        operands = tuple(stretchable(x, shape) for x in operands)
    return emit(op, *operands)


def select(condition: TracedArray, if_true: TracedArray, if_false: TracedArray) -> TracedArray:
    return elementwise("select", condition, if_true, if_false)


def masked(x: TracedArray, kept: TracedArray, other: complex) -> TracedArray:
    return select(kept, x, filled(other, x.dtype))


def root_of_squares(squares: TracedArray) -> TracedArray:
    """For a norm or a deviation, whose gradient at 0 is taken to be 0."""
    root = emit("sqrt", squares)
    return masked(root, squares != 0, 0) if active_recording().differentiates else root


def slice_attributes(slices: Iterable[tuple[int, slice]]) -> dict[str, list[Length]]:
    """For the ops `slice` and `slice_assign`, from axes and their slices of lengths."""

    def bound(given: Length | None, default: int) -> Length:
        if isinstance(given, Formula):
            return given
        return default if given is None else max(-_NO_LIMIT, min(given, _NO_LIMIT))

    attributes: dict[str, list[Length]] = {"axes": [], "starts": [], "ends": [], "strides": []}
    for axis, part in slices:
        backward = part.step is not None and part.step < 0
        attributes["axes"].append(axis)
        attributes["starts"].append(bound(part.start, _NO_LIMIT if backward else 0))
        attributes["ends"].append(bound(part.stop, -_NO_LIMIT if backward else _NO_LIMIT))
        attributes["strides"].append(bound(part.step, 1))
    return attributes


def sliced(x: TracedArray, axis: int, start: Length | None, stop: Length | None) -> TracedArray:
    return emit("slice", x, **slice_attributes([(axis, slice(start, stop))]))


def joined(pieces: Sequence[TracedArray], axis: int) -> TracedArray:
    """The pieces, of one dtype, end to end along `axis`."""
    others = [replaced(piece.dims, axis, 0) for piece in pieces]
    lengths = [common_length(column) for column in zip(*others, strict=False)]
    shape = tuple(length for length in lengths if length is not None)
    if any(piece.ndim != len(shape) for piece in pieces):
        listed = " and ".join(str(piece.dims) for piece in pieces)
        raise ValueError(f"expected shapes that differ only along axis {axis}, got {listed}")
    pieces = [conformed(piece, replaced(shape, axis, piece.dims[axis])) for piece in pieces]
    return pieces[0] if len(pieces) == 1 else emit("concat", *pieces, axis=axis)


def stacked(pieces: Sequence[TracedArray], axis: int) -> TracedArray:
    return joined([reshaped(x, (*x.dims[:axis], 1, *x.dims[axis:])) for x in pieces], axis)


def shape_array(lengths: Sequence[Length]) -> TracedArray:
    if any(isinstance(length, Formula) for length in lengths):
        return stacked(list(map(length_value, lengths)), 0)
    return emit("assign_value", values=np.array(lengths, np.int64))


def taken(x: TracedArray, index: TracedArray, axis: int) -> TracedArray:
    """`np.take`."""
    return emit("take", x, index, axis=axis)


def rounded(name: str, x: TracedArray) -> TracedArray:
    """By the op of that name. Integers are whole already."""
    return emit(name, x) if is_float(x.dtype) else x


def as_float(x: TracedArray) -> TracedArray:
    return cast(x, inexact(x.dtype))
