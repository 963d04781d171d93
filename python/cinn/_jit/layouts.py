"""Arguments that are read where they lie, whatever their strides are."""

from collections.abc import Sequence
from typing import NamedTuple

from cinn._trace import Trace, TracedArray
from cinn._trace.array import Dtype, Kind, Order
from cinn._trace.dtypes import BOOL
from cinn._trace.lengths import Formula, Length, Shape
from cinn._trace.memory import Memory
from cinn._trace.orders import as_kept
from cinn._trace.primitives import emit
from cinn._trace.storage import Layout

_ANY_STRIDE = 2**62
"""In a pattern, with a sign. cpp/bindings/jit/specialization.h has the same."""


class Strided(NamedTuple):
    """The program takes the span of memory from the lowest element to the highest."""

    name: str
    shape: Shape
    strides: Sequence[int]  # In elements, as in the call that is traced.

    @property
    def is_dynamic(self) -> bool:
        return not all(isinstance(n, int) for n in self.shape)

    @property
    def pattern(self) -> list[int]:
        """The strides of the arrays that the code serves. Those of a dynamic one may grow."""
        grows = self.is_dynamic
        return [_ANY_STRIDE * (s // abs(s)) if grows and abs(s) > 1 else s for s in self.strides]

    @property
    def order(self) -> Order:
        if any(n != 1 and s == 0 for n, s in zip(self.shape, self.strides, strict=True)):
            return ()
        axes = sorted(range(len(self.shape)), key=lambda d: -abs(self.strides[d]))
        return as_kept(axes, self.shape)

    def input(self, trace: Trace, dtype: Dtype) -> TracedArray:
        steps = [self._step(d) for d in range(len(self.shape))]
        pairs = list(zip(self.shape, steps, self.strides, strict=True))
        first = sum((1 - n) * step for n, step, stride in pairs if stride < 0)
        last = first + sum((n - 1) * step for n, step, stride in pairs if stride > 0)
        span = self._symbol("span") if self.is_dynamic else last + 1
        how = {"shape": self.shape, "starts": [first], "axes": [0] * len(steps), "steps": steps}
        memory = Memory(
            block := trace.input(self.name, dtype, [span]), lambda x: emit("strided_view", x, **how)
        )
        array = TracedArray(emit("strided_view", block, **how).variable, Kind.ARRAY, Layout.UNKNOWN)
        array.storage.memory, array.order = memory, self.order
        return array

    def add_sizes(self, trace: Trace) -> None:
        """A symbol takes its value from a whole axis of an input, here an empty one."""
        if self.is_dynamic:
            sizes: list[Length] = [0]
            for d, (n, stride) in enumerate(zip(self.shape, self.pattern, strict=True)):
                sizes.append(1 if isinstance(n, int) else n)
                sizes.append(self._symbol(f"stride {d}") if abs(stride) == _ANY_STRIDE else 1)
            trace.input(f"the lengths and strides of {self.name}", BOOL, sizes)

    def _step(self, axis: int) -> Length:
        stride = self.pattern[axis]
        is_free = abs(stride) == _ANY_STRIDE
        return stride // _ANY_STRIDE * self._symbol(f"stride {axis}") if is_free else stride

    def _symbol(self, what: str) -> Formula:
        return Formula(f"the {what} of {self.name}")
