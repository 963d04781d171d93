"""RNN, GRU and LSTM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from cinn._model import activations
from cinn._model.dtypes import in_float32
from cinn._model.indexing import pieces
from cinn._model.recurrent import State, checked_lengths, recur
from cinn._trace import TracedArray
from cinn._trace.functions.joining import split
from cinn._trace.functions.products import matmul
from cinn._trace.primitives import conformed, emit, filled, masked, stacked, stretched
from cinn.onnx._ops.table import expect_one_of, op

_Activation: TypeAlias = Callable[[TracedArray], TracedArray]
Product: TypeAlias = Callable[[TracedArray], TracedArray]
"""From an input or a state to its share of the gates."""

# Each function, and the defaults for the alpha and the beta that it takes.
_ACTIVATIONS: dict[str, tuple[Callable[..., TracedArray], list[float]]] = {
    "relu": (partial(emit, "relu"), []),
    "tanh": (partial(emit, "tanh"), []),
    "sigmoid": (partial(emit, "sigmoid"), []),
    "softsign": (activations.softsign, []),
    "softplus": (activations.softplus, []),
    "elu": (activations.elu, [1.0]),
    "leakyrelu": (activations.leaky_relu, [0.01]),
    "thresholdedrelu": (lambda x, alpha: masked(x, x > alpha, 0), [1.0]),
    "hardsigmoid": (activations.hard_sigmoid, [0.2, 0.5]),
    "affine": (lambda x, alpha, beta: x * alpha + beta, [1.0, 0.0]),
    "scaledtanh": (lambda x, alpha, beta: emit("tanh", x * beta) * alpha, [1.0, 1.0]),
}


def _activations(
    names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]
) -> list[_Activation]:
    """Only those that take an alpha or a beta use one up."""
    supplies = iter(alphas), iter(betas)

    def made(name: str) -> _Activation:
        expect_one_of("an activation", name.lower(), *_ACTIVATIONS)
        function, defaults = _ACTIVATIONS[name.lower()]
        parameters = list(map(next, supplies, defaults))
        return lambda x: function(x, *parameters)

    return list(map(made, names))


@dataclass(frozen=True)
class _Direction:
    """A step takes its input's share of the gates, which one product gives for all steps."""

    functions: Sequence[_Activation]
    clip: float | None
    product: Product
    weights: TracedArray  # [hidden, gates * hidden]
    bias: TracedArray
    peepholes: TracedArray | None = None

    def activate(self, which: int, x: TracedArray) -> TracedArray:
        bounded = x if self.clip is None else activations.clamped(x, -self.clip, self.clip)
        return self.functions[which](bounded)

    def gates(self, x: TracedArray) -> list[TracedArray]:
        return split(x, x.shape[-1] // self.weights.shape[0], -1)

    def share_of(self, h: TracedArray) -> TracedArray:
        return self.product(h) + self.bias


def _rnn_step(cell: _Direction, x: TracedArray, state: State) -> State:
    return [cell.activate(0, x + cell.share_of(state[0]))]


def _gru_step(
    cell: _Direction, x: TracedArray, state: State, linear_before_reset: int = 0
) -> State:
    (h,) = state
    x_update, x_reset, x_new = cell.gates(x)
    h_update, h_reset, h_new = cell.gates(cell.share_of(h))
    update, reset = cell.activate(0, x_update + h_update), cell.activate(0, x_reset + h_reset)
    if linear_before_reset:
        h_new = reset * h_new
    else:
        h_new = (reset * h) @ cell.gates(cell.weights)[2] + cell.gates(cell.bias)[2]
    return [(1 - update) * cell.activate(1, x_new + h_new) + update * h]


def _lstm_step(cell: _Direction, x: TracedArray, state: State, input_forget: int = 0) -> State:
    h, c = state

    def gate(total: TracedArray, peephole: int, memory: TracedArray) -> TracedArray:
        if cell.peepholes is not None:
            total = total + cell.gates(cell.peepholes)[peephole] * memory
        return cell.activate(0, total)

    admitted, shown, kept, new = cell.gates(x + cell.share_of(h))
    admit = gate(admitted, 0, c)
    c = (1 - admit if input_forget else gate(kept, 2, c)) * c + admit * cell.activate(1, new)
    return [gate(shown, 1, c) * cell.functions[2](c), c]


def _float_products(w: TracedArray, r: TracedArray, d: int) -> tuple[Product, Product]:
    from_input, from_state = w[d].T, r[d].T
    return lambda x: matmul(x, from_input), lambda h: matmul(h, from_state)


def _enter(
    name: str, step: Callable[..., State], states: int, usual: list[str]
) -> Callable[..., Sequence[TracedArray]]:
    @op(name)
    @in_float32
    def layer(
        x: TracedArray,
        w: TracedArray,
        r: TracedArray,
        bias: TracedArray | None = None,
        lengths: TracedArray | None = None,
        initial_h: TracedArray | None = None,
        initial_c: TracedArray | None = None,
        peepholes: TracedArray | None = None,
        *,
        activation_alpha: Sequence[float] = (),
        activation_beta: Sequence[float] = (),
        activations: Sequence[str] = (),
        clip: float | None = None,
        direction: str = "forward",
        hidden_size: int | None = None,
        layout: int = 0,
        products: Callable[[int], tuple[Product, Product]] | None = None,
        **own: Any,
    ) -> list[TracedArray]:
        """`products` gives what stands for a direction's products with `w` and `r`."""
        expect_one_of("direction", direction, "forward", "reverse", "bidirectional")
        count = 2 if direction == "bidirectional" else 1
        r = conformed(r, (count, r.dims[1], r.dims[2] if hidden_size is None else hidden_size))
        # The schema of RNN has a default for two directions, which exporters also write for one.
        if len(activations) not in (0, len(usual) * count, len(usual) * 2):
            raise ValueError(f"expected {len(usual) * count} activations, got {activations}")
        functions = _activations(activations or usual * count, activation_alpha, activation_beta)

        def batch_second(y: TracedArray) -> TracedArray:
            return y.swapaxes(0, 1) if layout else y

        x = batch_second(x)
        lengths = None if lengths is None else checked_lengths(lengths, x.dims[0])
        zeros = filled(0, x.dtype, (count, x.dims[1], r.dims[2]))
        initial = [zeros if s is None else batch_second(s) for s in (initial_h, initial_c)][:states]
        bias = filled(0, x.dtype, (count, 2 * r.dims[1])) if bias is None else bias
        outputs, finals = [], []
        for d in range(count):
            x_bias, h_bias = pieces(bias[d], 0, [r.dims[1]] * 2)
            weights = [r[d].T, h_bias] + ([] if peepholes is None else [peepholes[d]])
            state = [stretched(s[d], zeros.dims[1:]) for s in initial]
            backward = d == 1 or direction == "reverse"
            of_input, of_state = products(d) if products else _float_products(w, r, d)
            cell = _Direction(functions[d * len(usual) :], clip, of_state, *weights)
            shares = of_input(x) + x_bias
            output, final = recur(partial(step, cell, **own), shares, state, lengths, backward)
            outputs.append(output)
            finals.append(final)
        y = stacked(outputs, 1)
        last = (batch_second(stacked(each, 0)) for each in zip(*finals, strict=True))
        return [y.transpose(2, 0, 1, 3) if layout else y, *last]

    return layer


_enter("RNN", _rnn_step, 1, ["Tanh"])
_enter("GRU", _gru_step, 1, ["Sigmoid", "Tanh"])
lstm = _enter("LSTM", _lstm_step, 2, ["Sigmoid", "Tanh", "Tanh"])
