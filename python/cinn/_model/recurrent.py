"""Recurrent layers, as a loop over time."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.lengths import Length
from cinn._trace.primitives import cast, conformed, filled, length_value, masked, require, select
from cinn._trace.regions import for_loop, picked, updated

State: TypeAlias = Sequence[TracedArray]
"""Arrays of [batch, hidden]. The first is the output."""
Step: TypeAlias = Callable[[TracedArray, State], State]
"""From one element of the inputs and the state to the next state."""


def checked_lengths(lengths: TracedArray, count: Length) -> TracedArray:
    """Those of the sequences in a batch of `count` steps, as int64."""
    lengths = cast(lengths, INT64)
    fits = (lengths >= 0) & (lengths <= length_value(count))
    require(fits, "expected the length of each sequence to be from 0 to the number of steps")
    return lengths


def recur(
    step: Step,
    inputs: TracedArray,
    state: State,
    lengths: TracedArray | None,
    backward: bool,
) -> tuple[TracedArray, State]:
    """The output of each step, and the last state. `inputs` is [time, batch, features].

    Past its own length, a sequence keeps its state and gives zeros.
    """
    count, batch = inputs.dims[:2]
    state = [conformed(x, (batch, *x.dims[1:])) for x in state]

    def advance(done: Length, carried: State) -> State:
        outputs, *old = carried
        time = count - 1 - done if backward else done
        stepped = step(picked(inputs, time), old)
        new = [conformed(x, before.dims) for x, before in zip(stepped, old, strict=True)]
        output = new[0]
        if lengths is not None:
            is_running = length_value(time) < lengths[:, None]
            new = [select(is_running, *pair) for pair in zip(new, old, strict=True)]
            output = conformed(masked(new[0], is_running, 0), output.dims)
            new = [conformed(x, before.dims) for x, before in zip(new, old, strict=True)]
        return [updated(outputs, [time], output), *new]

    nothing = filled(0, state[0].dtype, (count, *state[0].dims))
    outputs, *last = for_loop(count, advance, [nothing, *state])
    return outputs, last
