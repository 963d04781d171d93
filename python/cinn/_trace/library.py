"""Records calls of NumPy's and SciPy's own code, as the steps that `cinn._library` runs."""

import inspect
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cinn._library.allowed import path_of
from cinn._library.steps import DROPPED, Slot, Step, leaves, mapped
from cinn._trace import refusals
from cinn._trace.array import Dtype, Kind, TracedArray
from cinn._trace.dtypes import as_dtype
from cinn._trace.integers import Integer
from cinn._trace.lengths import Shape, broadcast_shape
from cinn._trace.operands import as_traced
from cinn._trace.primitives import copied, emit_all, stretchable
from cinn._trace.table import TABLE
from cinn._trace.trials import Trial
from cinn._typing import Array

_FORMS = {Kind.ARRAY: "array", Kind.SCALAR: "scalar", Kind.NUMBER: "number"}
_DESTINATIONS = ("out", "output", "distances", "indices")


def _is_dtype(value: object) -> bool:
    is_class = isinstance(value, type) and issubclass(value, np.generic | int | float | complex)
    return is_class or isinstance(value, np.dtype)


class _Call:
    """A call, with its arguments parted into literals and operands."""

    def __init__(
        self,
        function: Any,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        is_elementwise: bool = False,
    ) -> None:
        self._path, self._is_elementwise = str(path_of(function)), is_elementwise
        self._operands: list[TracedArray] = []
        self._known: dict[int, Array] = {}
        args = mapped(self._argument, tuple(args))
        kwargs = {name: mapped(self._argument, value) for name, value in kwargs.items()}
        self.trial = Trial(
            Step(self._path, tuple(args), kwargs), function, self._operands, self._known
        )

    def _argument(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, TracedArray):
            form = "elements" if self._is_elementwise else _FORMS[value.kind]
        elif _is_dtype(value):
            return np.dtype(value).name
        elif isinstance(value, np.ndarray | np.generic | complex | range):
            form = "scalar" if isinstance(value, np.generic) else "array"
            form = "number" if type(value) is complex else form
            self._known[len(self._operands)] = np.asarray(value)
        else:
            raise refusals.refuse(
                f"a call of {self._path} with a {type(value).__name__} as an argument",
                "Pass only arrays, numbers, strings, and lists or tuples of those.",
            )
        self._operands.append(as_traced(value))
        return Slot(form, len(self._operands) - 1)

    def emitted(self, types: Sequence[tuple[Shape, Dtype] | None]) -> list[TracedArray]:
        """The results that have a type."""
        names = tuple(DROPPED if entry is None else entry[1].name for entry in types)
        name = replace(self.trial.step, results=names).name()
        return emit_all(
            "call_packed", *self._operands, function=name, results=[*filter(None, types)]
        )

    def like(self, model: Any, shapes: Sequence[Shape | None]) -> Any:
        """The results, in the containers and classes that a trial gave. No shape drops one."""
        types = [
            None if shape is None or leaf is None else (shape, as_dtype(np.asarray(leaf).dtype))
            for leaf, shape in zip(leaves(model), shapes, strict=True)
        ]
        results, is_taken = iter(self.emitted(types)), iter(types)
        return mapped(
            lambda leaf: _as_kind_of(leaf, next(results)) if next(is_taken) else None, model
        )


def _as_kind_of(model: Any, result: TracedArray) -> TracedArray:
    if isinstance(model, np.ndarray | np.generic):
        return copied(result, scalar=isinstance(model, np.generic))
    return (
        Integer(result.variable)
        if type(model) is int
        else TracedArray(result.variable, Kind.NUMBER)
    )


def hosted(
    function: Any, shapes: Callable[[], Sequence[Shape | None]], /, *args: Any, **kwargs: Any
) -> Any:
    """`function(*args, **kwargs)`, where `shapes` gives those of the results.

    A trial on two elements along each axis finds their dtypes. It also raises the library's errors
    for ranks and options, so `shapes` need not mind those. The step raises the rest.
    """
    step = _Call(function, args, kwargs)
    model = step.trial.run(lambda _: 2)
    return step.like(model, shapes())


def hosted_ufunc(ufunc: np.ufunc, *operands: TracedArray) -> TracedArray | tuple[TracedArray, ...]:
    """For operands that have the dtypes of one of its loops."""
    shape = broadcast_shape(*(x.dims for x in operands))
    dtypes = ufunc.resolve_dtypes((*(x.dtype for x in operands), *[None] * ufunc.nout))
    step = _Call(ufunc, [copied(stretchable(x, shape)) for x in operands], {}, is_elementwise=True)
    results = step.emitted([(shape, as_dtype(dtype)) for dtype in dtypes[ufunc.nin :]])
    return results[0] if ufunc.nout == 1 else tuple(results)


def serves(function: object) -> bool:
    """Whether `call` takes it. A ufunc, or a function of the table, has a way of its own."""
    is_other = isinstance(function, np.ufunc) or path_of(function) is None
    return not is_other and function not in TABLE


def _names_by_position(function: Any) -> list[str]:
    try:
        declared = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p.name for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _harmless(function: Any, name: str, value: Any) -> Any:
    if name.startswith("overwrite_"):  # It only permits a write.
        return False
    if name in _DESTINATIONS and not (value is None or _is_dtype(value) or type(value) is str):
        raise refusals.refuse(
            f"a call of {path_of(function)} with {name}=", "Assign its result: out[...] = f(x)."
        )
    # An int is likely to decide a shape, so the trial needs its value.
    return mapped(lambda x: operator.index(x) if isinstance(x, Integer) else x, value)


def call(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """`function(*args, **kwargs)`. A trial at full size finds the types of its results."""
    names = iter(_names_by_position(function))
    args = [_harmless(function, next(names, ""), value) for value in args]
    kwargs = {name: _harmless(function, name, value) for name, value in kwargs.items()}
    step = _Call(function, args, kwargs)
    return step.like(*step.trial.at_full_size())
