"""Asks the CPU's routines about bools that are in memory already. A search there can stop early.

A mask that has yet to be computed is better off in a kernel, which never stores it.
"""

from collections.abc import Sequence

from cinn._trace.array import TracedArray
from cinn._trace.dtypes import BOOL
from cinn._trace.lengths import Length, product, provably_at_most
from cinn._trace.memory import placement_in
from cinn._trace.primitives import emit, transposed
from cinn._trace.refusals import active_recording

# A kernel reads shorter rows, or fewer elements, in the time that a routine takes to start.
_SHORTEST_ROW = 64
_FEWEST_ELEMENTS = 2048
_VIEWS = ("strided_view", "transpose", "reshape")


def _input_under(view: TracedArray) -> TracedArray | None:
    """The input whose elements `view` has, all of them and in their order."""
    builder, variable = active_recording().builder, view.variable
    while op := builder.producer(variable):
        if op.op_type() not in _VIEWS:
            return None
        variable = op.inputs()[0]
    block = TracedArray(variable)
    if not (placement := placement_in(block, view)) or product(block.dims) != product(view.dims):
        return None
    extents = placement["seen_as"] or block.dims
    moves = zip(view.dims, placement["axes"], placement["steps"], strict=True)
    is_in_order = all(
        length == 1 or step * product(extents[axis + 1 :]) == product(view.dims[d + 1 :])
        for d, (length, axis, step) in enumerate(moves)
    )
    return block if is_in_order else None


def asked(op: str, x: TracedArray, axes: Sequence[int]) -> tuple[TracedArray, Length] | None:
    """What `op` gives for the rows that `axes` make in that order, and the rows' length."""
    recording, length = active_recording(), product(x.dims[d] for d in axes)
    if x.dtype != BOOL or not recording.is_for_cpu or recording.journals:
        return None
    if provably_at_most(length, _SHORTEST_ROW - 1):
        return None
    if provably_at_most(product(x.dims), _FEWEST_ELEMENTS - 1):
        return None
    kept = [d for d in range(x.ndim) if d not in axes]
    if (block := _input_under(transposed(x, [*kept, *axes]))) is None:
        return None
    return emit(op, block, seen_as=[*(x.dims[d] for d in kept), length]), length
