"""A compiled part of a graph."""

import contextlib
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from cinn import _core
from cinn._errors import CinnIndexError
from cinn._locks import Lock
from cinn._model.compiling import compile_model
from cinn._model.refusals import reason_of
from cinn._model.values import constant
from cinn._torch.freezing import frozen_copy, is_weight
from cinn._torch.placement import Place, Placement
from cinn._torch.sizes import evaluator
from cinn._torch.tensors import Layout
from cinn._torch.tracing import NodeTracer
from cinn._trace import Trace, TracedArray
from cinn._trace.dtypes import BOOL
from cinn._trace.primitives import conformed, emit


class NotCompiledError(Exception):
    """A part cannot be compiled, although each of its nodes could be traced."""


class BadIndexError(CinnIndexError, RuntimeError):
    """PyTorch raises IndexError for a bad index in some ops, and RuntimeError in others."""


class _Code(NamedTuple):
    run: Callable[[tuple[Any, ...], tuple[Any, ...]], object]  # On the inputs and the results.
    # For each of its inputs, the position of the argument and how that is passed.
    inputs: Sequence[tuple[int, Callable[[Any], Any]]]
    changed: list[int]  # The inputs that are results too, after the new ones.
    sizes: list[tuple[int, int | None]]  # For each symbol, the argument and its axis.
    unbound: list[int]  # The symbols that are the length of no input's axis.
    shapes: Callable[..., Any]  # Those of the results, from the symbols.
    watched: list[weakref.ref[Any]]  # The frozen weights. The code is dropped with any of them.


class Part:
    """It is compiled in its first call, and again for each other set of frozen weights.

    `changes` has the new value of each input that it writes to.
    """

    def __init__(
        self,
        placement: Placement,
        nodes: Sequence[Any],
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        changes: Mapping[Any, Any],
        frozen: set[Any],
    ) -> None:
        self._placement = placement
        self._nodes = nodes
        self._positions = {node: i for i, node in enumerate(inputs)}
        self._outputs = {node: Layout(node.meta["val"]) for node in outputs}
        self._targets: dict[Any, list[Any]] = {}
        for target, value in changes.items():
            self._targets.setdefault(value, []).append(target)
        self._may_freeze = [(node, i) for node, i in self._positions.items() if node in frozen]
        self._frozen: dict[Any, int] | None = None
        self._codes: dict[tuple[int, ...], _Code] = {}
        self._compiling = Lock()

    def __call__(self, *arguments: Any) -> list[Any]:
        code = self._code_for(arguments)
        arrays = [passed(arguments[i]) for i, passed in code.inputs]
        sizes = [arguments[i] if d is None else arguments[i].shape[d] for i, d in code.sizes]
        for symbol in code.unbound:
            arrays.append(np.empty((0, sizes[symbol]), BOOL))
        # PyTorch can resize only its own memory, and track only that on other streams.
        layouts = self._outputs.values()
        results = list(map(Layout.empty, layouts, code.shapes(*sizes)))
        out = (*map(Layout.permuted, layouts, results), *map(arrays.__getitem__, code.changed))
        try:
            code.run(tuple(arrays), out)
        except CinnIndexError as error:
            raise BadIndexError(*error.args) from None
        return results

    def _code_for(self, arguments: Sequence[Any]) -> _Code:
        if self._frozen is None:
            self._frozen = {n: i for n, i in self._may_freeze if is_weight(n, arguments[i])}
        # Models of one class share a graph.
        key = tuple([id(arguments[i]) for i in self._frozen.values()])
        if key not in self._codes:
            with self._compiling:
                if key not in self._codes:
                    try:
                        self._codes[key] = self._compiled(key, self._frozen, arguments)
                    except Exception as error:
                        raise NotCompiledError(reason_of(error)) from error
        return self._codes[key]

    def _compiled(
        self, key: tuple[int, ...], frozen: dict[Any, int], arguments: Sequence[Any]
    ) -> _Code:
        placement = self._placement
        with Trace("part") as trace:
            tracer = NodeTracer(trace, placement.sizes, lambda n: placement.places[n] is Place.BOTH)
            for node, i in frozen.items():
                tracer.values[node] = constant(frozen_copy(arguments[i]))
            written = {}
            for node in self._nodes:
                tracer.run(node)
                for target in self._targets.get(node, ()):
                    written[target] = _write(tracer, target, node)
            outputs = [
                layout.in_memory_order(tracer.values[node]).variable
                for node, layout in self._outputs.items()
            ]
            outputs += [x.variable for x in written.values()]
            changed = list(map(list(tracer.inputs).index, written))
            shapes = [tracer.values[node].dims for node in self._outputs]
            inputs = [
                (self._positions[node], layout.argument if layout else np.array)
                for node, layout in tracer.inputs.items()
            ]
            # A symbol takes its value from a whole axis of an input, if need be of an empty one.
            bound = {n for x in trace.so_far().inputs() for n in x.shape()}
            symbols = sorted(tracer.symbols, key=repr)
            unbound = [i for i, symbol in enumerate(symbols) if symbol not in bound]
            for i in unbound:
                trace.input(repr(symbols[i]), BOOL, [0, symbols[i]])
            program = trace.build()
        del tracer  # It holds the weights.
        with _on_device(placement.device):
            executable = compile_model(program, outputs, placement.device.type)
        codes = self._codes
        watched = [
            weakref.ref(arguments[i], lambda _: codes.pop(key, None)) for i in frozen.values()
        ]
        sources = map(placement.sizes.sources.__getitem__, symbols)
        sizes = [(self._positions[node], axis) for node, axis in sources]
        run = _runner(executable, placement.device)
        return _Code(run, inputs, changed, sizes, unbound, evaluator(symbols, shapes), watched)


def _write(tracer: NodeTracer, target: Any, value: Any) -> TracedArray:
    """An update of the input, which is made in place since the call passes one array for both.

    Later ops read the value from the input, so it needs no memory of its own.
    """
    layout, old = Layout(target.meta["val"]), tracer.read(target)
    old, new = map(layout.in_memory_order, (old, conformed(tracer.values[value], old.dims)))
    whole = {"starts": [0] * old.ndim, "axes": list(range(old.ndim)), "steps": [1] * old.ndim}
    updated = emit("update", old, new, **whole)
    tracer.values[value] = layout.from_memory_order(updated)
    return updated


def _runner(executable: _core.Executable, device: Any) -> Callable[..., object]:
    if device.type == "cuda":  # PyTorch's own kernels do not wait to report a bad index either.
        return partial(_core.call_reporting_late, executable)
    return lambda arrays, out: executable(*arrays, out=out)


def _on_device(device: Any) -> Any:
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()
