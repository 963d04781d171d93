"""ONNX's int4 and uint4. They are no dtypes of a program, which sees bytes and their nibbles."""

import math

import numpy as np

from cinn._model.indexing import corner
from cinn._model.values import constant
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT32, is_float
from cinn._trace.functions.views import moveaxis
from cinn._trace.lengths import Shape, replaced
from cinn._trace.primitives import cast, emit, masked, reshaped, saturated
from cinn._typing import Array
from cinn.onnx._weights import Weight

INT8, UINT8 = np.dtype(np.int8), np.dtype(np.uint8)
SIGNED_OFFSET = 8


def unpacked(packed: TracedArray, axis: int, length: int) -> TracedArray:
    """The first `length` nibbles along `axis`."""
    pairs = moveaxis(emit("nibbles", packed), -1, axis + 1)
    codes = reshaped(pairs, replaced(packed.dims, axis, 2 * packed.dims[axis]))
    return corner(codes, replaced(packed.dims, axis, length))


class FourBit:
    """A tensor as codes from 0 to 15. Those of a signed one are its numbers plus 8."""

    is_signed: bool
    dims: Shape

    def codes(self, pairs_along: int | None = None) -> TracedArray:
        """As uint8. A constant is held with neighbours along that axis in one byte."""
        raise NotImplementedError

    def numbers(self) -> TracedArray:
        """As int8 or uint8."""
        return cast(self.codes(), INT8) - SIGNED_OFFSET if self.is_signed else self.codes()


class Computed(FourBit):
    def __init__(self, codes: TracedArray, is_signed: bool) -> None:
        self._codes, self.is_signed, self.dims = codes, is_signed, codes.dims

    @classmethod
    def cast_from(cls, x: TracedArray, is_signed: bool) -> "Computed":
        """Integers wrap. A float that is out of range gives 0, as in ONNX's reference."""
        offset = SIGNED_OFFSET * is_signed
        if is_float(x.dtype):
            x = masked(x, (x > -1 - offset) & (x < 16 - offset), 0)
        return cls(cast((saturated(x, INT32) + offset) & 15, UINT8), is_signed)

    def codes(self, pairs_along: int | None = None) -> TracedArray:
        return self._codes


class FourBitWeight(Weight):
    """Its values are the bytes of the file, in which each holds two elements, the low one first."""

    def __init__(self, packed: Array, shape: tuple[int, ...], is_signed: bool) -> None:
        super().__init__(packed)
        self.shape, self.is_signed = shape, is_signed


class Stored(FourBit):
    def __init__(self, weight: FourBitWeight) -> None:
        self.is_signed, self.dims = weight.is_signed, weight.shape
        self.shape, self._count = weight.shape, math.prod(weight.shape)
        self._bytes = weight.values()
        self._layouts: dict[int | None, Array] = {}
        if min(self.shape, default=0) < 0 or self._bytes.size != (self._count + 1) // 2:
            raise ValueError(
                f"expected {(self._count + 1) // 2} bytes for 4-bit data of the shape "
                f"{list(self.shape)}, got {self._bytes.size}"
            )

    def packed(self, axis: int | None) -> TracedArray:
        """The codes in pairs along `axis`, padded to an even length. With None, they are flat."""
        if axis not in self._layouts:
            packed = self._bytes if axis is None else self._paired_along(axis)
            self._layouts[axis] = packed ^ np.uint8(0x88) if self.is_signed else packed
        return constant(self._layouts[axis])

    def _paired_along(self, axis: int) -> Array:
        *rest, last = self.shape
        if axis == len(rest) and last % 2 == 0:
            return self._bytes.reshape(*rest, last // 2)
        halves = np.stack([self._bytes & 15, self._bytes >> 4], -1)
        rows = halves.ravel()[: self._count].reshape(self.shape).swapaxes(0, axis)
        packed = rows[::2].copy()
        packed[: len(rows) // 2] |= rows[1::2] << 4
        return np.ascontiguousarray(packed.swapaxes(0, axis))

    def codes(self, pairs_along: int | None = None) -> TracedArray:
        if pairs_along is None:
            return reshaped(unpacked(self.packed(None), 0, self._count), self.dims)
        return unpacked(self.packed(pairs_along), pairs_along, self.shape[pairs_along])
