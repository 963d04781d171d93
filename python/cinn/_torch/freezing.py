"""Frozen weights: which tensors they are, and the copies of them that a model's graphs share."""

import weakref
from functools import partial
from typing import Any

import numpy as np
import torch

from cinn import _core
from cinn._torch.tensors import as_argument
from cinn._typing import Array

# By the id of the tensor. A copy lives for as long as some code reads it unpacked.
_copies = weakref.WeakValueDictionary[int, Array]()


def is_weight(node: Any, tensor: Any) -> bool:
    """A parameter, or a batch norm's statistics. Other buffers may be state, such as a cache."""
    norm = torch.ops.aten._native_batch_norm_legit_no_training.default
    is_statistic = all(user.target is norm and user.args[0] is not node for user in node.users)
    return isinstance(tensor, torch.nn.Parameter) or is_statistic


def _have_same_bits(a: Array, b: Array) -> bool:
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    bits = f"V{a.itemsize}" if a.dtype.kind == "c" else f"u{a.itemsize}"
    # In pieces, since the answers for all elements at once would add to the peak of memory.
    pairs = np.nditer([a.view(bits), b.view(bits)], ["external_loop", "buffered", "zerosize_ok"])
    return all(np.array_equal(x, y) for x, y in pairs)


def frozen_copy(tensor: Any) -> Array:
    """Its present values. They are compared, since a change through `data` leaves no other mark."""
    argument, copy = as_argument(tensor), _copies.get(id(tensor))
    read = _core.host_copy if tensor.is_cuda else partial(_core.as_array, "freeze")
    if copy is None or not _have_same_bits(copy, read(argument)):
        copy = _copies[id(tensor)] = _core.host_copy(argument)
    return copy
