"""Lets a backward op be the gradient of its forward op, by the rules of the core ops."""

from collections.abc import Callable

from cinn._model.dtypes import widen
from cinn._trace import TracedArray
from cinn._trace.primitives import cast, conformed, emit
from cinn._trace.refusals import active_recording


def pulled_back(
    gradient: TracedArray, function: Callable[..., TracedArray], *operands: TracedArray
) -> list[TracedArray]:
    """The gradient for each operand, from that for the result. The rest of `function` is dead."""
    sources = [emit("identity", widen(x)) for x in operands]
    result = conformed(function(*sources), gradient.dims)
    loss = (result * cast(gradient, result.dtype)).sum()
    variables = [x.variable for x in sources]
    return list(
        map(TracedArray, active_recording().builder.gradients(loss.variable, variables, None))
    )
