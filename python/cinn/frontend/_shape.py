"""The ops of `NetBuilder` that move elements."""

from collections.abc import Sequence

from cinn._core import Variable
from cinn._errors import CinnValueError
from cinn._typing import Axes, Number, ShapeLike
from cinn.frontend._builder import Builder


class ShapeOps(Builder):
    """A negative axis counts from the end."""

    def reshape(self, x: Variable, shape: ShapeLike) -> Variable:
        """A 0 in `shape` copies the length that `x` has there, and one -1 is inferred."""
        return self._op("reshape", x, shape=shape)

    def transpose(self, x: Variable, axis: Sequence[int]) -> Variable:
        """Axis i of the result is axis `axis[i]` of `x`."""
        return self._op("transpose", x, axis=axis)

    def squeeze(self, a: Variable, axes: Axes = ()) -> Variable:
        """Drops these axes of length 1, or all such. A result that would be 0-D has shape [1]."""
        return self._op("squeeze", a, axes=axes, at_least_1d=True)

    def expand_dims(self, x: Variable, axes: Axes) -> Variable:
        """Adds axes of length 1 at these positions of the result."""
        return self._op("expand_dims", x, axes=axes)

    def broadcast_to(
        self, x: Variable, out_shape: ShapeLike, broadcast_axes: Axes = ()
    ) -> Variable:
        """Axis i of `x` becomes axis `broadcast_axes[i]` of the result.

        Without them, shapes align at the right, but a 1-D `x` takes the first axis of its length.
        """
        return self._op("broadcast_to", x, out_shape=out_shape, broadcast_axes=broadcast_axes)

    def concat(self, xs: Sequence[Variable], axis: int = 0) -> Variable:
        return self._append("concat", xs, axis=axis)[0]

    def split(
        self, x: Variable, num_or_sections: int | Sequence[int], axis: int = 0
    ) -> list[Variable]:
        """`[n]` means n equal parts. A longer list gives their lengths, of which one may be -1."""
        return self._append("split", [x], num_or_sections=num_or_sections, axis=axis)

    def reverse(self, x: Variable, axis: Axes) -> Variable:
        """As in CINN, an axis that is named twice is reversed twice."""
        return self._op("reverse", x, axis=axis)

    flip = reverse

    def repeat(self, x: Variable, repeats: int, axis: int) -> Variable:
        """Repeats each element along `axis`."""
        return self._op("repeat", x, repeats=repeats, axis=axis)

    def meshgrid(self, xs: Sequence[Variable]) -> list[Variable]:
        """A grid for each 1-D operand, with 'ij' indexing."""
        return self._append("meshgrid", xs)

    def tile(self, x: Variable, repeats: Sequence[int]) -> Variable:
        """`np.tile`: whole copies of `x`, side by side."""
        return self._op("tile", x, repeats=repeats)

    def pad(
        self,
        x: Variable,
        paddings: Sequence[Sequence[int]],
        value: Number = 0,
        mode: str = "constant",
    ) -> Variable:
        """`np.pad`, with a (before, after) for each axis. A negative amount cuts.

        The modes are "constant", "edge", "reflect" and "wrap".
        """
        try:
            before, after = [first for first, _ in paddings], [last for _, last in paddings]
        except (TypeError, ValueError):
            raise CinnValueError.here(
                f"pad: expected a (before, after) for each axis, got {paddings!r}"
            ) from None
        return self._op("pad", x, before=before, after=after, value=value, mode=mode)
