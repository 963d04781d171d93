"""Runs cases in eager mode or through a back end, and keeps all that a user could observe."""

from typing import NamedTuple

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from torch_suite.cases import SEED


class Run(NamedTuple):
    """Of one case."""

    results: list = ()
    inputs: list = ()  # As the call left them.
    gradients: list = ()
    error: Exception | None = None


def is_plain(x):
    return isinstance(x, torch.Tensor) and x.layout == torch.strided and not x.is_nested


def copy_of(x):
    """With the same strides and offset, in a storage of its own."""
    if is_plain(x) and not (x.is_conj() or x.is_neg()):
        storage = x.untyped_storage().clone()
        copy = x.new_empty(0).set_(storage, x.storage_offset(), x.shape, x.stride())
    else:
        copy = x.detach().clone()
    return copy.requires_grad_(x.requires_grad)


def permuted(x):
    """The same values with the second axis innermost, as in a channels-last image."""
    if not is_plain(x) or x.dim() < 2:
        return x
    axis = 1 if x.dim() > 2 else 0
    return (
        x.detach().movedim(axis, -1).contiguous().movedim(-1, axis).requires_grad_(x.requires_grad)
    )


def is_alias(y, tensors):
    return is_plain(y) and any(is_plain(x) and torch._C._is_alias_of(x, y) for x in tensors)


def through(backend, dynamic):
    """Like `torch.compile`, but without Dynamo, which would take most of the time."""

    def compile_for(function, tensors):
        graph = torch.fx.Graph()
        inputs = tuple(graph.placeholder(f"x{i}") for i in range(len(tensors)))
        graph.output(graph.call_function(function, inputs))
        module = torch.fx.GraphModule({}, graph)
        mode = FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)
        context = torch._guards.TracingContext(mode)
        with torch._guards.tracing(context), enable_python_dispatcher():
            fakes = [mode.from_tensor(x, static_shapes=not dynamic) for x in tensors]
            return backend(module, fakes)

    return compile_for


def through_dynamo(backend, dynamic):
    """For code that needs a graph break, such as a branch on a tensor's value."""

    def compile_for(function, tensors):
        torch.compiler.reset()
        return torch.compile(function, backend=backend, dynamic=dynamic)

    return compile_for


def _gradients(results, inputs):
    varying = [y for y in results if isinstance(y, torch.Tensor) and y.requires_grad]
    leaves = [x for x in inputs if x.requires_grad]
    if not (varying and leaves):
        return []
    weights = [(torch.arange(y.numel()) * 5 % 13 / 8 - 0.625).view(y.shape) for y in varying]
    weights = [w.to(y.dtype) for w, y in zip(weights, varying, strict=True)]
    return torch.autograd.grad(varying, leaves, weights, materialize_grads=True)


def run(cases, compile_for=None):
    """A run for each case. They share one graph, so an error is that of them all."""
    inputs = [list(map(copy_of, case.tensors)) for case in cases]
    flat, counts = [x for own in inputs for x in own], []

    def all_cases(*tensors):
        results, start = [], 0
        counts.clear()
        for case in cases:
            own = case.function(*tensors[start : start + len(case.tensors)])
            start += len(case.tensors)
            counts.append(len(own))
            results += own
        return tuple(results)

    try:
        function = compile_for(all_cases, flat) if compile_for else all_cases
        torch.default_generator.manual_seed(SEED)
        every = function(*flat)
        results, gradients = iter(every), iter(_gradients(every, flat))
    except Exception as error:
        return [Run(error=error)] * len(cases)
    return [
        Run(
            [next(results) for _ in range(count)],
            own,
            [next(gradients, None) for x in own if x.requires_grad],
        )
        for count, own in zip(counts, inputs, strict=True)
    ]
