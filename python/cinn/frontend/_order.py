"""The ops of `NetBuilder` whose results depend on the order along an axis."""

from cinn._core import Variable
from cinn.frontend._builder import Builder


class OrderOps(Builder):
    """Equal elements keep their order, and NaN counts as the largest."""

    def sort(self, operand: Variable, axis: int, is_ascend: bool = True) -> Variable:
        return self._op("sort", operand, axis=axis, is_ascend=is_ascend)

    def argsort(self, operand: Variable, axis: int, is_ascend: bool = True) -> list[Variable]:
        """Gives the positions in sorted order and each element's rank, both as int32."""
        return self._append("argsort", [operand], axis=axis, is_ascend=is_ascend)

    def top_k(self, x: Variable, k: int, axis: int, largest: bool) -> list[Variable]:
        """Gives at most `k` values, the most extreme first, and their positions as int64."""
        return self._append("top_k", [x], k=k, axis=axis, largest=largest)

    def cumsum(
        self, x: Variable, axis: int = -1, exclusive: bool = False, reverse: bool = False
    ) -> Variable:
        """Running sums, in the dtype of `x`. An `exclusive` one leaves its own element out."""
        return self._op("cumsum", x, axis=axis, exclusive=exclusive, reverse=reverse)
