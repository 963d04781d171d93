"""Python's own numbers at run time: their operators, conversions and errors."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cinn._jit.context import current
from cinn._jit.flow.numbers import python_number
from cinn._jit.stand_ins import Deferred, is_a
from cinn._trace import Kind, TracedArray
from cinn._trace.checks import require_equal, require_fits
from cinn._trace.dtypes import FLOAT64, INT64, is_complex, is_float
from cinn._trace.integers import ANY_INT64, ANY_UINT64, UINT64, Integer, bounds_of, is_within
from cinn._trace.lengths import fixed, product
from cinn._trace.operands import as_traced
from cinn._trace.primitives import (
    cast,
    complex_of,
    copied,
    emit,
    require,
    reshaped,
    saturated,
    select,
)

COMPLEX128 = np.dtype(np.complex128)
_DIVISIONS = (np.divide, np.floor_divide, np.remainder, np.divmod)
_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
_LONGEST_RANGE = 2**16
_EXACT = 2**53  # A float holds every int up to this.
_BITWISE = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)


def operate(ufunc: np.ufunc, operands: tuple[Any, ...]) -> Any:
    """Where NumPy gives an infinity or a NaN, Python often raises."""
    if not (ufunc in _BITWISE and all(x.__class__ is bool for x in operands)):
        operands = tuple(to_int(x) if x.__class__ is bool else x for x in operands)
    traced = [x for x in operands if is_a(x, TracedArray)]
    first, last = operands[0], operands[-1]
    if ufunc in _DIVISIONS and not is_a(last, Integer):
        if is_a(last, TracedArray):
            require(last != 0, "float division by zero", ZeroDivisionError)
        elif last == 0:
            raise ZeroDivisionError("division by zero")
    if ufunc in _COMPARISONS and len(integers := [x for x in operands if x.__class__ is int]) == 1:
        real = last if integers[0] is first else first
        is_small = not is_a(real, TracedArray) and abs(real) < _EXACT
        if (
            real.__class__ is float
            and not is_small
            and not is_within(bounds_of(integers[0]), (-_EXACT, _EXACT))
        ):
            return _compared_exactly(ufunc, integers[0], real, is_first=integers[0] is first)
    if ufunc is np.power and first.__class__ is int and is_a(last, Integer):
        # Where a loop's range has negative exponents, the result is a float in those iterations.
        lowest, highest = last.bounds
        if lowest < 0 and (highest <= 0 or lowest >= -_LONGEST_RANGE):
            return _int_or_float(operate(ufunc, (to_float(first), to_float(last))), last < 0)
    leader = next((x for x in traced if is_a(x, Integer)), traced[0])
    result: Any = leader._among_numbers(ufunc, operands)
    if ufunc is np.power and result.__class__ is float:
        _check_power(to_float(first), to_float(last), result)
    return result


def _int_or_float(number: TracedArray, is_float: Any) -> TracedArray:
    current().classes[number.storage] = (int, float), as_traced(is_float, INT64)
    return number


def _compared_exactly(ufunc: np.ufunc, integer: Any, real: Any, is_first: bool) -> TracedArray:
    """Rounding keeps an order, so only an int that rounds to the float needs a closer look."""
    step, x = 1 if is_first else -1, as_traced(real, FLOAT64)
    near = as_traced(to_float(integer), FLOAT64)
    result = ufunc(*(near, x)[::step])
    if is_within(bounds_of(integer), ANY_INT64) and not getattr(integer, "wide", None):
        exact = ufunc(*(as_traced(integer, INT64), saturated(x, INT64))[::step])
        result = select(
            near == x, select(x < 2.0**63, exact, as_traced(ufunc(*(0, 1)[::step]))), result
        )
    return TracedArray(result.variable, Kind.NUMBER)


def _check_power(base: Any, exponent: Any, result: Any) -> None:
    def where(condition: Any, holds: Callable[[], Any], *error: Any) -> None:
        if condition is not False:
            require(~as_traced(condition) | as_traced(holds()), *error)

    def is_finite(x: Any) -> Any:
        return emit("isfinite", x) if is_a(x, TracedArray) else math.isfinite(x)

    where(
        exponent < 0,
        lambda: base != 0,
        "0.0 cannot be raised to a negative power",
        ZeroDivisionError,
    )
    is_fraction = (
        as_traced(exponent) != np.floor(as_traced(exponent))
        if is_a(exponent, TracedArray)
        else exponent % 1 > 0
    )
    if is_fraction is not False:
        where(
            as_traced(base < 0) & is_fraction & is_finite(base) & is_finite(exponent),
            lambda: False,
            "a negative float to a fractional power is complex: make the base one too",
        )
    if is_a(exponent, TracedArray) or not 0 <= exponent <= 1:
        where(
            emit("isinf", result) & is_finite(base) & is_finite(exponent),
            lambda: False,
            "the power is too large",
            OverflowError,
        )


def _element(x: TracedArray) -> TracedArray:
    if x.ndim:
        raise TypeError("only 0-dimensional arrays can be converted to Python scalars")
    return x


def item(x: TracedArray, *index: Any) -> TracedArray:
    if index:
        x = x[index] if len(index) > 1 or isinstance(index[0], tuple) else x.reshape(-1)[index[0]]
    require_equal(product(x.dims), 1, "can only convert an array of size 1 to a Python scalar")
    x = reshaped(x, ())
    if x.dtype.kind == "b":
        return TracedArray(x.variable, Kind.NUMBER)
    return (to_complex if is_complex(x.dtype) else to_float if is_float(x.dtype) else to_int)(x)  # type: ignore[no-any-return]


def to_list(x: TracedArray) -> Any:
    return [to_list(x[i]) for i in range(fixed(x.dims[0], "tolist"))] if x.ndim else item(x)


def to_float(x: Any) -> Any:
    if not is_a(x, TracedArray):
        return float(x)
    return python_number(as_traced(_element(x), FLOAT64))


def to_complex(real: Any = 0, imag: Any = 0) -> Any:
    if any(issubclass(x.__class__, complex | np.complexfloating) for x in (real, imag)):
        first, second = (as_traced(x, COMPLEX128) for x in (real, imag))
        return python_number(first if type(imag) is int and not imag else first + second * 1j)
    return python_number(complex_of(*(as_traced(to_float(x), FLOAT64) for x in (real, imag))))


def to_int(x: Any) -> Any:
    if is_a(x, Integer) or not is_a(x, TracedArray):
        return x if is_a(x, Integer) else int(x)
    if x.__class__ is complex:
        raise TypeError("int() argument must be a real number, not 'complex'")
    x = copied(as_traced(_element(x), FLOAT64) if is_complex(x.dtype) else _element(x))
    if x.dtype == UINT64:
        return python_number(x, ANY_UINT64)
    require_fits(x, INT64)
    is_small = not is_float(x.dtype) and x.dtype.itemsize < 8
    return python_number(saturated(x, INT64), bounds_of(x) if is_small else ANY_INT64)


def to_scalar(kind: type, x: Any) -> TracedArray:
    """As `np.float32(x)`, which also takes an array."""
    return copied(as_traced(x, np.dtype(kind)), scalar=True)


def rounded(x: TracedArray, ndigits: Any = None) -> Any:
    if x.kind is Kind.ARRAY or is_complex(x.dtype):
        raise TypeError(f"type {x.__class__.__name__} doesn't define __round__ method")
    if ndigits is None:
        return to_int(emit("rint", x) if is_float(x.dtype) else x)
    # Python rounds by the exact decimal digits, which takes its own code.
    (result,) = current().effects.perform(
        "round", Deferred(round, x, ndigits), [((), x.dtype)], is_pure=True
    )
    return python_number(result)


def _bit_count(x: TracedArray) -> TracedArray:
    return python_number(cast(emit("popc", as_traced(abs(x), INT64)), INT64), (0, 64))


def _bit_length(x: TracedArray) -> TracedArray:
    ones = functools.reduce(lambda y, n: y | y >> 2**n, range(6), as_traced(abs(x), INT64))
    return _bit_count(ones)


def _is_integer(x: TracedArray) -> TracedArray:
    value = copied(x, scalar=True)
    return TracedArray(((value == np.floor(value)) & np.isfinite(value)).variable, Kind.NUMBER)


METHODS: dict[Any, Callable[..., Any]] = {
    np.ndarray.item: item,
    np.ndarray.tolist: to_list,
    round: rounded,
    int.bit_count: _bit_count,
    int.bit_length: _bit_length,
    float.is_integer: _is_integer,
    np.float64.is_integer: _is_integer,
    np.float32.is_integer: _is_integer,
}
