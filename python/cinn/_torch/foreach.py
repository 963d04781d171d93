"""The `_foreach_` ops of optimisers, as one op for each tensor of their lists."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

# Each does to a list what the function of its name does to a tensor.
_SAME_NAME = """
    abs acos add asin atan ceil clamp_max clamp_min clone cos cosh div erf erfc exp expm1 floor
    frac lerp lgamma log log10 log1p log2 mul neg pow reciprocal round rsqrt sigmoid sign sin
    sinh sqrt sub tan tanh trunc
"""


def _scaled(function: Callable[..., Any], x: Any, y: Any, z: Any, value: Any = 1) -> Any:
    return function(x, y, z, value=value)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(torch, name) for name in _SAME_NAME.split()},
    "addcdiv": partial(_scaled, torch.addcdiv),
    "addcmul": partial(_scaled, torch.addcmul),
    "copy": torch.ops.aten.copy.default,
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "norm": lambda x, order=2, dtype=None: torch.linalg.vector_norm(x, order, dtype=dtype),
    "zero": torch.zeros_like,
}


def _for_each(function: Callable[..., Any], *operands: Any, **options: Any) -> list[Any]:
    count = next(len(x) for x in operands if isinstance(x, list))
    columns = (x if isinstance(x, list) else [x] * count for x in operands)
    return [function(*row, **options) for row in zip(*columns, strict=True)]


def foreach_decompositions() -> dict[Any, Callable[..., Any]]:
    """A tensor of factors, as `addcmul` takes, would have to be read, so PyTorch keeps those."""
    table: dict[Any, Callable[..., Any]] = {}
    for name, function in _FUNCTIONS.items():
        packet = getattr(torch.ops.aten, f"_foreach_{name}", None)
        for overload in packet.overloads() if packet else ():
            if not overload.endswith("out") and not (name[:4] == "addc" and overload == "Tensor"):
                table[getattr(packet, overload)] = partial(_for_each, function)
    return table
