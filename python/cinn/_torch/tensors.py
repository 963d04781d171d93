"""Tensors on their way into and out of compiled code, with their strides and without a copy."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from cinn._model.dtypes import dtype_named
from cinn._trace import Trace, TracedArray
from cinn._trace.array import Dtype
from cinn._trace.lengths import Length, Shape
from cinn._trace.operands import flattened
from cinn._trace.primitives import emit, inverse_permutation, reshaped, stretched, transposed

_UNKNOWN_SIZE = 8192


def dtype_of(dtype: Any) -> Dtype:
    return dtype_named(str(dtype).removeprefix("torch."))


def tensors_in(tree: Any) -> list[Any]:
    return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor)]


def as_argument(tensor: Any) -> Any:
    """What an executable takes. `numpy()` would keep the storage from ever being resized."""
    if tensor._is_zerotensor():  # Autograd makes these, which have no memory.
        return torch.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    return (tensor.detach() if tensor.requires_grad else tensor).resolve_neg()


def _typical(sizes: Sequence[Any]) -> list[int]:
    """Comparing symbolic sizes themselves would add guards to the graph."""
    hints = (n if isinstance(n, int) else n.node.hint for n in sizes)
    return [_UNKNOWN_SIZE if hint is None else int(hint) for hint in hints]


def strided(flat: TracedArray, shape: Shape, strides: Sequence[int]) -> TracedArray:
    """The view of a vector that starts at its first element and ends at its last."""
    for length, stride in zip(shape, strides, strict=True):
        size = length if stride else 1
        flat = emit("windows", flat, axes=[0], window=[size], stride=[1], dilation=[stride or 1])
    return stretched(reshaped(flat, flat.dims[1:]), shape)


def span_of(shape: Sequence[Length], strides: Sequence[Length]) -> Length:
    return sum(((n - 1) * stride for n, stride in zip(shape, strides, strict=True)), 1)


class Layout:
    """How the elements of a tensor lie in memory, going by the fake one of the graph."""

    def __init__(self, fake: Any) -> None:
        sizes, strides = _typical(fake.shape), _typical(fake.stride())
        self.is_fixed = all(isinstance(n, int) for n in (*fake.shape, *fake.stride()))
        has_elements = math.prod(sizes) > 0
        self._strides = tuple(strides) if self.is_fixed and has_elements else None
        self._repeated = [
            d for d, n in enumerate(sizes) if n > 1 and has_elements and not strides[d]
        ]
        long = [d for d, n in enumerate(sizes) if n > 1 and d not in self._repeated]
        by_stride = sorted(long, key=lambda d: -strides[d])
        self.has_gaps = has_elements and any(
            strides[d] != math.prod(sizes[inner] for inner in by_stride[i + 1 :])
            for i, d in enumerate(by_stride)
        )
        self.is_dense = not (self._repeated or self.has_gaps)
        self.long_axes = [d for d, n in enumerate(sizes) if n > 1]
        # Slowest first. Axes of one element stay where they are.
        self.order = [by_stride[long.index(d)] if d in long else d for d in range(len(sizes))]
        self._is_in_order = by_stride == long
        self._is_plain = self.is_dense and self._is_in_order
        self._dtype, self._device = fake.dtype, fake.device

    def in_memory_order(self, x: TracedArray) -> TracedArray:
        return transposed(x, self.order)

    def from_memory_order(self, x: TracedArray) -> TracedArray:
        return transposed(x, inverse_permutation(self.order))

    def permuted(self, tensor: Any) -> Any:
        """A view of a real tensor, with its axes in the order of memory."""
        return tensor if self._is_in_order else tensor.permute(self.order)

    # An input.

    def add_input(self, trace: Trace, name: str, dtype: Dtype, shape: Shape) -> TracedArray:
        if self.has_gaps and self._strides:
            flat = trace.input(name, dtype, [span_of(shape, self._strides)])
            return strided(flattened(flat), shape, self._strides)
        stored = [1 if d in self._repeated else shape[d] for d in self.order]
        x = trace.input(name, dtype, stored)
        return stretched(self.from_memory_order(x), shape)

    def argument(self, tensor: Any) -> Any:
        """Right for any strides, though only the expected ones spare a copy."""
        if self._is_plain:
            return as_argument(tensor)
        for d in self._repeated:
            tensor = tensor.narrow(d, 0, 1)
        if self.has_gaps and self._strides:
            if tensor.stride() != self._strides:
                tensor = tensor.new_empty_strided(tensor.shape, self._strides).copy_(tensor)
            return as_argument(tensor.as_strided([span_of(tensor.shape, self._strides)], [1]))
        return as_argument(self.permuted(tensor))

    # An output.

    def empty(self, shape: Sequence[int]) -> Any:
        """A tensor with eager mode's strides, for compiled code to fill."""
        if self._strides and not self._repeated:
            return torch.empty_strided(shape, self._strides, dtype=self._dtype, device=self._device)
        return torch.empty_permuted(shape, self.order, dtype=self._dtype, device=self._device)
