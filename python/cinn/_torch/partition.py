"""Rewrites a graph so that it calls compiled parts, and keeps only what PyTorch is to run."""

import operator
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch

from cinn._model.refusals import reason_of
from cinn._torch.part import NotCompiledError, Part
from cinn._torch.placement import Place, Placement
from cinn._torch.tensors import Layout
from cinn._torch.tracing import is_number


def with_compiled_parts(
    module: Any, frozen: set[Any], warn: Callable[[str, str], None]
) -> Callable[..., Any]:
    """`frozen` are the inputs to take as constants, and `warn` is told what PyTorch runs and why.

    The function takes its arguments as one list. If cinn fails, PyTorch runs the whole graph.
    """
    try:
        placement = Placement(module.graph)
        rewritten = torch.fx.GraphModule(module, _Rewriter(module.graph, placement, frozen).graph)
        forward, lacking = rewritten.forward, placement.lacking
    except Exception as error:
        forward, lacking = module.forward, {"a graph": reason_of(error)}
    for name, reason in lacking.items():
        warn(name, reason)

    def run(arguments: list[Any]) -> Any:
        nonlocal forward
        try:
            return forward(*arguments)
        except NotCompiledError as error:
            warn("a graph", str(error))
        forward = module.forward  # Inputs change only once all has compiled, so it can start again.
        return forward(*arguments)

    run._boxed_call = True  # type: ignore[attr-defined]
    return run


class _Rewriter:
    def __init__(self, original: Any, placement: Placement, frozen: set[Any]) -> None:
        self.graph = torch.fx.Graph()
        self._placement = placement
        self._frozen = frozen
        self._copies: dict[Any, Any] = {}
        self._writes: list[Any] = []
        stages = defaultdict(list)
        for node, stage in placement.stages.items():
            if placement.places[node] is not Place.BOTH:
                stages[stage].append(node)
        (output,) = original.find_nodes(op="output")
        last = max((stage for stage in stages if stage % 2), default=-1)
        self._writes = self._writes_in_place(stages.get(last + 1, []), last, output)
        stages[last + 1] = [node for node in stages[last + 1] if node not in self._writes]
        inputs = {stage: self._inputs_of(nodes) for stage, nodes in stages.items() if stage % 2}
        in_pytorch = [node for stage in stages for node in inputs.get(stage, stages[stage])]
        self._handed_on = self._needed_for([*in_pytorch, output])
        for stage in sorted(stages):
            if stage in inputs:
                self._add_part(stages[stage], inputs[stage], self._writes if stage == last else [])
            else:
                for node in stages[stage]:
                    self._copy(node)
        self._copy(output)

    def _writes_in_place(self, following: list[Any], last: int, output: Any) -> list[Any]:
        """The `copy_`s to inputs that the last part can make itself, as it computes their values.

        Nothing that PyTorch does after that part may need the old elements.
        """
        placement = self._placement

        def fits(node: Any) -> bool:
            if node.target is not torch.ops.aten.copy_.default or node.args[0].op != "placeholder":
                return False
            value = node.args[1]
            old, new = node.args[0].meta["val"], value.meta["val"]
            is_made = placement.places[value] is Place.CINN and placement.stages[value] == last
            is_plain = old.device == new.device and Layout(old).is_dense and not old.is_neg()
            # Comparing symbolic lengths themselves would add guards to the graph.
            is_alike = old.dtype == new.dtype and str(old.shape) == str(new.shape)
            return is_made and is_plain and is_alike

        writes = set(filter(fits, following))
        others = [node for node in (*following, *output.all_input_nodes) if node not in writes]
        needed = self._needed_for(others)
        return [node for node in following if node in writes and node.args[0] not in needed]

    def _inputs_of(self, part: list[Any]) -> list[Any]:
        """What its nodes read from outside it, through any views."""
        placement = self._placement
        inputs: list[Any] = []
        seen, pending = set(part), list(part)
        while pending:
            for read in placement.reads[pending.pop()]:
                if read not in seen:
                    seen.add(read)
                    is_view = placement.places[read] is Place.BOTH and not is_number(read)
                    (pending if is_view else inputs).append(read)
        return inputs

    def _needed_for(self, nodes: list[Any]) -> set[Any]:
        """All that PyTorch must have if it is to have these."""
        needed, pending = set(nodes), list(nodes)
        while pending:
            node = pending.pop()
            if self._placement.places.get(node) is not Place.CINN and node not in self._writes:
                pending += (read for read in node.all_input_nodes if read not in needed)
                needed.update(node.all_input_nodes)
        return needed

    def _copy(self, node: Any) -> Any:
        if node not in self._copies:
            self._copies[node] = self.graph.node_copy(node, self._copy)
        return self._copies[node]

    def _add_part(self, nodes: list[Any], inputs: list[Any], writes: list[Any]) -> None:
        outputs = [node for node in nodes if node in self._handed_on]
        changes = {write.args[0]: write.args[1] for write in writes}
        inputs = list(dict.fromkeys([*inputs, *changes]))
        part = Part(self._placement, nodes, inputs, outputs, changes, self._frozen)

        def compiled_part(*arguments: Any) -> list[Any]:
            return part(*arguments)

        call = self.graph.call_function(compiled_part, tuple(map(self._copy, inputs)))
        for i, node in enumerate(outputs):
            self._copies[node] = self.graph.call_function(operator.getitem, (call, i))
        for write in writes:
            self._copies[write] = self._copy(write.args[0])
