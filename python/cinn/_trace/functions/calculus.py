"""Differences, integrals, polynomials, interpolation and convolution of samples."""

from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Operand, TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import BOOL, FLOAT64, is_complex, promoted
from cinn._trace.functions.choosing import clip
from cinn._trace.functions.complex_arithmetic import conjugate
from cinn._trace.functions.joining import concatenate
from cinn._trace.functions.reductions import total
from cinn._trace.functions.searching import searchsorted
from cinn._trace.functions.ufunc_calls import apply
from cinn._trace.functions.views import flip, windows, with_rank
from cinn._trace.implements import Gives, implements, layout_from
from cinn._trace.lengths import fixed, product, provably_at_most, replaced
from cinn._trace.operands import as_axes, as_axis, as_traced
from cinn._trace.primitives import (
    as_float,
    cast,
    conformed,
    copied,
    emit,
    filled,
    joined,
    length_value,
    reshaped,
    select,
    sliced,
    stretched,
    taken,
)

# A shorter signal is convolved in less time than it takes to compile its ends apart.
_SHORTEST_SPLIT = 2048


@implements(np.diff, gives=Gives.ITS_OWN)
def diff(
    a: TracedArray, n: int = 1, axis: int = -1, prepend: Operand = None, append: Operand = None
) -> TracedArray:
    if n < 0:
        raise ValueError(f"expected an order of 0 or more, got {n}")
    if n == 0:
        return a
    d = as_axis(axis, a.ndim)
    pieces = [as_traced(piece) for piece in (prepend, a, append) if piece is not None]
    x = concatenate([p if p.ndim else stretched(p, replaced(a.dims, d, 1)) for p in pieces], d)
    for _ in range(n):
        later, earlier = sliced(x, d, 1, None), sliced(x, d, None, -1)
        x = later != earlier if x.dtype == BOOL else later - earlier
    return copied(x, layout_from(pieces))


def _slope(x: TracedArray, axis: int, spacing: Operand) -> TracedArray:
    """Central differences, and one-sided ones at the ends."""
    if np.ndim(spacing) != 0:
        raise refusals.unsupported("np.gradient with coordinates")
    require_at_most(
        2, x.dims[axis], f"expected two elements or more along axis {axis}, got {x.dims}"
    )

    def part(start: int | None, stop: int | None) -> TracedArray:
        return sliced(x, axis, start, stop)

    pieces = [
        (part(1, 2) - part(0, 1)) / spacing,
        (part(2, None) - part(None, -2)) / (2.0 * spacing),
        (part(-1, None) - part(-2, -1)) / spacing,
    ]
    return conformed(cast(joined(pieces, axis), x.dtype), x.dims)


@implements(np.gradient)
def gradient(
    f: TracedArray, *varargs: Operand, axis: Any = None, edge_order: int = 1
) -> TracedArray | list[TracedArray]:
    if edge_order > 2:
        raise ValueError(f"expected an edge_order of 1 or 2, got {edge_order}")
    if edge_order != 1:
        raise refusals.unsupported(f"np.gradient with edge_order={edge_order}")
    axes = as_axes(axis, f.ndim)
    spacings = (varargs or (1.0,)) * len(axes) if len(varargs) < 2 else varargs
    if len(spacings) != len(axes):
        raise TypeError(
            f"expected one spacing, or one for each of the axes {axes}, got {len(varargs)}"
        )
    x = f if f.dtype == BOOL else as_float(f)  # Subtracting bool raises, as in NumPy.
    slopes = [_slope(x, d, spacing) for d, spacing in zip(axes, spacings, strict=True)]
    return slopes[0] if len(slopes) == 1 else slopes


@implements(np.trapezoid)
def trapezoid(y: TracedArray, x: Operand = None, dx: Operand = 1.0, axis: int = -1) -> TracedArray:
    d = as_axis(axis, y.ndim)
    if x is not None:
        points = as_traced(x)
        if points.ndim == 1:
            points = reshaped(points, replaced((1,) * y.ndim, d, *points.dims))
        dx = diff(points, axis=axis)
    return total((sliced(y, d, 1, None) + sliced(y, d, None, -1)) * dx / 2.0, d)


@implements(np.polyval)
def polyval(p: TracedArray, x: TracedArray) -> TracedArray:
    value = filled(0, x.dtype, x.dims)
    for coefficient in p:
        value = value * x + coefficient
    return value


@implements(np.sinc)
def sinc(x: TracedArray) -> TracedArray:
    angle = x * np.pi
    return select(angle == 0, filled(1, angle.dtype), apply(np.sin, angle) / angle)


@implements(np.interp, keeps_order=False)
def interp(
    x: TracedArray,
    xp: TracedArray,
    fp: TracedArray,
    left: Operand = None,
    right: Operand = None,
    period: Operand = None,
) -> TracedArray:
    if period is not None:
        raise refusals.unsupported("np.interp with a period")
    if any(is_complex(as_traced(y).dtype) for y in (left, right) if y is not None):
        raise refusals.unsupported("np.interp of complex numbers")
    x, xp, fp = (cast(y, FLOAT64) for y in (x, xp, fp))
    if xp.ndim != 1 or fp.ndim != 1:
        raise ValueError(f"expected 1-D sample points and values, got {xp.dims} and {fp.dims}")
    fp = conformed(fp, xp.dims)
    require_at_most(1, xp.dims[0], "expected a sample point, got none")
    after = searchsorted(xp, x, "right")
    ends = [clip(after - i, 0, length_value(xp.dims[0] - 1)) for i in (1, 0)]
    x0, x1, y0, y1 = (taken(table, end, 0) for table in (xp, fp) for end in ends)
    slope = (y1 - y0) / (x1 - x0)
    value = slope * (x - x0) + y0
    # An infinite sample makes NaN from one side, but maybe not from the other.
    value = select(emit("isnan", value), select(y0 == y1, y0, slope * (x - x1) + y1), value)
    is_sample = x == x0
    if refusals.active_recording().differentiates:  # A sample point has the slope that follows it.
        is_sample = is_sample & (value != y0)
    value = select(is_sample | (ends[0] == ends[1]), y0, value)
    value = select(x < xp[0], fp[0] if left is None else as_traced(left, FLOAT64), value)
    value = select(x > xp[-1], fp[-1] if right is None else as_traced(right, FLOAT64), value)
    return select(emit("isnan", x) & (length_value(xp.dims[0]) > 1), x, value)


def _filtered(signal: TracedArray, weights: TracedArray, before: int, after: int) -> TracedArray:
    width = fixed(weights.dims[0], "np.convolve")
    padded = emit("pad", signal, before=[before], after=[after])
    products = windows(padded, width) * flip(weights)
    # An infinite weight must not meet the padding.
    inside = emit("pad", filled(True, BOOL, signal.dims), before=[before], after=[after])
    return total(products, -1, signal.dtype, where=windows(inside, width))


@implements(np.convolve)
def convolve(a: TracedArray, v: TracedArray, mode: str = "full") -> TracedArray:
    dtype = promoted(a, v)
    signal, weights = (cast(with_rank(x, 1), dtype) for x in (a, v))
    if signal.ndim != 1 or weights.ndim != 1:
        raise ValueError(f"expected 1-D arrays, got {a.dims} and {v.dims}")
    for operand in (signal, weights):
        require_at_most(1, operand.dims[0], "expected arrays with elements, got an empty one")
    # Only a full convolution has the same length whichever operand is the longer.
    if mode != "full" and not provably_at_most(weights.dims[0], signal.dims[0]):
        for operand in (signal, weights):
            fixed(operand.dims[0], f"np.convolve in the mode {mode!r}")
        signal, weights = weights, signal
    width = fixed(weights.dims[0], "np.convolve")
    paddings = {
        "full": (width - 1, width - 1),
        "same": (width // 2, (width - 1) // 2),
        "valid": (0, 0),
    }
    if mode not in paddings:
        raise ValueError(f"expected the mode 'full', 'same' or 'valid', got {mode!r}")
    before, after = paddings[mode]
    if not provably_at_most(max(_SHORTEST_SPLIT, 4 * width), signal.dims[0]):
        return _filtered(signal, weights, before, after)
    # Only the ends meet the padding, so the long middle needs no test for it.
    pieces = [
        *([_filtered(signal[: width - 1], weights, before, 0)] if before else []),
        _filtered(signal, weights, 0, 0),
        *([_filtered(signal[1 - width :], weights, 0, after)] if after else []),
    ]
    return joined(pieces, 0)


@implements(np.correlate)
def correlate(a: TracedArray, v: TracedArray, mode: str = "valid") -> TracedArray:
    v = conjugate(v)
    # If `v` is the longer, NumPy centres the mode 'same' from the other end.
    if mode == "same" and not provably_at_most(product(v.dims), product(a.dims)):
        return flip(convolve(v, flip(a), mode))
    return convolve(a, flip(v), mode)
