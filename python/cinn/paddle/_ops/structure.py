"""Vectors of tensors, and branches, whose blocks come as functions."""

from collections.abc import Callable

from cinn._model.values import known_number
from cinn._trace import TracedArray
from cinn._trace.primitives import conformed, reshaped, select
from cinn.paddle._ops.checks import only_if
from cinn.paddle._ops.table import op

Block = Callable[[], list[TracedArray]]

op("builtin.combine")(lambda *tensors: list(tensors))
op("builtin.split", decides_dtype=True)(lambda vector: tuple(vector))
op("builtin.slice", decides_dtype=True)(lambda vector, *, index: vector[index])
op("cf.yield")(lambda *results: ())


@op(
    "if",
    {"fake_false_branch": "It lets Paddle skip a branch whose results nothing reads."},
    decides_dtype=True,
)
def branch(condition: TracedArray, if_true: Block, if_false: Block) -> tuple[TracedArray, ...]:
    """If data decides, both branches run."""
    if (holds := known_number(condition)) is not None:
        return tuple(if_true() if holds else if_false())
    condition = reshaped(condition, ())
    with only_if(condition):
        firsts = if_true()
    with only_if(~condition):
        seconds = if_false()
    pairs = zip(firsts, seconds, strict=True)
    return tuple(select(condition, x, conformed(y, x.dims)) for x, y in pairs)
