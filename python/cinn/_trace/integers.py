"""Python's ints that are known only at run time, such as `2 ** x.shape[0]`.

They have no limit, and the program's integers wrap. So a result that may be large is computed
twice: in int64, which keeps its low bits, and in float64, which keeps its high ones. As a float it
then has Python's value, and as an integer it has that value or the call raises OverflowError.
"""

import itertools
import operator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cinn._core import Variable
from cinn._trace.array import Dtype, Kind, Operand, TracedArray
from cinn._trace.checks import out_of_bounds, require_fits
from cinn._trace.dtypes import FLOAT64, INT64, is_integer, limits
from cinn._trace.primitives import cast, emit, filled, require, select

Bounds: TypeAlias = tuple[int, int]
"""The lowest and the highest value that an integer may have."""
ANY_INT64: Bounds = (-(2**63), 2**63 - 1)
ANY_UINT64: Bounds = (0, 2**64 - 1)
"""A hash may have such values. Its variable is then of uint64."""
ROOMY = 2**60
"""A few integers of this size can be added with no check."""

UINT64 = np.dtype(np.uint64)

_WRAP = 2**64
_CORNERS: dict[np.ufunc, Any] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.negative: operator.neg,
    np.invert: operator.invert,
}
_DIVISIONS = (np.divide, np.floor_divide, np.remainder, np.divmod)
_GROWING = (np.add, np.subtract, np.multiply, np.negative, np.absolute, np.power)


class Wide(NamedTuple):
    """An integer of any size."""

    low_bits: TracedArray
    estimate: TracedArray

    def wraps(self) -> TracedArray:
        """How many times 2**64 lies between the integer and its low bits."""
        return emit("rint", (self.estimate - cast(self.low_bits, FLOAT64)) / float(_WRAP))

    def as_float(self) -> TracedArray:
        return self.wraps() * float(_WRAP) + cast(self.low_bits, FLOAT64)


def _as_wide(number: Operand) -> Wide:
    if isinstance(number, Integer) and number.wide:
        return Wide(number.wide.low_bits, number.wide.as_float())
    if isinstance(number, TracedArray):
        exact = TracedArray(number.variable)
        return Wide(cast(exact, INT64), cast(exact, FLOAT64))
    low_bits = (number + _WRAP // 2) % _WRAP - _WRAP // 2
    return Wide(filled(low_bits, INT64), filled(float(number), FLOAT64))


def computed_wide(ufunc: np.ufunc, operands: tuple[Operand, ...]) -> Wide:
    low_bits, estimates = zip(*map(_as_wide, operands), strict=True)
    if ufunc is np.absolute:
        return Wide(select(estimates[0] < 0, -low_bits[0], low_bits[0]), abs(estimates[0]))
    if ufunc is np.power:  # Of an exponent, the low bits are not enough.
        low_bits = low_bits[0], operands[1]
    return Wide(ufunc(*low_bits), ufunc(*estimates))


class Integer(TracedArray):
    __slots__ = ("_bounds", "wide")

    def __init__(
        self, variable: Variable, wide: Wide | None = None, bounds: Bounds = ANY_INT64
    ) -> None:
        super().__init__(variable, Kind.NUMBER)
        self.wide = wide  # None where int64 is enough.
        self._bounds = bounds

    @property
    def bounds(self) -> Bounds:
        """They spare checks. Those of a wide one hold once it has been checked."""
        return self._bounds

    @property
    def variable(self) -> Variable:
        self._require_int64()
        return super().variable

    def converted(self, dtype: Dtype) -> TracedArray:
        """As NumPy converts a Python int."""
        if self.wide and not is_integer(dtype):
            real = self.wide.as_float()
            require(emit("isfinite", real), "int too large to convert to float", OverflowError)
            return cast(real, dtype)
        if is_integer(dtype):
            self._require_fits(dtype)
        return cast(TracedArray(self.variable, Kind.SCALAR), dtype)

    def _require_int64(self) -> None:
        if self.wide:
            require(self.wide.wraps() == 0, out_of_bounds(INT64), OverflowError)

    def _require_fits(self, dtype: Dtype) -> None:
        if self.wide or not is_within(self.bounds, limits(dtype)):
            require_fits(TracedArray(self.variable), dtype)

    def require_nonzero(self, message: str) -> None:
        if self.bounds[0] <= 0 <= self.bounds[1]:
            require(self._with_its_sign() != 0, message, ZeroDivisionError)

    def require_natural(self, message: str) -> None:
        if self.bounds[0] < 0:
            require(self._with_its_sign() >= 0, message)

    def _with_its_sign(self) -> TracedArray:
        return self.converted(FLOAT64 if self.wide else self.dtype)

    def _among_numbers(self, ufunc: np.ufunc, operands: tuple[Operand, ...]) -> Any:
        first, last = operands[0], operands[-1]
        if ufunc in _DIVISIONS:
            _require_nonzero(last, "division by zero")
        if ufunc is np.power and not isinstance(last, TracedArray) and last < 0:
            _require_nonzero(first, "0 cannot be raised to a negative power")
            operands = first, float(last)
        if any(isinstance(x, float | complex) for x in operands) or ufunc is np.divide:
            return super()._among_numbers(ufunc, tuple(map(_as_float, operands)))
        if ufunc is np.power and isinstance(last, Integer):
            last.require_natural("an int to a negative power is a float: make the base one too")
        if ufunc in (np.left_shift, np.right_shift):
            if isinstance(last, Integer):
                last.require_natural("negative shift count")
            elif not isinstance(last, TracedArray) and last < 0:
                raise ValueError("negative shift count")
        if ufunc is np.left_shift:
            return first * 2**last
        return self if ufunc is np.positive else self._among_integers(ufunc, operands)

    def _among_integers(self, ufunc: np.ufunc, operands: tuple[Operand, ...]) -> Any:
        is_wide = any(isinstance(x, Integer) and x.wide for x in operands)
        is_large = any(type(x) is int and x > ANY_INT64[1] for x in operands)
        if (is_wide or is_large) and (masked := _masked(ufunc, operands)) is not None:
            return masked
        bounds = _bounds_of_result(ufunc, [bounds_of(x) for x in operands])
        if ufunc in _GROWING and (is_wide or not bounds or not is_within(bounds, ANY_INT64)):
            wide = computed_wide(ufunc, operands)
            return Integer(wide.low_bits.variable, wide)
        limits_of_all = [bounds_of(x) for x in operands]
        if not all(is_within(x, ANY_INT64) for x in limits_of_all) and all(
            is_within(x, ANY_UINT64) for x in limits_of_all
        ):
            return _among_unsigned(ufunc, operands, bounds or ANY_UINT64)
        results = super()._among_numbers(ufunc, operands)
        if isinstance(results, tuple):
            return tuple(Integer(result.variable) for result in results)
        is_integral = results.dtype == INT64
        return Integer(results.variable, bounds=bounds or ANY_INT64) if is_integral else results


def _from_bits(bits: TracedArray, bounds: Bounds) -> Integer:
    dtype = INT64 if is_within(bounds, ANY_INT64) else UINT64
    return Integer(cast(bits, dtype).variable, bounds=bounds)


def _among_unsigned(ufunc: np.ufunc, operands: tuple[Operand, ...], bounds: Bounds) -> Any:
    result = ufunc(
        *(
            cast(
                _as_wide(x).low_bits if not isinstance(x, Integer) else TracedArray(x.variable),
                UINT64,
            )
            for x in operands
        )
    )
    if isinstance(result, tuple):
        return tuple(_from_bits(part, ANY_UINT64) for part in result)
    return (
        _from_bits(result, bounds)
        if result.dtype == UINT64
        else TracedArray(result.variable, Kind.NUMBER)
    )


def bounds_of(number: Operand) -> Bounds:
    if isinstance(number, Integer):
        return number.bounds
    if isinstance(number, TracedArray):
        lowest, highest = limits(number.dtype)
        return int(lowest), int(highest)
    return int(number), int(number)


def is_within(inner: Bounds, outer: Bounds) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _bounds_of_result(ufunc: np.ufunc, operands: list[Bounds]) -> Bounds | None:
    (low, high), (last_low, last_high) = operands[0], operands[-1]
    size = max(-low, high)
    if ufunc in _CORNERS:
        corners = [_CORNERS[ufunc](*corner) for corner in itertools.product(*operands)]
        return min(corners), max(corners)
    if ufunc is np.absolute:
        return 0, size
    if ufunc is np.power and last_low >= 0 and last_high * size.bit_length() < 128:
        return 0 if low >= 0 else -(size**last_high), max(size**last_high, 1)
    if ufunc is np.remainder and last_low >= 0:
        return 0, max(last_high - 1, 0)
    if ufunc is np.floor_divide and last_low >= 0:
        return min(low // max(last_low, 1), 0), max(high // max(last_low, 1), 0)
    if ufunc is np.right_shift:
        return min(low >> max(last_low, 0), 0), max(high >> max(last_low, 0), 0)
    if ufunc is np.bitwise_and and (masks := [most for least, most in operands if least >= 0]):
        return 0, min(masks)
    if ufunc in (np.bitwise_or, np.bitwise_xor, np.bitwise_and):
        power = 2 ** max(max(-least - 1, most, 0).bit_length() for least, most in operands)
        return 0 if min(low, last_low) >= 0 else -power, power - 1
    return None


def _masked(ufunc: np.ufunc, operands: tuple[Operand, ...]) -> Integer | None:
    """A hash or a generator multiplies past 64 bits, and then keeps only low bits."""
    number, mask = operands[0], operands[-1]
    if ufunc is np.remainder and type(mask) is int and mask > 0 and mask & (mask - 1) == 0:
        mask -= 1
    elif ufunc is not np.bitwise_and:
        return None
    elif type(number) is int:
        number, mask = mask, number
    if type(mask) is not int or not is_within((mask, mask), ANY_UINT64):
        return None
    return _from_bits(_as_wide(number).low_bits & _as_wide(mask).low_bits, (0, mask))


def _as_float(number: Operand) -> Operand:
    if isinstance(number, Integer):
        return TracedArray(number.converted(FLOAT64).variable, Kind.NUMBER)
    return number if isinstance(number, TracedArray | complex) else float(number)


def _require_nonzero(number: Operand, message: str) -> None:
    if isinstance(number, Integer):
        number.require_nonzero(message)
    elif not isinstance(number, TracedArray) and number == 0:
        raise ZeroDivisionError(message)
