"""The length of a dynamic axis, as the user's code finds it in a shape."""

import operator
from typing import Any, NoReturn

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Kind, Operand, TracedArray
from cinn._trace.lengths import Formula, Length, combine, possible_signs
from cinn._trace.primitives import length_value

_ARITHMETIC: dict[np.ufunc, str] = {
    np.add: "+",
    np.subtract: "-",
    np.multiply: "*",
    np.floor_divide: "//",
    np.remainder: "%",
}
_COMPARISONS: dict[np.ufunc, Any] = {
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
}


class Size(TracedArray):
    """A Python int whose arithmetic keeps a formula, so that it can go back into a shape."""

    __slots__ = ("length",)

    def __init__(self, length: Formula) -> None:
        super().__init__(length_value(length).variable, Kind.NUMBER)
        self.length = length

    def __repr__(self) -> str:
        return self.length.text

    def _operate(self, ufunc: np.ufunc, *operands: Operand) -> Any:
        if not all(type(x) in (Size, int) for x in operands):
            return super()._operate(ufunc, *operands)
        lengths = [x.length if isinstance(x, Size) else x for x in operands]
        if ufunc is np.negative:
            return as_size(-self.length)
        if ufunc in _ARITHMETIC:
            return as_size(combine(_ARITHMETIC[ufunc], *lengths))
        if ufunc in _COMPARISONS:
            signs = possible_signs(lengths[0] - lengths[1])
            answers = {_COMPARISONS[ufunc](sign, 0) for sign in signs}
            if len(answers) == 1:
                return answers.pop()
            return _SizeTest(super()._operate(ufunc, *operands).variable, Kind.NUMBER)
        return super()._operate(ufunc, *operands)

    def __index__(self, *args: object) -> NoReturn:
        raise refusals.needs_fixed_length("a use of a Python int")

    __bool__ = __int__ = __float__ = __hash__ = __index__


class _SizeTest(TracedArray):
    __slots__ = ()

    def __bool__(self) -> NoReturn:
        raise refusals.needs_fixed_length("a branch")


def as_size(length: Length) -> int | Size:
    return Size(length) if isinstance(length, Formula) else length
