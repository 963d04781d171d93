"""Computes on whole arrays what was traced on their selections, so that nothing is compacted.

The *twin* of an array with a selected axis has the mask's full length there, and the array's
elements at the positions that the mask keeps. So `exp(x[m]).sum()` is the sum of `exp(x)` where `m`
holds, which is one kernel.
"""

from collections.abc import Sequence

from cinn._core import Operation, Variable
from cinn._trace.array import TracedArray
from cinn._trace.lengths import Shape, product, provably_at_most, replaced
from cinn._trace.masks import Selector, selector_with
from cinn._trace.primitives import emit, masked, positions, reshaped
from cinn._trace.refusals import active_recording

# If their result has the selected axis, they have treated each position along it apart.
_KEEP_POSITIONS = ("broadcast_to", "fill_constant", "transpose", "argmax", "argmin")
_SHAPES = ("shape", "out_shape")


def mask_along(selector: Selector, rank: int, axis: int) -> TracedArray:
    return reshaped(selector.kept, replaced((1,) * rank, axis, selector.whole))


class _Twins:
    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self._builder = active_recording().builder
        self._made: dict[Variable, TracedArray] = {}

    def _is_selected(self, variable: Variable) -> bool:
        return self._selector.count in variable.shape()

    def _axis(self, variable: Variable) -> int:
        return variable.shape().index(self._selector.count)

    def _source(self, op: Operation) -> Variable | None:
        """The array that `op` compacts."""
        if op.op_type() != "take" or op.inputs()[1] != self._selector.offsets.variable:
            return None
        source = op.inputs()[0]
        return source if source.shape()[op.get_attr("axis")] == self._selector.whole else None

    def _keeps_positions(self, op: Operation) -> bool:
        name, result, operands = op.op_type(), op.outputs()[0], op.inputs()
        axis, rank = self._axis(result), len(result.shape())
        if op.is_pointwise():
            ends = [x.shape()[axis - rank] for x in operands if len(x.shape()) >= rank - axis]
            return all(length in (1, self._selector.count) for length in ends)
        if name in _KEEP_POSITIONS or name.startswith("reduce_"):
            return True
        if name == "take" and not self._is_selected(operands[0]):  # Its first entry stands in.
            return provably_at_most(1, operands[0].shape()[op.get_attr("axis")])
        if not (operands and all(map(self._is_selected, operands))):
            return False
        own = self._axis(operands[0])
        if name in ("reshape", "ensure_shape"):
            return product(operands[0].shape()[:own]) == product(result.shape()[:axis])
        if name == "slice":
            return own == axis and axis not in [d % rank for d in op.get_attr("axes")]
        if name == "strided_view":
            whole_axes = op.get_attr("axes") == [*range(rank)] and not op.get_attr("seen_as")
            steps = op.get_attr("starts"), op.get_attr("steps")
            return whole_axes and own == axis and [x[axis] for x in steps] == [0, 1]
        return name == "concat" and op.get_attr("axis") not in (axis, axis - rank)

    def _plan(self, results: Sequence[Variable]) -> dict[Variable, Operation] | None:
        """The ops from the selections to `results`, in order, if all of them have twins."""
        plan: dict[Variable, Operation] = {}
        waiting = list(results)
        while waiting:
            if (variable := waiting[-1]) in plan or variable == self._selector.offsets.variable:
                waiting.pop()
                continue
            op = self._builder.producer(variable)
            if op is None or variable.shape().count(self._selector.count) != 1:
                return None
            if self._source(op) is None:
                if not self._keeps_positions(op):
                    return None
                needed = set(filter(self._is_selected, op.inputs())) - plan.keys()
                needed.discard(self._selector.offsets.variable)
                if needed:
                    waiting += [x for x in op.inputs() if x in needed]
                    continue
            plan[variable] = op
        return plan

    def _widened(self, shape: Shape) -> Shape:
        return tuple(self._selector.whole if n == self._selector.count else n for n in shape)

    def _twin_of(self, variable: Variable) -> TracedArray:
        if variable == self._selector.offsets.variable:
            return positions((self._selector.whole,))
        return self._made[variable] if self._is_selected(variable) else TracedArray(variable)

    def _emit(self, op: Operation) -> TracedArray:
        if (source := self._source(op)) is not None:
            return TracedArray(source)
        operands = list(map(self._twin_of, op.inputs()))
        if op.op_type() == "take":  # A position that the mask leaves out may be out of range.
            kept = mask_along(self._selector, operands[1].ndim, self._axis(op.inputs()[1]))
            operands[1] = masked(operands[1], kept, 0)
        attributes = op.attributes()
        for name in attributes.keys() & _SHAPES:
            attributes[name] = self._widened(attributes[name])
        return emit(op.op_type(), *operands, **attributes)

    def of(self, arrays: Sequence[TracedArray]) -> list[TracedArray] | None:
        variables = [x.variable for x in arrays]
        if (plan := self._plan(variables)) is None:
            return None
        for variable, op in plan.items():
            self._made[variable] = self._emit(op)
        return list(map(self._twin_of, variables))


def twins(axis: int, *arrays: TracedArray) -> tuple[TracedArray, list[TracedArray]] | None:
    """The mask, in a shape that broadcasts, and the twins of arrays that it selected along `axis`.

    None if that is no selected axis, or if an op such as a sort has moved elements along it.
    """
    count = arrays[0].dims[axis]
    if (selector := selector_with(count)) is None or any(x.dims[axis] != count for x in arrays):
        return None
    found = _Twins(selector).of(arrays)
    return None if found is None else (mask_along(selector, arrays[0].ndim, axis), found)


def filled_out(x: TracedArray, axes: Sequence[int], neutral: bool | float) -> TracedArray:
    """For a reduction over `axes`: the twin, with `neutral` where the mask fails, or else `x`."""
    for axis in axes:
        if found := twins(axis, x):
            x = masked(found[1][0], found[0], neutral)
    return x
