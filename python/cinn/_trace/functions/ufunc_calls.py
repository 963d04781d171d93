"""A call of a ufunc: promotion, `out` and `where`."""

from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Dtype, Operand, TracedArray, is_python_number
from cinn._trace.checks import require_at_most
from cinn._trace.dtypes import BOOL, as_dtype, is_complex, is_float, is_integer, limits, stand_in
from cinn._trace.functions.complex_arithmetic import constant_power
from cinn._trace.functions.core_axes import along_core_axes
from cinn._trace.functions.ufuncs import Loop, loop_of
from cinn._trace.implements import Gives, Out, as_destination, implements, layout_from, store
from cinn._trace.integers import Integer
from cinn._trace.lengths import broadcast_shape, product
from cinn._trace.operands import as_order, as_traced, holds_traced
from cinn._trace.primitives import (
    cast,
    copied,
    filled,
    length_value,
    require,
    reshaped,
    select,
    stretched,
)
from cinn._trace.storage import Layout

_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)


def _loop_dtypes(
    ufunc: np.ufunc, operands: list[Operand], outs: list[Dtype | None], **options: Any
) -> list[Dtype]:
    """NumPy itself chooses them, for the operands and then the results."""
    given = [stand_in(x) for x in operands]
    all_weak = all(map(is_python_number, given))
    weak = [type(x) if is_python_number(x) else x for x in given]
    types = [np.dtype(x) if all_weak or x is bool else x for x in weak]
    return [as_dtype(dtype) for dtype in ufunc.resolve_dtypes((*types, *outs), **options)]


def _is_inexact(operand: Operand) -> bool:
    if isinstance(operand, TracedArray):
        return is_float(operand.dtype)
    return type(operand) in (float, complex)


def _compared_exactly(ufunc: np.ufunc, x: Operand, y: Operand) -> TracedArray | None:
    """A comparison with a Python int is right even if the integers beside it cannot hold it."""
    number, array = (x, y) if type(x) is int else (y, x)
    if type(number) is not int or not is_integer(array.dtype):
        return None
    lowest, highest = limits(array.dtype)
    if lowest <= number <= highest:
        return None
    side = 1 if number > highest else -1
    return filled(bool(ufunc(side, 0) if number is x else ufunc(0, side)), BOOL, array.dims)


def _check_exponent(base: Operand, exponent: Operand, mask: TracedArray | None) -> None:
    """For a power of signed integers. NumPy minds only the elements that it computes."""
    problem = "integers to negative integer powers are not allowed"
    is_traced = holds_traced(exponent)
    own = base.dims if isinstance(base, TracedArray) else ()
    if isinstance(exponent, Integer) and not own:
        exponent.require_natural(problem)
    elif as_traced(exponent).dtype.kind == "i" if is_traced else np.any(np.less(exponent, 0)):
        is_valid = as_traced(exponent) >= 0
        is_valid = is_valid if mask is None else is_valid | ~mask
        count = product(broadcast_shape(is_valid.dims, own))
        if is_traced or mask is not None:
            require(is_valid | (length_value(count) == 0), problem)
        else:
            require_at_most(count, 0, problem)


def _power_by(exponent: Operand, dtype: Dtype) -> Loop | None:
    """NumPy's own rules for an exponent that is a constant."""
    if holds_traced(exponent) or np.ndim(exponent) != 0:
        return None
    if is_complex(dtype) and exponent != 0.5:
        return lambda z, w: constant_power(z, w, complex(exponent))
    if is_float(dtype) and exponent in (0.5, -1):
        return lambda x, _: loop_of(np.sqrt if exponent == 0.5 else np.reciprocal)(x)
    return None


def _results(
    ufunc: np.ufunc,
    inputs: tuple[Operand, ...],
    outs: list[Dtype | None],
    options: dict[str, Any],
    mask: TracedArray | None,
    loop: Loop,
) -> list[TracedArray]:
    operands = [x if is_python_number(x) else as_traced(x) for x in inputs]
    if ufunc in _COMPARISONS and not any(map(_is_inexact, operands)):
        # A dynamic length is compared as the int64 that it is.
        operands = [
            as_traced(x) if isinstance(x, TracedArray) and is_integer(x.dtype) else x
            for x in operands
        ]
        if (answer := _compared_exactly(ufunc, *operands)) is not None:
            return [answer]
    dtypes = _loop_dtypes(ufunc, operands, outs, **options)
    if ufunc is np.power:
        loop = _power_by(inputs[1], dtypes[0]) or loop
        if dtypes[1].kind == "i":
            _check_exponent(operands[0], inputs[1], mask)
    results = loop(*map(as_traced, operands, dtypes))
    every = results if isinstance(results, tuple) else (results,)
    return list(map(cast, every, dtypes[ufunc.nin :]))


@implements(np.ufunc.__call__, gives=Gives.ITS_OWN)
def call(
    ufunc: np.ufunc,
    *inputs: Operand,
    out: tuple[object, ...] = (),
    where: Operand = True,
    dtype: Any = None,
    casting: str = "same_kind",
    signature: Any = None,
    order: str = "K",
    subok: bool = True,
    **core_axes: Any,
) -> Any:
    loop, mask = loop_of(ufunc), as_mask(where)
    if ufunc.signature is not None:
        loop = along_core_axes(ufunc, loop, **core_axes)
    if (core_axes and ufunc.signature is None) or (ufunc.signature and mask is not None):
        raise TypeError(f"got an unexpected keyword argument {[*core_axes, 'where'][0]!r}")
    destinations = [None if x is None else as_destination(x) for x in out or [None] * ufunc.nout]
    options: dict[str, Any] = {"casting": casting}
    if dtype is not None:
        signature = (None,) * ufunc.nin + (as_dtype(dtype),) * ufunc.nout
    if signature is not None:
        options["signature"] = signature
    outs = [None if x is None else x.dtype for x in destinations]
    results = _results(ufunc, inputs, outs, options, mask, loop)
    is_permuted = as_order(order, "K") == "F" or "axes" in core_axes
    followed = () if as_order(order, "K") == "C" else (*inputs, where)
    layout = Layout.UNKNOWN if is_permuted else layout_from(followed)

    # A result may be an operand, which an earlier destination overwrites.
    results = [copied(result, layout, scalar=True) for result in results]
    for i, (result, destination) in enumerate(zip(results, destinations, strict=True)):
        if destination is not None:
            result = cast(result, destination.dtype)
            if mask is not None:
                result = select(mask, result, destination)
            # Only the batch of a product broadcasts, and none of its axes is known to be that.
            more = destination.dims[: max(destination.ndim - result.ndim, 0)]
            shape = destination.dims if ufunc.signature is None else more + result.dims
            results[i] = store(stretched(result, shape), destination)
        elif mask is not None:
            # Where the mask is false, NumPy leaves whatever the memory held.
            shape = broadcast_shape(result.dims, mask.dims)
            results[i] = copied(stretched(result, shape), layout, scalar=True)
    return results[0] if ufunc.nout == 1 else tuple(results)


def apply(ufunc: np.ufunc, *operands: Operand, out: Out = None, **options: Any) -> TracedArray:
    """`ufunc(*operands)`, traced even if no operand is."""
    outs = out if isinstance(out, tuple) else (out,)
    result: TracedArray = call(ufunc, *operands, out=outs, **options)
    return result


def as_mask(where: Operand) -> TracedArray | None:
    if where is True:
        return None
    mask = as_traced(where, None if isinstance(where, np.ndarray) else BOOL)
    if mask.dtype != BOOL:
        raise TypeError(f"expected a where of bool, got {mask.dtype}")
    return mask


@implements(np.ufunc.outer, gives=Gives.ITS_OWN)
def outer(ufunc: np.ufunc, a: TracedArray, b: TracedArray, **options: Any) -> Any:
    if ufunc.signature is not None:
        raise refusals.unsupported(f"{ufunc.__name__}.outer")
    return call(ufunc, reshaped(a, a.dims + (1,) * b.ndim), b, **options)
