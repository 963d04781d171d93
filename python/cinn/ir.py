"""Expressions, and functions that are called across languages."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from cinn import _core
from cinn._core import Expr, IrNodeTy, Var
from cinn._packed_func import PackedFunc, Registry, get_global_func, register, register_packed_func
from cinn._typing import DtypeLike, Number

# The functions on elements are left out, so that `import *` does not hide those of math or NumPy.
__all__ = [
    "Expr",
    "IrNodeTy",
    "PackedFunc",
    "Registry",
    "Var",
    "get_global_func",
    "register",
    "register_packed_func",
]

_Element: TypeAlias = Expr | Number | _core.Dim | _core.Variable


def select(condition: _Element, true_value: _Element, false_value: _Element) -> Expr:
    """A read in the branch that is not chosen cannot fail, and that branch has no gradient."""
    return _core.apply_to_elements("select", condition, true_value, false_value)


def cast(x: _Element, dtype: DtypeLike) -> Expr:
    """`x` as `dtype`, by the rules of the builder's `cast`."""
    return _core.cast_element(x, dtype)


def _unary(op_type: str) -> Callable[[_Element], Expr]:
    def function(x: _Element) -> Expr:
        return _core.apply_to_elements(op_type, x)

    function.__doc__ = f"The op `{op_type}`, on one element."
    return function


def _binary(op_type: str) -> Callable[[_Element, _Element], Expr]:
    def function(x: _Element, y: _Element) -> Expr:
        return _core.apply_to_elements(op_type, x, y)

    function.__doc__ = f"The op `{op_type}`, on two elements."
    return function


def _reduction(op_type: str) -> Callable[[_Element, Var | Sequence[Var]], Expr]:
    def function(e: _Element, reduce_axis: Var | Sequence[Var]) -> Expr:
        return _core.reduce_elements(op_type, e, reduce_axis)

    function.__doc__ = f"The op `{op_type}`, over one or more axes that `Var(extent, name)` made."
    return function


sqrt = _unary("sqrt")
rsqrt = _unary("rsqrt")
cbrt = _unary("cbrt")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
log = _unary("log")
log2 = _unary("log2")
log10 = _unary("log10")
log1p = _unary("log1p")
erf = _unary("erf")
sigmoid = _unary("sigmoid")
sin = _unary("sin")
cos = _unary("cos")
tan = _unary("tan")
asin = _unary("asin")
acos = _unary("acos")
atan = _unary("atan")
sinh = _unary("sinh")
cosh = _unary("cosh")
tanh = _unary("tanh")
asinh = _unary("asinh")
acosh = _unary("acosh")
atanh = _unary("atanh")
floor = _unary("floor")
ceil = _unary("ceil")
trunc = _unary("trunc")
rint = _unary("rint")
sign = _unary("sign")
isnan = _unary("isnan")
isinf = _unary("isinf")
isfinite = _unary("isfinite")

maximum = _binary("max")
minimum = _binary("min")
atan2 = _binary("atan2")
hypot = _binary("hypot")
logaddexp = _binary("logaddexp")
copysign = _binary("copysign")
fmod = _binary("fmod")

reduce_sum = _reduction("reduce_sum")
reduce_prod = _reduction("reduce_prod")
reduce_max = _reduction("reduce_max")
reduce_min = _reduction("reduce_min")
reduce_all = _reduction("reduce_all")
reduce_any = _reduction("reduce_any")
