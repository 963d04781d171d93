"""Arrays that a function makes from constants. NumPy computes them, until a run-time value or a
region writes to one. So they can serve as shapes, axes and the arguments of any pure function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cinn._core import Variable
from cinn._errors import CinnTraceError
from cinn._jit.context import current
from cinn._jit.stand_ins import is_a, leaves_of, mapped
from cinn._trace import Kind, TracedArray
from cinn._trace.operands import constant
from cinn._trace.storage import Layout
from cinn._typing import Array

_ELEMENTS_PER_OP = 1000  # NumPy takes about as long for these as the tracer takes for an op.


class KnownArray(TracedArray):
    __slots__ = ()

    def __init__(self, values: Array) -> None:
        layout = Layout.CONTIGUOUS if values.flags.c_contiguous else Layout.UNKNOWN
        self._start(values.shape, values.dtype.newbyteorder("="), Kind.ARRAY, layout, None)
        self._variable: Any = None
        self._known, self.storage.is_known = values, True

    @property
    def variable(self) -> Variable:
        if self._variable is None:
            values: Any = self._known
            build = self.storage.recording.builder.outermost
            self._variable = build(lambda: constant(values.astype(self.dtype, copy=False)).variable)
        return super().variable


def adopted(value: Any) -> Any:
    """`value`, with a known array for each plain one of a dtype that can be traced."""

    def adopt(leaf: Any) -> Any:
        if type(leaf) is not np.ndarray:
            return leaf
        is_numeric = leaf.dtype.char in "?bBhHiIlLqQefdFD" or leaf.dtype.name == "bfloat16"
        return KnownArray(leaf) if is_numeric else leaf

    return mapped(value, adopt)


def computed_plainly(
    function: Callable[..., Any], args: Any, kwargs: Any, traced: Callable[[], Any]
) -> Any:
    """Calls `function` on the values of known arrays. `traced` makes the call in the tracer.

    It gives `NotImplemented` if the call writes to an array that a region must carry.
    """
    context = current()
    operands = {id(x): x for x in leaves_of((args, kwargs)) if is_a(x, TracedArray)}
    values = {key: _values_of(x) for key, x in operands.items()}
    plain_args, plain_kwargs = mapped((args, kwargs), lambda x: values.get(id(x), x))
    try:
        result = function(*plain_args, **plain_kwargs)
    except ValueError as error:
        if "read-only" not in str(error) or not operands:
            raise
        return NotImplemented
    finally:
        for key, x in operands.items():
            if values[key].flags.writeable and x.root._variable is not None:
                _forget_variables(x.root)
    arrays = [x for x in leaves_of(result) if type(x) is np.ndarray]
    context.work += 1 + sum(x.size for x in (*arrays, *values.values())) // _ELEMENTS_PER_OP
    same = {id(values[key]): x for key, x in operands.items()}
    views = [
        x
        for x in arrays
        if id(x) not in same
        and x.base is not None
        and any(np.may_share_memory(x, y) for y in values.values())
    ]
    if views:
        same |= _traced_views(result, views, traced, list(operands.values()))
    return adopted(mapped(result, lambda x: same.get(id(x), x)))


def _values_of(array: TracedArray) -> Array:
    storage, values = array.storage, array.known
    journals = storage.recording.journals
    assert values is not None
    if (
        storage.watchers
        or storage.maybe_shared
        or (journals and storage.birth < journals[-1].start)
    ):
        values = values.view()
        values.flags.writeable = False
    return values


def _forget_variables(root: Any) -> None:
    """NumPy may have written to it, so its constant and its views must be made again."""
    root._variable = None
    root.storage.version -= 1


def _traced_views(
    result: Any, views: list[Array], traced: Callable[[], Any], operands: list[TracedArray]
) -> dict[int, TracedArray]:
    """A view must also see the writes that the tracer makes later."""
    recording = current().recording
    refusal, found = recording.refusal, {}
    try:
        ours = list(leaves_of(traced()))
    except CinnTraceError:
        recording.refusal, ours = refusal, []
    for i, plain in enumerate(leaves_of(result)):
        if not any(plain is view for view in views):
            continue
        if i < len(ours) and is_a(ours[i], TracedArray) and ours[i].storage.is_known:
            ours[i]._known, found[id(plain)] = plain, ours[i]
        elif is_a(copy := adopted(plain.copy()), TracedArray):
            found[id(plain)] = copy
            for operand in operands:
                copy.storage.maybe_shares_with(operand.storage)
    return found
