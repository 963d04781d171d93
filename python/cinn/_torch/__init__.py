"""The back end behind `torch.compile(model, backend="cinn")`, which an entry point names."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.exc import TorchDynamoException

from cinn._errors import CinnValueError
from cinn._model.refusals import reason_of
from cinn._torch.decompositions import decompositions
from cinn._torch.partition import with_compiled_parts
from cinn._torch.saving import forward_and_backward


def backend(
    module: Any,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, object] | None = None,
) -> Callable[..., Any]:
    """`mode` chooses among Inductor's ways of tuning, and has no effect."""
    if unknown := sorted(set(options or ()) - {"freeze"}):
        raise CinnValueError(f"torch.compile: cinn has only the option 'freeze', got {unknown}")
    warned: set[str] = set()

    def warn(name: str, reason: str) -> None:
        if name not in warned:
            warned.add(name)
            warnings.warn(f"cinn leaves {name} to PyTorch: {reason}", stacklevel=1)

    def compile_graph(graph: Any, _: object, freezes: bool = False) -> Any:
        frozen = _unchanged_members(graph) if freezes else set()
        return with_compiled_parts(graph, frozen, warn)

    compiler = aot_autograd(
        fw_compiler=compile_graph,
        inference_compiler=partial(compile_graph, freezes=bool(options and options.get("freeze"))),
        decompositions=decompositions(),
        partition_fn=forward_and_backward,
        keep_inference_input_mutations=True,  # A write is then a `copy_` in the graph.
    )
    try:
        return compiler(module, example_inputs)  # type: ignore[no-any-return]
    except (TorchDynamoException, Warning):  # The first asks Dynamo to trace again, or to skip.
        raise
    except Exception as error:
        warn("a graph", reason_of(error).partition("\n")[0])
        return module.forward  # type: ignore[no-any-return]


def _unchanged_members(module: Any) -> set[Any]:
    """The inputs that belong to a module, less those that the graph changes."""
    facts = torch._guards.TracingContext.get().fw_metadata
    inputs = module.graph.find_nodes(op="placeholder")
    changed = {*facts.mutated_inp_runtime_indices, *facts.mutated_graph_handled_indices}
    return {inputs[i] for i in facts.static_input_indices if i not in changed}
