"""Vectors of tensors, and branches, whose blocks come as functions."""

from collections.abc import Callable

from cinn._model.values import known_number
from cinn._trace import TracedArray
from cinn._trace.primitives import conformed, reshaped, select
from cinn.paddle._ops.table import op

Block = Callable[[], list[TracedArray]]

op("builtin.combine")(lambda *tensors: list(tensors))
op("builtin.split")(lambda vector: tuple(vector))
op("builtin.slice")(lambda vector, *, index: vector[index])
op("cf.yield")(lambda *results: ())


@op("if")
def branch(condition: TracedArray, if_true: Block, if_false: Block) -> tuple[TracedArray, ...]:
    """If data decides, both branches run."""
    if (holds := known_number(condition)) is not None:
        return tuple(if_true() if holds else if_false())
    pairs = zip(if_true(), if_false(), strict=True)
    return tuple(select(reshaped(condition, ()), x, conformed(y, x.dims)) for x, y in pairs)
