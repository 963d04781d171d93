"""A case as a call of one of PyTorch's ops."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from benchmarks.op_tables.cases import Case
from benchmarks.workloads import Array


def arrays_in(results: Any) -> list[Array]:
    return [x.numpy() for x in tree_leaves(results) if x is not None]


def _tensors(arguments: Any) -> Any:
    return tree_map_only(np.ndarray, torch.from_numpy, arguments)


def _forward(name: str, *args: Any) -> Any:
    """The results that a backward op takes from its forward op."""
    return getattr(torch.ops.aten, name)(*_tensors(args))


def call_of(case: Case) -> tuple[Callable[..., Any], list[Any]]:
    """A function of the case's tensors, to which all other arguments are constants."""
    space, _, name = case.op.rpartition(".")
    op = getattr(getattr(torch.ops, space or "aten"), name)
    arguments = _tensors(case.evaluated(torch=torch, forward=_forward))
    graph, tensors = torch.fx.Graph(), []

    def placeholder(tensor: Any) -> Any:
        tensors.append(tensor)
        return graph.placeholder(f"x{len(tensors)}")

    graph.output(graph.call_function(op, *tree_map_only(torch.Tensor, placeholder, arguments)))
    return torch.fx.GraphModule({}, graph).forward, tensors


def prepare(case: Case, compiled: bool) -> Callable[[], Any]:
    function, tensors = call_of(case)
    if compiled:
        warnings.filterwarnings("error", "cinn leaves")  # PyTorch would be timed against itself.
        torch.compiler.reset()
        function = torch.compile(function, backend="cinn", fullgraph=True, dynamic=False)
    return partial(function, *tensors)
