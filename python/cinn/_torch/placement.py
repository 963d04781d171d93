"""Decides who runs each node of a graph, and when."""

import operator
from enum import Enum, auto
from typing import Any

import torch

from cinn._model.refusals import reason_of
from cinn._torch.decompositions import draws_numbers
from cinn._torch.fidelity import REFUSAL
from cinn._torch.ops import TABLE, LeftQuietlyError, name_of
from cinn._torch.sizes import Sizes
from cinn._torch.tensors import Layout, tensors_in
from cinn._torch.tracing import NodeTracer, is_number
from cinn._trace import Trace

_EMPTIES = ("empty.memory_format", "empty_permuted", "empty_strided")


class Place(Enum):
    CINN = auto()
    PYTORCH = auto()
    # It costs nothing, so each side that needs it has its own. That gives the results their aliases
    # and strides, and lets compiled code read through a view.
    BOTH = auto()


def _tensors_of(node: Any) -> list[Any]:
    return tensors_in(node.meta.get("val"))


class Placement:
    """Stages take turns: PyTorch runs the even ones, and each odd one is one compiled part.

    A node joins the earliest stage that it can, and PyTorch's nodes keep their order.
    """

    def __init__(self, graph: Any) -> None:
        self.sizes = Sizes()
        self.places: dict[Any, Place] = {}
        self.stages: dict[Any, int] = {}
        self.reads: dict[Any, list[Any]] = {}  # What compiled code needs for a node.
        self.lacking: dict[str, str] = {}  # From an op's name to the reason.
        devices = (x.device for node in graph.nodes for x in _tensors_of(node))
        self.device = next((d for d in devices if d.type == "cuda"), torch.device("cpu"))
        self._last_of_pytorch = 0
        for node in graph.nodes:
            if node.op != "output":
                self._place(node)

    def _place(self, node: Any) -> None:
        place, reads = Place.PYTORCH, node.all_input_nodes
        if node.target is operator.getitem:
            place, self.reads[node] = self.places[node.args[0]], reads
        elif node.op == "call_function" and _tensors_of(node) and not draws_numbers(node.target):
            try:
                reads = self.reads[node] = self._reads_of(node)
            except LeftQuietlyError:
                pass
            except Exception as error:
                self.lacking.setdefault(_title_of(node), reason_of(error))
            else:
                is_free = node.target.is_view or name_of(node.target) in _EMPTIES
                place = Place.BOTH if is_free else Place.CINN
        elif node.op == "call_function" and is_number(node) and _is_pure_arithmetic(node):
            place = Place.BOTH

        stage = max((self.stages[read] for read in reads), default=0)
        if place is Place.CINN:
            stage |= 1
        elif place is Place.BOTH and is_number(node):
            stage += stage % 2  # If compiled code reads it, PyTorch has computed it.
        elif place is Place.PYTORCH:
            if _changes_an_operand(node):  # It waits for all that reads the old value.
                stage = max(self.stages.values())
            if node.op == "call_function":
                stage = self._last_of_pytorch = max(stage + stage % 2, self._last_of_pytorch)
            self.sizes.note(node)
        self.places[node], self.stages[node] = place, stage

    def _reads_of(self, node: Any) -> list[Any]:
        """Traces it alone, and raises if it cannot be compiled."""
        if node.target is torch.ops.aten.copy_.default:
            raise LeftQuietlyError("a part may take over a write to an input, once all is placed")
        if REFUSAL in node.meta or name_of(node.target) not in TABLE:
            raise NotImplementedError(node.meta.get(REFUSAL, "cinn lacks it"))
        if any("val" not in read.meta for read in node.all_input_nodes):
            raise LeftQuietlyError("nothing is known of a draw that a checkpoint repeats")
        if name_of(node.target).startswith("as_strided") and not self._lays_out(node.args[0]):
            raise LeftQuietlyError("no guard holds the offset of PyTorch's tensor in its storage")
        if not node.target.is_view and _is_returned_with_unknown_gaps(node):
            raise LeftQuietlyError("a compiled result of a dynamic shape is dense")
        operands = [x for read in node.all_input_nodes for x in _tensors_of(read) if x.dim()]
        if others := {x.device for x in (*operands, *_tensors_of(node))} - {self.device}:
            raise NotImplementedError(f"the graph is for {self.device}, not {others.pop()}")
        with Trace(node.name) as trace:
            tracer = NodeTracer(trace, self.sizes, lambda _: False)
            tracer.run(node)
        return [*tracer.inputs, *(self.sizes.sources[symbol].node for symbol in tracer.symbols)]

    def _lays_out(self, node: Any) -> bool:
        """Whether compiled code makes the tensor, or the one that it is a view of."""
        while self.places[node] is Place.BOTH and name_of(node.target) not in _EMPTIES:
            node = node.args[0]
        return self.places[node] is not Place.PYTORCH


def _is_returned_with_unknown_gaps(node: Any) -> bool:
    is_returned = any(user.op == "output" for user in node.users)
    return is_returned and any(
        x.has_gaps and not x.is_fixed for x in map(Layout, _tensors_of(node))
    )


def _changes_an_operand(node: Any) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def _is_pure_arithmetic(node: Any) -> bool:
    """And not a number that is read from a tensor's elements, or a check."""
    reads_elements = any(map(_tensors_of, node.all_input_nodes))
    return name_of(node.target).startswith("sym_") if reads_elements else not node.is_impure()


def _title_of(node: Any) -> str:
    """An op that wraps another, as for its effects, goes by that one's name."""
    wrapped = (x for x in node.args if isinstance(x, torch._ops.OpOverload))
    return str(next(wrapped, node.target))
