"""A compiled part of a graph."""

import contextlib
import threading
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from cinn import _core
from cinn._model.compiling import compile_model
from cinn._model.values import constant
from cinn._torch.placement import Place, Placement
from cinn._torch.tensors import Layout, as_argument
from cinn._torch.tracing import NodeTracer
from cinn._trace import Trace
from cinn._trace.dtypes import BOOL
from cinn._trace.lengths import Formula


class _Code(NamedTuple):
    executable: _core.Executable
    # For each of its inputs, the position of the argument and how that is passed.
    inputs: list[tuple[int, Layout | None]]
    sizes: list[tuple[int, int | None]]  # The same for each symbol: the argument, and its axis.
    watched: list[weakref.ref[Any]]  # The frozen weights. The code is dropped with any of them.

    def arrays_for(self, arguments: Sequence[Any]) -> list[Any]:
        arrays = [
            layout.argument(arguments[i]) if layout else np.array(arguments[i])
            for i, layout in self.inputs
        ]
        sizes = (arguments[i] if d is None else arguments[i].shape[d] for i, d in self.sizes)
        return arrays + [np.empty((0, size), BOOL) for size in sizes]


class Part:
    """It is compiled in its first call, and again for each other set of frozen weights."""

    def __init__(
        self,
        placement: Placement,
        nodes: Sequence[Any],
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        frozen: set[Any],
    ) -> None:
        self._placement = placement
        self._nodes = nodes
        self._positions = {node: i for i, node in enumerate(inputs)}
        self._outputs = {node: Layout(node.meta["val"]) for node in outputs}
        self._may_freeze = [(node, i) for node, i in self._positions.items() if node in frozen]
        self._frozen: dict[Any, int] | None = None
        self._codes: dict[tuple[int, ...], _Code] = {}
        self._compiling = threading.Lock()

    def __call__(self, *arguments: Any) -> list[Any]:
        code = self._code_for(arguments)
        with _on_device(self._placement.device):
            results = code.executable(*code.arrays_for(arguments))
        return list(map(Layout.tensor, self._outputs.values(), results))

    def _code_for(self, arguments: Sequence[Any]) -> _Code:
        if self._frozen is None:
            self._frozen = {n: i for n, i in self._may_freeze if _is_weight(n, arguments[i])}
        # Models of one class share a graph.
        key = tuple([id(arguments[i]) for i in self._frozen.values()])
        if key not in self._codes:
            with self._compiling:
                if key not in self._codes:
                    self._codes[key] = self._compiled(key, self._frozen, arguments)
        return self._codes[key]

    def _compiled(
        self, key: tuple[int, ...], frozen: dict[Any, int], arguments: Sequence[Any]
    ) -> _Code:
        placement = self._placement
        with Trace("part") as trace:
            tracer = NodeTracer(trace, placement.sizes, lambda n: placement.places[n] is Place.BOTH)
            for node, i in frozen.items():
                tracer.values[node] = constant(_core.host_copy(as_argument(arguments[i])))
            for node in self._nodes:
                tracer.run(node)
            outputs = [
                layout.in_memory_order(tracer.values[node]).variable
                for node, layout in self._outputs.items()
            ]
            inputs = [(self._positions[node], layout) for node, layout in tracer.inputs.items()]
            # A symbol takes its value from a whole axis of an input, if need be of an empty one.
            bound = {Formula(n) for x in trace.so_far().inputs() for n in x.shape()}
            sizes = []
            for symbol in sorted(tracer.symbols - bound, key=repr):
                trace.input(symbol.text, BOOL, [0, symbol.text])
                node, axis = placement.sizes.sources[symbol]
                sizes.append((self._positions[node], axis))
            program = trace.build()
        del tracer  # It holds the weights.
        with _on_device(placement.device):
            executable = compile_model(program, outputs, placement.device.type)
        codes = self._codes
        watched = [
            weakref.ref(arguments[i], lambda _: codes.pop(key, None)) for i in frozen.values()
        ]
        return _Code(executable, inputs, sizes, watched)


def _is_weight(node: Any, tensor: Any) -> bool:
    """A parameter, or a batch norm's statistics. Other buffers may be state, such as a cache."""
    norm = torch.ops.aten._native_batch_norm_legit_no_training.default
    is_statistic = all(user.target is norm and user.args[0] is not node for user in node.users)
    return isinstance(tensor, torch.nn.Parameter) or is_statistic


def _on_device(device: Any) -> Any:
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()
