"""`cinn.vmap`."""

import copy
from collections.abc import Callable
from typing import Any

from cinn._jit.function import JittedFunction
from cinn._locks import importing
from cinn._transforms.transformed import transformed


def vmap(fn: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0) -> JittedFunction[..., Any]:
    """A function that calls `fn` on each example along an axis, and stacks the results.

    It is compiled as by `cinn.jit`, and is inlined in a jitted function that calls it. Branches and
    loops may differ by example. Prints, draws and changes to what the examples share are refused.

    Args:
        fn: A function of NumPy arrays. Arguments and results may be nested in containers.
        in_axes: The axis of the examples, or None for what they share. A tuple has one for each
            positional argument, and each of those may be a container like its argument. Arguments
            that are passed by keyword are mapped along axis 0.
        out_axes: Where the examples' axis goes in the results, in the same way. None is for a
            result that depends on no example.
    """
    with importing():
        from cinn._transforms.mapping import call_mapped

    axes = [copy.deepcopy(x) if type(x) in (list, dict) else x for x in (in_axes, out_axes)]
    return transformed("vmap", call_mapped, fn, *axes, keeps_axes=False)  # type: ignore[no-any-return]
