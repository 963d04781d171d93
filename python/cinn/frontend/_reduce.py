"""The reductions of `NetBuilder`."""

from typing import Any

from cinn._core import Variable
from cinn._errors import CinnTypeError
from cinn._typing import Axes
from cinn.frontend._builder import Builder


class ReduceOps(Builder):
    """An empty `dim` means every axis, and a result that would be 0-D has shape [1].

    As in CINN, `dim` may be spelled `axis`, and `keep_dim` may be spelled `keepdim`.
    """

    def reduce_sum(
        self, x: Variable, dim: Axes = (), keep_dim: bool = False, **aliases: Any
    ) -> Variable:
        return self._reduce("reduce_sum", x, dim, keep_dim, aliases)

    def reduce_prod(
        self, x: Variable, dim: Axes = (), keep_dim: bool = False, **aliases: Any
    ) -> Variable:
        return self._reduce("reduce_prod", x, dim, keep_dim, aliases)

    def reduce_max(
        self, x: Variable, dim: Axes = (), keep_dim: bool = False, **aliases: Any
    ) -> Variable:
        return self._reduce("reduce_max", x, dim, keep_dim, aliases)

    def reduce_min(
        self, x: Variable, dim: Axes = (), keep_dim: bool = False, **aliases: Any
    ) -> Variable:
        return self._reduce("reduce_min", x, dim, keep_dim, aliases)

    def reduce_all(
        self, x: Variable, dim: Axes = (), keep_dim: bool = False, **aliases: Any
    ) -> Variable:
        return self._reduce("reduce_all", x, dim, keep_dim, aliases)

    def reduce_any(
        self, x: Variable, dim: Axes = (), keep_dim: bool = False, **aliases: Any
    ) -> Variable:
        return self._reduce("reduce_any", x, dim, keep_dim, aliases)

    def argmax(self, x: Variable, axis: int, keep_dim: bool = False) -> Variable:
        """The first position of the largest element, or of a NaN, as int32."""
        return self._op("argmax", x, axis=axis, keep_dim=keep_dim, at_least_1d=True)

    def argmin(self, x: Variable, axis: int, keep_dim: bool = False) -> Variable:
        """The first position of the smallest element, or of a NaN, as int32."""
        return self._op("argmin", x, axis=axis, keep_dim=keep_dim, at_least_1d=True)

    def _reduce(
        self, op_type: str, x: Variable, dim: Axes, keep_dim: bool, aliases: dict[str, Any]
    ) -> Variable:
        if unknown := sorted(aliases.keys() - {"axis", "keepdim"}):
            raise CinnTypeError.here(
                f"{op_type}: expected the keywords dim or axis, keep_dim or keepdim, got {unknown}"
            )
        if "axis" in aliases and not (isinstance(dim, tuple | list) and not dim):
            raise CinnTypeError.here(f"{op_type}: expected dim or axis, got both")
        dim, keep_dim = aliases.get("axis", dim), aliases.get("keepdim", keep_dim)
        return self._op(op_type, x, dim=dim, keep_dim=keep_dim, at_least_1d=True)
