"""Recurrent layers. One step is compiled, and runs in a loop, so a sequence may have any length."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from cinn._trace import Trace, TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.lengths import Formula, Length, Shape
from cinn._trace.primitives import (
    cast,
    conformed,
    emit,
    emit_all,
    joined,
    length_value,
    masked,
    positions,
    require,
    select,
    stretched,
)

State: TypeAlias = Sequence[TracedArray]
"""Arrays of [batch, hidden]. The first is the output."""
Step: TypeAlias = Callable[..., State]
"""From one element of the inputs, the state and each weight, to the next state.

It is traced apart, so it can read no other traced array.
"""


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
    weights: Sequence[TracedArray],
    lengths: TracedArray | None,
    backward: bool,
) -> tuple[TracedArray, State]:
    """The output of each step, and the last state. `inputs` is [time, batch, features].

    Past its own length, a sequence keeps its state and gives zeros.
    """
    count, batch = inputs.dims[:2]
    state = [conformed(x, (batch, *x.dims[1:])) for x in state]
    sequences = [inputs]
    if lengths is not None:
        sequences.append(stretched(positions((count, 1, 1)) < lengths[:, None], (count, batch, 1)))
    histories = emit_all(
        "recurrence",
        *state,
        *sequences,
        *weights,
        body=_body(step, state, sequences, weights),
        states=len(state),
        sequences=len(sequences),
        reverse=backward,
    )
    last = [
        joined([history, first[None]], 0)[0] if backward else joined([first[None], history], 0)[-1]
        for first, history in zip(state, histories, strict=True)
    ]
    return histories[0] if lengths is None else masked(histories[0], sequences[1], 0), last


def _body(
    step: Step, state: State, sequences: Sequence[TracedArray], weights: Sequence[TracedArray]
) -> str:
    symbols: dict[Formula, str] = {}
    with Trace("step") as trace:

        def like(x: TracedArray, shape: Shape) -> TracedArray:
            lengths = [
                n if isinstance(n, int) else symbols.setdefault(n, f"n{len(symbols)}")
                for n in shape
            ]
            return trace.input("x", x.dtype, lengths)

        old = [like(x, x.dims) for x in state]
        element, *is_running = (like(x, x.dims[1:]) for x in sequences)
        stepped = step(element, old, *(like(x, x.dims) for x in weights))
        new = [conformed(x, before.dims) for x, before in zip(stepped, old, strict=True)]
        if is_running:
            new = [select(is_running[0], *pair) for pair in zip(new, old, strict=True)]
        for x in new:
            emit("identity", x)
        return str(trace.build())
