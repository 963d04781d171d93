"""`np.pad`."""

import itertools
from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.implements import (
    Gives,
    implements,
)
from cinn._trace.lengths import (
    Shape,
    replaced,
)
from cinn._trace.operands import (
    as_axis,
    as_element,
    as_shape,
    as_traced,
    holds_traced,
    is_sequence,
)
from cinn._trace.primitives import (
    copied,
    emit,
    joined,
    stretched,
)

# For each of NumPy's modes, the one option that it takes.
_OPTIONS = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    **dict.fromkeys(["reflect", "symmetric"], "reflect_type"),
    **dict.fromkeys(["maximum", "mean", "median", "minimum"], "stat_length"),
    **dict.fromkeys(["edge", "empty", "wrap"]),
}


def _for_each_side(values: Any, rank: int) -> list[list[Any]]:
    """A (before, after) for each axis, from any of the ways that `np.pad` takes them."""

    def stretch(items: Any, count: int) -> list[Any]:
        listed = list(items) if is_sequence(items) else [items]
        if len(listed) not in (1, count):
            raise ValueError(f"expected one value, a pair, or a pair for each axis, got {values}")
        return listed * (count // len(listed))

    is_nested = is_sequence(values) and any(map(is_sequence, values))
    return [stretch(pair, 2) for pair in stretch(values if is_nested else [values], rank)]


def _widths(pad_width: Any, rank: int) -> list[Shape]:
    if isinstance(pad_width, dict):
        named = {as_axis(axis, rank): width for axis, width in pad_width.items()}
        pad_width = [named.get(axis, 0) for axis in range(rank)]
        pad_width = [width if is_sequence(width) else [width] for width in pad_width]
    widths = list(map(as_shape, _for_each_side(pad_width, rank)))
    for width in itertools.chain(*widths):
        require_at_most(0, width, f"expected widths of 0 or more, got {pad_width}")
    return widths


def _along_one(x: TracedArray, axis: int, widths: Shape, **attributes: Any) -> TracedArray:
    before, after = (replaced((0,) * x.ndim, axis, width) for width in widths)
    return emit("pad", x, before=before, after=after, **attributes)


def _padded_with(x: TracedArray, axis: int, widths: Shape, values: Any) -> TracedArray:
    """NumPy makes each value one of its own scalars, and then assigns that."""
    if not holds_traced(values) and repr(values[0]) == repr(values[1]):
        value = np.array([np.asarray(values[0])[()]], x.dtype).item()
        if value.imag == 0:
            return _along_one(
                x, axis, widths, value=value.real if isinstance(value, complex) else value
            )
    first, last = (
        stretched(
            as_element(copied(as_traced(value), scalar=True), x.dtype),
            replaced(x.dims, axis, width),
        )
        for value, width in zip(values, widths, strict=True)
    )
    return joined([first, x, last], axis)


def _mirrored(x: TracedArray, axis: int, widths: Shape) -> TracedArray:
    """The mode "symmetric" wraps round the array and its mirror image."""
    both = joined([x, emit("reverse", x, axis=[axis])], axis)
    return _along_one(both, axis, (widths[0], widths[1] - x.dims[axis]), mode="wrap")


def _check_mode(mode: Any, options: dict[str, Any]) -> None:
    if callable(mode):
        raise refusals.unsupported("np.pad with a function")
    if mode not in _OPTIONS:
        raise ValueError(f"expected one of the modes {sorted(_OPTIONS)}, got {mode!r}")
    if others := options.keys() - {_OPTIONS[mode]}:
        raise ValueError(f"the mode {mode!r} does not take {sorted(others)}")
    if _OPTIONS[mode] in ("end_values", "stat_length"):
        raise refusals.unsupported(f"np.pad with the mode {mode!r}")
    if options.get("reflect_type") == "odd":
        raise refusals.unsupported("np.pad with reflect_type='odd'")


@implements(np.pad, gives=Gives.ARRAY)
def pad(array: TracedArray, pad_width: Any, mode: Any = "constant", **options: Any) -> TracedArray:
    widths = _widths(pad_width, array.ndim)
    _check_mode(mode, options)
    if mode in ("edge", "reflect", "wrap"):
        before, after = ([pair[side] for pair in widths] for side in (0, 1))
        return emit("pad", array, before=before, after=after, mode=mode)
    x = array
    for axis, values in enumerate(_for_each_side(options.get("constant_values", 0), x.ndim)):
        if widths[axis] == (0, 0):
            continue
        if mode == "symmetric":
            x = _mirrored(x, axis, widths[axis])
        else:
            x = _padded_with(x, axis, widths[axis], values)
    return x
