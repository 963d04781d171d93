"""The builder's `compute`."""

import inspect
from collections.abc import Callable, Sequence

from cinn._core import Var, Variable
from cinn._errors import CinnTypeError, unexpected
from cinn.frontend._builder import Builder
from cinn.frontend._control_flow import Position


def _call(fn: Callable[..., object], indices: list[Var]) -> object:
    try:
        inspect.signature(fn).bind(*indices)
    except TypeError as error:
        raise CinnTypeError.here(
            f"compute: expected a function that takes an index for each of {len(indices)} axes: "
            f"{error}"
        ) from None
    except ValueError:
        pass  # A native function may have no signature.
    return fn(*indices)


class ComputeOps(Builder):
    """An op of your own. [The guide](guide.md#ops-from-expressions) has the rules."""

    def compute(self, shape: Sequence[Position], fn: Callable[..., object]) -> Variable:
        """A tensor whose element at `i, j, ...` is the `cinn.ir` expression `fn(i, j, ...)`.

        `fn` is called once, and reads other variables as `x[i, j]`.
        """
        if not callable(fn):
            raise unexpected("compute", "a function", fn)
        return self._native.compute(shape, lambda indices: _call(fn, indices))
