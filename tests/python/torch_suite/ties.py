"""PyTorch leaves the order of equal elements open, so a stable order is a right answer."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten


def _sort(x, dim=-1, descending=False, *, stable=None):
    return aten.sort.stable(x, stable=True, dim=dim, descending=descending)


def _top_k(x, k, dim=-1, largest=True, is_sorted=True):
    return tuple(
        (y.narrow(dim, 0, k) if y.dim() else y).contiguous() for y in _sort(x, dim, largest)
    )


class StableOrders(TorchDispatchMode):
    """Makes eager mode give that answer."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        stable = {aten.sort.default: _sort, aten.sort.stable: _sort, aten.topk.default: _top_k}
        return stable.get(op, op)(*args, **kwargs or {})
