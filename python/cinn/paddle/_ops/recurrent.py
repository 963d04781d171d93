"""The op behind SimpleRNN, GRU and LSTM."""

from collections.abc import Callable
from functools import partial

from cinn._model.recurrent import State, recur
from cinn._trace import TracedArray
from cinn._trace.functions.joining import split
from cinn._trace.primitives import emit, joined, stacked
from cinn.paddle._ops.table import FOR_TRAINING, op

_sigmoid, _tanh = partial(emit, "sigmoid"), partial(emit, "tanh")


def _lstm(of_input: TracedArray, of_state: TracedArray, state: State) -> State:
    admitted, kept, new, shown = split(of_input + of_state, 4, -1)
    memory = _sigmoid(kept) * state[1] + _sigmoid(admitted) * _tanh(new)
    return [_sigmoid(shown) * _tanh(memory), memory]


def _gru(of_input: TracedArray, of_state: TracedArray, state: State) -> State:
    (x_reset, x_update, x_new), (h_reset, h_update, h_new) = (
        split(share, 3, -1) for share in (of_input, of_state)
    )
    update, new = _sigmoid(x_update + h_update), _tanh(x_new + _sigmoid(x_reset + h_reset) * h_new)
    return [update * state[0] + (1 - update) * new]


# Each takes the input's and the state's shares of the gates.
_CELLS: dict[str, Callable[[TracedArray, TracedArray, State], State]] = {
    "LSTM": _lstm,
    "GRU": _gru,
    "RNN_TANH": lambda of_input, of_state, _: [_tanh(of_input + of_state)],
    "RNN_RELU": lambda of_input, of_state, _: [emit("relu", of_input + of_state)],
}


def _step(
    mode: str, weights: TracedArray, bias: TracedArray, of_input: TracedArray, state: State
) -> State:
    return _CELLS[mode](of_input, state[0] @ weights + bias, state)


_OF_WEIGHTS = dict.fromkeys(["input_size", "hidden_size"], "The shapes of the weights repeat it.")


@op("rnn", ignoring={"seed": FOR_TRAINING, **_OF_WEIGHTS})
def rnn(
    x: TracedArray,
    initial: list[TracedArray],
    parameters: list[TracedArray],
    lengths: TracedArray | None,
    dropout_state: TracedArray | None,
    *,
    mode: str,
    num_layers: int,
    is_bidirec: bool,
    is_test: bool,
    dropout_prob: float,
) -> tuple[TracedArray, None, list[TracedArray]]:
    """`parameters` has two weights for each layer and direction, and then two biases for each."""
    if dropout_prob and not is_test:
        raise NotImplementedError("dropout in training mode is not supported: call eval() first")
    directions = 2 if is_bidirec else 1
    weights, biases = parameters[: len(parameters) // 2], parameters[len(parameters) // 2 :]
    finals = []
    for layer in range(num_layers):
        outputs = []
        for i in range(layer * directions, (layer + 1) * directions):
            step = partial(_step, mode, weights[2 * i + 1].T, biases[2 * i + 1])
            inputs, state = x @ weights[2 * i].T + biases[2 * i], [s[i] for s in initial]
            output, final = recur(step, inputs, state, lengths, backward=i % directions == 1)
            outputs.append(output)
            finals.append(final)
        x = joined(outputs, 2)
    return x, None, [stacked(each, 0) for each in zip(*finals, strict=True)]
