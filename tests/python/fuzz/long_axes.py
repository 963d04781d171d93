"""Random programs with one long axis, on which offsets, windows and strides reach the thousands."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from support import random_layers as layers
from support import random_steps as steps
from support.convolution import Convolution
from support.dtypes import is_float
from support.random_families import precise, shortest
from support.random_layers import LAYER_DTYPES, longest, sum_error, weights
from support.random_program import RandomProgram, require
from support.random_steps import END, LIKELY_DTYPES, method, random_length

OFFSETS = [400, 511, 512, 513, 1000, 1024, 2048, 4000]
STRIDES = [1, 2, 160, 256, 600, 1024, 3001]


class LongProgram(RandomProgram):
    """The long axis is the symbol n, or a constant if the program has no symbols."""

    lengths = (1, 1, 2, 3, 4, 8)
    long_lengths = (4099, 5000, 8192, 16_000, 24_000, 70_001)
    largest_size = 600_000
    most_steps = 12

    def __init__(self, seed, symbolic):
        super().__init__(seed, symbolic)
        self.long_length = "n" if symbolic else self.pick(self.long_lengths)
        self.symbols = self.symbols[:1]
        self.bindings = [
            {"m": self.pick(self.lengths), "n": self.pick(self.long_lengths)} if symbolic else {}
            for _ in range(2 if symbolic else 1)
        ]


class HugeProgram(LongProgram):
    lengths = (1, 1, 2, 3)
    long_lengths = (1_000_003, 1 << 20, 1_500_000, (1 << 21) + 1, 3_000_000)
    largest_size = 6_500_000
    most_steps = 5


def long_input(p):
    shape = [random_length(p) for _ in range(p.integer(0, 2))]
    shape.insert(p.integer(0, len(shape)), p.long_length)
    p.add_input(shape, p.pick(LIKELY_DTYPES))


def with_a_long_axis(p, suits=lambda value: True):
    x = p.recent(lambda v: v.rank > 0 and max(v.arrays[0].shape) > 1000 and suits(v))
    return x, int(np.argmax(x.arrays[0].shape))


def far_slice(p):
    x, axis = with_a_long_axis(p)
    offset, stride = p.pick(OFFSETS), p.pick([1, 1, 1, *STRIDES]) * p.pick([1, 1, -1])
    low, high = p.pick([(offset, END), (0, -offset), (-offset, END), (offset, -offset), (0, END)])
    start, end = (low, high) if stride > 0 else (high, low or -END)
    p.apply(lambda b, x: b.slice(x, [axis], [start], [end], strides=[stride]), x, error=x.error)


def lagged_difference(p):
    x, axis = with_a_long_axis(p, lambda value: value.dtype != "bool")
    lag = p.pick(OFFSETS)

    def function(b, x):
        return b.subtract(b.slice(x, [axis], [lag], [END]), b.slice(x, [axis], [0], [-lag]))

    p.apply(function, x, error=2 * x.error)


def far_pad(p):
    x, axis = with_a_long_axis(p)
    mode, amounts = p.pick(["constant", "edge", "reflect", "wrap"]), [[0, 0]] * x.rank
    amounts[axis] = [p.pick([0, *OFFSETS]), p.pick([0, *OFFSETS])]
    function = method("pad", amounts, 0, mode)
    p.apply(function, x, error=x.error, model=lambda x: np.pad(x, amounts, mode))


def fitting_window(p, x, axis):
    """A size and a stride with which all the windows together are not too large."""
    size, stride = p.pick(OFFSETS), p.pick(STRIDES[2:])
    require(size <= shortest(x, axis))
    require(max(array.size for array in x.arrays) * size // stride <= 2 * p.largest_size)
    return size, stride


def frames(p):
    """As in a short-time Fourier transform."""
    x, axis = with_a_long_axis(p, lambda value: value.dtype != "bool")
    size, stride = fitting_window(p, x, axis)

    def function(b, x):
        return b._op("windows", x, axes=[axis], window=[size], stride=[stride], dilation=[1])

    def model(x):
        return sliding_window_view(x, size, axis)[(*[np.s_[:]] * axis, np.s_[::stride])].copy()

    y = p.apply(function, x, error=x.error, model=model)
    if p.chance(0.6):
        w = weights(p, [size, p.pick([1, 5, 17])], y.dtype)
        p.apply(method("matmul"), y, w, error=sum_error(size, y, w))


def as_signal(p):
    """[batch, channels, length], with the long axis last."""
    x, axis = with_a_long_axis(p, lambda value: value.dtype in LAYER_DTYPES and value.rank < 4)
    order = [*(d for d in range(x.rank) if d != axis), axis]

    def function(b, x):
        x = b.transpose(x, order)
        return x if len(order) == 3 else b.expand_dims(x, [1] if len(order) == 2 else [0, 1])

    return p.apply(function, x, error=x.error)


def long_convolution(p):
    x = as_signal(p)
    size, stride = fitting_window(p, x, 2)
    size, dilation = p.pick([(size, 1), (size, 1), (3, (size - 1) // 2)])
    w, padding = weights(p, [p.pick([1, 3, 20]), x.shape[1], size], x.dtype), p.pick([0, size // 2])
    function = method("conv2d", [stride], [padding], [dilation])
    y = p.apply(function, x, w, error=sum_error(size * longest(x, 1), x, w))
    if p.chance(0.3):
        overlap_add(p, y, size, stride)


def overlap_add(p, y, size, stride):
    w = weights(p, [y.shape[1], p.pick([1, 2]), size], y.dtype)
    convolution = Convolution([stride], [0], [0], [1])

    def model(y, w):
        shape = [len(y), w.shape[1], (y.shape[2] - 1) * stride + size]
        return convolution.backward_data(precise(w), precise(y), shape).astype(y.dtype)

    error = sum_error(longest(y, 1) * (size // stride + 1), y, w)
    p.apply(method("conv2d_transpose", [stride], [0]), y, w, error=error, model=model)


def long_pool(p):
    x = as_signal(p)
    require(is_float(x.dtype))
    kind, (size, stride) = p.pick(["max", "avg"]), fitting_window(p, x, 2)

    def model(x):
        windows = sliding_window_view(precise(x), size, 2)[:, :, ::stride]
        return (windows.max(-1) if kind == "max" else windows.mean(-1)).astype(x.dtype)

    error = x.error if kind == "max" else sum_error(1, x)
    p.apply(method("pool2d", kind, [size], [stride], [0]), x, error=error, model=model)


def long_matmul(p):
    """The long axis is the rows, the columns or the depth."""
    x, axis = with_a_long_axis(p, lambda value: value.rank == 2 and value.dtype != "bool")
    if p.chance(0.3):
        require(longest(x, 1 - axis) < 20)
        function = method("matmul", axis == 0, axis == 1)
        p.apply(function, x, x, error=sum_error(longest(x, axis), x, x))
        return
    w = weights(p, [x.shape[1 - axis], random_length(p)], x.dtype)
    error = sum_error(longest(x, 1 - axis), x, w)
    if axis == 0:
        p.apply(method("matmul"), x, w, error=error)
    else:
        p.apply(method("matmul", True), w, x, error=error)


LONG_STEPS = [far_slice, lagged_difference, far_pad, frames, long_convolution, long_pool] * 2
LONG_STEPS += [far_slice, far_slice, *[long_matmul] * 4, layers.cumsum, layers.layer_norm]
LONG_STEPS += [steps.unary, steps.scale, steps.cast, steps.select, steps.transpose, steps.reshape]
LONG_STEPS += [steps.take_slice, steps.concat, steps.argmax, steps.softmax, steps.gather]
LONG_STEPS += [steps.reduce, steps.reduce_and_broadcast_back, steps.binary, steps.binary]
