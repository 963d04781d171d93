"""Vectors of tensors, and branches and loops, whose blocks come as functions."""

from collections.abc import Callable
from typing import Any

from cinn._model.carrying import Carrier, Value, carrying, either
from cinn._model.values import known_number
from cinn._trace import TracedArray
from cinn._trace.primitives import reshaped
from cinn._trace.regions import Arrays, while_loop
from cinn.paddle._ops.table import op

Block = Callable[..., list[Value]]

op("builtin.combine")(lambda *tensors: list(tensors))
op("builtin.split", decides_dtype=True)(lambda vector: tuple(vector))
op("builtin.slice", decides_dtype=True)(lambda vector, *, index: vector[index])
op("cf.yield")(lambda *results: ())


@op(
    "if",
    {"fake_false_branch": "It lets Paddle skip a branch whose results nothing reads."},
    decides_dtype=True,
)
def branch(condition: TracedArray, if_true: Block, if_false: Block) -> tuple[Value, ...]:
    if (holds := known_number(condition)) is not None:
        return tuple(if_true() if holds else if_false())
    return tuple(either(condition, if_true, if_false))


@op("while", decides_dtype=True)
def loop(*operands: Any) -> tuple[Value, ...]:
    """The operands are the first test, the carried values and the block, which gives the next."""
    test, *initial, body = operands

    def with_arrays(carrier: Carrier) -> list[Value]:
        def advance(carried: Arrays) -> Arrays:
            goes_on, *results = body(*carrier.values(carried[1:]))
            return [reshaped(goes_on, ()), *carrier.arrays(results)]

        first = [reshaped(test, ()), *carrier.arrays(initial)]
        return carrier.values(while_loop(lambda carried: carried[0], advance, first)[1:])

    return tuple(carrying(with_arrays))
