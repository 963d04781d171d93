"""The binary ops of `NetBuilder`."""

from cinn._core import Variable
from cinn.frontend._builder import Builder


class BinaryOps(Builder):
    """Both operands have one dtype, and axes of length 1 stretch.

    With `axis` -1, shapes align as in NumPy. Otherwise the operand of lower rank starts at that
    axis of the other.
    """

    def add(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("elementwise_add", x, y, axis=axis)

    def subtract(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("subtract", x, y, axis=axis)

    def multiply(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("elementwise_mul", x, y, axis=axis)

    def divide(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        """Integers truncate toward zero and keep their dtype."""
        return self._op("divide", x, y, axis=axis)

    def floor_divide(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("floor_divide", x, y, axis=axis)

    def mod(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        """The result has the divisor's sign."""
        return self._op("mod", x, y, axis=axis)

    def remainder(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        """The same as `mod`."""
        return self._op("remainder", x, y, axis=axis)

    def pow(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("pow", x, y, axis=axis)

    def atan2(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("atan2", x, y, axis=axis)

    def max(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("max", x, y, axis=axis)

    def min(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("min", x, y, axis=axis)

    def logical_and(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("logical_and", x, y, axis=axis)

    def logical_or(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("logical_or", x, y, axis=axis)

    def logical_xor(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("logical_xor", x, y, axis=axis)

    def bitwise_and(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("bitwise_and", x, y, axis=axis)

    def bitwise_or(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("bitwise_or", x, y, axis=axis)

    def bitwise_xor(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("bitwise_xor", x, y, axis=axis)

    def left_shift(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("left_shift", x, y, axis=axis)

    def right_shift(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        """Fills with the sign bit."""
        return self._op("right_shift", x, y, axis=axis)

    def logical_right_shift(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        """Fills with zeros."""
        return self._op("logical_right_shift", x, y, axis=axis)

    def equal(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("equal", x, y, axis=axis)

    def not_equal(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("not_equal", x, y, axis=axis)

    def greater_than(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("greater_than", x, y, axis=axis)

    def greater_equal(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("greater_equal", x, y, axis=axis)

    def less_than(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("less_than", x, y, axis=axis)

    def less_equal(self, x: Variable, y: Variable, axis: int = -1) -> Variable:
        return self._op("less_equal", x, y, axis=axis)

    elementwise_add = add
    elementwise_mul = multiply
