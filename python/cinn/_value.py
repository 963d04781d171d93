"""`CINNValue`, the box in which a value crosses between Python and C++."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from cinn import _core
from cinn._errors import CinnTypeError, CinnValueError, CinnZeroDivisionError, Error, expect

_Operation = Callable[[Any, Any], Any]
_T = TypeVar("_T")


def _divide(a: Any, b: Any) -> Any:
    """Integers truncate toward zero, as they do in an `Expr` and in the op `divide`."""
    if isinstance(b, int | float) and b == 0 and not isinstance(a, _core.Expr):
        raise CinnZeroDivisionError.here("CINNValue: division by zero")
    if not (isinstance(a, int) and isinstance(b, int)):
        return a / b
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


def _compute(operation: _Operation, left: object, right: object) -> "CINNValue":
    a, b = CINNValue(left)._unbox(), CINNValue(right)._unbox()
    try:
        return CINNValue(operation(a, b))
    except Error:
        raise
    except TypeError as refusal:
        raise CinnTypeError.here(f"CINNValue: {refusal}") from None


def _forward(operation: _Operation) -> Callable[["CINNValue", object], "CINNValue"]:
    return lambda self, other: _compute(operation, self, other)


def _reflected(operation: _Operation) -> Callable[["CINNValue", object], "CINNValue"]:
    return lambda self, other: _compute(operation, other, self)


class CINNValue(_core.Value):
    """An immutable box for a bool, int, float, string, `Expr` or array, or a list of those.

    `+ - * / & | < <= > >=` take a box or a plain value on either side, and give a new box.
    """

    __slots__ = ()
    __array_ufunc__ = None  # Makes a NumPy operand on the left defer to the box.

    __add__, __radd__ = _forward(operator.add), _reflected(operator.add)
    __sub__, __rsub__ = _forward(operator.sub), _reflected(operator.sub)
    __mul__, __rmul__ = _forward(operator.mul), _reflected(operator.mul)
    __truediv__, __rtruediv__ = _forward(_divide), _reflected(_divide)
    __and__, __rand__ = _forward(operator.and_), _reflected(operator.and_)
    __or__, __ror__ = _forward(operator.or_), _reflected(operator.or_)
    __lt__, __le__ = _forward(operator.lt), _forward(operator.le)
    __gt__, __ge__ = _forward(operator.gt), _forward(operator.ge)

    def __eq__(self, other: object) -> Any:
        return self._unbox() == (other._unbox() if isinstance(other, CINNValue) else other)

    def __hash__(self) -> int:
        return hash(self._unbox())

    def __bool__(self) -> bool:
        return bool(self._unbox())

    def __repr__(self) -> str:
        return f"CINNValue({self._unbox()!r})"

    def to_int32(self) -> int:
        value = int(self._content("to_int32", int))
        if not -(2**31) <= value < 2**31:
            raise CinnValueError.here(f"to_int32: expected a number that int32 holds, got {value}")
        return value

    def to_int64(self) -> int:
        return int(self._content("to_int64", int))

    def to_float(self) -> float:
        """The number, rounded to float32."""
        return _core.Expr(self._real("to_float")).as_float()

    def to_double(self) -> float:
        return self._real("to_double")

    def to_str(self) -> str:
        return self._content("to_str", str)

    def to_var(self) -> _core.Var:
        return self._content("to_var", _core.Var)

    def to_expr(self) -> _core.Expr:
        return self._content("to_expr", _core.Expr)

    def _content(self, subject: str, wanted: type[_T]) -> _T:
        return expect(subject, self._unbox(), wanted)

    def _real(self, subject: str) -> float:
        content = self._unbox()
        return float(content) if isinstance(content, int) else expect(subject, content, float)
