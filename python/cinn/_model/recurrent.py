"""Recurrent layers, unrolled for the length that the sequence has in the call that is traced."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from cinn._model.values import fixed_now
from cinn._trace import TracedArray
from cinn._trace.primitives import conformed, filled, masked, select, stacked

State: TypeAlias = Sequence[TracedArray]
"""Arrays of [batch, hidden]. The first is the output."""


def unrolled(
    step: Callable[[TracedArray, State], State],
    inputs: TracedArray,
    state: State,
    lengths: TracedArray | None,
    backward: bool,
) -> tuple[TracedArray, State]:
    """The output of each step, and the last state. `inputs` is [time, batch, features].

    Past its own length, a sequence keeps its state and gives zeros.
    """
    count = fixed_now(inputs.dims[0])
    inputs = conformed(inputs, (count, *inputs.dims[1:]))
    outputs = []
    for t in reversed(range(count)) if backward else range(count):
        new = step(inputs[t], state)
        outputs.append(new[0])
        if lengths is not None:
            is_running = (lengths > t)[:, None]
            outputs[-1] = masked(new[0], is_running, 0)
            new = [select(is_running, *pair) for pair in zip(new, state, strict=True)]
        state = new
    if not outputs:
        return filled(0, inputs.dtype, (0, *state[0].dims)), state
    return stacked(outputs[::-1] if backward else outputs, 0), state
