"""The values of small arrays, where they follow from constants and lengths alone.

Models compute their shapes with ordinary ops. Such ops are recorded like any others, and evaluated
here when a shape is asked for. An array that holds a formula has the dtype `object`. A float may
hold one too, until it is cast back: models count positions up to a length as a float.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from cinn._core import Builder, Operation, Variable
from cinn._errors import CinnNotImplementedError
from cinn._trace.dtypes import limits
from cinn._trace.lengths import (
    Formula,
    Length,
    greatest,
    least,
    possible_signs,
    product,
    provably_at_most,
)
from cinn._typing import Array

Probe: TypeAlias = Callable[[Variable], Array]
"""Gives what a variable holds in the call that is traced, and keeps the code for such calls."""

_MOST_ELEMENTS = 64
_DEEPEST_SEARCH = 32
_NO_LIMIT = 2**48
_REGIONS = ("for", "while", "if", "map")


class _Unknown(Exception):
    """The result depends on the values of symbols, and has no formula."""


def _floored(operation: Callable[[Any, Any], Length], a: Length, b: Length) -> Length:
    if b == 0 or not provably_at_most(0, b):
        raise _Unknown
    return operation(a, b)


def _truncated_quotient(a: Length, b: Length) -> Length:
    return _floored(operator.floordiv, greatest(a, 0), b) - _floored(
        operator.floordiv, greatest(-a, 0), b
    )


def _comparison(compare: Callable[[int, int], bool]) -> Callable[[Length, Length], bool]:
    def decide(a: Length, b: Length) -> bool:
        answers = {compare(sign, 0) for sign in possible_signs(a - b)}
        if len(answers) > 1:
            raise _Unknown
        return answers.pop()

    return decide


def _extreme(ufunc: np.ufunc) -> Callable[[Array, Array], Any]:
    def choose(a: Array, b: Array) -> Any:
        if np.any((a == b) & (np.signbit(a) != np.signbit(b))):
            raise _Unknown  # Which of 0 and -0 it is, is for the kernel to say.
        return ufunc(a, b)

    return choose


def _is_below(length: Length, limit: float | Formula) -> bool:
    """For the test of range that precedes a cast. As in `_cast`, a formula fits 32 bits."""
    if isinstance(limit, Formula) or (isinstance(length, Formula) and not limit >= 2**31):
        raise _Unknown
    return isinstance(length, Formula) or length < limit


# For each op, what it does to floats or bools, and what it does to lengths.
_ELEMENTWISE: dict[str, tuple[Callable[..., Any] | None, Callable[..., Any]]] = {
    "elementwise_add": (np.add, operator.add),
    "subtract": (np.subtract, operator.sub),
    "elementwise_mul": (np.multiply, operator.mul),
    "divide": (np.divide, _truncated_quotient),
    "floor_divide": (None, functools.partial(_floored, operator.floordiv)),
    "mod": (None, functools.partial(_floored, operator.mod)),
    "fmod": (None, lambda a, b: a - b * _truncated_quotient(a, b)),
    "negative": (np.negative, operator.neg),
    "abs": (np.abs, lambda a: greatest(a, -a)),
    "max": (_extreme(np.maximum), greatest),
    "min": (_extreme(np.minimum), least),
    "equal": (np.equal, _comparison(operator.eq)),
    "not_equal": (np.not_equal, _comparison(operator.ne)),
    "less_than": (np.less, _comparison(operator.lt)),
    "less_equal": (np.less_equal, _comparison(operator.le)),
    "greater_than": (np.greater, _comparison(operator.gt)),
    "greater_equal": (np.greater_equal, _comparison(operator.ge)),
}
_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    name: getattr(np, name)
    for name in ("sqrt", "floor", "ceil", "reciprocal", "logical_not", "logical_and", "logical_or")
} | {"logical_xor": np.logical_xor, "bitwise_not": np.invert, "bitwise_and": np.bitwise_and}
_REDUCTIONS = {
    "reduce_sum": "elementwise_add",
    "reduce_prod": "elementwise_mul",
    "reduce_max": "max",
    "reduce_min": "min",
}


def _numbers(x: Array) -> Array:
    if x.dtype == object:
        raise _Unknown
    return x


def _fixed(lengths: list[Length]) -> list[int]:
    fixed = [length for length in lengths if isinstance(length, int)]
    if len(fixed) < len(lengths):
        raise _Unknown
    return fixed


def _cast(x: Array, dtype: np.dtype[Any]) -> Array:
    if x.dtype == object and dtype.itemsize >= 4:
        return x
    if dtype.kind in "iu" and x.dtype.kind not in "biuO":
        lowest, highest = limits(dtype)
        reals = np.nan_to_num(x.astype(np.float64)).ravel().tolist()
        return np.array([min(max(int(r), lowest), highest) for r in reals], dtype).reshape(x.shape)
    return _numbers(x).astype(dtype)


def _sliced(op: Operation, x: Array) -> Array:
    key = [slice(None)] * x.ndim
    fields: list[Any] = [op.get_attr(name) for name in ("axes", "starts", "ends", "strides")]
    for axis, *bounds in zip(*map(_fixed, fields), strict=True):
        key[axis] = slice(*bounds)
    return x[tuple(key)]


def _gathered(x: Array, index: Array, axis: int) -> Array:
    if not np.all((-x.shape[axis] <= _numbers(index)) & (index < x.shape[axis])):
        raise _Unknown  # The call is the one to raise.
    return (np.take_along_axis if x.ndim == index.ndim else np.take)(x, index, axis)


def _evaluate(op: Operation, shape: list[int], operands: list[Array]) -> Any:
    """The elements of the result, in any shape."""
    attribute: Callable[[str], Any] = op.get_attr
    name = op.op_type()
    on_integers = all("int" in x.type() for x in op.inputs())
    if name in ("floor", "ceil") and operands[0].dtype == object:
        return operands[0]
    if name == "less_than" and not on_integers and operands[0].dtype == object:
        return np.frompyfunc(_is_below, 2, 1)(*operands)
    if name in _ELEMENTWISE:
        on_numbers, on_lengths = _ELEMENTWISE[name]
        if on_integers:
            return np.frompyfunc(on_lengths, len(operands), 1)(*operands)
        if on_numbers:
            return on_numbers(*map(_numbers, operands))
    if name in _ON_NUMBERS:
        return _ON_NUMBERS[name](*map(_numbers, operands))
    if name in _REDUCTIONS and on_integers and operands[0].size and math.prod(shape) == 1:
        return functools.reduce(_ELEMENTWISE[_REDUCTIONS[name]][1], operands[0].ravel().tolist())
    match name, operands:
        case "fill_constant", []:
            return _cast(np.full(shape, attribute("value")), np.dtype(op.outputs()[0].type()))
        case "assign_value", []:
            return attribute("values")
        case "element_count", []:
            length = np.array(product(attribute("shape")))
            return _cast(length, np.dtype(op.outputs()[0].type()))
        case "iota", []:
            return np.indices(shape)[attribute("axis")]
        case (("reshape" | "ensure_shape"), [x]):
            return x
        case "cast", [x]:
            return _cast(x, np.dtype(op.outputs()[0].type()))
        case "broadcast_to", [x]:
            return np.broadcast_to(x, shape)
        case "transpose", [x]:
            return x.transpose(attribute("axis"))
        case "slice", [x]:
            return _sliced(op, x)
        case "gather", [x, index]:
            return _gathered(x, index, attribute("axis"))
        case "concat", _:
            return np.concatenate(operands, attribute("axis"))
        case "select", _:
            return np.where(*operands)
    raise _Unknown


def _small_shape(variable: Variable) -> list[int] | None:
    shape = variable.shape()
    is_small = all(isinstance(n, int) for n in shape) and math.prod(shape) <= _MOST_ELEMENTS
    return shape if is_small else None


def _as_lengths(x: Array, dtype: np.dtype[Any]) -> Array:
    """A formula must not wrap in `dtype`. What stands beside one must be whole, and fit it."""

    def is_exact(n: Any) -> bool:
        if isinstance(n, Formula):
            return dtype.kind != "u" or provably_at_most(0, n)
        return bool(n == int(n) == dtype.type(n).item())

    if not all(map(is_exact, x.flat)):
        raise _Unknown
    return np.array([n if isinstance(n, Formula) else int(n) for n in x.flat]).reshape(x.shape)


def _result(op: Operation, operands: list[Array]) -> Array | None:
    result = op.outputs()[0]
    if (shape := _small_shape(result)) is None:
        return None
    try:
        with np.errstate(all="ignore"):
            value = np.asarray(_evaluate(op, shape, operands)).reshape(shape)
            has_formula = value.dtype == object and any(isinstance(n, Formula) for n in value.flat)
            dtype = np.dtype(result.type())
            return _as_lengths(value, dtype) if has_formula else value.astype(dtype)
    except (_Unknown, OverflowError, ValueError):  # Integers wrap, and formulas do not.
        return None


class KnownValues:
    def __init__(self, builder: Builder, probe: Probe | None, fixes_sizes: bool = False) -> None:
        """With `fixes_sizes`, a size that data decides is probed, and else it gets a symbol."""
        self.has_run_time_sizes = False
        self._builder = builder
        self._probe = probe
        self._fixes_sizes = fixes_sizes
        self._values: dict[str, Array | None] = {}

    def find(self, variable: Variable) -> Array | None:
        """What it holds in every call that the code will serve."""
        waiting = [variable]
        while waiting:
            if (name := waiting[-1].id()) in self._values:
                waiting.pop()
            elif not (op := self._small_producer(waiting[-1])):
                self._values[name] = None
            elif unseen := [x for x in op.inputs() if x.id() not in self._values]:
                waiting += unseen
            else:
                operands = [x for y in op.inputs() if (x := self._values[y.id()]) is not None]
                is_known = len(operands) == len(op.inputs())
                self._values[name] = _result(op, operands) if is_known else None
        return self._values[variable.id()]

    def sizes(self, variable: Variable) -> Array:
        """The same. An integer that is not known gets a run-time symbol."""
        return self._decide(variable, self._probe_or_read)

    def fix(self, variable: Variable) -> Array:
        """The same. If it is not known, the code serves only calls in which it is as in this."""
        return self._decide(variable, self.probe)

    def probe(self, variable: Variable) -> Array:
        if self._probe is None:
            raise CinnNotImplementedError(
                "a rank, an axis or an attribute depends on values that only a call knows"
            )
        return self._probe(variable)

    @contextmanager
    def in_region(self) -> Iterator[None]:
        """Nothing there can be probed, and the symbols that are defined there end with it."""
        probe, self._probe, outer = self._probe, None, dict(self._values)
        try:
            yield
        finally:
            self._probe, self._values = probe, outer

    def _decide(self, variable: Variable, otherwise: Probe, depth: int = 0) -> Array:
        value = self.find(variable)
        if value is None and depth < _DEEPEST_SEARCH and (op := self._made_of_parts(variable)):
            value = _result(op, [self._decide(x, otherwise, depth + 1) for x in op.inputs()])
        if value is None or (value.dtype == object and "float" in variable.type()):
            value = otherwise(variable)
        self._values[variable.id()] = value
        return value

    def _probe_or_read(self, variable: Variable) -> Array:
        shape = _small_shape(variable)
        is_fixed = self._fixes_sizes and self._probe is not None
        if is_fixed or shape is None or "int" not in variable.type():
            return self.probe(variable)
        self.has_run_time_sizes = True
        # A slice's bound may be the largest integer, which is no larger than this for its purpose.
        (wide,) = self._builder.append("cast", [variable], {"dtype": "int64"}, "")
        for op, end in ("min", _NO_LIMIT), ("max", -_NO_LIMIT):
            bound = self._builder.append("fill_constant", [], {"value": end, "dtype": "int64"}, "")
            (wide,) = self._builder.append(op, [wide, *bound], {}, "")
        elements = (self._builder.pick(wide, index) for index in np.ndindex(*shape))
        return np.array(list(map(self._builder.integer_of, elements)), object).reshape(shape)

    def _small_producer(self, variable: Variable) -> Operation | None:
        op = None if _small_shape(variable) is None else self._builder.producer(variable)
        return op if op and len(op.outputs()) == 1 else None

    def _made_of_parts(self, variable: Variable) -> Operation | None:
        """Its op, if deciding that op's operands fixes no more numbers than deciding it would.

        So in `concat(batch, k)`, only the input `k` is fixed, and `batch` stays a symbol.
        """
        op = self._small_producer(variable)
        if op is None or "int" not in variable.type() or op.op_type() in _REGIONS:
            return None
        for operand in op.inputs():
            shape = _small_shape(operand)
            is_part = shape is not None and math.prod(shape) <= math.prod(variable.shape())
            is_exact = "float" not in operand.type()
            if self.find(operand) is None and not (is_part and is_exact):
                return None
        return op
