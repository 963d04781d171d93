"""`np.fft`. The transforms are library steps, and the rest is generated."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Operand, TracedArray
from cinn._trace.checks import require_at_most
from cinn._trace.functions.joining import roll
from cinn._trace.implements import Device, Gives, Out, dtype_of_out, implements, store
from cinn._trace.lengths import Length, Shape, greatest
from cinn._trace.library import hosted
from cinn._trace.operands import as_axis, as_length, check_casting, is_sequence
from cinn._trace.permuted import PlaceOfAxis, where_it_lies
from cinn._trace.primitives import (
    length_value,
    positions,
    select,
)
from cinn._trace.sizes import as_size

# These give the first half of a symmetric spectrum along their last axis, and these take one.
_HALVING = ("rfft", "ihfft", "rfft2", "rfftn")
_DOUBLING = ("irfft", "hfft", "irfft2", "irfftn")


def _shape(name: str, a: TracedArray, lengths: Sequence[Any], axes: Sequence[int]) -> Shape:
    """A length of None is the default for its axis."""
    shape = list(a.dims)
    steps = [(as_axis(axis, a.ndim), n) for axis, n in zip(axes, lengths, strict=True)]
    # An axis may be named twice, so the order of NumPy's steps matters.
    for i, (d, n) in list(enumerate(steps))[:: 1 if name in _DOUBLING else -1]:
        is_last = i == len(steps) - 1
        default = 2 * (shape[d] - 1) if is_last and name in _DOUBLING else shape[d]
        length: Length = greatest(default if n is None else n, 0)
        shape[d] = length // 2 + 1 if is_last and name in _HALVING else length
    return tuple(shape)


def _delivered(name: str, result: TracedArray, out: Out) -> TracedArray:
    if (dtype := dtype_of_out(out)) is None:
        return result
    if name in ("hfft", "ifft2", "irfft2"):
        raise refusals.refuse(
            f"an out for np.fft.{name}, which some releases of NumPy ignore",
            "Assign the result: out[...] = f(x).",
        )
    check_casting(result.dtype, dtype, "same_kind")
    return store(result, out)


def _optional_length(n: Any) -> Length | None:
    return None if n is None else as_length(n)


def _as_argument(length: Length | None) -> Any:
    return None if length is None else as_size(length)


def _from_the_end(axis: Any, a: TracedArray) -> int:
    """A `map` gives the step one more first axis. NumPy refuses an axis that is out of range."""
    axis = operator.index(axis)
    return int(axis - a.ndim if 0 <= axis < a.ndim else axis)


def _enter_along_one_axis(function: Any) -> None:
    name = function.__name__

    @implements(function, gives=Gives.ITS_OWN)
    def transform(
        a: TracedArray, n: Any = None, axis: int = -1, norm: str | None = None, out: Out = None
    ) -> TracedArray:
        length, axis = _optional_length(n), _from_the_end(axis, a)

        def step(x: TracedArray, place_of: PlaceOfAxis) -> Any:
            def shapes() -> list[Shape]:
                return [_shape(name, x, [length], [place_of(axis)])]

            return hosted(function, shapes, x, _as_argument(length), place_of(axis), norm)

        return _delivered(name, where_it_lies(a, step), out)


def _enter_along_axes(function: Any, default_axes: tuple[int, int] | None) -> None:
    name = function.__name__

    @implements(function, gives=Gives.ITS_OWN)
    def transform(
        a: TracedArray,
        s: Any = None,
        axes: Any = default_axes,
        norm: str | None = None,
        out: Out = None,
    ) -> TracedArray:
        given = None if s is None else list(map(_optional_length, s))
        axes = range(a.ndim) if axes is None and s is None else axes
        axes = None if axes is None else tuple(_from_the_end(axis, a) for axis in axes)

        own = range(-len(given or ()), 0) if axes is None else axes
        sizes = None if given is None else tuple(map(_as_argument, given))

        def step(x: TracedArray, place_of: PlaceOfAxis) -> Any:
            places = tuple(map(place_of, own))

            def shapes() -> list[Shape]:
                lengths: list[Any] = [-1] * len(own) if given is None else given
                lengths = [
                    x.dims[d] if n == -1 else n for n, d in zip(lengths, places, strict=True)
                ]
                if given is None and name in _DOUBLING:
                    lengths[-1] = 2 * (lengths[-1] - 1)
                return [_shape(name, x, lengths, places)]

            return hosted(function, shapes, x, sizes, axes if x is a else places, norm)

        return _delivered(name, where_it_lies(a, step), out)


for _name in "fft", "ifft", "rfft", "irfft":
    _enter_along_one_axis(getattr(np.fft, _name))
    _enter_along_axes(getattr(np.fft, f"{_name}2"), (-2, -1))
    _enter_along_axes(getattr(np.fft, f"{_name}n"), None)
_enter_along_one_axis(np.fft.hfft)
_enter_along_one_axis(np.fft.ihfft)


def _enter_shift(function: object, direction: int) -> None:
    @implements(function, gives=Gives.ARRAY)
    def shift(x: TracedArray, axes: Any = None) -> TracedArray:
        own = range(x.ndim) if axes is None else axes if is_sequence(axes) else [axes]
        return roll(x, [as_size(x.dims[d] // 2 * direction) for d in own], list(own))


_enter_shift(np.fft.fftshift, 1)
_enter_shift(np.fft.ifftshift, -1)


def _count_of_samples(n: Any) -> Length:
    if not isinstance(n, int | np.integer):
        raise ValueError(f"expected an integer for n, got {n!r}")
    count = as_length(n)
    require_at_most(0, count, f"expected a number of samples of 0 or more, got {count}")
    return count


@implements(np.fft.fftfreq)
def fftfreq(n: Any, d: Operand = 1.0, device: Device = None) -> Any:
    count = _count_of_samples(n)
    index = positions((count,))
    signed = select(index < length_value((count + 1) // 2), index, index - length_value(count))
    return signed * (1.0 / (n * d))


@implements(np.fft.rfftfreq)
def rfftfreq(n: Any, d: Operand = 1.0, device: Device = None) -> Any:
    return positions((_count_of_samples(n) // 2 + 1,)) * (1.0 / (n * d))
