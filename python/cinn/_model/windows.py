"""How a convolution or a pooling moves along each spatial axis."""

from collections.abc import Sequence
from typing import NamedTuple

from cinn._trace.lengths import Length, Shape, greatest, least


class Window(NamedTuple):
    size: Length
    stride: int = 1
    dilation: int = 1
    before: Length = 0  # Padding.
    after: Length = 0

    @property
    def span(self) -> Length:
        return (self.size - 1) * self.dilation + 1

    @property
    def has_plain_padding(self) -> bool:
        """As the builder's convolutions and poolings take it."""
        return all(isinstance(n, int) and n >= 0 for n in (self.before, self.after))

    def count_in(self, length: Length, rounds_up: bool = False) -> Length:
        """Rounding up adds no window that would start in the padding at the end."""
        room = self.before + length + self.after - self.span
        if not rounds_up:
            return room // self.stride + 1
        count = (room + self.stride - 1) // self.stride + 1
        if least(self.span - self.after, self.stride) == self.stride:
            return count
        return least(count, (self.before + length - 1) // self.stride + 1)

    def padded_by(self, total: Length, more_after: bool = True) -> "Window":
        less, more = total // 2, total - total // 2
        return self._replace(
            before=less if more_after else more, after=more if more_after else less
        )

    def padded_to_cover(self, length: Length, more_after: bool = True) -> "Window":
        """With the padding that is called "same": a window for each stride of the input."""
        reach = (length - 1) // self.stride * self.stride + self.span
        return self.padded_by(greatest(reach - length, 0), more_after)


def windows_of(
    sizes: Shape | Sequence[int],
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    before: Sequence[Length] | None = None,
    after: Sequence[Length] | None = None,
) -> list[Window]:
    """A list of one stands for all axes. Without `after`, both ends are padded alike."""

    def each(given: Sequence[Length] | None, least: int) -> Sequence[Length]:
        values = given or [least]
        is_low = least == 1 and any(isinstance(n, int) and n < 1 for n in values)
        if is_low or len(values) not in (1, len(sizes)):
            raise ValueError(f"expected {len(sizes)} numbers of {least} or more, got {given}")
        return list(values) * (len(sizes) // len(values))

    fields = each(strides, 1), each(dilations, 1), each(before, 0), each(after or before, 0)
    return list(map(Window._make, zip(sizes, *fields, strict=True)))
