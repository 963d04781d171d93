"""Gives each op of a traced function the strides and the errors that it has in eager mode."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils._pytree import tree_flatten, tree_unflatten

from cinn._torch.rehearsal import Outcome, rehearse
from cinn._torch.tensors import Layout, tensors_in

REFUSAL = "cinn_refusal"
"""The key in a node's `meta` for why PyTorch must run it."""


class _Tracing(threading.local):
    is_inside = False  # Of an op that the user's function called.
    keeps_next = False


_tracing = _Tracing()


def faithful(op: Any, decomposition: Callable[..., Any] | None) -> Callable[..., Any]:
    """What to enter for `op` among the decompositions. Without one, the op stays in the graph."""

    def kept(*args: Any, **kwargs: Any) -> Any:
        _tracing.keeps_next = True  # The call comes back to `traced`, which declines it.
        try:
            return op(*args, **kwargs)
        finally:
            _tracing.keeps_next = False

    def refused(reason: str, args: Any, kwargs: Any) -> Any:
        results = kept(*args, **kwargs)
        nodes = reversed(get_proxy_mode().tracer.graph.nodes)
        if node := next((node for node in nodes if node.target is op), None):
            node.meta[REFUSAL] = reason.partition("\n")[0]
        return results

    def outermost(*args: Any, **kwargs: Any) -> Any:
        try:
            results = (decomposition or kept)(*args, **kwargs)
        except Exception as error:
            return refused(f"tracing it failed: {error}", args, kwargs)
        if results is NotImplemented:
            return results
        outcome = rehearse(op, args, kwargs, results)
        if outcome.error:
            return refused(f"eager mode raises: {outcome.error}", args, kwargs)
        return _laid_out_as_in(outcome, results, tensors_in((args, kwargs)))

    def traced(*args: Any, **kwargs: Any) -> Any:
        if _tracing.keeps_next:
            _tracing.keeps_next = False
            return NotImplemented
        if _tracing.is_inside:
            return decomposition(*args, **kwargs) if decomposition else NotImplemented
        _tracing.is_inside = True
        try:
            return outermost(*args, **kwargs)
        finally:
            _tracing.is_inside = False

    return traced


def _laid_out_as_in(outcome: Outcome, results: Any, operands: Sequence[Any]) -> Any:
    fakes, structure = tree_flatten(results)
    if len(fakes) != len(outcome.results):
        return results
    for i, (fake, real) in enumerate(zip(fakes, outcome.results, strict=True)):
        if _are_alike(fake, real):
            is_shared = _is_among(fake, operands) and not _is_among(real, outcome.operands)
            fakes[i] = _laid_out_like(real, fake, outcome.is_to_scale, must_copy=is_shared)
    return tree_unflatten(fakes, structure)


def _are_alike(fake: Any, real: Any) -> bool:
    """Whether the real tensor's strides say anything about the fake one's."""
    if not (isinstance(fake, torch.Tensor) and isinstance(real, torch.Tensor) and real.numel()):
        return False
    theirs = Layout(real)
    return theirs.is_dense and theirs.long_axes == Layout(fake).long_axes


def _is_among(tensor: Any, others: Sequence[Any]) -> bool:
    return any(torch._C._is_alias_of(tensor, other) for other in others)


def _laid_out_like(real: Any, fake: Any, is_to_scale: bool, must_copy: bool) -> Any:
    """The copy costs nothing: compiled code reads through it, or writes its result that way."""
    ours, order = Layout(fake), Layout(real).order
    options = {"dtype": fake.dtype, "device": fake.device}
    if is_to_scale and ours.is_fixed and fake.shape == real.shape:
        # The strides of axes of one element matter too: they make an image channels-last.
        if fake.stride() == real.stride() and not must_copy:
            return fake
        blank = torch.empty_strided(fake.shape, real.stride(), **options)
    elif ours.is_dense and ours.order == order and not must_copy:
        return fake
    else:
        blank = torch.empty_permuted(fake.shape, order, **options)
    return torch.ops.aten.copy(blank, fake)
