"""The ops of `NetBuilder` that pick or replace elements."""

from collections.abc import Sequence

from cinn._core import Variable
from cinn._typing import Axes, DtypeLike, ShapeLike
from cinn.frontend._builder import Builder


class IndexingOps(Builder):
    """A negative index counts from the end. One that is out of range makes the call raise."""

    def slice(
        self,
        x: Variable,
        axes: Axes,
        starts: ShapeLike,
        ends: ShapeLike,
        infer_flags: Sequence[int] = (),
        strides: Sequence[int] = (),
        decrease_axis: Axes = (),
    ) -> Variable:
        """Python's slicing along `axes`, or along the first axes if that is empty.

        `decrease_axis` drops axes of length 1. `infer_flags` has no effect.
        """
        return self._op(
            "slice",
            x,
            axes=axes,
            starts=starts,
            ends=ends,
            strides=strides,
            decrease_axis=decrease_axis,
            at_least_1d=True,
        )

    def gather(self, x: Variable, index: Variable, axis: int = 0) -> Variable:
        """`np.take` for a 1-D `index`, and `np.take_along_axis` for one of the rank of `x`."""
        return self._op("gather", x, index, axis=axis)

    def slice_assign(
        self,
        x: Variable,
        assign: Variable,
        axes: Axes,
        starts: ShapeLike,
        ends: ShapeLike,
        strides: Sequence[int] = (),
    ) -> Variable:
        """A copy of `x` in which `assign` replaces that slice, to whose shape it stretches."""
        return self._op(
            "slice_assign", x, assign, axes=axes, starts=starts, ends=ends, strides=strides
        )

    def gather_nd(self, x: Variable, index: Variable) -> Variable:
        """The last axis of `index` holds leading coordinates of `x`."""
        return self._op("gather_nd", x, index)

    def scatter_assign(
        self, x: Variable, updates: Variable, index: Variable, axis: int = 0
    ) -> Variable:
        """A copy of `x` whose slice `index[i]` is slice i of `updates`. The last duplicate wins."""
        return self._op("scatter_assign", x, updates, index, axis=axis)

    def scatter_add(
        self, x: Variable, updates: Variable, index: Variable, axis: int = 0
    ) -> Variable:
        """A copy of `x` with slice i of `updates` added to its slice `index[i]`, in order."""
        return self._op("scatter_add", x, updates, index, axis=axis)

    def lookup_table(self, table: Variable, ids: Variable, padding_idx: int) -> Variable:
        """Rows of `table` replace the last axis of `ids`. Those for `padding_idx` are zero.

        The last axis has length 1. A `padding_idx` of -1 means that there is none.
        """
        return self._op("lookup_table", table, ids, padding_idx=padding_idx)

    def one_hot(
        self,
        indices: Variable,
        on_value: Variable,
        off_value: Variable,
        depth: int,
        axis: int = -1,
        dtype: DtypeLike = "float32",
    ) -> Variable:
        """Adds an axis of length `depth`, which has `on_value` at the index.

        As in CINN, an index that is negative or too large gives `off_value` throughout.
        """
        return self._op(
            "one_hot", indices, on_value, off_value, depth=depth, axis=axis, dtype=dtype
        )
