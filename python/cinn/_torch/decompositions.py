"""The decompositions that bring a graph down to the ops of the table."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

from cinn._torch.corrections import corrected
from cinn._torch.fidelity import faithful
from cinn._torch.foreach import foreach_decompositions
from cinn._torch.ops import TABLE, name_of, op_named
from cinn._torch.tensors import Layout
from cinn._trace.primitives import inverse_permutation

aten = torch.ops.aten

# Besides the core ones.
_FURTHER = """
    _addmm_activation _batch_norm_no_update _batch_norm_with_update_functional
    _native_batch_norm_legit _native_batch_norm_legit_functional addmv batch_norm_backward
    dist hardtanh ldexp linalg_vector_norm narrow_copy
    native_batch_norm new_empty_strided permute_copy tril_indices triu_indices unbind_copy
    upsample_bicubic2d upsample_bilinear2d upsample_trilinear3d view_copy silu_backward
"""


def draws_numbers(target: Any) -> bool:
    tags = getattr(target, "tags", ())
    return torch.Tag.nondeterministic_seeded in tags and name_of(target) not in TABLE


def _dropout(x: Any, p: float, train: bool | None) -> tuple[Any, Any]:
    """The draw does not wait for `x`, so it does not cut the graph."""
    if train is False or p in (0, 1):
        drops = p == 1 and train is not False
        return x * 0 if drops else x.clone(), torch.full_like(x, not drops, dtype=torch.bool)
    order = Layout(x).order  # Eager mode draws in the order of memory.
    blank = torch.empty([x.shape[d] for d in order], dtype=torch.bool, device=x.device)
    kept = aten.bernoulli.p(blank, 1 - p).permute(inverse_permutation(order))
    return x * kept * (1 / (1 - p)), kept


def _can_be_rehearsed(op: Any) -> bool:
    if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten":
        return False
    gives_tensors = any("Tensor" in str(result.type) for result in op._schema.returns)
    reads_data = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(op.tags)
    is_pure = not (op.is_view or op._schema.is_mutable)
    return gives_tensors and is_pure and (name_of(op) in TABLE or not reads_data)


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    further = get_decompositions([getattr(aten, name) for name in _FURTHER.split()])
    every = {**core_aten_decompositions(), **further}
    chosen = {
        op: f for op, f in every.items() if name_of(op) not in TABLE and not draws_numbers(op)
    }
    chosen = corrected(chosen)
    rehearsed = filter(_can_be_rehearsed, [*chosen, *map(op_named, TABLE)])
    chosen |= {op: faithful(op, chosen.get(op)) for op in rehearsed}
    return chosen | foreach_decompositions() | {aten.native_dropout.default: _dropout}
