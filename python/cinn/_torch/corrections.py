"""Amends those of PyTorch's decompositions that give other values than its kernels do."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch

from cinn._torch.ops import op_named
from cinn._torch.tensors import dtype_of

Decomposition = Callable[..., Any]

_NARROW = (torch.float16, torch.bfloat16)


def _refusing_negative_indices(
    decomposition: Decomposition, x: Any, dim: int, index: Any, *rest: Any, **options: Any
) -> Any:
    """`index_put` would count them from the end."""
    length = x.shape[dim] if x.dim() else 1
    return decomposition(x, dim, index.where(index >= 0, index - length), *rest, **options)


def _rounded(value: Any, dtype: Any) -> Any:
    if dtype in _NARROW and isinstance(value, torch.Tensor):
        return value.to(dtype)
    if dtype in _NARROW and type(value) in (int, float):
        with np.errstate(over="ignore"):
            return float(np.float32(value).astype(dtype_of(dtype)))
    return value


def _rounding_factors(decomposition: Decomposition, x: Any, *rest: Any, **factors: Any) -> Any:
    return decomposition(x, *rest, **{name: _rounded(n, x.dtype) for name, n in factors.items()})


def _rounding_operands(decomposition: Decomposition, x: Any, y: Any, *rest: Any) -> Any:
    dtype = torch.result_type(x, y)
    return decomposition(*(_rounded(operand, dtype) for operand in (x, y, *rest)))


def _unless_alpha_is_zero(decomposition: Decomposition, *operands: Any, **factors: Any) -> Any:
    """Whether that hides the product's NaN depends on which kernel PyTorch chooses."""
    return NotImplemented if factors.get("alpha") == 0 else decomposition(*operands, **factors)


def _scaling_in_steps(decomposition: Decomposition, x: Any, exponent: Any) -> Any:
    """A power of 2 can overflow where its product with `x` does not. A third of it cannot."""
    if not x.is_floating_point() or exponent.is_floating_point():
        return decomposition(x, exponent)
    y, most = (x, 3000) if x.dtype == torch.float64 else (x.float(), 360)
    whole = exponent.long().clamp(-most, most)
    third = whole.div(3, rounding_mode="trunc")
    for step in (third, third, whole - 2 * third):
        y = y * step.to(y.dtype).exp2()
    return y.to(x.dtype)


def _only_for_wide_floats(decomposition: Decomposition, *operands: Any, **options: Any) -> Any:
    """PyTorch's kernel rounds a 16-bit step before it multiplies, and truncates integers' ends."""
    is_wide = options.get("dtype") in (None, torch.float32, torch.float64)
    return decomposition(*operands, **options) if is_wide else NotImplemented


def _never(decomposition: Decomposition, *operands: Any, **options: Any) -> Any:
    return NotImplemented


# From a correction to the ops that need it.
_CORRECTIONS: dict[Callable[..., Any], str] = {
    _refusing_negative_indices: "index_add index_copy",
    _rounding_factors: "addr index_add",
    _rounding_operands: """
        lerp.Tensor logaddexp logaddexp2 xlogy.Tensor xlogy.Scalar_Self xlogy.Scalar_Other
        special_xlog1py special_xlog1py.self_scalar special_xlog1py.other_scalar
    """,
    _scaling_in_steps: "ldexp.Tensor",
    _never: "resize_as",  # It would read a permuted tensor in another order.
    _only_for_wide_floats: """
        linspace linspace.Tensor_Tensor linspace.Tensor_Scalar linspace.Scalar_Tensor
    """,
    _unless_alpha_is_zero: "_addmm_activation addmv baddbmm",
}


def corrected(decompositions: Mapping[Any, Decomposition]) -> dict[Any, Decomposition]:
    amended = dict(decompositions)
    for correction, names in _CORRECTIONS.items():
        for op in map(op_named, names.split()):
            amended[op] = partial(correction, amended[op])
    return amended
