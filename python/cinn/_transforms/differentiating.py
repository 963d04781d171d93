"""Traces a call of a function under `cinn.grad`, and appends its gradient."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cinn._errors import CinnTypeError, CinnValueError, unexpected
from cinn._jit import hooks
from cinn._jit.context import current
from cinn._jit.flow.numbers import is_number
from cinn._jit.stand_ins import is_a
from cinn._trace import Kind, TracedArray
from cinn._trace.dtypes import is_complex, is_float
from cinn._trace.operands import as_traced
from cinn._trace.primitives import copied, emit
from cinn._trace.storage import Layout
from cinn._transforms.axes import with_axes
from cinn._transforms.host_rules import apply_host_rule


def _with_leaves(value: Any, path: str, change: Callable[[Any, str], Any]) -> Any:
    return with_axes("argnums", 0, value, path, lambda leaf, _, name: change(leaf, name))


def _kind_of(value: Any) -> Kind:
    if is_a(value, TracedArray):
        return value.kind  # type: ignore[no-any-return]
    return (
        Kind.ARRAY
        if is_a(value, np.ndarray)
        else Kind.SCALAR
        if is_a(value, np.generic)
        else Kind.NUMBER
    )


def _as_array(value: Any, subject: str, wanted: str) -> TracedArray:
    if not (is_a(value, TracedArray | np.ndarray) or is_number(value)):
        raise unexpected(subject, wanted, value)
    return as_traced(value)


def _as_loss(subject: str, result: Any) -> TracedArray:
    wanted = "one floating-point number"
    hint = ", with has_aux=True for a pair" * is_a(result, tuple)
    loss = _as_array(result, f"{subject}: the function's result", wanted + hint)
    if loss.ndim or not is_float(loss.dtype):
        raise CinnTypeError.here(
            f"{subject}: expected the function to give {wanted}, got {loss.dtype}{list(loss.dims)}"
            + "; take its sum or its mean" * bool(loss.ndim)
        )
    return loss


def _positions(subject: str, argnums: tuple[int, ...], count: int) -> list[int]:
    for position in argnums:
        if not -count <= position < count:
            raise CinnTypeError.here(
                f"{subject}: argnums names argument {position}, but the call passes {count} by "
                "position"
            )
    positions = [position % count for position in argnums]
    if len(set(positions)) < len(positions):
        raise CinnValueError.here(f"{subject}: expected distinct argnums, got {argnums}")
    return positions


@contextlib.contextmanager
def _differentiating() -> Iterator[None]:
    recording = current().recording
    outer, recording.differentiates = recording.differentiates, True
    try:
        yield
    finally:
        recording.differentiates = outer


def call_differentiated(
    fn: Any, subject: str, argnums: Any, has_aux: bool, /, *args: Any, **kwargs: Any
) -> Any:
    is_single = not isinstance(argnums, tuple)
    positions = _positions(subject, (argnums,) if is_single else argnums, len(args))
    sources: list[TracedArray] = []

    def source(value: Any, path: str) -> TracedArray:
        """A copy, so that another way to the same array counts as a constant."""
        array = _as_array(value, f"{subject}: {path}", "a float or an array of floats")
        if not (is_float(array.dtype) or is_complex(array.dtype)):
            raise CinnTypeError.here(
                f"{subject}: expected floats to differentiate for, got {array.dtype} for {path}; "
                "convert it, or leave it out of argnums"
            )
        sources.append(TracedArray(emit("identity", array).variable, _kind_of(value)))
        return TracedArray(sources[-1].variable, sources[-1].kind, Layout.CONTIGUOUS)

    copies = {i: _with_leaves(args[i], f"args[{i}]", source) for i in positions}
    # The function may change its containers, so the gradients' are taken from others.
    forms = [_with_leaves(copy, "", lambda *_: 0) for copy in copies.values()]
    with _differentiating():
        given = [copies.get(i, argument) for i, argument in enumerate(args)]
        result = hooks.unrouted(hooks.callee(fn)(*given, **kwargs))
        if has_aux and not (is_a(result, tuple | list) and len(result) == 2):
            raise unexpected(f"{subject}: the function's result", "a pair, with has_aux", result)
        loss = _as_loss(subject, result[0] if has_aux else result).variable
        builder = current().recording.builder
        variables = builder.gradients(loss, [x.variable for x in sources], apply_host_rule)
    arrays = iter(
        copied(TracedArray(variable), Layout.CONTIGUOUS, scalar=x.kind is not Kind.ARRAY)
        for variable, x in zip(variables, sources, strict=True)
    )
    gradients = tuple(_with_leaves(form, "", lambda *_: next(arrays)) for form in forms)
    gradient = gradients[0] if is_single else gradients
    if subject == "value_and_grad":
        return result, gradient
    return (gradient, result[1]) if has_aux else gradient
