"""The unary ops of `NetBuilder`."""

from cinn._core import Variable
from cinn.frontend._builder import Builder


class UnaryOps(Builder):
    """Each keeps the shape of its operand."""

    def abs(self, x: Variable) -> Variable:
        return self._op("abs", x)

    def negative(self, x: Variable) -> Variable:
        return self._op("negative", x)

    def sign(self, x: Variable) -> Variable:
        return self._op("sign", x)

    def reciprocal(self, x: Variable) -> Variable:
        return self._op("reciprocal", x)

    def identity(self, x: Variable) -> Variable:
        return self._op("identity", x)

    def sqrt(self, x: Variable) -> Variable:
        return self._op("sqrt", x)

    def rsqrt(self, x: Variable) -> Variable:
        return self._op("rsqrt", x)

    def cbrt(self, x: Variable) -> Variable:
        return self._op("cbrt", x)

    def exp(self, x: Variable) -> Variable:
        return self._op("exp", x)

    def erf(self, x: Variable) -> Variable:
        return self._op("erf", x)

    def log(self, x: Variable) -> Variable:
        return self._op("log", x)

    def log2(self, x: Variable) -> Variable:
        return self._op("log2", x)

    def log10(self, x: Variable) -> Variable:
        return self._op("log10", x)

    def floor(self, x: Variable) -> Variable:
        return self._op("floor", x)

    def ceil(self, x: Variable) -> Variable:
        return self._op("ceil", x)

    def round(self, x: Variable) -> Variable:
        """Halves go away from zero."""
        return self._op("round", x)

    def trunc(self, x: Variable) -> Variable:
        return self._op("trunc", x)

    def sin(self, x: Variable) -> Variable:
        return self._op("sin", x)

    def cos(self, x: Variable) -> Variable:
        return self._op("cos", x)

    def tan(self, x: Variable) -> Variable:
        return self._op("tan", x)

    def sinh(self, x: Variable) -> Variable:
        return self._op("sinh", x)

    def cosh(self, x: Variable) -> Variable:
        return self._op("cosh", x)

    def tanh(self, x: Variable) -> Variable:
        return self._op("tanh", x)

    def asin(self, x: Variable) -> Variable:
        return self._op("asin", x)

    def acos(self, x: Variable) -> Variable:
        return self._op("acos", x)

    def atan(self, x: Variable) -> Variable:
        return self._op("atan", x)

    def asinh(self, x: Variable) -> Variable:
        return self._op("asinh", x)

    def acosh(self, x: Variable) -> Variable:
        return self._op("acosh", x)

    def atanh(self, x: Variable) -> Variable:
        return self._op("atanh", x)

    def relu(self, x: Variable) -> Variable:
        return self._op("relu", x)

    def gelu(self, x: Variable) -> Variable:
        """The exact form, with erf."""
        return self._op("gelu", x)

    def sigmoid(self, x: Variable) -> Variable:
        return self._op("sigmoid", x)

    def is_nan(self, x: Variable) -> Variable:
        return self._op("isnan", x)

    def is_finite(self, x: Variable) -> Variable:
        return self._op("isfinite", x)

    def is_inf(self, x: Variable) -> Variable:
        return self._op("isinf", x)

    def logical_not(self, x: Variable) -> Variable:
        return self._op("logical_not", x)

    def bitwise_not(self, x: Variable) -> Variable:
        return self._op("bitwise_not", x)

    def clz(self, x: Variable) -> Variable:
        """The number of leading zero bits."""
        return self._op("clz", x)

    def popc(self, x: Variable) -> Variable:
        """The number of set bits."""
        return self._op("popc", x)
