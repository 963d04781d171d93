"""Runs an op in eager mode on small stand-ins, to learn its strides and its errors.

Fake tensors and decompositions only approximate both, and the kernels are their sole definition.
"""

import contextlib
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import torch
from torch._dispatch.python import no_python_dispatcher
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map

from cinn._torch.tensors import Layout, span_of, tensors_in

# With tensors of at most so many elements, a kernel takes less time than tracing its op does.
_MOST_ELEMENTS = 1 << 16
_CAPS = (64, 32, 16, 8, 4)  # What the axes of larger ones are cut to.
_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_IMPORTER = os.getpid()


class Outcome(NamedTuple):
    """It is empty if the rehearsal has shown nothing."""

    operands: Sequence[Any] = ()
    results: Sequence[Any] = ()
    error: Exception | None = None
    is_to_scale: bool = False


def rehearse(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], results: Any) -> Outcome:
    """The arguments and the results are fake."""
    fakes = tensors_in((args, kwargs, results))
    if not all(map(_is_plain, fakes)) or None in map(_hint, _numbers_in((args, kwargs), fakes)):
        return Outcome()
    cap = None
    if any(_footprint(fake) > _MOST_ELEMENTS for fake in fakes):
        cap = _cap_for(fakes)
        if cap is None or not _can_shrink(op):
            return Outcome()
    outcome = _attempt(op, args, kwargs, cap, 0)
    if outcome.error:  # Zero is always a valid index, but no divisor.
        second = _attempt(op, args, kwargs, cap, 1)
        outcome = outcome if second.error else second
    if outcome.error and cap and not _holds_at_any_size(op, outcome.error):
        return Outcome()
    return outcome


def _is_plain(fake: Any) -> bool:
    is_dense_kind = fake.layout == torch.strided and not (fake.is_nested or fake.is_quantized)
    return is_dense_kind and fake.device.type in ("cpu", "cuda")


def _numbers_in(arguments: Any, fakes: Sequence[Any]) -> list[Any]:
    sizes = [n for fake in fakes for n in (*fake.shape, *fake.stride())]
    return [n for n in (*tree_leaves(arguments), *sizes) if isinstance(n, _SYMBOLIC)]


def _hint(value: Any) -> Any:
    """A symbolic number's value in the call that is traced, or None if the data decide it."""
    return value.node.hint if isinstance(value, _SYMBOLIC) else value


def _hints(values: Sequence[Any]) -> list[int]:
    return list(map(_hint, values))


def _footprint(fake: Any) -> int:
    shape = _hints(fake.shape)
    return max(math.prod(shape), cast(int, span_of(shape, _hints(fake.stride()))))


def _cap_for(fakes: Sequence[Any]) -> int | None:
    def fits(cap: int) -> bool:
        counts = (math.prod(min(n, cap) for n in _hints(fake.shape)) for fake in fakes)
        return max(counts) <= _MOST_ELEMENTS

    return next(filter(fits, _CAPS), None)


def _can_shrink(op: Any) -> bool:
    """Inner ops trust that their operands' shapes agree, and a range's length is no argument."""
    name = op.overloadpacket.__name__
    needs_only_equal_lengths = "batch_norm" in name or "softmax" in name  # A cap keeps those.
    is_inner = (name.startswith("_") or "backward" in name) and not needs_only_equal_lengths
    has_extent = any(_is_size(a) or "Tensor" in str(a.type) for a in op._schema.arguments)
    return torch.Tag.pointwise in op.tags or (has_extent and not is_inner and "space" not in name)


def _is_size(parameter: Any) -> bool:
    return "SymInt" in str(parameter.real_type)


def _holds_at_any_size(op: Any, error: Exception) -> bool:
    """Shrinking may make shapes disagree, but it changes no dtype and no scalar."""
    is_of_dtype_or_scalar = isinstance(error, NotImplementedError) or "overflow" in str(error)
    return is_of_dtype_or_scalar or torch.Tag.pointwise in op.tags


def _attempt(
    op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], cap: int | None, element: int
) -> Outcome:
    def stand_in(parameter: Any, argument: Any) -> Any:
        def leaf(x: Any) -> Any:
            if isinstance(x, torch.Tensor):
                return _tensor_like(x, cap, element)
            return min(_hint(x), cap) if cap and x is not None and _is_size(parameter) else _hint(x)

        return tree_map(leaf, argument)

    parameters = {parameter.name: parameter for parameter in op._schema.arguments}
    with _eager_mode():
        args = list(map(stand_in, parameters.values(), args))
        kwargs = {name: stand_in(parameters[name], x) for name, x in kwargs.items()}
        try:
            results = op(*args, **kwargs)
        except Exception as error:
            return Outcome(error=error)
    return Outcome(tensors_in((args, kwargs)), tree_leaves(results), is_to_scale=cap is None)


def _tensor_like(fake: Any, cap: int | None, element: int) -> Any:
    """With a cap, it keeps the order of the axes, and whether there are gaps or repeats."""
    shape, strides = _hints(fake.shape), _hints(fake.stride())
    if cap:
        step = 2 if Layout(fake).has_gaps else 1
        for d in sorted(range(len(shape)), key=lambda d: (strides[d], shape[d])):
            shape[d] = min(shape[d], cap)
            if strides[d]:
                strides[d], step = step, step * max(shape[d], 1)
    count = 0 if 0 in shape else span_of(shape, strides)
    memory = torch.full([count], element, dtype=fake.dtype, device=fake.device)
    return memory.as_strided(shape, strides)


@contextlib.contextmanager
def _eager_mode() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for context in (_disable_current_modes(), no_python_dispatcher(), torch.no_grad()):
            stack.enter_context(context)
        if os.getpid() != _IMPORTER:  # OpenMP would wait for the threads of the child's parent.
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
