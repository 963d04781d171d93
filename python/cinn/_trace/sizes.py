"""The length of a dynamic axis, as the user's code finds it in a shape."""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from cinn._errors import Error
from cinn._trace import refusals
from cinn._trace.array import Dtype, Operand
from cinn._trace.checks import out_of_bounds, require_at_most
from cinn._trace.dtypes import INT64, limits
from cinn._trace.integers import ROOMY, Bounds, Integer, Wide, computed_wide
from cinn._trace.lengths import (
    Formula,
    Length,
    greatest,
    is_run_time,
    possible_signs,
    product,
    provably_at_most,
)
from cinn._trace.primitives import length_value

# If lengths this long cannot make a result leave int64, it is computed in int64 alone, and a call
# with longer ones raises OverflowError if it does.
_USUAL_BITS = 31
_HIGHEST_POWER = 64  # Above it, no length but 0 and 1 has a power that is a length.

_ARITHMETIC: dict[np.ufunc, Any] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
}
_COMPARISONS: dict[np.ufunc, Any] = {
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
}


class Size(Integer):
    """A Python int whose arithmetic keeps a formula, so that it can go back into a shape.

    The formula also lets a call check it before any kernel runs, at next to no cost.
    """

    __slots__ = ("bits", "length")

    def __init__(self, length: Formula, bits: int = _USUAL_BITS, wide: Wide | None = None) -> None:
        super().__init__(length_value(length).variable, wide)
        self.length = length
        self.bits = bits  # Of its magnitude, for lengths of the usual size.

    def _description(self) -> str:
        return repr(self.length)

    @property
    def bounds(self) -> Bounds:
        magnitude = _magnitude(self.length)
        most = next(
            (n for n in (2**16, 2**_USUAL_BITS, ROOMY) if provably_at_most(magnitude, n)), None
        )
        if most is None:
            most = ROOMY if self.bits <= _USUAL_BITS else 2 ** max(self.bits, 63)
        return 0 if provably_at_most(0, self.length) else -most, 0 if provably_at_most(
            self.length, 0
        ) else most

    def _require_int64(self) -> None:
        if self.bits > _USUAL_BITS:  # It is halved so that the check itself does not overflow.
            _require_between(-(2**62), self.length // 2, 2**62 - 1, INT64)

    def _require_fits(self, dtype: Dtype) -> None:
        if dtype != INT64:
            lowest, highest = limits(dtype)
            _require_between(lowest, self.length, highest if dtype.itemsize < 8 else None, dtype)

    def require_nonzero(self, message: str) -> None:
        if self.wide:
            super().require_nonzero(message)
        else:
            require_at_most(1, _magnitude(self.length), message, ZeroDivisionError)

    def require_natural(self, message: str) -> None:
        require_at_most(0, self.length, message)

    def _among_integers(self, ufunc: np.ufunc, operands: tuple[Operand, ...]) -> Any:
        if all(type(x) in (Size, int, bool) for x in operands):
            if ufunc in _COMPARISONS:
                return self._compared(ufunc, operands)
            if ufunc is np.divmod:
                return operands[0] // operands[1], operands[0] % operands[1]
            if ufunc is np.right_shift and type(operands[1]) is int:
                return self // 2 ** operands[1]
            if (length := _formula_of(ufunc, operands)) is not None:
                return _result(length, ufunc, operands)
        return super()._among_integers(ufunc, operands)

    def _compared(self, ufunc: np.ufunc, operands: tuple[Operand, ...]) -> Any:
        if (difference := _formula_of(np.subtract, operands)) is not None:
            answers = {_COMPARISONS[ufunc](sign, 0) for sign in possible_signs(difference)}
            if len(answers) == 1:
                return answers.pop()
        return super()._among_integers(ufunc, operands)

    def _value(self, refusal: Callable[[], Exception]) -> NoReturn:
        self.storage.recording.on_need(self, False)
        raise (
            refusal()
            if is_run_time(self.length)
            else refusals.needs_fixed_length("this use of an int")
        )


def _require_between(lowest: int, length: Length, highest: int | None, dtype: Dtype) -> None:
    require_at_most(lowest, length, out_of_bounds(dtype), OverflowError)
    if highest is not None:
        require_at_most(length, highest, out_of_bounds(dtype), OverflowError)


def _magnitude(length: Length) -> Length:
    return greatest(length, -length)


def _formula_of(ufunc: np.ufunc, operands: tuple[Operand, ...]) -> Length | None:
    """None if the operation has no formula, or if that is too large."""
    lengths = [x.length if isinstance(x, Size) else int(x) for x in operands]
    first, last = lengths[0], lengths[-1]
    try:
        if ufunc in _ARITHMETIC:
            return _ARITHMETIC[ufunc](first, last)  # type: ignore[no-any-return]
        if ufunc is np.power and isinstance(last, int) and last <= _HIGHEST_POWER:
            return product([first] * last)
        if ufunc in (np.negative, np.absolute):
            return -first if ufunc is np.negative else _magnitude(first)
    except (Error, OverflowError):
        pass
    return None


def _result(length: Length, ufunc: np.ufunc, operands: tuple[Operand, ...]) -> int | Size:
    if isinstance(length, int):
        return length
    bits = [x.bits if isinstance(x, Size) else x.bit_length() for x in operands]
    if ufunc in (np.floor_divide, np.remainder):
        for operand in operands:  # The result may be small, and still be made of one that wraps.
            if isinstance(operand, Size):
                operand._require_int64()
        return Size(length, max(bits))
    if ufunc is np.power:
        needed = bits[0] * operands[1]
    else:
        needed = sum(bits) if ufunc is np.multiply else max(bits) + 1
    return Size(length, needed, computed_wide(ufunc, operands) if needed > 63 else None)


def as_size(length: Length) -> int | Size:
    return Size(length) if isinstance(length, Formula) else length
